"""Form layout, and input controls bound to the fields of a settings section."""

from PySide6.QtWidgets import QCheckBox, QFormLayout, QLayout, QLineEdit, QSpinBox, QWidget

from engine.settings import Settings, StoredStruct
from ui.desktop.services.store_writer import StoreWriter
from ui.desktop.widgets.factories import create_checkbox, create_label, set_accessible_name


def create_form(*rows: tuple[str, QWidget] | QWidget | str) -> QLayout:
    """Return a form. Each row is a `(label, field)` pair, a full-width widget or a heading."""
    form = QFormLayout(horizontalSpacing=14, verticalSpacing=8)
    for row in rows:
        if isinstance(row, tuple):
            label, field = row
            form.addRow(label, set_accessible_name(field, label))
        else:
            form.addRow(create_label(row, "strong") if isinstance(row, str) else row)
    return form


def split_values(text: str) -> tuple[str, ...]:
    """Return the non-empty, semicolon-separated values of `text`."""
    return tuple(filter(None, map(str.strip, text.split(";"))))


class FieldFactory:
    """Creates controls that start with the values of `section` and save each change at once."""

    def __init__(
        self, section: StoredStruct, settings: Settings, store_writer: StoreWriter
    ) -> None:
        self._section = section
        self._settings = settings
        self._store_writer = store_writer

    def create_checkbox(self, field_name: str, text: str) -> QCheckBox:
        return create_checkbox(
            text,
            getattr(self._section, field_name),
            lambda checked: self._save_field(field_name, checked),
        )

    def create_spin_box(
        self, field_name: str, maximum: int, suffix: str, scale: int = 1, zero_text: str = "Off"
    ) -> QSpinBox:
        """Return a spin box that displays the stored value divided by `scale`."""
        spin_box = QSpinBox(maximum=maximum, suffix=suffix)
        spin_box.setSpecialValueText(zero_text)
        spin_box.setKeyboardTracking(False)
        spin_box.setValue(round((getattr(self._section, field_name) or 0) / scale))
        spin_box.valueChanged.connect(lambda value: self._save_field(field_name, value * scale))
        return spin_box

    def create_line_edit(self, field_name: str, placeholder: str) -> QLineEdit:
        """Return a line edit. A tuple field is edited as semicolon-separated text."""
        value = getattr(self._section, field_name)
        is_tuple = isinstance(value, tuple)
        line_edit = QLineEdit("; ".join(value) if is_tuple else value, placeholderText=placeholder)

        def save_text() -> None:
            text = line_edit.text()
            self._save_field(field_name, split_values(text) if is_tuple else text.strip())

        line_edit.editingFinished.connect(save_text)
        return line_edit

    def _save_field(self, field_name: str, value: object) -> None:
        self._store_writer.submit_write(
            lambda: self._settings.update_section(type(self._section), **{field_name: value})
        )
