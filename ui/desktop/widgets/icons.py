"""Remix Icon glyphs from QtAwesome, drawn in the current theme's colors at any scale."""

from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec
from PySide6.QtCore import QPoint, QRect, QSize, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontDatabase,
    QFontMetrics,
    QIcon,
    QIconEngine,
    QPainter,
    QPixmap,
)

from resources import RESOURCE_DIRECTORY
from ui.desktop.widgets.theme import get_color

RADIO_ICON = "broadcast-line"
_FONT_PREFIX = "ri"


class _IconFont(msgspec.Struct):
    path: str  # contains the font's version, so an upgrade invalidates the cache
    characters: dict[str, str]


_cache_path: Path | None = None


def set_icon_cache_path(cache_path: Path) -> None:
    """Cache QtAwesome's answers in `cache_path`. Call this before the first icon is drawn.

    Importing QtAwesome takes 0.2 s, because QtPy's star imports initialize every Qt class.
    """
    global _cache_path
    _cache_path = cache_path


def _query_qtawesome() -> _IconFont:
    import qtawesome

    directory, _ = qtawesome.get_fonts_info()
    font_path = next(Path(directory).glob("remixicon-*.ttf"))
    charmap_path = next(Path(directory).glob("remixicon-charmap-*.json"))
    iconic_font = qtawesome.IconicFont((_FONT_PREFIX, font_path.name, charmap_path.name))
    return _IconFont(str(font_path), iconic_font.charmap[_FONT_PREFIX])


def read_icon_font(cache_path: Path | None) -> _IconFont:
    """Return the font from `cache_path`. If that is absent or stale, query it and cache it."""
    if cache_path:
        with suppress(OSError, msgspec.DecodeError):
            icon_font = msgspec.json.decode(cache_path.read_bytes(), type=_IconFont)
            if Path(icon_font.path).is_file():
                return icon_font
    icon_font = _query_qtawesome()
    if cache_path:
        with suppress(OSError, UnicodeError):  # only makes the next start slower
            cache_path.parent.mkdir(exist_ok=True)
            cache_path.write_bytes(msgspec.json.encode(icon_font))
    return icon_font


@cache
def _load_family_and_characters() -> tuple[str, dict[str, str]]:
    icon_font = read_icon_font(_cache_path)
    font_id = QFontDatabase.addApplicationFont(icon_font.path)
    return QFontDatabase.applicationFontFamilies(font_id)[0], icon_font.characters


def _get_character(name: str) -> str:
    _, characters = _load_family_and_characters()
    return characters[name]


@cache
def _get_font_and_ascent(size: int) -> tuple[QFont, int]:
    family, _ = _load_family_and_characters()
    font = QFont(family)
    font.setPixelSize(size)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
    return font, QFontMetrics(font).ascent()


def draw_icon(painter: QPainter, rect: QRect, name: str, color: QColor, size: int = 18) -> None:
    """Draw the icon `name`, `size` pixels square, centered in `rect`."""
    font, ascent = _get_font_and_ascent(size)
    painter.save()
    painter.setFont(font)
    painter.setPen(color)
    # Every glyph is one em square. It is centered here because the overload of `drawText` that
    # takes a rectangle releases the GIL (see the `paint` module).
    left = rect.left() + (rect.width() - size) // 2
    top = rect.top() + (rect.height() - size) // 2
    painter.drawText(left, top + ascent, _get_character(name))
    painter.restore()


class _ThemedIconEngine(QIconEngine):
    """Resolves its color at paint time. `qtawesome.icon` would not follow a change of theme."""

    def __init__(self, name: str, color_name: str) -> None:
        super().__init__()
        self._name = name
        self._color_name = color_name

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        is_highlighted = state == QIcon.State.On or mode == QIcon.Mode.Selected
        color = get_color("accent" if is_highlighted else self._color_name)
        if mode == QIcon.Mode.Disabled:
            color = QColor(get_color("dim"))
            color.setAlphaF(0.45)
        draw_icon(painter, rect, self._name, color, rect.height())

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        pixmap = QPixmap(size)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            self.paint(painter, QRect(QPoint(), size), mode, state)
        return pixmap

    def clone(self) -> QIconEngine:
        return _ThemedIconEngine(self._name, self._color_name)


@cache
def get_icon(name: str, color_name: str = "text") -> QIcon:
    return QIcon(_ThemedIconEngine(name, color_name))


def load_app_icon() -> QIcon:
    return QIcon(str(RESOURCE_DIRECTORY / "segue.svg"))
