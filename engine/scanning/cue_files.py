"""Finds the audio files that external cue sheets describe.

A sheet can describe files in its own directory, its parent and its direct subdirectories.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from engine.errors import BadInputError
from engine.library.audio_extensions import AUDIO_EXTENSIONS
from engine.library.identity import split_normalized_path
from engine.parsing.files import MEGABYTE, read_bytes
from engine.parsing.text import decode_text
from engine.scanning.cue import CueTrack, parse_cue_sheet
from engine.scanning.file_walker import CUE_EXTENSIONS, get_extension
from engine.scanning.messages import ReadFailure

MAX_SHEET_BYTES = MEGABYTE

type _PathsByStem = dict[str, list[bytes]]


class CueSheetIndex:
    """The cue sheets and audio files of one scan, by directory."""

    def __init__(self, paths: Iterable[bytes]) -> None:
        self._audio_paths: dict[bytes, list[bytes]] = defaultdict(list)
        self._sheet_paths: dict[bytes, list[bytes]] = defaultdict(list)
        self._subdirectories: dict[bytes, list[bytes]] = defaultdict(list)
        self._stem_indexes: dict[bytes, _PathsByStem] = {}
        for path in paths:
            extension = get_extension(path)
            if extension in AUDIO_EXTENSIONS:
                self._audio_paths[path.rpartition(b"/")[0]].append(path)
            elif extension in CUE_EXTENSIONS:
                self._sheet_paths[path.rpartition(b"/")[0]].append(path)
        for directory in {*self._audio_paths, *self._sheet_paths}:
            self._subdirectories[directory.rpartition(b"/")[0]].append(directory)

    def list_nearby_audio(self, paths: Iterable[bytes]) -> list[bytes]:
        """Return the audio files that sheets at `paths` could describe."""
        return [path for each in self._list_neighbors(paths) for path in self._audio_paths[each]]

    def list_nearby_sheets(self, paths: Iterable[bytes]) -> list[bytes]:
        """Return the sheets that could describe audio files at `paths`."""
        return [path for each in self._list_neighbors(paths) for path in self._sheet_paths[each]]

    def read_sheets(
        self, sheet_paths: Collection[bytes]
    ) -> tuple[dict[bytes, list[CueTrack]], dict[bytes, ReadFailure]]:
        """Return the tracks by audio path, and the failures by sheet path.

        Of several sheets for one file, the one that names it most exactly is used.
        """
        matches = []
        failures = {}
        for sheet_path in sorted(sheet_paths, reverse=True):
            try:
                data = read_bytes(Path(os.fsdecode(sheet_path)), MAX_SHEET_BYTES)
                tracks = parse_cue_sheet(decode_text(data))
            except (OSError, BadInputError) as error:
                failures[sheet_path] = ReadFailure.from_error(error)
                continue
            tracks_by_name = defaultdict(list)
            for track in tracks:
                tracks_by_name[track.file_name].append(track)
            sibling_paths = self._audio_paths[sheet_path.rpartition(b"/")[0]]
            paths_by_stem = self._get_paths_by_stem(sheet_path)
            for name, file_tracks in tracks_by_name.items():
                found = _match_file_name(name, sheet_path, paths_by_stem)
                if not found and len(tracks_by_name) == 1 and len(tracks) > 1:
                    found = _match_renamed_file(sheet_path, sibling_paths, paths_by_stem)
                title_count = sum("title" in track.tags for track in file_tracks)
                matches += [((rank, title_count), path, file_tracks) for path, rank in found]
                # A sheet is often kept after its image was split into a file for each track.
                is_split = len(sibling_paths) >= sum(track.is_audio for track in tracks)
                if not (found or is_split) and any(track.is_audio for track in file_tracks):
                    reason = f"its FILE {name[:200]!r} matches no supported audio file"
                    failures[sheet_path] = ReadFailure(reason)
        matches.sort(key=lambda match: match[0])
        return {path: file_tracks for _, path, file_tracks in matches}, failures

    def _get_paths_by_stem(self, sheet_path: bytes) -> _PathsByStem:
        """Cached, because one directory may contain thousands of images with their sheets."""
        directory = sheet_path.rpartition(b"/")[0]
        if directory not in self._stem_indexes:
            paths_by_stem = self._stem_indexes[directory] = defaultdict(list)
            for path in self.list_nearby_audio([sheet_path]):
                paths_by_stem[_split_path(path)[-1]].append(path)
        return self._stem_indexes[directory]

    def _list_neighbors(self, paths: Iterable[bytes]) -> set[bytes]:
        return {
            neighbor
            for directory in {path.rpartition(b"/")[0] for path in paths}
            for neighbor in (
                directory,
                directory.rpartition(b"/")[0],
                *self._subdirectories[directory],
            )
        }


def _split_path(path: bytes | str) -> list[str]:
    """Drops the extension, since a sheet often names the WAV from which a FLAC was encoded."""
    return split_normalized_path(os.fsdecode(path))


def _match_file_name(
    name: str, sheet_path: bytes, paths_by_stem: _PathsByStem
) -> list[tuple[bytes, int]]:
    """Return the files that `name` denotes, each with a rank that is higher for an exact match."""
    directory = sheet_path.rpartition(b"/")[0]
    relative_path = name.replace("\\", "/").encode(errors="replace")
    # The directory in `name` may be one on the machine where the disc was ripped.
    for written_path in (relative_path, relative_path.rpartition(b"/")[2]):
        expected_path = os.path.normpath(os.path.join(directory + b"/", written_path))
        expected_parts = _split_path(expected_path)
        paths = [
            path
            for path in paths_by_stem.get(expected_parts[-1], ())
            if _split_path(path) == expected_parts
        ]
        if paths:
            return [(path, 3 if path == expected_path else 2) for path in paths]
    return []


def _match_renamed_file(
    sheet_path: bytes, sibling_paths: Sequence[bytes], paths_by_stem: _PathsByStem
) -> list[tuple[bytes, int]]:
    """Return the files named like the sheet ("Bay.cue", "Bay.flac.cue"), or else the only file."""
    stems = {_split_path(sheet_path)[-1], _split_path(sheet_path.rpartition(b".")[0])[-1]}
    matches = [
        (path, 1)
        for stem in stems
        for path in paths_by_stem.get(stem, ())
        if os.path.dirname(path) == os.path.dirname(sheet_path)
    ]
    return matches or ([(sibling_paths[0], 0)] if len(sibling_paths) == 1 else [])
