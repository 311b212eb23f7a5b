"""Polls the store's revision counters to detect changes made by any thread or process."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtWidgets import QWidget

from engine.engine import Engine
from engine.store.types import Topic
from ui.desktop.services.task_runner import TaskRunner

POLL_INTERVAL_MS = 500
RETRY_DELAY_MS = 60_000


@dataclass
class _Subscription:
    topics: set[Topic]
    on_change: Callable[[], object]
    widget: QWidget | None
    min_interval_seconds: float
    is_stale: bool
    next_call_time: float = 0.0


class RevisionPoller(QObject):
    def __init__(self, engine: Engine, task_runner: TaskRunner) -> None:
        super().__init__()
        self._engine = engine
        self._task_runner = task_runner
        self._subscriptions: list[_Subscription] = []
        self._revisions = engine.get_revisions()
        self._timer = QTimer(self, singleShot=True, interval=POLL_INTERVAL_MS)
        self._timer.timeout.connect(self.poll_revisions)
        self._timer.start()

    def subscribe_to_topics(
        self,
        topics: Iterable[Topic],
        on_change: Callable[[], object],
        widget: QWidget | None = None,
        min_interval_seconds: float = 0.0,
    ) -> None:
        """Call `on_change` when any of `topics` changes, at most once per `min_interval_seconds`.

        If `widget` is given, `on_change` is also called when it is first shown, and calls are
        deferred while it is hidden.
        """
        subscription = _Subscription(
            set(topics), on_change, widget, min_interval_seconds, is_stale=widget is not None
        )
        self._subscriptions.append(subscription)
        if widget:
            widget.installEventFilter(self)

    def poll_revisions(self) -> None:
        self._task_runner.submit_task(
            self._engine.get_revisions,
            self._handle_revisions,
            key=self,
            on_error=self._handle_error,
        )

    def close(self) -> None:
        self._timer.stop()
        self._subscriptions.clear()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Show:
            self._notify_subscribers()
        return False

    def _handle_revisions(self, revisions: dict[Topic, int]) -> None:
        changed_topics = {topic for topic in Topic if revisions[topic] != self._revisions[topic]}
        self._revisions = revisions
        for subscription in self._subscriptions:
            subscription.is_stale |= bool(changed_topics & subscription.topics)
        self._notify_subscribers()
        # The next poll is queued after the subscribers' reads, so a busy store cannot starve them.
        self._timer.start(POLL_INTERVAL_MS)

    def _handle_error(self, error: BaseException) -> None:
        self._task_runner.failed.emit(error)
        self._timer.start(RETRY_DELAY_MS)

    def _notify_subscribers(self) -> None:
        now = time.monotonic()
        for subscription in self._subscriptions:
            if (
                subscription.is_stale
                and now >= subscription.next_call_time
                and (not subscription.widget or subscription.widget.isVisible())
            ):
                subscription.is_stale = False
                subscription.next_call_time = now + subscription.min_interval_seconds
                subscription.on_change()
