"""Runs adapter commands, which may take seconds, off the thread that polls the player."""

from collections import deque
from collections.abc import Callable
from contextlib import closing

from engine.errors import SegueError
from player_ext.events import ErrorOccurred, EventHandler
from player_ext.mpris.bus import BusConnection
from player_ext.worker import CoalescingWorker

type BusCommand = Callable[[BusConnection], object]


class CommandQueue:
    """Runs commands in order and calls `on_finished` after each. A failure discards the rest."""

    def __init__(self, on_finished: Callable[[], None], emit_event: EventHandler) -> None:
        self._on_finished = on_finished
        self._emit_event = emit_event
        self._pending_commands: deque[BusCommand] = deque()
        self._is_closed = False
        self._worker = CoalescingWorker("mpris-commands", self._run_commands, self._report_error)

    def submit_command(self, command: BusCommand) -> None:
        self._pending_commands.append(command)
        self._worker.request_run()

    def close(self) -> None:
        """Stop without running the pending commands."""
        self._is_closed = True
        self._worker.close(timeout_seconds=0.5)

    def _run_commands(self) -> None:
        while self._pending_commands and not self._is_closed:
            command = self._pending_commands.popleft()
            try:
                with closing(BusConnection()) as bus:
                    command(bus)
            except SegueError as error:
                self._pending_commands.clear()
                self._report_error(error)
            self._on_finished()

    def _report_error(self, error: Exception) -> None:
        self._emit_event(ErrorOccurred(str(error)))
