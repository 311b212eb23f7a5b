"""A background thread for work that must not block a player or the window."""

import logging
import threading
from collections.abc import Callable

RETRY_DELAY_SECONDS = 2.0

_logger = logging.getLogger(__name__)


class CoalescingWorker:
    """Runs `job` on a dedicated thread after each request. Pending requests share one run.

    `job` may return a delay in seconds, after which it runs again without a request. If it raises,
    it is retried, and `on_error` receives the first exception of each series of failures.
    """

    def __init__(
        self, name: str, job: Callable[[], float | None], on_error: Callable[[Exception], None]
    ) -> None:
        self._job = job
        self._on_error = on_error
        self._run_requested = threading.Event()
        self._is_running = False
        self._is_closing = False
        # A daemon thread, because `job` may be blocked on the database when the user quits.
        self._thread = threading.Thread(target=self._run_loop, name=name, daemon=True)
        self._thread.start()

    @property
    def is_idle(self) -> bool:
        """Whether every requested run has completed. A delayed run may still be scheduled."""
        return not self._run_requested.is_set() and not self._is_running

    def request_run(self) -> None:
        self._run_requested.set()

    def close(self, timeout_seconds: float) -> None:
        """Schedule a final run of `job`, then join the thread for at most `timeout_seconds`."""
        self._is_closing = True
        self.request_run()
        self._thread.join(timeout_seconds)

    def _run_loop(self) -> None:
        delay_seconds: float | None = None
        is_failing = False
        is_final_run = False
        while not is_final_run:
            self._run_requested.wait(delay_seconds)
            self._is_running = True  # Set before the request is cleared, for `is_idle`.
            self._run_requested.clear()
            is_final_run = self._is_closing
            try:
                delay_seconds = self._job()
                is_failing = False
            except Exception as error:
                if not is_failing:
                    _logger.warning("%s failed", self._thread.name, exc_info=True)
                    self._on_error(error)
                delay_seconds = RETRY_DELAY_SECONDS
                is_failing = True
            self._is_running = False
