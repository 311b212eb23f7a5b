"""Incremental garbage collection on the UI thread.

By default, Python collects on whichever thread allocates. Destroying a Qt object on the wrong
thread crashes the process, and a full collection during a scan freezes the window.
"""

import gc

from PySide6.QtCore import QObject, QTimer

from ui.desktop.services.task_runner import TaskRunner

TICK_INTERVAL_MS = 250
TICKS_PER_FULL_COLLECTION = 2400


class GarbageCollectionTimer(QObject):
    def __init__(self, task_runner: TaskRunner) -> None:
        super().__init__()
        self._task_runner = task_runner
        self._tick_count = 0
        self._timer = QTimer(self, interval=TICK_INTERVAL_MS)
        self._timer.timeout.connect(self._collect_garbage)
        self._timer.start()
        gc.disable()  # never enabled again: Qt objects and other threads both outlive `close`

    def close(self) -> None:
        self._timer.stop()

    def _collect_garbage(self) -> None:
        self._tick_count += 1
        if self._tick_count >= TICKS_PER_FULL_COLLECTION and self._task_runner.is_idle:
            self._tick_count = 0
            gc.collect()
        elif gc.get_count()[0] > gc.get_threshold()[0]:
            gc.collect(1)
