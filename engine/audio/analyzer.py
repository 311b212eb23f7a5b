"""Runs audio analysis on the library and provides the resulting embeddings."""

import os
import threading
import time
from contextlib import closing

from engine.audio.embedding_cache import EmbeddingCache
from engine.audio.embeddings import AudioEmbeddings
from engine.audio.repository import AnalysisJob, AudioRepository
from engine.audio.result import AnalysisRequest
from engine.audio.settings import AudioAnalysisSettings
from engine.audio.types import AnalysisReport
from engine.paths import DataPaths
from engine.progress import ProgressCallback, ignore_progress
from engine.settings import Settings
from engine.store.database import Store
from engine.store.types import Topic

# Half the cores, to limit a laptop's fan noise.
WORKER_COUNT = max(1, min(4, (os.cpu_count() or 1) // 2))
SAVE_INTERVAL_SECONDS = 2.0
# The recommender reloads the embeddings after each publication, so later ones are made only when
# the elapsed time has doubled.
FIRST_PUBLISH_DELAY_SECONDS = 30.0
_PROGRESS_STAGE = "Analysing sound"


class AudioAnalyzer:
    def __init__(self, store: Store, paths: DataPaths) -> None:
        self._store = store
        self._settings = Settings(store)
        self._repository = AudioRepository(store)
        self._cache = EmbeddingCache(store, paths.cache_directory)
        self._lock_path = paths.data_directory / "sound.lock"

    @property
    def is_enabled(self) -> bool:
        return self._settings.get_section(AudioAnalysisSettings).enabled

    def set_enabled(self, enabled: bool) -> None:
        """Disabling stops analysis and zeroes the embeddings, but keeps the stored features."""
        with self._store.write_transaction(Topic.SOUND):
            self._settings.update_section(AudioAnalysisSettings, enabled=enabled)

    def get_embeddings(self) -> AudioEmbeddings:
        """Return embeddings with a row for every track id. `Topic.SOUND` signals a change."""
        row_count = self._repository.get_max_track_id() + 1
        if not self.is_enabled:
            return AudioEmbeddings.create_empty(row_count)
        return self._cache.get_embeddings().resize_rows(row_count)

    def analyze_pending(
        self, progress: ProgressCallback = ignore_progress, stop: threading.Event | None = None
    ) -> AnalysisReport:
        """Analyze new and changed files. An interrupted run keeps the results that it has."""
        from filelock import FileLock, Timeout

        report = AnalysisReport()
        stop = stop or threading.Event()
        attempted_jobs: set[AnalysisJob] = set()
        try:
            with FileLock(self._lock_path, blocking=False):
                # A concurrent scan may add tracks, and its process cannot acquire the lock.
                while self.is_enabled and not stop.is_set():
                    pending_jobs = self._repository.list_pending_jobs()
                    jobs = [job for job in pending_jobs if job not in attempted_jobs]
                    if not jobs:
                        self._cache.publish_embeddings()
                        break
                    attempted_jobs.update(jobs)
                    self._run_jobs(jobs, report, progress, stop)
        except Timeout:
            report.is_busy = True
        return report

    def _run_jobs(
        self,
        jobs: list[AnalysisJob],
        report: AnalysisReport,
        progress: ProgressCallback,
        stop: threading.Event,
    ) -> None:
        from engine.audio.pool import analyze_files

        started_at = saved_at = time.monotonic()
        publish_after_seconds = FIRST_PUBLISH_DELAY_SECONDS
        unsaved_results = []
        progress(_PROGRESS_STAGE, 0, len(jobs))
        requests = (AnalysisRequest(os.fsencode(job.path), job.time_range) for job in jobs)
        worker_count = min(WORKER_COUNT, len(jobs))
        try:
            with closing(analyze_files(enumerate(requests), worker_count, stop)) as results:
                for completed_count, (index, result) in enumerate(results, 1):
                    unsaved_results.append((jobs[index], result))
                    report.analyzed_count += result.features is not None
                    if result.failure:
                        report.failures[jobs[index].path] = result.failure
                    progress(_PROGRESS_STAGE, completed_count, len(jobs))
                    if time.monotonic() - saved_at >= SAVE_INTERVAL_SECONDS:
                        self._repository.save_results(unsaved_results)
                        unsaved_results = []
                        saved_at = time.monotonic()
                        if not self.is_enabled:
                            return
                        if saved_at - started_at >= publish_after_seconds:
                            self._cache.publish_embeddings()
                            publish_after_seconds = 2 * (saved_at - started_at)
        finally:
            self._repository.save_results(unsaved_results)
