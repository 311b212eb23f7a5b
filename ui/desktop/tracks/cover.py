"""A widget that shows one track's cover art."""

from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from engine.library.track import Track
from ui.desktop.services.artwork import ArtworkCache

COVER_SIZE = 56


class CoverWidget(QWidget):
    def __init__(self, artwork_cache: ArtworkCache) -> None:
        super().__init__()
        self._artwork_cache = artwork_cache
        self._track: Track | None = None
        self._circular = False
        self.setFixedSize(COVER_SIZE, COVER_SIZE)
        self.setAccessibleName("Cover art")
        artwork_cache.loaded.connect(self.update)

    def show_track(self, track: Track | None, circular: bool = False) -> None:
        self._track = track
        self._circular = circular
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._artwork_cache.draw_cover(painter, self.rect(), self._track, self._circular)
