"""The form that asks for the two ends and the length of a path."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialogButtonBox, QLineEdit, QListWidget, QSpinBox, QWidget
from shiboken6 import isValid

from engine.engine import Engine
from engine.library.track import Track
from engine.library.types import SearchQuery
from ui.desktop.dialogs.fields import create_form
from ui.desktop.services.task_runner import TaskRunner
from ui.desktop.widgets.factories import create_label, set_accessible_name
from ui.desktop.widgets.layout import create_column
from ui.desktop.widgets.prompts import open_dialog
from ui.desktop.widgets.text import join_with_dots

MAX_MATCHES = 50
VISIBLE_MATCHES = 4
DEFAULT_TRACK_COUNT = 12
MIN_TRACK_COUNT = 3
MAX_TRACK_COUNT = 100


class TrackPicker(QWidget):
    """A search field above its matches, of which the first is initially chosen."""

    changed = Signal()

    def __init__(
        self, name: str, engine: Engine, task_runner: TaskRunner, initial_ids: Sequence[int]
    ) -> None:
        super().__init__()
        self._engine = engine
        self._task_runner = task_runner
        self._initial_ids = initial_ids
        self._tracks: list[Track] = []
        self.search_field = QLineEdit(placeholderText="Search for a track", clearButtonEnabled=True)
        self.search_field.setAccessibleName(f"{name}: search")
        self.match_list = set_accessible_name(QListWidget(), f"{name}: matches")
        self.match_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.match_list.setFixedHeight(VISIBLE_MATCHES * (self.fontMetrics().height() + 8))
        self.setLayout(create_column(self.search_field, self.match_list, spacing=4))
        self.search_field.textChanged.connect(self._find_matches)
        self.match_list.currentRowChanged.connect(self.changed)
        self._find_matches("")

    @property
    def track_id(self) -> int | None:
        row = self.match_list.currentRow()
        return self._tracks[row].id if 0 <= row < len(self._tracks) else None

    def _find_matches(self, text: str) -> None:
        engine = self._engine
        initial_ids = self._initial_ids

        def read_tracks() -> list[Track]:
            has_text = bool(text.strip())
            track_ids = engine.search.find_track_ids(SearchQuery(text)) if has_text else initial_ids
            return list(engine.tracks.get_current_tracks(track_ids[:MAX_MATCHES]).values())

        self._task_runner.submit_task(read_tracks, self._show_matches, key=self)

    def _show_matches(self, tracks: list[Track]) -> None:
        if isValid(self):  # the dialog is deleted when it closes
            self.match_list.clear()
            self._tracks = tracks
            self.match_list.addItems(
                [join_with_dots(track.tags.title, track.tags.artist) for track in tracks]
            )
            self.match_list.setCurrentRow(0)
            self.changed.emit()


class PathForm(QWidget):
    def __init__(self, engine: Engine, task_runner: TaskRunner, end_ids: Sequence[int]) -> None:
        """`end_ids` holds the initial start and end, only the start, or neither."""
        super().__init__()
        self.start_picker = TrackPicker("From", engine, task_runner, end_ids[:1])
        self.end_picker = TrackPicker("To", engine, task_runner, end_ids[1:])
        self.count_field = QSpinBox(
            minimum=MIN_TRACK_COUNT, maximum=MAX_TRACK_COUNT, value=DEFAULT_TRACK_COUNT
        )
        self.count_field.setSuffix(" tracks")
        form = create_form(
            create_label("Segue leads from one track to the other in small steps.", "dim"),
            ("From", self.start_picker),
            ("To", self.end_picker),
            ("Length", self.count_field),
        )
        form.setContentsMargins(0, 0, 0, 0)
        self.setLayout(form)

    def open_dialog(self, parent: QWidget, on_accept: Callable[[int, int, int], object]) -> None:
        """Call `on_accept(start_track_id, end_track_id, track_count)`."""

        def get_end_ids() -> tuple[int, int] | None:
            start_id = self.start_picker.track_id
            end_id = self.end_picker.track_id
            return (start_id, end_id) if start_id and end_id and start_id != end_id else None

        def accept_form() -> None:
            if end_ids := get_end_ids():
                on_accept(*end_ids, self.count_field.value())

        dialog = open_dialog(parent, "Find a path", self, "Find", accept_form)
        button_box = dialog.findChildren(QDialogButtonBox)[0]
        accept_button = button_box.button(QDialogButtonBox.StandardButton.Ok)
        accept_button.setEnabled(False)
        for picker in (self.start_picker, self.end_picker):
            picker.changed.connect(lambda: accept_button.setEnabled(bool(get_end_ids())))
