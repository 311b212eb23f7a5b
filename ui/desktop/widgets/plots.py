"""The bar charts of the Insights page."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QEvent, QRectF, Qt
from PySide6.QtGui import QHelpEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from ui.desktop.widgets.text import escape_tooltip
from ui.desktop.widgets.theme import get_color

_AXIS_WIDTH = 48
_AXIS_INTERVAL_COUNT = 3
_LABEL_SPACING = 24
_AXIS_STEPS_HOURS = (
    *(minutes / 60 for minutes in (1, 5, 10, 20, 30)),
    *(digit * 10**exponent for exponent in range(6) for digit in (1, 2, 3, 5)),
)


class Bar(NamedTuple):
    label: str
    value: float
    text: str  # `value`, formatted for display
    highlighted: bool = True


class _BarChart(QWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.bars: Sequence[Bar] = ()

    def set_bars(self, bars: Sequence[Bar]) -> None:
        self.bars = bars
        self.setAccessibleDescription(", ".join(f"{bar.label}: {bar.text}" for bar in bars))
        self.update()


class ColumnChart(_BarChart):
    """Vertical bars along a time axis. Values are in hours."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.setMinimumHeight(150)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.bars:
            return
        line_height = self.fontMetrics().height()
        plot_height = self.height() - 2 * line_height
        area = QRectF(_AXIS_WIDTH, line_height / 2, self.width() - _AXIS_WIDTH, plot_height)
        step_hours = _round_axis_step(max(bar.value for bar in self.bars) / _AXIS_INTERVAL_COUNT)
        with QPainter(self) as painter:
            self._draw_axis(painter, area, step_hours)
            self._draw_columns(painter, area, _AXIS_INTERVAL_COUNT * step_hours)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and self.bars and event.x() >= _AXIS_WIDTH:
            fraction = (event.x() - _AXIS_WIDTH) / (self.width() - _AXIS_WIDTH + 1)
            bar = self.bars[int(fraction * len(self.bars))]
            QToolTip.showText(event.globalPos(), escape_tooltip(f"{bar.label}: {bar.text}"), self)
            return True
        return super().event(event)

    def _draw_axis(self, painter: QPainter, area: QRectF, step_hours: float) -> None:
        line_height = self.fontMetrics().height()
        for tick in range(_AXIS_INTERVAL_COUNT + 1):
            y = area.bottom() - area.height() * tick / _AXIS_INTERVAL_COUNT
            painter.fillRect(QRectF(area.left(), y, area.width(), 1), get_color("line"))
            painter.setPen(get_color("dim"))
            hours = tick * step_hours
            text = f"{hours * 60:g} min" if step_hours < 0.5 else f"{hours:g} h"
            label_rect = QRectF(0, y - line_height / 2, _AXIS_WIDTH - 6, line_height)
            painter.drawText(label_rect, Qt.AlignmentFlag.AlignRight, text if tick else "")

    def _draw_columns(self, painter: QPainter, area: QRectF, max_hours: float) -> None:
        metrics = self.fontMetrics()
        slot_width = area.width() / len(self.bars)
        max_text_width = max(metrics.horizontalAdvance(bar.label) for bar in self.bars)
        label_width = max_text_width + _LABEL_SPACING
        label_stride = int(label_width / slot_width) + 1
        for index, bar in enumerate(self.bars):
            left = area.left() + index * slot_width
            height = area.height() * bar.value / max_hours
            rect = QRectF(
                left + slot_width * 0.15, area.bottom() - height, slot_width * 0.7, height
            )
            _draw_bar(painter, rect, "accent")
            if index % label_stride == 0 and left + max_text_width < self.width():
                painter.setPen(get_color("dim"))
                label_rect = QRectF(left, area.bottom() + 5, label_width, metrics.height())
                painter.drawText(label_rect, bar.label)


class ProportionChart(_BarChart):
    """Labeled horizontal bars, one per row. Values are in [0, 1]."""

    def set_bars(self, bars: Sequence[Bar]) -> None:
        self.setFixedHeight(len(bars) * (self.fontMetrics().height() + 20))
        super().set_bars(bars)

    def paintEvent(self, event: QPaintEvent) -> None:
        line_height = self.fontMetrics().height()
        with QPainter(self) as painter:
            for index, bar in enumerate(self.bars):
                text_rect = QRectF(0, index * (line_height + 20), self.width(), line_height)
                painter.setPen(get_color("text" if bar.highlighted else "dim"))
                painter.drawText(text_rect, Qt.AlignmentFlag.AlignLeft, bar.label)
                painter.drawText(text_rect, Qt.AlignmentFlag.AlignRight, bar.text)
                bar_rect = QRectF(0, text_rect.bottom() + 3, self.width(), 7)
                _draw_bar(painter, bar_rect, "raised")
                bar_rect.setWidth(self.width() * bar.value)
                _draw_bar(painter, bar_rect, "accent" if bar.highlighted else "dim")


def _draw_bar(painter: QPainter, rect: QRectF, color_name: str) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(get_color(color_name))
    painter.drawRoundedRect(rect, 2, 2)


def _round_axis_step(hours: float) -> float:
    """Round `hours` up to the next value in `_AXIS_STEPS_HOURS`, if there is one."""
    return next((step for step in _AXIS_STEPS_HOURS if step >= hours), hours)
