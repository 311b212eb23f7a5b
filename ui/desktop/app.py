"""The entry point of the desktop application."""

import gc
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from logging.handlers import RotatingFileHandler
from pathlib import Path

from PySide6.QtCore import (
    QLoggingCategory,
    QMessageLogContext,
    QStandardPaths,
    Qt,
    QtMsgType,
    qInstallMessageHandler,
)
from PySide6.QtWidgets import QApplication, QMessageBox

from engine.engine import Engine
from engine.errors import SegueError
from engine.paths import DataPaths
from engine.processes import configure_malloc
from player_ext.builtin.main_thread import quit_on_signals
from ui.desktop.actions.restore import apply_backup, restart_with_backup
from ui.desktop.services.app_context import AppContext
from ui.desktop.shell.lifecycle import WindowLifecycle
from ui.desktop.shell.single_instance import SingleInstanceGuard
from ui.desktop.shell.window import MainWindow
from ui.desktop.widgets.icons import load_app_icon
from ui.desktop.widgets.theme import apply_theme

MAX_LOG_BYTES = 2**20
# The longest that a busy thread makes the UI thread wait each time it acquires the GIL.
SWITCH_INTERVAL_SECONDS = 0.0005
_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
_PORTAL_SERVICE = "dbus-1/services/org.freedesktop.portal.Desktop.service"
# (part of Qt's message, the server, the variable that names it)
_CONNECTION_ERRORS = (
    ("Failed to create wl_display", "Wayland compositor", "WAYLAND_DISPLAY"),
    ("could not connect to display", "X server", "DISPLAY"),
)


def run(music_directories: Sequence[Path], backup_path: Path | None = None) -> None:
    """Open the window and scan `music_directories`, after restoring `backup_path` if given."""
    _require_display()
    app = _create_application()
    instance_guard = SingleInstanceGuard(DataPaths().data_directory)
    if not instance_guard.acquire_or_forward(music_directories):
        return
    context = AppContext(_open_engine())
    _configure_logging(context.engine.paths.log_path)
    sys.excepthook = lambda error_type, error, traceback: context.notifier.report_error(error)
    sys.setswitchinterval(SWITCH_INTERVAL_SECONDS)
    configure_malloc()

    def apply_saved_theme() -> None:
        apply_theme(str(context.ui_settings.value("theme", "System")))

    with quit_on_signals(app):
        apply_saved_theme()
        app.styleHints().colorSchemeChanged.connect(apply_saved_theme)
        finish_restore = None
        if backup_path:
            finish_restore = apply_backup(
                backup_path,
                engine=context.engine,
                job_runner=context.job_runner,
                notifier=context.notifier,
                playlist_model=context.playlist_model,
                ui_settings=context.ui_settings,
            )
        window = MainWindow(context)
        window.finished.connect(app.exit, Qt.ConnectionType.QueuedConnection)
        lifecycle = WindowLifecycle(window, music_directories)
        if finish_restore:
            finish_restore(window)
        instance_guard.launch_requested.connect(lifecycle.handle_second_launch)
        # Most objects that exist by the first recommendations belong to modules and never become
        # garbage, so exclude them from later collections.
        window.next_up.list_view.model().rowsInserted.connect(
            gc.freeze, Qt.ConnectionType.SingleShotConnection
        )
        app.exec()
        instance_guard.stop_listening()
        lifecycle.close()
        instance_guard.release_lock()
    if window.backup_to_restore:
        restart_with_backup(window.backup_to_restore)


def _require_display() -> None:
    """Raise `SegueError` if there is no display. Qt would abort with a message about plugins."""
    if sys.platform == "linux" and not any(map(os.environ.get, _DISPLAY_VARIABLES)):
        raise SegueError("There is no display to open the window on. See `segue --help`.")


@contextmanager
def _exit_on_platform_error() -> Iterator[None]:
    """Exit with a one-line error if Qt cannot open the display in the block.

    Qt aborts as soon as the handler of a fatal message returns, so no exception can be raised.
    """
    messages: list[str] = []

    def handle_message(message_type: QtMsgType, context: QMessageLogContext, message: str) -> None:
        messages.append(message)
        if message_type is QtMsgType.QtFatalMsg:
            cause = _describe_platform_error(messages)
            sys.stderr.write(f"Error: Cannot open the window: {cause}.\n")
            sys.stderr.flush()
            os._exit(1)

    previous_handler = qInstallMessageHandler(handle_message)
    try:
        yield
    finally:
        qInstallMessageHandler(previous_handler)
    for message in messages:
        sys.stderr.write(f"{message}\n")


def _describe_platform_error(messages: Sequence[str]) -> str:
    """Return the cause in Qt's `messages`. The later ones blame a plugin, whatever the cause."""
    causes = [
        f"no {server} accepts a connection at {variable}={os.environ.get(variable, '')!r}"
        for marker, server, variable in _CONNECTION_ERRORS
        if any(marker in message for message in messages)
    ]
    return ", and ".join(causes) or " ".join(messages[0].split()).rstrip(".")


def _create_application() -> QApplication:
    # Desktops report dark mode through the XDG portal, which Qt only queries in a sandbox.
    # Qt prints warnings if it is told to use a portal that is not installed.
    if QStandardPaths.locate(QStandardPaths.StandardLocation.GenericDataLocation, _PORTAL_SERVICE):
        os.environ.setdefault("QT_QPA_PLATFORMTHEME", "xdgdesktopportal")
    with _exit_on_platform_error():
        app = QApplication(["segue"])
    app.setApplicationName("Segue")
    app.setQuitOnLastWindowClosed(False)
    app.setDesktopFileName("segue")
    app.setWindowIcon(load_app_icon())
    app.setStyle("Fusion")
    return app


def _open_engine() -> Engine:
    try:
        return Engine()
    except SegueError as error:
        if not sys.stderr.isatty() and QApplication.platformName() != "offscreen":
            message_box = QMessageBox(QMessageBox.Icon.Critical, "Segue cannot start", str(error))
            message_box.setTextFormat(Qt.TextFormat.PlainText)
            message_box.exec()
        raise


def _configure_logging(log_path: Path) -> None:
    """Send Python's log records to `log_path`.

    Qt's warnings stay on stderr. A Python handler would make the audio threads wait for the GIL,
    which the UI thread may hold while it waits for them.
    """
    handler = RotatingFileHandler(
        log_path, maxBytes=MAX_LOG_BYTES, backupCount=1, encoding="utf-8", errors="backslashreplace"
    )
    logging.basicConfig(handlers=[handler], format="%(asctime)s %(name)s: %(message)s")
    # Otherwise FFmpeg prints the path of every played file, even during private listening.
    QLoggingCategory.setFilterRules("qt.multimedia.*.info=false")
