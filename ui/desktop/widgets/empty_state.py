"""The placeholder message of an empty list."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton, QWidget

from ui.desktop.widgets.factories import create_label
from ui.desktop.widgets.layout import STRETCH, create_column, create_row


class EmptyState(QWidget):
    """An overlay on `view` with a heading, advice and `buttons`. Initially hidden."""

    def __init__(self, view: QWidget, *buttons: QPushButton) -> None:
        super().__init__()
        self._heading = create_label(style="strong", wrap=True)
        self._advice = create_label(style="dim", wrap=True)
        self._buttons = buttons
        for label in (self._heading, self._advice):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        button_row = create_row(STRETCH, *buttons, STRETCH, margins=(0, 6, 0, 0))
        content = (self._heading, self._advice, button_row)
        self.setLayout(create_column(STRETCH, *content, STRETCH, spacing=4, margins=(24, 0)))
        view.setLayout(create_column(self))
        self.hide()

    @property
    def text(self) -> str:
        return "" if self.isHidden() else f"{self._heading.text()}\n{self._advice.text()}"

    def show_message(self, heading: str, advice: str, show_buttons: bool = True) -> None:
        self._heading.setText(heading)
        self._advice.setText(advice)
        for button in self._buttons:
            button.setVisible(show_buttons)
        self.show()
