"""The light and dark color schemes, and the application's palette and style sheet."""

from functools import cache
from pathlib import Path
from string import Template
from typing import NamedTuple, cast

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication


class ColorScheme(NamedTuple):
    """Field names are the arguments of `get_color` and the variables of theme.qss."""

    page: str
    frame: str  # The sidebar, the panels and the bars around the page.
    raised: str
    line: str
    text: str
    dim: str
    accent: str
    on_accent: str
    selected: str
    error: str
    on_artwork: str = "#ffffff"


DARK = ColorScheme(
    page="#141518",
    frame="#1c1d22",
    raised="#292b32",
    line="#34363e",
    text="#ececf0",
    dim="#9b9eab",
    accent="#ff9a52",
    on_accent="#21130a",
    selected="#3d2e25",
    error="#ff7b7b",
)
LIGHT = ColorScheme(
    page="#ffffff",
    frame="#f6f5f3",
    raised="#eae8e5",
    line="#dcd9d5",
    text="#1e1e22",
    dim="#65666e",
    accent="#bf470d",
    on_accent="#ffffff",
    selected="#fae3d5",
    error="#b3261e",
)
THEME_NAMES = ("System", "Light", "Dark")

_Role = QPalette.ColorRole
_PALETTE_ROLES = {
    "frame": (_Role.Window, _Role.ToolTipBase),
    "page": (_Role.Base, _Role.AlternateBase),
    "raised": (_Role.Button,),
    "text": (_Role.WindowText, _Role.Text, _Role.ButtonText, _Role.ToolTipText),
    "dim": (_Role.PlaceholderText,),
    "accent": (_Role.Highlight, _Role.Accent, _Role.Link),
    "on_accent": (_Role.HighlightedText,),
}
_current_scheme = LIGHT
_parse_color = cache(QColor)


def get_color(color_name: str) -> QColor:
    """Return a color of the current scheme. The object is shared: copy it before modifying it."""
    return _parse_color(getattr(_current_scheme, color_name))


def apply_theme(theme_name: str) -> None:
    """Set the application's palette and style sheet. `theme_name` is one of `THEME_NAMES`."""
    global _current_scheme
    app = cast(QApplication, QApplication.instance())
    system_is_dark = app.styleHints().colorScheme() == Qt.ColorScheme.Dark
    is_dark = theme_name == "Dark" or (theme_name == "System" and system_is_dark)
    _current_scheme = DARK if is_dark else LIGHT
    palette = QPalette(get_color("raised"), get_color("frame"))
    for color_name, roles in _PALETTE_ROLES.items():
        for role in roles:
            palette.setColor(role, get_color(color_name))
    for role in _PALETTE_ROLES["text"]:
        palette.setColor(QPalette.ColorGroup.Disabled, role, get_color("dim"))
    template = Template(Path(__file__).with_name("theme.qss").read_text(encoding="utf-8"))
    style_sheet = template.substitute(
        _current_scheme._asdict(), tick=Path(__file__).with_name("tick.svg").as_posix()
    )
    if style_sheet != app.styleSheet():
        app.setPalette(palette)
        app.setStyleSheet(style_sheet)
