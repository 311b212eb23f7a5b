"""Readers for Spotify's two exports.

Only the fields declared here are decoded, so IP addresses and device names are never read.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated

import msgspec

from engine.history.play import EndReason, SelectionSource
from engine.importing.formats.input_files import InputFile
from engine.importing.formats.records import (
    MAX_OFFLINE_SECONDS,
    ImportedPlay,
    Record,
    SkipReason,
    skip_duplicate_rows,
)
from engine.library.track_reference import TrackReference
from engine.parsing.timestamps import parse_timestamp, to_unix_seconds

_END_REASONS = {
    "trackdone": EndReason.FINISHED,
    "trackerror": EndReason.ERROR,
    # "endplay" means that the user started another track.
    **dict.fromkeys(("fwdbtn", "backbtn", "nextbtn", "clickrow", "endplay"), EndReason.SKIPPED),
    **dict.fromkeys(
        ("logout", "remote", "unexpected-exit", "unexpected-exit-while-paused"), EndReason.STOPPED
    ),
}
_USER_START_REASONS = ("clickrow", "playbtn", "backbtn")
_MIN_PODCAST_MILLISECONDS = 30 * 60_000
_MODIFICATION_DATE = re.compile(r'"lastModifiedDate"\s*:\s*"(\d{4}-\d\d-\d\d)')

_Milliseconds = Annotated[float, msgspec.Meta(le=1e10)]


class _ExtendedRow(msgspec.Struct, gc=False):
    ts: datetime  # the end time
    ms_played: _Milliseconds | None = None
    master_metadata_track_name: str | None = None
    master_metadata_album_artist_name: str | None = None
    master_metadata_album_album_name: str | None = None
    episode_name: str | None = None
    audiobook_title: str | None = None
    reason_start: str | None = None
    reason_end: str | None = None
    skipped: bool | None = None
    offline: bool | None = None
    offline_timestamp: float | None = None
    incognito_mode: bool | None = None


class _BasicRow(msgspec.Struct, rename="camel", gc=False):
    end_time: str
    ms_played: _Milliseconds
    artist_name: str | None = None
    track_name: str | None = None


def read_extended_history(file: InputFile) -> Iterator[Record]:
    return skip_duplicate_rows(map(_convert_extended_row, file.iter_json_rows(_ExtendedRow)))


def read_basic_history(file: InputFile) -> Iterator[Record]:
    """This format has only the minute in which each play ended, but lists the plays in order."""
    rows = list(file.iter_json_rows(_BasicRow))
    # Older exports list a podcast's show and episode as an artist and a track.
    possible_podcasts = {
        (row.artist_name, row.track_name)
        for row in rows
        if row.ms_played >= _MIN_PODCAST_MILLISECONDS
    }
    started_at = 0.0
    ended_at = 0.0
    for row_number, row in enumerate(rows, 1):
        if not row.track_name:
            yield SkipReason.NOT_MUSIC
        elif (row.artist_name, row.track_name) == ("Unknown Artist", "Unknown Track"):
            yield SkipReason.MISSING_TITLE
        else:
            end_minute = parse_timestamp(row.end_time, row_number, None)
            played = max(row.ms_played, 0) / 1000
            # Choose the earliest end time in that minute at which this play starts after the
            # previous play's end or, if that is impossible, after the previous play's start.
            earliest_start = next(
                (bound for bound in (ended_at, started_at) if bound + played < end_minute + 60), 0
            )
            ended_at = max(end_minute, earliest_start + played)
            started_at = ended_at - played
            song = TrackReference(row.artist_name or "", row.track_name)
            yield ImportedPlay(
                song,
                "spotify-basic",
                started_at,
                played,
                # The fraction of a second distinguishes plays that ended in the same minute.
                reported_at=end_minute + played / (played + 60),
                may_be_podcast=(row.artist_name, row.track_name) in possible_podcasts,
            )


def find_playlist_time(file: InputFile) -> float:
    """Return the latest modification date in a `Playlist*.json` file, or 0 if it has none."""
    dates = _MODIFICATION_DATE.findall(file.read_text())
    return parse_timestamp(f"{max(dates)} 00:00", 1, None) if dates else 0


def _convert_extended_row(row: _ExtendedRow) -> Record:
    if row.incognito_mode:
        return SkipReason.PRIVATE
    if not row.master_metadata_track_name:
        is_spoken = row.episode_name or row.audiobook_title
        return SkipReason.NOT_MUSIC if is_spoken else SkipReason.MISSING_TITLE
    played = max(row.ms_played or 0, 0) / 1000
    started_at = (row.ts if row.ts.tzinfo else row.ts.replace(tzinfo=UTC)).timestamp() - played
    reported_at = None
    # For offline plays, `ts` may be the time at which the device reconnected.
    if row.offline and row.offline_timestamp:
        offline_start = to_unix_seconds(row.offline_timestamp)
        if 0 < started_at - offline_start < MAX_OFFLINE_SECONDS:
            reported_at = started_at + played
            started_at = offline_start
    song = TrackReference(
        row.master_metadata_album_artist_name or "",
        row.master_metadata_track_name,
        row.master_metadata_album_album_name or "",
    )
    default_reason = EndReason.SKIPPED if row.skipped else EndReason.UNKNOWN
    is_user_selection = row.reason_start in _USER_START_REASONS
    return ImportedPlay(
        song,
        "spotify",
        started_at,
        None if row.ms_played is None else played,
        _END_REASONS.get(row.reason_end or "", default_reason),
        SelectionSource.LISTENER if is_user_selection else SelectionSource.UNKNOWN,
        reported_at=reported_at,
    )
