"""Looks up the current path of a track whose file failed to open."""

import os
from collections.abc import Callable
from contextlib import suppress

from engine.engine import TrackRepository
from engine.errors import SegueError
from engine.library.track import Track
from engine.parsing.uris import uri_to_path
from player_ext.worker import CoalescingWorker

type ResultHandler = Callable[[Track, bool], None]  # (the track as now stored, is_missing)


class FileLocator:
    """Uses a worker thread, because an unresponsive network drive can block it."""

    def __init__(self, repository: TrackRepository) -> None:
        self._repository = repository
        self._request: tuple[Track, ResultHandler] | None = None
        self._worker = CoalescingWorker("file-locator", self._process_request, lambda _: None)

    def locate_file(self, track: Track, on_result: ResultHandler) -> None:
        """Replace any pending request. `on_result` is called on the worker thread."""
        self._request = (track, on_result)
        self._worker.request_run()

    def close(self) -> None:
        self._request = None
        self._worker.close(timeout_seconds=0.1)

    def _process_request(self) -> None:
        if request := self._request:
            track, on_result = request
            with suppress(SegueError):  # A database error must not stop playback.
                track = self._repository.get_current_tracks([track.id]).get(track.id, track)
            path = uri_to_path(track.uri)
            on_result(track, path is not None and not os.path.exists(path))
