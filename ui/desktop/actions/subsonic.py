"""The form that connects a Subsonic server, and the action that saves a playlist to it.

The HTTP library is slow to import, so only background tasks import the modules that need it.
"""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QDialog, QFormLayout, QLineEdit, QWidget

from engine.engine import Engine
from engine.errors import SegueError
from engine.playlists.playlist import Playlist
from engine.store.types import Topic
from player_ext.subsonic.settings import (
    UNENCRYPTED_MESSAGE,
    SubsonicSettings,
    get_connection_problem,
    is_unencrypted,
)
from ui.desktop.services.notifications import Notifier
from ui.desktop.services.revision_poller import RevisionPoller
from ui.desktop.services.task_runner import Executor, TaskRunner
from ui.desktop.widgets.factories import (
    create_button,
    create_checkbox,
    create_label,
    set_accessible_name,
)
from ui.desktop.widgets.layout import STRETCH, create_column, create_row
from ui.desktop.widgets.prompts import ask_name

_INTRODUCTION = "Play and learn from the music on a Navidrome, gonic or other Subsonic server."


class SubsonicForm(QWidget):
    """Its parent must outlive its pending tasks, which call back into it."""

    def __init__(self, engine: Engine, task_runner: TaskRunner) -> None:
        super().__init__()
        self._engine = engine
        self._task_runner = task_runner
        self.address_field = QLineEdit(placeholderText="https://music.example.org")
        self.username_field = QLineEdit()
        self.password_field = QLineEdit(echoMode=QLineEdit.EchoMode.Password)
        self.status_label = create_label("", "dim", wrap=True)
        self._warning_label = create_label(UNENCRYPTED_MESSAGE, wrap=True)
        self._connect_button = create_button("Connect", self._connect_server)
        self._disconnect_button = create_button("Disconnect", self._disconnect_server)
        self._mixes_checkbox = create_checkbox(
            "Keep my mixes on the server, as playlists", True, self._save_mixes_setting
        )
        form = QFormLayout(horizontalSpacing=14, verticalSpacing=8)
        for label, field in (
            ("Address", self.address_field),
            ("User name", self.username_field),
            ("Password", self.password_field),
        ):
            form.addRow(label, set_accessible_name(field, label))
            field.returnPressed.connect(self._connect_button.click)
        self.setLayout(
            create_column(
                create_label("Subsonic server", "strong"),
                create_label(_INTRODUCTION, "dim", wrap=True),
                form,
                self._warning_label,
                self._mixes_checkbox,
                create_row(self._connect_button, self._disconnect_button, STRETCH),
                self.status_label,
                STRETCH,
                spacing=8,
            )
        )
        self._warning_label.hide()
        self.address_field.textChanged.connect(
            lambda text: self._warning_label.setVisible(is_unencrypted(text.strip()))
        )
        self._run_task("", lambda: get_connection_problem(engine))

    def _connect_server(self) -> None:
        fields = (self.address_field, self.username_field, self.password_field)
        url, username, password = (field.text() for field in fields)

        def connect_server() -> str:
            from player_ext.subsonic import account

            return account.connect_server(self._engine, url, username, password)

        self._run_task("Connecting…", connect_server)

    def _disconnect_server(self) -> None:
        def disconnect_server() -> str:
            from player_ext.subsonic import account

            account.disconnect_server(self._engine)
            return "Disconnected. Your history is kept."

        self._run_task("Disconnecting…", disconnect_server)

    def _save_mixes_setting(self, enabled: bool) -> None:
        self._task_runner.submit_task(
            lambda: self._engine.settings.update_section(SubsonicSettings, publishes_mixes=enabled),
            executor=Executor.WRITE,
        )

    def _run_task(self, status: str, task: Callable[[], str]) -> None:
        """Show `status` while `task` runs, then the message that it returns and the settings."""
        self.status_label.setText(status)
        self.setEnabled(False)
        self._task_runner.submit_task(
            lambda: (task(), self._engine.settings.get_section(SubsonicSettings)),
            lambda result: self._show_settings(*result),
            executor=Executor.SERVER,
            on_error=self._show_error,
        )

    def _show_settings(self, message: str, settings: SubsonicSettings) -> None:
        self.setEnabled(True)
        self.address_field.setText(settings.url)
        self.username_field.setText(settings.username)
        self.password_field.clear()
        self._mixes_checkbox.setChecked(settings.publishes_mixes)
        self._disconnect_button.setVisible(bool(settings.url))
        description = settings.play_evidence.description if settings.url else ""
        self.status_label.setText(f"{message} {description}".strip())

    def _show_error(self, error: BaseException) -> None:
        self.setEnabled(True)
        self.status_label.setText(str(error) if isinstance(error, SegueError) else "")
        if not isinstance(error, SegueError):
            self._task_runner.failed.emit(error)


def open_subsonic_dialog(parent: QWidget | None, engine: Engine, task_runner: TaskRunner) -> None:
    dialog = QDialog(parent)
    dialog.setWindowTitle("Subsonic server")
    dialog.setMinimumWidth(480)
    button_row = create_row(STRETCH, create_button("Close", dialog.accept, "primary"))
    dialog.setLayout(create_column(SubsonicForm(engine, task_runner), button_row, margins=(14,)))
    dialog.open()


class SubsonicActions(QObject):
    connection_changed = Signal()

    def __init__(
        self,
        parent: QWidget,
        *,
        engine: Engine,
        task_runner: TaskRunner,
        revision_poller: RevisionPoller,
        notifier: Notifier,
    ) -> None:
        super().__init__(parent)
        self.is_connected = False
        self._parent = parent
        self._engine = engine
        self._task_runner = task_runner
        self._notifier = notifier
        revision_poller.subscribe_to_topics((Topic.SETTINGS,), self._load_settings)
        self._load_settings()

    def save_playlist(self, playlist: Playlist) -> None:
        def write_playlist(name: str) -> str:
            from player_ext.subsonic.publishing import save_playlist

            return save_playlist(self._engine, playlist, name).message

        def submit_save(name: str) -> None:
            self._task_runner.submit_task(
                lambda: write_playlist(name), self._notifier.notify_user, executor=Executor.SERVER
            )

        ask_name(self._parent, "Save to the server", playlist.name, submit_save)

    def _load_settings(self) -> None:
        def apply_settings(settings: SubsonicSettings) -> None:
            self.is_connected = bool(settings.url)
            self.connection_changed.emit()

        self._task_runner.submit_task(
            lambda: self._engine.settings.get_section(SubsonicSettings), apply_settings, key=self
        )
