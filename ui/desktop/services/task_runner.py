"""Runs tasks off the UI thread and delivers their results on it."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal


class Executor(Enum):
    """Each executor has one thread: it runs its tasks in order and blocks no other executor."""

    READ = auto()
    ROWS = auto()
    COVERS = auto()
    RECOMMENDATIONS = auto()
    MIXES = auto()  # the daily refresh, which must not delay other recommendations
    STATISTICS = auto()
    EVALUATION = auto()
    PLAYER = auto()
    WRITE = auto()
    JOBS = auto()
    SERVER = auto()  # may wait for the network or the keyring


@dataclass(frozen=True, slots=True)
class _CompletedTask:
    key: Hashable
    future: Future[Any]
    on_success: Callable[[Any], object] | None
    on_error: Callable[[BaseException], object] | None


class TaskRunner(QObject):
    failed = Signal(object)  # the exception of a task that has no `on_error`
    _task_completed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._thread_pools = {
            executor: ThreadPoolExecutor(1, executor.name.lower()) for executor in Executor
        }
        self._pending_futures: dict[Hashable, Future[Any]] = {}
        self.shutdown_event = threading.Event()  # long tasks return early once it is set
        self._task_completed.connect(self._deliver_result, Qt.ConnectionType.QueuedConnection)

    def submit_task[Result](
        self,
        task: Callable[[], Result],
        on_success: Callable[[Result], object] | None = None,
        *,
        executor: Executor = Executor.READ,
        key: Hashable | None = None,
        on_error: Callable[[BaseException], object] | None = None,
    ) -> None:
        """Run `task` on `executor`, then call `on_success` with its result on the UI thread.

        A later task with the same `key` supersedes this one: it is cancelled if it has not
        started, and otherwise its result is discarded. An exception is passed to `on_error`, or
        emitted as `failed` if `on_error` is None.
        """
        if self.shutdown_event.is_set():
            return
        if superseded_future := self._pending_futures.get(key):
            superseded_future.cancel()
        future = self._thread_pools[executor].submit(task)
        key = future if key is None else key
        self._pending_futures[key] = future
        future.add_done_callback(
            lambda done: self._task_completed.emit(_CompletedTask(key, done, on_success, on_error))
        )

    @property
    def is_idle(self) -> bool:
        return not self._pending_futures

    def close(self) -> None:
        """Finish pending writes, player commands and the running job; cancel all other tasks."""
        self.shutdown_event.set()
        self._pending_futures.clear()
        for executor, thread_pool in self._thread_pools.items():
            must_finish = executor in (Executor.WRITE, Executor.PLAYER)
            thread_pool.shutdown(wait=False, cancel_futures=not must_finish)
        for executor in (Executor.PLAYER, Executor.WRITE, Executor.JOBS):
            self._thread_pools[executor].shutdown()

    def _deliver_result(self, completed: _CompletedTask) -> None:
        future = completed.future
        if self._pending_futures.get(completed.key) is not future:
            return
        del self._pending_futures[completed.key]
        if error := future.exception():
            (completed.on_error or self.failed.emit)(error)
        elif completed.on_success:
            completed.on_success(future.result())
