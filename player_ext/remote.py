"""The base class for players in other processes: a thread that sends commands and polls."""

import threading
from abc import abstractmethod
from collections import deque
from collections.abc import Callable

from engine.errors import SegueError
from player_ext.events import ErrorOccurred, ErrorReporter
from player_ext.player import Player
from player_ext.state import Capability, PlaybackStatus
from player_ext.transition_detector import StatusSample, TransitionDetector
from player_ext.worker import CoalescingWorker

# The bounds of the exponential backoff between attempts to reconnect.
INITIAL_RETRY_SECONDS = 0.25
MAX_RETRY_SECONDS = 5.0


class PlayerUnavailableError(SegueError):
    """The player is not running, or is unreachable."""


class CommandRejectedError(SegueError):
    """The player is reachable, but did not execute the command."""


class RemotePlayer(Player):
    """A subclass implements `poll_status` and `close_connection`, which run on the worker."""

    def __init__(self, player_id: str, name: str, end_tolerance_seconds: float) -> None:
        super().__init__(player_id, name)
        self.detector = TransitionDetector(end_tolerance_seconds)
        self.close_requested = threading.Event()
        self._commands: deque[Callable[[], None]] = deque()
        self._poll_errors = ErrorReporter(self.emit_event)
        self._retry_seconds = INITIAL_RETRY_SECONDS
        self._worker = CoalescingWorker(
            player_id, self._run_cycle, lambda error: self._poll_errors.report_error(str(error))
        )

    @property
    def is_idle(self) -> bool:
        """Whether every posted command and requested poll has completed."""
        return self._worker.is_idle

    def start(self) -> None:
        self.request_poll()

    def close(self) -> None:
        self.close_requested.set()
        self._worker.close(timeout_seconds=1.0)

    def post_call(self, call: Callable[[], None]) -> None:
        self._commands.append(call)
        self._worker.request_run()

    def request_poll(self) -> None:
        self._worker.request_run()

    @abstractmethod
    def poll_status(self) -> float | None:
        """Connect if necessary and publish the state.

        Return the seconds until the next poll, or None to wait for `request_poll`.
        """

    @abstractmethod
    def close_connection(self) -> None: ...

    def process_sample(self, sample: StatusSample) -> None:
        """Pass `sample` to `detector`, and emit `TrackEnded` if it ends a play."""
        if track_ended := self.detector.process_sample(sample):
            self.emit_event(track_ended)

    def mark_unavailable(self) -> None:
        self.process_sample(StatusSample(PlaybackStatus.ABSENT))
        if self.state.status is not PlaybackStatus.ABSENT:
            self.publish_state(
                status=PlaybackStatus.ABSENT,
                capabilities=Capability.NONE,
                current=None,
                queue=(),
                upcoming=(),
                lookahead=0,
                position=0.0,
                duration=None,
            )

    def _run_cycle(self) -> float | None:
        if self.close_requested.is_set():
            self.close_connection()
            return None
        try:
            delay_seconds = self.poll_status()
            while self._commands:
                try:
                    self._commands.popleft()()
                except CommandRejectedError as error:
                    self.emit_event(ErrorOccurred(str(error)))
                delay_seconds = self.poll_status()
        except PlayerUnavailableError as error:
            self.close_connection()
            self.mark_unavailable()
            if self._commands:  # A command that is dropped always gets a message.
                self._poll_errors.clear_error()
            self._poll_errors.report_error(str(error))
            self._commands.clear()
            self._retry_seconds = min(2 * self._retry_seconds, MAX_RETRY_SECONDS)
            return self._retry_seconds
        self._poll_errors.clear_error()
        self._retry_seconds = INITIAL_RETRY_SECONDS
        return delay_seconds
