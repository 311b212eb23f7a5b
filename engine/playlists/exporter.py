"""Export of a playlist to a file, or to a directory together with its audio files."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from engine.atomic_write import write_atomically
from engine.errors import BadInputError
from engine.formatting import format_count
from engine.library.repository import TrackRepository
from engine.library.track import Track
from engine.library.track_reference import TrackReference
from engine.parsing.files import prefix_errors
from engine.parsing.uris import (
    display_path,
    get_location,
    list_path_variants,
    split_time_range,
    to_filesystem_encoding,
    uri_to_path,
)
from engine.playlists import csv_format, m3u, xspf
from engine.playlists.device_export import copy_files
from engine.playlists.format_utils import ExportEntry, is_printable_path
from engine.playlists.identity import is_relative_path
from engine.playlists.playlist import PlaylistEntry
from engine.playlists.types import CopyReport, OutputExistsError
from engine.progress import ProgressCallback, ignore_progress
from engine.store.database import Store

_FORMATTERS = {
    ".m3u8": m3u.format_playlist,
    ".m3u": m3u.format_playlist,
    ".xspf": xspf.format_playlist,
    ".csv": csv_format.format_playlist,
}
# Parsers would read such a prefix as a comment, a home directory or a URI scheme, or strip it.
_AMBIGUOUS_PREFIX = re.compile(r"""[#~"\s]|[^/]*:""")


class PlaylistExporter:
    def __init__(self, store: Store) -> None:
        self._tracks = TrackRepository(store)

    def write_playlist(
        self,
        entries: Sequence[PlaylistEntry],
        path: Path,
        name: str = "",
        *,
        relative: bool = False,
        overwrite: bool = False,
    ) -> str | None:
        """Write `entries` to `path` atomically, in the format of its extension.

        Returns a warning for the user if the playlist has cue sheet tracks.
        """
        format_playlist = _FORMATTERS.get(path.suffix.lower())
        if format_playlist is None:
            raise BadInputError(f"{display_path(path)}: the name must end in .m3u8, .xspf or .csv")
        if os.path.lexists(path) and not overwrite:
            raise OutputExistsError(f"{display_path(path)} already exists")
        export_entries = self._build_export_entries(entries, path if relative else None)
        with prefix_errors(path), write_atomically(Path(os.path.realpath(path))) as file:
            file.writelines(text.encode() for text in format_playlist(name, export_entries))
        if not (range_count := sum(entry.time_range is not None for entry in export_entries)):
            return None
        tracks_text = format_count(range_count, "cue sheet track")
        if format_playlist is csv_format.format_playlist:
            return f"CSV cannot name a range of a file, so it has the whole file for {tracks_text}"
        return (
            f"The playlist has {tracks_text} with VLC's start-time and stop-time options; "
            "a player that ignores them plays the whole file"
        )

    def format_m3u(
        self, entries: Sequence[PlaylistEntry], name: str, base_path: Path | None
    ) -> bytes:
        """Return an M3U8 file, with paths relative to the playlist file `base_path` if given."""
        export_entries = self._build_export_entries(entries, base_path)
        return "".join(m3u.format_playlist(name, export_entries)).encode()

    def copy_to_directory(
        self,
        entries: Sequence[PlaylistEntry],
        output_directory: Path,
        name: str,
        progress: ProgressCallback = ignore_progress,
    ) -> CopyReport:
        """Copy the audio files and write an M3U8, under file names that are valid on FAT."""
        with prefix_errors(output_directory):
            return copy_files(self._build_export_entries(entries), output_directory, name, progress)

    def _build_export_entries(
        self, entries: Sequence[PlaylistEntry], base_path: Path | None = None
    ) -> list[ExportEntry]:
        track_ids = [entry for entry in entries if isinstance(entry, int)]
        tracks = self._tracks.get_current_tracks(track_ids)
        export_entries = [
            _convert_track(tracks[entry]) if isinstance(entry, int) else _convert_reference(entry)
            for entry in entries
            if isinstance(entry, TrackReference) or entry in tracks
        ]
        if base_path is None:
            return export_entries
        return [
            replace(entry, path=entry.path and _make_relative(entry.path, base_path))
            for entry in export_entries
        ]


def _convert_track(track: Track) -> ExportEntry:
    tags = track.tags
    location, time_range = split_time_range(get_location(track.uri))
    if location.startswith("mpd:"):
        location = display_path(list_path_variants(location)[0])  # as in MPD's own playlists
    reference = TrackReference(tags.artist, tags.title, tags.album, location, tags.duration)
    return ExportEntry(reference, str(uri_to_path(location) or ""), time_range, tags)


def _convert_reference(reference: TrackReference) -> ExportEntry:
    """Make a relative location absolute, so that it denotes the same file from any directory."""
    location, time_range = split_time_range(reference.location)
    reference = replace(reference, location=location)
    base_directory = uri_to_path(reference.base)
    if base_directory and is_relative_path(reference.location):
        relative_path = to_filesystem_encoding(reference.location).replace("\\", "/")
        return ExportEntry(reference, os.path.normpath(base_directory / relative_path), time_range)
    return ExportEntry(reference, time_range=time_range)


def _make_relative(track_path: str, playlist_path: Path) -> str:
    directory = playlist_path.parent
    path = os.path.relpath(track_path, directory)
    # If `directory` is reached through a symbolic link, ".." is the parent of the link's target.
    if path.startswith("..") and os.path.realpath(directory / path) != os.path.realpath(track_path):
        path = os.path.relpath(track_path, os.path.realpath(directory))
    if not is_printable_path(path):
        return track_path  # It is written as a URI, and players accept only absolute URIs.
    return f"./{path}" if _AMBIGUOUS_PREFIX.match(path) else path
