"""The settings section that chooses where the daily and saved mixes are kept up to date."""

import time
from pathlib import Path

from PySide6.QtWidgets import QWidget

from engine.engine import Engine
from engine.parsing.uris import display_path
from engine.recommend.settings import MixSettings
from ui.desktop.dialogs.fields import FieldFactory
from ui.desktop.services.notifications import Notifier
from ui.desktop.services.store_writer import StoreWriter
from ui.desktop.services.task_runner import Executor, TaskRunner
from ui.desktop.widgets.factories import ElidedLabel, create_button, create_label
from ui.desktop.widgets.layout import STRETCH, create_column, create_row
from ui.desktop.widgets.prompts import ask_directory


class MixDestinationsForm(QWidget):
    def __init__(
        self,
        settings: MixSettings,
        *,
        engine: Engine,
        task_runner: TaskRunner,
        store_writer: StoreWriter,
        notifier: Notifier,
    ) -> None:
        super().__init__()
        self._engine = engine
        self._task_runner = task_runner
        self._store_writer = store_writer
        self._notifier = notifier
        self.directory_label = ElidedLabel()
        self._stop_button = create_button("Stop", lambda: self._save_directory(""))
        choose_button = create_button(
            "Choose a folder…", lambda: ask_directory(self, "Keep the mixes in", self._export_mixes)
        )
        fields = FieldFactory(settings, engine.settings, store_writer)
        explanation = (
            "Segue can keep your daily and saved mixes up to date as playlists, for a phone or "
            "another player. It replaces only those that it wrote and that nobody has edited."
        )
        self.setLayout(
            create_column(
                create_label(explanation, "dim", wrap=True),
                create_label("In a folder", "strong"),
                self.directory_label,
                create_row(choose_button, self._stop_button, STRETCH),
                create_label("In MPD", "strong"),
                fields.create_checkbox("mpd", "Keep them as MPD playlists while Segue follows MPD"),
                STRETCH,
                spacing=10,
            )
        )
        self._show_directory(settings.directory)

    def _show_directory(self, directory: str) -> None:
        self.directory_label.setText(display_path(directory) or "No folder is chosen.")
        self._stop_button.setEnabled(bool(directory))

    def _save_directory(self, directory: str) -> None:
        self._store_writer.submit_write(
            lambda: self._engine.settings.update_section(MixSettings, directory=directory),
            lambda _: self._show_directory(directory),
        )

    def _export_mixes(self, output_directory: Path) -> None:
        """Write the mixes now. `output_directory` is saved only if that succeeds."""

        def report_warnings(warnings: list[str]) -> None:
            self._save_directory(str(output_directory))
            message = f"Your mixes are in {display_path(output_directory)}."
            self._notifier.notify_user(" ".join([message, *warnings]))

        self._task_runner.submit_task(
            lambda: self._engine.saved_mixes.export_mixes(output_directory, time.time()),
            report_warnings,
            executor=Executor.MIXES,
        )
