"""Background tasks of a long-running process: the desktop application or `segue follow`."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path

from engine.engine import Engine
from engine.errors import CancelledError, SegueError
from engine.recommend.settings import MixSettings
from engine.store.types import Topic

INITIAL_DELAY_SECONDS = 5.0  # lets start-up finish first
POLL_INTERVAL_SECONDS = 30.0
RETRY_DELAY_SECONDS = 900.0
LIBRARY_SETTLE_SECONDS = 2.0  # a scan or a sync commits more often than this

_logger = logging.getLogger(__name__)

# Returns True if it must run again even though none of its topics changes.
type _Task = Callable[[], bool | None]


class MaintenanceScheduler:
    """Runs directory watching, audio analysis, training, mixes and backups, each on its own thread.

    `on_error` is called from those threads.
    """

    def __init__(self, engine: Engine, on_error: Callable[[str], None]) -> None:
        self._engine = engine
        self._on_error = on_error
        self._stop_event = threading.Event()
        self._exported_key: object = None
        topics_by_task: dict[_Task, tuple[Topic, ...]] = {
            self._watch_directories: (),
            self._analyze_audio: (Topic.LIBRARY, Topic.SETTINGS),
            self._train_if_due: (Topic.PLAYS, Topic.PLAYLISTS, Topic.GENERATION),
            self._refresh_mixes: (Topic.MIXES,),
            self._create_backup_if_due: (Topic.PLAYS,),
        }
        self._threads = [
            threading.Thread(target=self._run_task, args=arguments, name="maintenance", daemon=True)
            for arguments in topics_by_task.items()
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self, timeout_seconds: float = 2.0) -> None:
        """Signal the tasks to stop, and wait for at most `timeout_seconds` in total.

        Every task is safe to interrupt, so one that is still running ends with the process.
        """
        self._stop_event.set()
        for thread in self._threads:
            if thread.is_alive():
                thread.join(timeout_seconds / len(self._threads))

    def _run_task(self, task: _Task, topics: tuple[Topic, ...]) -> None:
        """Run `task` once, and again whenever the revision of one of `topics` changes."""
        completed_revisions = None
        delay_seconds = INITIAL_DELAY_SECONDS if topics else 0
        while not self._stop_event.wait(delay_seconds):
            delay_seconds = POLL_INTERVAL_SECONDS
            try:
                revisions = self._engine.get_revisions()
                current_revisions = [revisions[topic] for topic in topics]
                if current_revisions != completed_revisions and not task():
                    completed_revisions = current_revisions
            except CancelledError:
                return
            except Exception as error:  # A failed task must never interrupt playback.
                _logger.exception("Background work failed")
                is_expected = isinstance(error, SegueError | OSError)
                self._on_error(str(error) if is_expected else f"Background work failed: {error!r}")
                delay_seconds = RETRY_DELAY_SECONDS

    def _watch_directories(self) -> None:
        self._engine.scanner.watch_directories(self._stop_event)

    def _analyze_audio(self) -> bool:
        """Return True if another process holds the analysis lock, since it may exit early."""
        return self._engine.audio.analyze_pending(stop=self._stop_event).is_busy

    def _train_if_due(self) -> None:
        if self._engine.recommender.is_training_due():
            self._engine.recommender.train_model(stop=self._stop_event)

    def _refresh_mixes(self) -> bool:
        """Return True, because a new day changes no topic."""
        if self._is_library_changing():
            return True
        mixes = self._engine.saved_mixes
        now = time.time()
        mixes.list_mixes(now)
        output_directory = self._engine.settings.get_section(MixSettings).directory
        key = output_directory, mixes.get_revision_key(now)
        if output_directory and key != self._exported_key:
            # Creating the directory of an unplugged device would write to the disk beneath it.
            if not Path(output_directory).is_dir():
                self._exported_key = None
                return True
            for warning in mixes.export_mixes(Path(output_directory), now):
                self._on_error(warning)
        self._exported_key = key
        return True

    def _is_library_changing(self) -> bool:
        """Mixes of a partly loaded library would be discarded, and would slow the loading."""
        revision = self._engine.get_revisions()[Topic.LIBRARY]
        is_stopped = self._stop_event.wait(LIBRARY_SETTLE_SECONDS)
        return is_stopped or self._engine.get_revisions()[Topic.LIBRARY] != revision

    def _create_backup_if_due(self) -> None:
        self._engine.backups.create_backup_if_due()
