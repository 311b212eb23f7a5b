"""The recorded facts of one play of a track."""

from enum import IntEnum
from typing import Literal

import msgspec

DEFAULT_DURATION_SECONDS = 210.0  # assumed for a track of unknown duration


class EndReason(IntEnum):
    """Why a play ended. The values are stored in the database."""

    UNKNOWN = 0
    FINISHED = 1
    SKIPPED = 2  # the user changed to another track
    STOPPED = 3
    ERROR = 4


class SelectionSource(IntEnum):
    """Who selected the track. The values are stored in the database."""

    UNKNOWN = 0
    LISTENER = 1
    SEGUE = 2


# These names are public: exports and the plugin protocol use them.
EndReasonName = Literal["finished", "skipped", "stopped", "error", "unknown"]
END_REASONS_BY_NAME: dict[str, EndReason] = {
    "finished": EndReason.FINISHED,
    "skipped": EndReason.SKIPPED,
    "stopped": EndReason.STOPPED,
    "error": EndReason.ERROR,
    "unknown": EndReason.UNKNOWN,
}
SelectionSourceName = Literal["listener", "segue", "unknown"]
SELECTION_SOURCES_BY_NAME: dict[str, SelectionSource] = {
    "listener": SelectionSource.LISTENER,
    "segue": SelectionSource.SEGUE,
    "unknown": SelectionSource.UNKNOWN,
}


class Play(msgspec.Struct, frozen=True, gc=False):
    track_id: int
    started_at: float  # Unix seconds
    played: float | None = None  # seconds played; None for a scrobble, which counts as complete
    ended: EndReason = EndReason.UNKNOWN
    chosen_by: SelectionSource = SelectionSource.UNKNOWN
    source: str = ""  # the player or service that reported the play
