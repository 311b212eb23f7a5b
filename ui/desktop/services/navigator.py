"""Lets any widget ask the window for a page, and keeps the history that Back returns through."""

from collections import deque
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from engine.library.types import LibraryGroup
from engine.recommend.types import Mix

MAX_HISTORY_LENGTH = 50
HOME_PAGE = "Home"


class MixLength(NamedTuple):
    """Exactly one field is set."""

    track_count: int | None = None
    seconds: float | None = None


class MixLocation(NamedTuple):
    mix: Mix
    length: MixLength | None = None  # as requested; None for a stored mix or a path
    refresh_count: int = 0


type Location = str | int | LibraryGroup | MixLocation  # a str is a page, an int a playlist id


class Navigator(QObject):
    location_requested = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._history: deque[Location] = deque(maxlen=MAX_HISTORY_LENGTH)

    def open_location(self, location: Location) -> None:
        self.location_requested.emit(location)

    def record_visit(self, location: Location) -> None:
        if not self._history or self._history[-1] != location:
            self._history.append(location)

    def replace_location(self, location: Location) -> None:
        """Open `location`, and drop the current one from the history."""
        self._history.pop()
        self.open_location(location)

    def go_back(self) -> None:
        self.replace_location(self._history[-2] if len(self._history) > 1 else HOME_PAGE)
