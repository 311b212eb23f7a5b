"""The daily and saved mixes, kept in step with the store and the date."""

import time
from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer, Signal

from engine.engine import Engine
from engine.recommend.types import Mix, MixRequest
from engine.store.types import Topic
from ui.desktop.services.navigator import MixLength
from ui.desktop.services.notifications import Notifier
from ui.desktop.services.revision_poller import RevisionPoller
from ui.desktop.services.task_runner import Executor, TaskRunner

LIBRARY_REFRESH_INTERVAL_SECONDS = 10
DATE_CHECK_INTERVAL_MS = 600_000


class MixModel(QObject):
    changed = Signal()

    def __init__(
        self,
        engine: Engine,
        task_runner: TaskRunner,
        revision_poller: RevisionPoller,
        notifier: Notifier,
    ) -> None:
        super().__init__()
        self._engine = engine
        self._task_runner = task_runner
        self._revision_poller = revision_poller
        self._notifier = notifier
        self.mixes: list[Mix] = []
        self.is_current = False  # False until today's mixes have been computed or read
        self._date_timer = QTimer(self, interval=DATE_CHECK_INTERVAL_MS)
        self._date_timer.timeout.connect(self._refresh_mixes)

    def load_stored_mixes(self) -> None:
        """Read the stored mixes, which may be yesterday's, without loading the recommender."""

        def show_stored(mixes: list[Mix]) -> None:
            if not self.is_current:
                self.mixes = mixes
                self.changed.emit()

        self._task_runner.submit_task(
            lambda: self._engine.saved_mixes.list_stored_mixes(), show_stored
        )

    def start_refreshing(self) -> None:
        subscribe = self._revision_poller.subscribe_to_topics
        subscribe(
            (Topic.MIXES, Topic.GENERATION, Topic.FEEDBACK, Topic.SETTINGS), self._refresh_mixes
        )
        subscribe(
            (Topic.LIBRARY, Topic.PLAYS),
            self._refresh_mixes,
            min_interval_seconds=LIBRARY_REFRESH_INTERVAL_SECONDS,
        )
        self._date_timer.start()
        self._refresh_mixes()

    def save_mix(
        self, name: str, request: MixRequest, length: MixLength, on_saved: Callable[[Mix], object]
    ) -> None:
        def store_mix() -> Mix:
            return self._engine.saved_mixes.save_mix(
                name, request, length.track_count, at=time.time(), seconds=length.seconds
            )

        def report_saved(mix: Mix) -> None:
            self._notifier.notify_undoable(
                f"Saved “{mix.name}” to Home. It gets new tracks each day.",
                lambda: self.delete_mix(mix.name),
            )
            self._refresh_mixes()
            on_saved(mix)

        self._task_runner.submit_task(store_mix, report_saved, executor=Executor.MIXES)

    def delete_mix(self, name: str) -> None:
        self._task_runner.submit_task(
            lambda: self._engine.saved_mixes.delete_mix(name), executor=Executor.MIXES
        )
        self._refresh_mixes()

    def _refresh_mixes(self) -> None:
        def show_mixes(mixes: list[Mix]) -> None:
            self.mixes = mixes
            self.is_current = True
            self.changed.emit()

        self._task_runner.submit_task(
            lambda: self._engine.saved_mixes.list_mixes(time.time()),
            show_mixes,
            executor=Executor.MIXES,
            key=self,
        )
