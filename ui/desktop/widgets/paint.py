"""Drawing primitives for list and table rows.

PySide releases the GIL whenever it destroys a Qt object, even a `QColor`. While another thread is
busy, reacquiring it for every cell makes scrolling stutter, so these functions create none.
"""

from functools import cache

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QFont, QFontMetrics, QPainter

from ui.desktop.widgets.factories import create_font
from ui.desktop.widgets.theme import get_color

ALIGN_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
ALIGN_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
ALIGN_CENTER = Qt.AlignmentFlag.AlignCenter
# The fraction of the unused width that goes to the left of the text.
_LEFT_PADDING_FRACTIONS = {ALIGN_LEFT: 0.0, ALIGN_CENTER: 0.5, ALIGN_RIGHT: 1.0}
_MAX_TEXT_LENGTH = 300


@cache
def _get_font_and_metrics(style: str) -> tuple[QFont, QFontMetrics]:
    font = create_font(style)
    return font, QFontMetrics(font)


def get_line_height() -> int:
    _, metrics = _get_font_and_metrics("")
    return metrics.height()


def measure_text(text: str, style: str = "") -> int:
    """Return the width in pixels that `draw_text` needs to show all of `text`."""
    _, metrics = _get_font_and_metrics(style)
    return metrics.horizontalAdvance(text[:_MAX_TEXT_LENGTH]) + 1


def split_first_line(text: str, width: int, style: str = "") -> tuple[str, str]:
    """Return the leading words of `text` that fit in `width` (at least one), and the rest."""
    words = text[:_MAX_TEXT_LENGTH].split()
    word_count = len(words)
    while word_count > 1 and measure_text(" ".join(words[:word_count]), style) > width:
        word_count -= 1
    return " ".join(words[:word_count]), " ".join(words[word_count:])


def draw_text(
    painter: QPainter,
    rect: QRect,
    text: str,
    color_name: str,
    style: str = "",
    alignment: Qt.AlignmentFlag = ALIGN_LEFT,
) -> int:
    """Draw `text` on one line, elided to fit `rect`, and return its width in pixels."""
    font, metrics = _get_font_and_metrics(style)
    painter.setFont(font)
    painter.setPen(get_color(color_name))
    line = " ".join(text[:_MAX_TEXT_LENGTH].split())
    elided = metrics.elidedText(line, Qt.TextElideMode.ElideRight, rect.width())
    width = metrics.horizontalAdvance(elided)
    # The overload of `drawText` that aligns within a rectangle also releases the GIL.
    left = rect.left() + int((rect.width() - width) * _LEFT_PADDING_FRACTIONS[alignment])
    baseline = rect.top() + (rect.height() - metrics.height()) // 2 + metrics.ascent()
    painter.drawText(left, baseline, elided)
    return width


def draw_rounded_rect(painter: QPainter, rect: QRect, color_name: str, radius: float = 7) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(get_color(color_name))
    painter.drawRoundedRect(rect, radius, radius)
