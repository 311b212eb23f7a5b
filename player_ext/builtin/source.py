"""The values that the UI thread and the audio threads exchange about one play."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO

from engine.errors import SegueError
from engine.library.track import Track
from engine.parsing.uris import TimeRange, split_time_range, uri_to_path

# Returns a seekable file for a track that has no file, or whose file is missing. The function is
# called, and the file is read and closed, on a decoder thread. Both may block, and may raise
# `SegueError` or `OSError` with a message for the user.
type StreamOpener = Callable[[Track], BinaryIO]


@dataclass(eq=False)
class AudioSource:
    """Compared by identity, because a repeated track is a new play."""

    track: Track
    open_stream: StreamOpener | None = None
    gain: float = 1.0  # an amplitude factor
    crossfade_seconds: float = 0.0  # the overlap with the previous source

    @property
    def time_range(self) -> TimeRange:
        return split_time_range(self.track.uri)[1] or TimeRange(0.0)

    def open_file(self) -> BinaryIO:
        if path := uri_to_path(self.track.uri):
            try:
                return path.open("rb")
            except FileNotFoundError:
                # A server's copy of a cue sheet's track would not have the same time range.
                if self.open_stream is None or split_time_range(self.track.uri)[1]:
                    raise
        if self.open_stream is None:
            raise SegueError("It is not a file on this machine")
        return self.open_stream(self.track)


@dataclass(frozen=True)
class PlaybackReport:
    """What the output has played. A report with a new `source` means that the last one finished."""

    source: AudioSource
    seek_id: int  # of the last seek that the output received
    position: float
    duration: float | None
    has_device: bool
    has_ended: bool  # playback has stopped at the end of `source`, or at an error
    error_message: str
