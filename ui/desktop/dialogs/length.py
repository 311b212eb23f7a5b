"""The field and the prompt for a length in minutes or tracks."""

from collections.abc import Callable

from PySide6.QtWidgets import QComboBox, QSpinBox, QWidget

from ui.desktop.services.navigator import MixLength
from ui.desktop.widgets.factories import create_label, set_accessible_name
from ui.desktop.widgets.layout import create_row
from ui.desktop.widgets.prompts import open_dialog

MAX_LENGTH = 1000


class LengthField(QWidget):
    def __init__(self, length: MixLength) -> None:
        super().__init__()
        value = length.track_count or round((length.seconds or 0) / 60)
        self.value_field = QSpinBox(minimum=1, maximum=MAX_LENGTH, value=value)
        self.value_field.setAccessibleName("Length")
        self.unit_field = set_accessible_name(QComboBox(), "Unit")
        self.unit_field.addItems(["minutes", "tracks"])
        self.unit_field.setCurrentText("tracks" if length.track_count else "minutes")
        self.setLayout(create_row(self.value_field, self.unit_field))

    def get_length(self) -> MixLength:
        value = self.value_field.value()
        in_minutes = self.unit_field.currentText() == "minutes"
        return MixLength(seconds=60 * value) if in_minutes else MixLength(track_count=value)


def ask_target_length(parent: QWidget, on_accept: Callable[[MixLength], object]) -> None:
    field = LengthField(MixLength(seconds=3600))
    field.value_field.selectAll()
    body = create_row(create_label("Until it has"), field)
    open_dialog(parent, "Fill the playlist", body, "Fill", lambda: on_accept(field.get_length()))
