"""Progress reporting for long-running operations."""

from typing import Protocol


class ProgressCallback(Protocol):
    def __call__(self, stage: str, completed: int, total: int | None, /) -> None:
        """Receive the progress of `stage`. Raise `CancelledError` to cancel the operation."""


def ignore_progress(stage: str, completed: int, total: int | None, /) -> None:
    """The default callback, for callers that do not display progress."""
