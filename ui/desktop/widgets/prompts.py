"""Non-blocking dialogs. A prompt passes its result to `on_accept`, unless it is cancelled."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QStandardPaths, Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QLayout,
    QLineEdit,
    QWidget,
)

from ui.desktop.widgets.factories import Callback, create_label, set_accessible_name
from ui.desktop.widgets.layout import create_column

_Button = QDialogButtonBox.StandardButton


def get_music_directory() -> Path:
    """Return the platform's default music directory, which may not exist."""
    return Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.MusicLocation))


def open_dialog(
    parent: QWidget, title: str, body: QWidget | QLayout, accept_text: str, on_accept: Callback
) -> QDialog:
    """Show `body` above a Cancel button and a button labeled `accept_text`."""
    dialog = QDialog(parent.window())
    dialog.setWindowTitle(title)
    dialog.setMinimumWidth(380)
    buttons = QDialogButtonBox(_Button.Ok | _Button.Cancel)
    buttons.button(_Button.Ok).setText(accept_text)
    buttons.button(_Button.Ok).setObjectName("primary")
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    dialog.setLayout(create_column(body, buttons, spacing=16, margins=(18,)))
    dialog.accepted.connect(on_accept)
    _open_transient(dialog)
    return dialog


def ask_confirmation(parent: QWidget, question: str, accept_text: str, on_accept: Callback) -> None:
    open_dialog(parent, accept_text, create_label(question, wrap=True), accept_text, on_accept)


def ask_name(
    parent: QWidget, title: str, default_name: str, on_accept: Callable[[str], object]
) -> None:
    field = set_accessible_name(QLineEdit(default_name, placeholderText="Name"), "Name")
    field.selectAll()
    open_dialog(
        parent, title, field, "Save", lambda: on_accept(field.text().strip() or default_name)
    )


def ask_directory(parent: QWidget, title: str, on_accept: Callable[[Path], object]) -> None:
    music_directory = get_music_directory()
    initial_directory = music_directory if music_directory.is_dir() else Path.home()
    dialog = QFileDialog(parent.window(), title, str(initial_directory))
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    dialog.fileSelected.connect(lambda path: on_accept(Path(path)))
    _open_transient(dialog)


def ask_files(
    parent: QWidget, title: str, on_accept: Callable[[list[Path]], object], multiple: bool = True
) -> None:
    dialog = QFileDialog(parent.window(), title, str(Path.home()))
    mode = QFileDialog.FileMode
    dialog.setFileMode(mode.ExistingFiles if multiple else mode.ExistingFile)
    dialog.filesSelected.connect(lambda paths: on_accept([Path(path) for path in paths]))
    _open_transient(dialog)


def ask_save_path(
    parent: QWidget,
    title: str,
    default_name: str,
    suffixes: Sequence[str],
    on_accept: Callable[[Path], object],
) -> None:
    """Ask for an output path with one of `suffixes`. Overwriting a file requires confirmation."""
    from pathvalidate import sanitize_filename  # Slow to import and rarely needed.

    dialog = QFileDialog(parent.window(), title, str(Path.home()))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilters([f"{suffix.upper()} (*.{suffix})" for suffix in suffixes])
    dialog.selectFile(f"{sanitize_filename(default_name, '-', max_len=200)}.{suffixes[0]}")

    def accept_path(entered_path: str) -> None:
        path = Path(entered_path)
        if path.suffix[1:].lower() not in (*suffixes, "m3u"):
            # A native dialog may not report which filter was selected.
            selected_suffix = dialog.selectedNameFilter().partition(" ")[0].lower()
            path = Path(f"{entered_path}.{selected_suffix or suffixes[0]}")
        # The dialog's own overwrite check covered `entered_path`, not the path with a suffix added.
        if path != Path(entered_path) and path.exists():
            question = f"{path.name} exists. Replace it?"
            ask_confirmation(parent, question, "Replace", lambda: on_accept(path))
        else:
            on_accept(path)

    dialog.fileSelected.connect(accept_path)
    _open_transient(dialog)


def _open_transient(dialog: QDialog) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()
