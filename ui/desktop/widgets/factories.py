"""Factories for labels, buttons and actions.

Labels never interpret markup, and every control has an accessible name. A `style` argument becomes
the widget's object name, which selects its rules in theme.qss.
"""

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QFont, QKeySequence, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QApplication,
    QCheckBox,
    QLabel,
    QMenu,
    QPushButton,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from ui.desktop.widgets.icons import get_icon
from ui.desktop.widgets.text import escape_menu_text, escape_tooltip
from ui.desktop.widgets.theme import get_color

type Callback = Callable[[], object]

# Font sizes relative to the system font. These styles are also bold.
_FONT_SCALES = {"title": 1.7, "figure": 2.2, "heading": 1.25, "strong": 1.05, "caption": 0.9}


def create_font(style: str = "") -> QFont:
    font = QApplication.font()
    font.setPointSizeF(font.pointSizeF() * _FONT_SCALES.get(style, 1.0))
    font.setWeight(QFont.Weight.DemiBold if style in _FONT_SCALES else QFont.Weight.Normal)
    return font


def set_accessible_name[WidgetT: QWidget](widget: WidgetT, name: str) -> WidgetT:
    """Set the name that screen readers announce, and return `widget`."""
    widget.setAccessibleName(name)
    return widget


def _apply_label_style(label: QLabel, style: str) -> None:
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setObjectName(style)
    label.setFont(create_font(style))


def create_label(text: str = "", style: str = "", wrap: bool = False) -> QLabel:
    label = QLabel(text, wordWrap=wrap)
    _apply_label_style(label, style)
    return label


class ElidedLabel(QLabel):
    """A single-line label that elides its text instead of widening the window."""

    def __init__(self, text: str = "", style: str = "") -> None:
        super().__init__(text)
        _apply_label_style(self, style)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def setText(self, text: str) -> None:
        super().setText(" ".join(text.split()))
        self.setToolTip(escape_tooltip(text))

    def paintEvent(self, event: QPaintEvent) -> None:
        metrics = self.fontMetrics()
        elided = metrics.elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
        with QPainter(self) as painter:
            if self.property("link") and self.underMouse():
                painter.setPen(get_color("accent"))
            painter.drawText(self.rect(), self.alignment(), elided)


class LinkLabel(ElidedLabel):
    """Calls `on_click` when clicked. The keyboard reaches the same command through a menu."""

    def __init__(self, style: str, on_click: Callback) -> None:
        super().__init__(style=style)
        self._on_click = on_click
        self.setProperty("link", True)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._on_click()


def create_button(
    text: str, on_click: Callback | QMenu, style: str = "", icon_name: str = ""
) -> QPushButton:
    button = QPushButton(text, autoDefault=False)
    button.setObjectName(style)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if icon_name:
        button.setIcon(get_icon(icon_name, "on_accent" if style == "primary" else "text"))
    if isinstance(on_click, QMenu):
        button.setMenu(on_click)
    else:
        button.clicked.connect(lambda: on_click())
    return button


def create_tool_button(
    name: str, icon_name: str, on_click: Callback | QMenu | QAction, icon_size: int = 18
) -> QToolButton:
    """Return an icon-only button with `name` as its tooltip and accessible name."""
    button = QToolButton()
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    button.setIconSize(QSize(icon_size, icon_size))
    button.setAccessibleName(name)
    button.setToolTip(name)
    if icon_name:
        button.setIcon(get_icon(icon_name))
    if isinstance(on_click, QMenu):
        button.setMenu(on_click)
        button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    elif isinstance(on_click, QAction):
        button.setDefaultAction(on_click)
    else:
        button.clicked.connect(lambda: on_click())
    return button


def create_popup_menu(parent: QWidget) -> QMenu:
    """Return a menu that is deleted when it closes."""
    menu = QMenu(parent)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return menu


def create_checkbox(text: str, checked: bool, on_toggled: Callable[[bool], object]) -> QCheckBox:
    checkbox = QCheckBox(escape_menu_text(text))
    checkbox.setChecked(checked)
    checkbox.toggled.connect(on_toggled)
    return checkbox


def create_action(
    text: str,
    on_triggered: Callback,
    shortcut: str = "",
    icon_name: str = "",
    checkable: bool = False,
) -> QAction:
    action = QAction(text, checkable=checkable, iconVisibleInMenu=False)
    action.setShortcut(QKeySequence(shortcut))
    if icon_name:
        action.setIcon(get_icon(icon_name))
    action.triggered.connect(lambda: on_triggered())
    return action
