"""Which of the optional columns the track tables show."""

from PySide6.QtCore import QObject, QSettings, Signal
from PySide6.QtGui import QAction

OPTIONAL_COLUMN_KEYS = {
    "Genre": "columns/genre",
    "Year": "columns/year",
    "Rating": "columns/rating",
}


class ColumnSettings(QObject):
    changed = Signal()

    def __init__(self, ui_settings: QSettings) -> None:
        super().__init__()
        self._ui_settings = ui_settings
        self.actions: dict[str, QAction] = {}  # checkable, by column title
        for title, key in OPTIONAL_COLUMN_KEYS.items():
            action = QAction(title, self, checkable=True)
            action.setChecked(bool(ui_settings.value(key, False, bool)))
            action.toggled.connect(self._save_columns)
            self.actions[title] = action

    def _save_columns(self) -> None:
        for title, key in OPTIONAL_COLUMN_KEYS.items():
            self._ui_settings.setValue(key, self.actions[title].isChecked())
        self.changed.emit()
