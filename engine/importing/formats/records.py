"""The records that the format readers yield."""

from collections.abc import Iterable, Iterator
from enum import StrEnum

import msgspec

from engine.history.play import EndReason, SelectionSource
from engine.library.track_reference import TrackReference
from engine.parsing.timestamps import MIN_TIMESTAMP
from engine.playlists.playlist import Playlist

# The maximum difference between `started_at` and `reported_at`, which offline plays can reach.
MAX_OFFLINE_SECONDS = 90 * 86400


class ImportedPlay(msgspec.Struct, frozen=True, gc=False):
    """A play whose song is not yet matched to a track."""

    song: TrackReference
    source: str
    started_at: float
    played: float | None = None
    ended: EndReason = EndReason.UNKNOWN
    chosen_by: SelectionSource = SelectionSource.UNKNOWN
    may_be_end_time: bool = False  # `started_at` may be the time at which the play ended
    # The end time by the file's clock, if `started_at` is an estimate or depends on the time zone.
    reported_at: float | None = None
    may_be_podcast: bool = False  # imported only if the library has `song`


class ImportedCounts(msgspec.Struct, frozen=True, gc=False):
    """A song's cumulative counts and rating, from a player that stores no individual plays."""

    song: TrackReference
    source: str
    play_count: float = 0
    skip_count: float = 0
    rating: float = 0  # stars, up to 5; 0 is unrated
    last_played: float = 0


class ExportTime(msgspec.Struct, frozen=True):
    """A lower bound of the time at which the playlists that follow this record were exported."""

    timestamp: float


class SkipReason(StrEnum):
    """Why a row is not imported. The values are public: they are keys of `import --json`."""

    PRIVATE = "private"
    NOT_MUSIC = "not music"
    NOT_A_PLAY = "not a play"
    MISSING_TITLE = "without a title"
    INVALID_DATE = "without a true date"
    DUPLICATE_ROW = "repeated in the file"


type Record = ImportedPlay | ImportedCounts | ExportTime | Playlist | SkipReason


def order_scrobbles(plays: list[ImportedPlay]) -> Iterator[Record]:
    """Yield `plays`, which are in either chronological direction, oldest first without repeats."""
    start_times = [play.started_at for play in plays if play.started_at > MIN_TIMESTAMP]
    if start_times and start_times[0] >= start_times[-1]:
        plays = plays[::-1]  # Unlike sorting, this restores the order within one minute.
    # At a resolution of one minute, identical rows may be separate plays of a short track.
    has_seconds = any(started_at % 60 for started_at in start_times)
    return skip_duplicate_rows(plays) if has_seconds else iter(plays)


def skip_duplicate_rows(records: Iterable[Record]) -> Iterator[Record]:
    """Replace each repeat of an identical play with `SkipReason.DUPLICATE_ROW`.

    Valid only for formats with a resolution of one second, where identical rows are one play.
    """
    seen = set()
    for record in records:
        if isinstance(record, ImportedPlay):
            if record in seen:
                yield SkipReason.DUPLICATE_ROW
                continue
            seen.add(record)
        yield record
