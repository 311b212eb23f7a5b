"""Writes to the store whose effects must be visible immediately."""

from collections.abc import Callable

from ui.desktop.services.playback import PlaybackService
from ui.desktop.services.revision_poller import RevisionPoller
from ui.desktop.services.task_runner import Executor, TaskRunner


class StoreWriter:
    def __init__(
        self, task_runner: TaskRunner, revision_poller: RevisionPoller, playback: PlaybackService
    ) -> None:
        self._task_runner = task_runner
        self._revision_poller = revision_poller
        self._playback = playback

    def submit_write[Result](
        self, write: Callable[[], Result], on_success: Callable[[Result], object] | None = None
    ) -> None:
        """Run `write` in the background, then refresh the views and auto-queue.

        Without the refresh, they would only see the change at their next poll.
        """

        def handle_result(result: Result) -> None:
            if on_success:
                on_success(result)
            self._revision_poller.poll_revisions()
            self._playback.refresh_auto_queue()

        self._task_runner.submit_task(write, handle_result, executor=Executor.WRITE)
