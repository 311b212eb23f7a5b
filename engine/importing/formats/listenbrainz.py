"""Reader for ListenBrainz exports: the older JSON array and the newer JSON Lines."""

from collections.abc import Iterator

import msgspec

from engine.importing.formats.input_files import InputFile
from engine.importing.formats.records import ImportedPlay, Record, skip_duplicate_rows
from engine.library.track_reference import TrackReference
from engine.parsing.timestamps import to_unix_seconds
from engine.playlists.format_utils import parse_duration


class _AdditionalInfo(msgspec.Struct, frozen=True, gc=False):
    """The types of these fields vary between clients."""

    duration_ms: object = None
    duration: object = None
    spotify_id: object = None
    music_service: object = None


class _TrackMetadata(msgspec.Struct, gc=False):
    artist_name: str | None = None
    track_name: str | None = None
    release_name: str | None = None
    additional_info: _AdditionalInfo | None = None


class _Row(msgspec.Struct, gc=False):
    track_metadata: _TrackMetadata
    listened_at: float | None = None


def read_history(file: InputFile) -> Iterator[Record]:
    return skip_duplicate_rows(map(_convert_row, file.iter_json_rows(_Row)))


def _convert_row(row: _Row) -> ImportedPlay:
    track = row.track_metadata
    info = track.additional_info or _AdditionalInfo()
    duration = parse_duration(str(info.duration_ms or ""), 0.001)
    song = TrackReference(
        track.artist_name or "",
        track.track_name or "",
        track.release_name or "",
        duration=duration or parse_duration(str(info.duration or "")),
    )
    # For plays that ListenBrainz imported from Spotify, `listened_at` may be the end time.
    is_from_spotify = bool(info.spotify_id) or info.music_service == "spotify.com"
    started_at = to_unix_seconds(row.listened_at or 0)
    return ImportedPlay(song, "listenbrainz", started_at, may_be_end_time=is_from_spotify)
