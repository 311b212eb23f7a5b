"""The data types that the play history returns."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from enum import IntEnum

import msgspec

from engine.history.play import EndReason, SelectionSource
from engine.library.track import Track


class PlayLabel(IntEnum):
    """The implicit feedback that a play gives."""

    NEUTRAL = 0  # an early stop, a playback error, or browsing
    POSITIVE = 1
    SKIPPED = 2


class HistoryEntry(msgspec.Struct, frozen=True, gc=False):
    """A stored play with its track, interest and label."""

    id: int
    track: Track
    started_at: float
    played: float | None
    ended: EndReason
    chosen_by: SelectionSource
    source: str
    interest: float
    label: PlayLabel


class ExportedPlay(msgspec.Struct, gc=False):
    """A play in the export format. The field names are the public CSV columns and JSON keys."""

    started_at: float
    artist: str
    title: str
    album: str = ""
    duration: float | None = None
    played: float | None = None
    interest: float = 0
    ended: str = "unknown"
    chosen_by: str = "unknown"
    source: str = ""
    uri: str = ""  # empty for a song that is not in the library
    id: int = 0


class SongStats(msgspec.Struct, frozen=True, gc=False):
    play_count: int  # positive plays, or the count imported from another player if that is greater
    skip_count: int
    mean_interest: float | None  # over positive and skipped plays; None if there are none
    last_played: float | None


class SongStatsTable(Mapping[int, SongStats]):
    """Song statistics, keyed by `Track.song_id`."""

    @abstractmethod
    def argsort_by_interest(self, song_ids: Sequence[int], ascending: bool = False) -> list[int]:
        """Return indices into `song_ids`, sorted by interest in whole percent, then by play count.

        Songs without a mean interest come last in both directions.
        """


class PeriodStats(msgspec.Struct, frozen=True):
    start: float
    end: float
    seconds: float  # time played; a scrobble counts as the track's duration
    play_count: int  # positive plays
    skip_count: int
    recommended_play_count: int  # the part of `play_count` that Segue selected
    recommended_skip_count: int  # the part of `skip_count` that Segue selected
