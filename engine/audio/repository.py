"""Stored audio features (the `sounds` table) and the embeddings' version (`sound_map`)."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.audio.result import FEATURE_COUNT, FEATURE_VERSION, UNDECODABLE_PREFIX, AnalysisResult
from engine.library.track import Origin
from engine.parsing.uris import TimeRange, split_time_range, uri_to_path
from engine.store.database import Store
from engine.store.types import Topic

MIN_DURATION_SECONDS = 5
# A stored result is valid for as long as this key is unchanged.
_AUDIO_KEY = f"printf('{FEATURE_VERSION} %d %.0f', fingerprint, duration)"
# Played tracks come first, because they are the seeds of recommendations.
_PENDING_QUERY = f"""
    SELECT id, uri, {_AUDIO_KEY}, iif(audio = {_AUDIO_KEY}, failed_file, NULL)
    FROM tracks LEFT JOIN sounds ON track_id = id
    WHERE origin = '{Origin.FILE}' AND available
        AND coalesce(duration >= {MIN_DURATION_SECONDS}, TRUE)
        AND (failure IS NOT NULL OR audio IS NOT {_AUDIO_KEY})
    ORDER BY id NOT IN (SELECT track_id FROM plays), id
"""
_FEATURES_QUERY = f"""
    SELECT track_id, features FROM sounds WHERE audio LIKE '{FEATURE_VERSION} %' AND failure IS NULL
"""
_UNDECODABLE_QUERY = f"""
    SELECT track_id FROM sounds CROSS JOIN tracks ON id = track_id
    WHERE failure IS NOT NULL AND failure LIKE '{UNDECODABLE_PREFIX}%' AND audio = {_AUDIO_KEY}
"""


class AnalysisJob(NamedTuple):
    track_id: int
    path: Path
    audio_key: str
    time_range: TimeRange | None = None


class AudioRepository:
    def __init__(self, store: Store) -> None:
        self._store = store

    def list_pending_jobs(self) -> list[AnalysisJob]:
        """Return a job for each file without a valid result.

        Features stay valid after a move or a retag. A failure is retried after any change to the
        file, since rewriting its tags may have repaired it.
        """
        with self._store.read_transaction() as db:
            rows = db.execute(_PENDING_QUERY).fetchall()
        jobs = []
        for track_id, uri, audio_key, failed_signature in rows:
            path = uri_to_path(uri)
            if path and (not failed_signature or failed_signature != _read_file_signature(path)):
                jobs.append(AnalysisJob(track_id, path, audio_key, split_time_range(uri)[1]))
        return jobs

    def save_results(self, results: Iterable[tuple[AnalysisJob, AnalysisResult]]) -> None:
        rows = []
        for job, result in results:
            if result.features or result.failure:
                signature = result.failure and _read_file_signature(job.path)
                rows.append(
                    (job.audio_key, result.features, result.failure, signature, job.track_id)
                )
        if rows:
            with self._store.write_transaction() as db:
                # The SELECT skips a track that a merge deleted during the analysis.
                query = "REPLACE INTO sounds SELECT id, ?, ?, ?, ? FROM tracks WHERE id = ?"
                db.executemany(query, rows)

    def list_undecodable_track_ids(self) -> list[int]:
        with self._store.read_transaction() as db:
            return [track_id for (track_id,) in db.execute(_UNDECODABLE_QUERY)]

    def load_features(self) -> tuple[NDArray[np.int64], NDArray[np.float16]]:
        """Return the analyzed tracks' ids, and their features with shape [track, half, feature]."""
        track_ids = []
        buffer = bytearray()
        with self._store.read_transaction() as db:
            for track_id, track_features in db.execute(_FEATURES_QUERY):
                track_ids.append(track_id)
                buffer += track_features
        features = np.frombuffer(buffer, "<f2").reshape(-1, 2, FEATURE_COUNT)
        return np.array(track_ids, np.int64), features

    def get_max_track_id(self) -> int:
        with self._store.read_transaction() as db:
            return int(db.execute("SELECT coalesce(max(id), 0) FROM tracks").fetchone()[0])

    def get_embedding_version(self) -> str:
        with self._store.read_transaction() as db:
            return str(db.execute("SELECT edition FROM sound_map").fetchone()[0])

    def get_unpublished_revision(self) -> int | None:
        """Return the features' revision, or None if the embeddings were computed from it."""
        with self._store.read_transaction() as db:
            row = db.execute("SELECT changes FROM sound_map WHERE changes IS NOT mapped").fetchone()
        return int(row[0]) if row else None

    def set_embedding_version(self, version: str, feature_revision: int) -> None:
        with self._store.write_transaction(Topic.SOUND) as db:
            db.execute("UPDATE sound_map SET edition = ?, mapped = ?", (version, feature_revision))


def _read_file_signature(path: Path) -> str | None:
    try:
        stat_result = os.stat(path)
    except OSError:
        return None
    return f"{stat_result.st_size} {stat_result.st_mtime_ns}"
