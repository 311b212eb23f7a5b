"""Helpers that build a box layout in one expression.

`margins` are left, top, right and bottom. A shorter tuple repeats, so `(8, 0)` is 8 pixels on the
left and right only.
"""

from PySide6.QtWidgets import QBoxLayout, QLayout, QWidget

STRETCH = None

type LayoutItem = QWidget | QLayout | None


def create_row(*items: LayoutItem, spacing: int = 6, margins: tuple[int, ...] = (0,)) -> QBoxLayout:
    return _create_box_layout(QBoxLayout.Direction.LeftToRight, items, spacing, margins)


def create_column(
    *items: LayoutItem, spacing: int = 6, margins: tuple[int, ...] = (0,)
) -> QBoxLayout:
    return _create_box_layout(QBoxLayout.Direction.TopToBottom, items, spacing, margins)


def wrap_layout(layout: QLayout, object_name: str = "") -> QWidget:
    """Return a new widget that owns `layout`. `object_name` selects its rules in theme.qss."""
    widget = QWidget()
    widget.setObjectName(object_name)
    widget.setLayout(layout)
    return widget


def _create_box_layout(
    direction: QBoxLayout.Direction,
    items: tuple[LayoutItem, ...],
    spacing: int,
    margins: tuple[int, ...],
) -> QBoxLayout:
    layout = QBoxLayout(direction)
    layout.setSpacing(spacing)
    layout.setContentsMargins(*(margins * 4)[:4])
    for item in items:
        if item is STRETCH:
            layout.addStretch(1)
        elif isinstance(item, QWidget):
            layout.addWidget(item)
        else:
            layout.addLayout(item)
    return layout
