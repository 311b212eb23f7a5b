from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QHeaderView,
    QLineEdit,
    QScrollBar,
    QWidget,
)

from ui.desktop.shell.menus import list_shortcuts
from ui.desktop.shell.sidebar import PAGES


def test_every_focusable_control_has_an_accessible_name(driver):
    for page_name in PAGES:
        driver.trigger_action(page_name)
    control_types = (QAbstractButton, QAbstractItemView, QAbstractSlider, QLineEdit)
    controls = [
        widget
        for widget in driver.window.findChildren(QWidget)
        if isinstance(widget, control_types) and widget.focusPolicy() & Qt.FocusPolicy.TabFocus
    ]
    assert len(controls) > 25
    unnamed_controls = [
        control
        for control in controls
        if not isinstance(control, QHeaderView | QScrollBar)
        and not control.accessibleName()
        and not (isinstance(control, QAbstractButton) and control.text())
    ]
    assert unnamed_controls == []


def test_shortcuts_are_unique_and_documented(driver):
    shortcuts = [shortcut for shortcut, _ in list_shortcuts(driver.window.menuBar())]
    assert len(set(shortcuts)) == len(shortcuts) > 30
    guide = (Path(__file__).parents[3] / "docs/using.md").read_text()
    assert [shortcut for shortcut in shortcuts if f"`{shortcut}`" not in guide] == []
