"""The state that a player publishes. All types are immutable, so threads can share them."""

import math
import time
from enum import Flag, StrEnum, auto

import msgspec

from engine.history.play import SelectionSource
from engine.library.track import Track

# The number of upcoming entries that auto-queue maintains in a player that exposes its queue.
DEFAULT_LOOKAHEAD = 3
# The id of a remote player's track that is not in the database. Recording a play inserts it.
UNSAVED_TRACK_ID = 0


class Capability(Flag):
    """Optional commands. Every player can start, pause, stop and skip in both directions."""

    NONE = 0
    SEEK = auto()
    VOLUME = auto()
    MODES = auto()  # shuffle and repeat
    PLAY_NOW = auto()
    ENQUEUE = auto()  # required by auto-queue
    EDIT_QUEUE = auto()  # exposes its queue: play next, insert, jump, remove, move and clear
    PREVIEW = auto()
    SAVE_PLAYLIST = auto()


class PlaybackStatus(StrEnum):
    ABSENT = "absent"  # not running, or unreachable
    STOPPED = "stopped"
    PLAYING = "playing"
    PAUSED = "paused"


class RepeatMode(StrEnum):
    OFF = "off"
    ALL = "all"
    ONE = "one"


class QueueEntry(msgspec.Struct, frozen=True, gc=False):
    """One item of a queue. Several entries may refer to the same track."""

    key: int  # stable while the entry is in the queue
    track: Track | None  # None for media that is never recorded, such as a stream
    chosen_by: SelectionSource = SelectionSource.LISTENER
    reason: str = ""  # the explanation of a recommendation
    label: str = ""  # the display text if `track` is None

    @property
    def is_recommendation(self) -> bool:
        return self.chosen_by is SelectionSource.SEGUE


class PlayerState(msgspec.Struct, frozen=True):
    status: PlaybackStatus = PlaybackStatus.ABSENT
    capabilities: Capability = Capability.NONE
    current: QueueEntry | None = None
    queue: tuple[QueueEntry, ...] = ()  # includes played entries; the same object until edited
    upcoming: tuple[QueueEntry, ...] = ()  # the entries known to play after `current`, in order
    lookahead: int = 0  # auto-queue fills `upcoming` to this length
    position: float = 0.0  # seconds, at `measured_at`
    measured_at: float = 0.0  # on the monotonic clock
    duration: float | None = None
    rate: float = 1.0  # seconds of the track per second of real time
    volume: float = 1.0  # the slider value, from 0 to 1
    shuffle: bool = False
    repeat: RepeatMode = RepeatMode.OFF
    consume: bool = False  # each entry is removed from the queue after it plays
    preview_track: Track | None = None

    @property
    def is_queue_finite(self) -> bool:
        """Whether playback ends unless entries are added."""
        return self.repeat is RepeatMode.OFF or self.consume

    @property
    def is_active(self) -> bool:
        return self.status in (PlaybackStatus.PLAYING, PlaybackStatus.PAUSED)

    def estimate_position(self) -> float:
        """Extrapolate `position` from `measured_at` to the current time."""
        is_playing = self.status is PlaybackStatus.PLAYING
        elapsed_seconds = time.monotonic() - self.measured_at if is_playing else 0.0
        return min(self.position + elapsed_seconds * self.rate, self.duration or math.inf)
