"""Notifications for the user, and the undo stack that their Undo button pops."""

import logging
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from engine.errors import CancelledError, SegueError
from player_ext.events import ErrorOccurred

MAX_UNDO_DEPTH = 100

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Notification:
    text: str
    action_label: str = ""
    on_action: Callable[[], object] | None = None
    is_error: bool = False


class Notifier(QObject):
    """`notify_user` and `report_error` may be called from any thread."""

    posted = Signal(object)  # a Notification

    def __init__(self) -> None:
        super().__init__()
        self._undo_stack: deque[tuple[str, Callable[[], object]]] = deque(maxlen=MAX_UNDO_DEPTH)

    def notify_user(
        self, text: str, action_label: str = "", on_action: Callable[[], object] | None = None
    ) -> None:
        self.posted.emit(Notification(text, action_label, on_action))

    def notify_undoable(self, text: str, undo: Callable[[], object]) -> None:
        self._undo_stack.append((text, undo))
        self.notify_user(text, "Undo", self.undo_last_action)

    def undo_last_action(self) -> None:
        if not self._undo_stack:
            self.notify_user("There is nothing to undo.")
            return
        text, undo = self._undo_stack.pop()
        undo()
        self.notify_user(f"Undone: {text}")

    def report_problem(self, problem: ErrorOccurred) -> None:
        """Show a player error. The log file gets the variant that names no track."""
        logger.error("%s", problem.log_message)
        self.posted.emit(Notification(problem.message, is_error=True))

    def report_error(self, error: BaseException) -> None:
        if isinstance(error, CancelledError):
            self.notify_user(str(error) or "Cancelled.")
            return
        logger.error("%s", error, exc_info=error)
        self.posted.emit(Notification(_format_error(error), is_error=True))


def _format_error(error: BaseException) -> str:
    if isinstance(error, SegueError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return "Something went wrong. The details are in Help › Open the log file."
