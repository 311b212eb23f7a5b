"""Keeps the dataset synchronized with the store, whichever process wrote to it."""

import sqlite3
from contextlib import suppress
from dataclasses import replace

from engine import array_cache
from engine.audio.analyzer import AudioAnalyzer
from engine.paths import DataPaths
from engine.recommend.data import repository
from engine.recommend.data.catalog import TRACK_DTYPE, Catalog
from engine.recommend.data.dataset import Dataset
from engine.recommend.data.genre_model import load_genre_model
from engine.recommend.data.interactions import (
    CLOCK_TOLERANCE_SECONDS,
    GROUP_SUMS,
    SONG_SUMS,
    InteractionLog,
    sort_chronologically,
)
from engine.store.database import Store
from engine.store.types import Topic

# Raise this when `InteractionLog` or the interest rules change, to invalidate old snapshots.
SNAPSHOT_VERSION = 4
# A restart reads at most about this many rows from the store; the rest are in the snapshot.
SNAPSHOT_INTERVAL_ROWS = 3000
MIN_DEFERRED_PLAYS = 50_000  # a shorter history is replayed within about 150 ms
_LAYOUT = f"{SNAPSHOT_VERSION} {TRACK_DTYPE} {SONG_SUMS} {GROUP_SUMS}"


class DatasetCache:
    def __init__(self, store: Store, paths: DataPaths) -> None:
        self._store = store
        self._paths = paths
        self._audio = AudioAnalyzer(store, paths)
        self._snapshot_path = paths.learned_directory / "signals.npz"
        self._store_identity = ""  # detects a replaced database file
        self.revisions: dict[Topic, int] = {}
        self._last_play_id = 0
        self._unsaved_rows = 0
        catalog = Catalog()
        self._dataset = Dataset(catalog, InteractionLog(catalog))

    def get_dataset(self) -> Dataset:
        with self._store.read_transaction() as connection:
            revisions = self._store.get_revisions()
            if revisions != self.revisions:
                try:
                    self._synchronize_dataset(connection, revisions)
                except BaseException:
                    self.revisions = {}  # partly synchronized: reload everything on the next call
                    raise
        if self._unsaved_rows >= SNAPSHOT_INTERVAL_ROWS:
            self._save_snapshot()
        return self._dataset

    @property
    def last_dataset(self) -> Dataset:
        """The dataset as of `revisions`, without synchronizing it."""
        return self._dataset

    def is_rebuild_deferrable(self) -> bool:
        """Return whether synchronizing would be slow, and `last_dataset` may serve meanwhile.

        A retag or a backdated import replays the whole history. Erased plays must not serve.
        """
        interactions = self._dataset.interactions
        if len(interactions) < MIN_DEFERRED_PLAYS or not self.revisions:
            return False
        with self._store.read_transaction() as connection:
            revisions = self._store.get_revisions()
            if revisions[Topic.FORGOTTEN] != self.revisions[Topic.FORGOTTEN]:
                return False
            if revisions[Topic.GENERATION] != self.revisions[Topic.GENERATION]:
                return True
            start_time = repository.read_earliest_start(connection, self._last_play_id)
        latest_time = float(interactions.timestamps[-1])
        return start_time is not None and start_time < latest_time - CLOCK_TOLERANCE_SECONDS

    @property
    def model_cache_key(self) -> str:
        """The cache key of trained models: unchanged by a retag or merge, changed by erasure."""
        return f"{self._store_identity} {self.revisions[Topic.FORGOTTEN]}"

    def _get_snapshot_key(self, revisions: dict[Topic, int]) -> str:
        return f"{self._store_identity} {revisions[Topic.GENERATION]} {_LAYOUT}"

    def _synchronize_dataset(
        self, connection: sqlite3.Connection, revisions: dict[Topic, int]
    ) -> None:
        if revisions[Topic.GENERATION] != self.revisions.get(Topic.GENERATION):
            self._store_identity = self._store.get_identity()
            self._restore_snapshot(revisions)
        changed_topics = {topic for topic in Topic if revisions[topic] != self.revisions.get(topic)}
        dataset = self._dataset
        if Topic.LIBRARY in changed_topics or not dataset.labels:
            catalog = dataset.catalog.apply_changes(
                repository.read_changed_tracks(connection, self.revisions[Topic.LIBRARY]),
                repository.read_credits(connection),
            )
            labels = repository.read_labels(connection, catalog, load_genre_model(self._paths))
            self._unsaved_rows += len(catalog.tracks) - len(dataset.catalog.tracks) + 1
            dataset = replace(dataset, catalog=catalog, labels=labels)
        if Topic.PLAYLISTS in changed_topics:
            dataset = replace(dataset, playlists=repository.read_playlists(connection))
        if Topic.TOTALS in changed_topics:
            dataset = replace(dataset, imported_counts=repository.read_imported_counts(connection))
        if Topic.RATINGS in changed_topics:
            dataset.set_own_ratings(repository.read_own_ratings(connection))
        embeddings_stale = dataset.audio_embeddings and Topic.LIBRARY in changed_topics
        if revisions[Topic.SOUND] and (Topic.SOUND in changed_topics or embeddings_stale):
            embeddings = self._audio.get_embeddings()
            dataset = replace(
                dataset, audio_embeddings=embeddings if embeddings.clusters.any() else None
            )
        plays = repository.read_plays(connection, self._last_play_id)
        if not dataset.interactions.can_append(plays):
            plays = sort_chronologically(
                repository.read_plays(connection, 0) if self._last_play_id else plays
            )
            dataset = replace(dataset, interactions=InteractionLog(dataset.catalog))
        dataset.interactions.append_plays(plays, dataset.catalog)
        self._last_play_id = int(plays["id"].max(initial=self._last_play_id))
        self._unsaved_rows += len(plays)
        self._dataset = dataset
        self.revisions = revisions

    def _restore_snapshot(self, revisions: dict[Topic, int]) -> None:
        snapshot = array_cache.load_arrays(self._snapshot_path, self._get_snapshot_key(revisions))
        # Another process may have saved a later state than this transaction sees.
        if snapshot and any(
            snapshot[topic] > revisions[topic] for topic in (Topic.LIBRARY, Topic.PLAYS)
        ):
            snapshot = None
        catalog = Catalog(snapshot["tracks"] if snapshot else None)
        interactions = InteractionLog(catalog)
        if snapshot:
            array_cache.restore_arrays(
                interactions, array_cache.select_prefix("interactions", snapshot)
            )
        self._dataset = Dataset(catalog, interactions)
        self.revisions = {Topic.LIBRARY: int(snapshot[Topic.LIBRARY]) if snapshot else -1}
        self._last_play_id = int(interactions.plays["id"].max(initial=0))

    def _save_snapshot(self) -> None:
        dataset = self._dataset
        arrays = {
            "tracks": dataset.catalog.tracks,
            **{topic.value: self.revisions[topic] for topic in (Topic.LIBRARY, Topic.PLAYS)},
            **array_cache.add_prefix(
                "interactions", array_cache.collect_arrays(dataset.interactions)
            ),
        }
        self._unsaved_rows = 0
        with suppress(OSError):  # a full disk only makes the next start slower
            array_cache.save_arrays(
                self._snapshot_path, arrays, self._get_snapshot_key(self.revisions)
            )
            if self._store.get_revisions()[Topic.FORGOTTEN] != self.revisions[Topic.FORGOTTEN]:
                self._snapshot_path.unlink()  # it contains plays that another process just erased
