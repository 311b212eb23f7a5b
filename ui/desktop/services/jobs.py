"""Long-running jobs that report progress and can be cancelled."""

import time
from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from engine.errors import CancelledError
from engine.progress import ProgressCallback
from ui.desktop.services.task_runner import Executor, TaskRunner
from ui.desktop.widgets.text import capitalize_first

PROGRESS_INTERVAL_SECONDS = 0.1


class JobRunner(QObject):
    """Runs jobs one at a time, in submission order."""

    progressed = Signal(str, object, object)  # stage, completed count, total count (0 if unknown)
    ended = Signal()

    def __init__(self, task_runner: TaskRunner) -> None:
        super().__init__()
        self._task_runner = task_runner
        self._last_job_id = 0
        self._last_cancelled_job_id = 0

    def submit_job[Result](
        self,
        title: str,
        job: Callable[[ProgressCallback], Result],
        on_success: Callable[[Result], object],
    ) -> None:
        """Queue `job`. After `cancel_jobs`, its progress callback raises `CancelledError`."""
        self._last_job_id += 1
        job_id = self._last_job_id
        next_report_time = 0.0

        def report_progress(stage: str, completed_count: int, total_count: int | None, /) -> None:
            nonlocal next_report_time
            if job_id <= self._last_cancelled_job_id:
                raise CancelledError
            if time.monotonic() >= next_report_time:
                next_report_time = time.monotonic() + PROGRESS_INTERVAL_SECONDS
                self.progressed.emit(capitalize_first(stage), completed_count, total_count or 0)

        def run_job() -> Result:
            try:
                report_progress(title, 0, None)
                return job(report_progress)
            finally:
                self.ended.emit()

        self._task_runner.submit_task(run_job, on_success, executor=Executor.JOBS)

    def cancel_jobs(self) -> None:
        """Cancel the running job and all queued jobs."""
        self._last_cancelled_job_id = self._last_job_id
