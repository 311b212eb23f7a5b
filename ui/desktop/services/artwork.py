"""An LRU cache of cover art, loaded and scaled off the UI thread."""

import zlib
from collections import OrderedDict
from functools import cache
from typing import NamedTuple

from PySide6.QtCore import QObject, QRect, Qt, Signal
from PySide6.QtGui import QBrush, QColor, QImage, QLinearGradient, QPainter, QTransform

from engine.engine import Engine
from engine.library.track import Track
from engine.parsing.uris import uri_to_path
from ui.desktop.services.task_runner import Executor, TaskRunner
from ui.desktop.widgets.icons import draw_icon

MAX_CACHE_BYTES = 32 * 2**20
MAX_PENDING_REQUESTS = 80
_ENTRY_OVERHEAD_BYTES = 4096
_RENDER_HINTS = QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
_PLACEHOLDER_ICON_COLOR = QColor(255, 255, 255, 150)


class _CacheKey(NamedTuple):
    uri: str
    logical_width: int
    pixel_width: int


class ArtworkCache(QObject):
    loaded = Signal()

    def __init__(self, engine: Engine, task_runner: TaskRunner) -> None:
        super().__init__()
        self._engine = engine
        self._task_runner = task_runner
        self._brushes: OrderedDict[_CacheKey, QBrush | None] = OrderedDict()  # None: no cover
        self._size_bytes = 0
        self._pending_keys: OrderedDict[_CacheKey, None] = OrderedDict()
        self._loading_key: _CacheKey | None = None

    def draw_cover(
        self, painter: QPainter, rect: QRect, track: Track | None, circular: bool = False
    ) -> None:
        """Draw the cover of `track`, or a colored placeholder if it is absent or not yet loaded."""
        pixel_ratio = painter.device().devicePixelRatioF()
        cover_brush = self._get_brush(track, rect.width(), pixel_ratio) if track else None
        radius = rect.width() / 2 if circular else 3 + rect.width() / 28
        painter.save()
        painter.setRenderHints(_RENDER_HINTS)
        painter.setPen(Qt.PenStyle.NoPen)
        if cover_brush:
            painter.setBrush(cover_brush)
            painter.setBrushOrigin(rect.left(), rect.top())
        else:
            hue = _compute_hue(track, by_artist=circular) if track else None
            painter.setBrush(_create_placeholder_brush(hue))
            painter.setBrushOrigin(0, 0)
        painter.drawRoundedRect(rect, radius, radius)
        if not cover_brush:
            icon_name = "user-3-fill" if circular else "music-2-fill"
            draw_icon(painter, rect, icon_name, _PLACEHOLDER_ICON_COLOR, rect.width() * 2 // 5)
        painter.restore()

    def _get_brush(self, track: Track, width: int, pixel_ratio: float) -> QBrush | None:
        """Return the cached cover. On a cache miss, request it and return None."""
        key = _CacheKey(track.uri, width, int(width * pixel_ratio))
        if key in self._brushes:
            self._brushes.move_to_end(key)
            return self._brushes[key]
        if key != self._loading_key:
            self._pending_keys[key] = None
            if len(self._pending_keys) > MAX_PENDING_REQUESTS:
                self._pending_keys.popitem(last=False)  # the oldest has scrolled out of view
            self._load_next_cover()
        return None

    def _load_next_cover(self) -> None:
        if self._loading_key is None and self._pending_keys:
            key, _ = self._pending_keys.popitem()
            self._loading_key = key
            self._task_runner.submit_task(
                lambda: self._read_pixels(key),
                lambda pixels: self._store_cover(key, pixels),
                executor=Executor.COVERS,
                on_error=lambda error: self._store_cover(key, None),
            )

    def _read_pixels(self, key: _CacheKey) -> bytes | None:
        # QImageReader would deadlock here: it waits for the GIL while it holds Qt's image plugin
        # lock, and the UI thread acquires the two in the opposite order when it loads an icon.
        path = uri_to_path(key.uri)
        return self._engine.load_square_cover(path, key.pixel_width) if path else None

    def _store_cover(self, key: _CacheKey, pixels: bytes | None) -> None:
        brush = _create_cover_brush(pixels, key) if pixels else None
        self._brushes[key] = brush
        self._size_bytes += _estimate_size_bytes(key, brush)
        while self._size_bytes > MAX_CACHE_BYTES:
            self._size_bytes -= _estimate_size_bytes(*self._brushes.popitem(last=False))
        self._loading_key = None
        self._load_next_cover()
        if brush:
            self.loaded.emit()


def _estimate_size_bytes(key: _CacheKey, brush: QBrush | None) -> int:
    return _ENTRY_OVERHEAD_BYTES + (4 * key.pixel_width**2 if brush else 0)


def _create_cover_brush(pixels: bytes, key: _CacheKey) -> QBrush:
    image = QImage(pixels, key.pixel_width, key.pixel_width, QImage.Format.Format_RGBA8888)
    brush = QBrush(image.copy())
    scale = key.logical_width / key.pixel_width
    brush.setTransform(QTransform.fromScale(scale, scale))
    return brush


def get_name_brush(name: str) -> QBrush:
    """Return a gradient whose hue depends only on `name`."""
    return _create_placeholder_brush(_hash_to_hue(name))


def _hash_to_hue(name: str) -> int:
    return zlib.crc32(name.encode(errors="replace")) % 360


def _compute_hue(track: Track, by_artist: bool) -> int:
    """Return a hue in degrees that is the same for every track of an album, or of an artist."""
    album = "" if by_artist else track.tags.album
    name = album or track.tags.artist or track.uri.rpartition("/")[0]
    return _hash_to_hue(name)


@cache
def _create_placeholder_brush(hue: int | None) -> QBrush:
    if hue is None:
        return QBrush(QColor(128, 128, 128, 70))
    gradient = QLinearGradient(0, 0, 1, 1)
    gradient.setCoordinateMode(QLinearGradient.CoordinateMode.ObjectMode)
    gradient.setColorAt(0, QColor.fromHsl(hue, 95, 135))
    gradient.setColorAt(1, QColor.fromHsl((hue + 35) % 360, 105, 78))
    return QBrush(gradient)
