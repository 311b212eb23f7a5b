"""A read-only text dialog, used for the reports of scans and imports."""

from collections.abc import Sequence

from PySide6.QtWidgets import QDialogButtonBox, QPlainTextEdit, QWidget

from ui.desktop.widgets.factories import Callback, set_accessible_name
from ui.desktop.widgets.prompts import open_dialog

MAX_REPORT_LINES = 2000


def show_report(
    parent: QWidget, title: str, lines: Sequence[str], on_undo: Callback | None = None
) -> None:
    """Show the first `MAX_REPORT_LINES` of `lines`, with an undo button if `on_undo` is given."""
    text_view = QPlainTextEdit("\n".join(lines[:MAX_REPORT_LINES]), readOnly=True)
    set_accessible_name(text_view, title)
    metrics = text_view.fontMetrics()
    text_view.setMinimumSize(540, min(len(lines) + 5, 24) * metrics.height())
    # The list of keyboard shortcuts uses this dialog too, and this is its widest first column.
    text_view.setTabStopDistance(metrics.horizontalAdvance("Ctrl+Shift+Return"))
    dialog = open_dialog(parent, title, text_view, "Close", lambda: None)
    buttons = dialog.findChildren(QDialogButtonBox)[0]
    buttons.removeButton(buttons.button(QDialogButtonBox.StandardButton.Cancel))
    if on_undo:
        undo_button = buttons.addButton("Undo this import", QDialogButtonBox.ButtonRole.RejectRole)
        undo_button.clicked.connect(lambda: on_undo())
