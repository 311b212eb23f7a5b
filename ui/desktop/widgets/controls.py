"""Custom input controls: a click-to-position slider and a toggle switch."""

from PySide6.QtCore import QPoint, QRect, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QCheckBox, QSlider, QStyle

from ui.desktop.widgets.paint import draw_rounded_rect, draw_text

SWITCH_WIDTH = 32
SWITCH_HEIGHT = 18
SLIDER_HANDLE_WIDTH = 12  # Must match `QSlider::handle` in theme.qss.


class Slider(QSlider):
    """A horizontal slider whose handle jumps to the clicked position."""

    def __init__(self, name: str, maximum: int, style: str = "") -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setRange(0, maximum)
        self.setObjectName(style)
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def set_value_silently(self, value: int, maximum: int | None = None) -> None:
        """Set `value` without emitting signals. Does nothing while the user drags the handle."""
        if not self.isSliderDown():
            with QSignalBlocker(self):
                self.setMaximum(self.maximum() if maximum is None else maximum)
                self.setValue(value)

    def step_by(self, delta: int) -> None:
        self.setValue(self.value() + delta)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.setSliderDown(True)
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.isSliderDown():
            offset = round(event.position().x() - SLIDER_HANDLE_WIDTH / 2)
            span = self.width() - SLIDER_HANDLE_WIDTH
            self.setSliderPosition(QStyle.sliderValueFromPosition(0, self.maximum(), offset, span))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.setSliderDown(False)


class Switch(QCheckBox):
    """A checkbox drawn as a label followed by a toggle switch."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def sizeHint(self) -> QSize:
        text_width = self.fontMetrics().horizontalAdvance(self.text())
        return QSize(text_width + SWITCH_WIDTH + 12, SWITCH_HEIGHT + 6)

    def hitButton(self, pos: QPoint) -> bool:
        return True

    def paintEvent(self, event: QPaintEvent) -> None:
        is_on = self.isChecked() and self.isEnabled()
        groove_left = self.width() - SWITCH_WIDTH - 2
        groove_top = (self.height() - SWITCH_HEIGHT) // 2
        groove = QRect(groove_left, groove_top, SWITCH_WIDTH, SWITCH_HEIGHT)
        knob_left = groove_left + (SWITCH_WIDTH - SWITCH_HEIGHT if is_on else 0)
        knob = QRect(knob_left, groove_top, SWITCH_HEIGHT, SWITCH_HEIGHT).adjusted(3, 3, -3, -3)
        text_rect = self.rect().adjusted(0, 0, -SWITCH_WIDTH - 6, 0)
        radius = SWITCH_HEIGHT / 2
        with QPainter(self) as painter:
            draw_text(painter, text_rect, self.text(), "text" if is_on else "dim")
            if self.hasFocus():
                draw_rounded_rect(painter, groove.adjusted(-2, -2, 2, 2), "text", radius + 2)
            draw_rounded_rect(painter, groove, "accent" if is_on else "line", radius)
            draw_rounded_rect(painter, knob, "on_accent" if is_on else "dim", 6)
