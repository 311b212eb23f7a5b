"""A cache of the tracks on screen, so that list models only need to hold track ids."""

from collections.abc import Iterable, Mapping

from PySide6.QtCore import QObject, QTimer, Signal

from engine.engine import Engine
from engine.history.types import SongStatsTable
from engine.library.track import Track
from engine.store.types import Topic
from ui.desktop.services.revision_poller import RevisionPoller
from ui.desktop.services.task_runner import Executor, TaskRunner

MAX_FRESH_TRACKS = 3000
HISTORY_TOPICS = (Topic.PLAYS, Topic.GENERATION, Topic.TOTALS)


class TrackCache(QObject):
    """Never blocks: a miss starts a background fetch, and `changed` is emitted when it ends."""

    changed = Signal()

    def __init__(
        self, engine: Engine, task_runner: TaskRunner, revision_poller: RevisionPoller
    ) -> None:
        super().__init__()
        self._engine = engine
        self._task_runner = task_runner
        self._fresh_tracks: dict[int, Track | None] = {}
        self._stale_tracks: dict[int, Track | None] = {}  # served until they are fetched again
        self._requested_ids: set[int] = set()  # in the next batch, or being fetched
        self._next_batch_ids: list[int] = []
        self._batch_timer = QTimer(self, singleShot=True, interval=0)
        self._batch_timer.timeout.connect(self._fetch_batch)
        self.song_stats: SongStatsTable | None = None
        self.ratings: Mapping[int, float] = {}  # stars by track id
        revision_poller.subscribe_to_topics(
            (Topic.LIBRARY, Topic.GENERATION), self._invalidate_tracks
        )
        revision_poller.subscribe_to_topics(HISTORY_TOPICS, self.load_song_stats)
        revision_poller.subscribe_to_topics((Topic.RATINGS, Topic.TOTALS), self.load_ratings)
        revision_poller.subscribe_to_topics(
            (Topic.LIBRARY,), self.load_ratings, min_interval_seconds=5
        )

    def get_track(self, track_id: int) -> Track | None:
        if track_id in self._fresh_tracks:
            return self._fresh_tracks[track_id]
        self.prefetch_tracks((track_id,))
        return self._stale_tracks.get(track_id)

    def prefetch_tracks(self, track_ids: Iterable[int | None]) -> None:
        for track_id in track_ids:
            if not track_id or track_id in self._fresh_tracks or track_id in self._requested_ids:
                continue
            self._requested_ids.add(track_id)
            self._next_batch_ids.append(track_id)
            self._batch_timer.start()

    def add_tracks(self, tracks: Mapping[int, Track | None]) -> None:
        if len(self._fresh_tracks) > MAX_FRESH_TRACKS:
            self._stale_tracks = self._fresh_tracks
            self._fresh_tracks = {}
        self._fresh_tracks.update(tracks)
        self._requested_ids.difference_update(tracks)
        self.changed.emit()

    def load_song_stats(self) -> None:
        def set_song_stats(song_stats: SongStatsTable) -> None:
            self.song_stats = song_stats
            self.changed.emit()

        self._task_runner.submit_task(
            lambda: self._engine.history.statistics.get_song_stats(),
            set_song_stats,
            executor=Executor.STATISTICS,
            key=self,
        )

    def load_ratings(self) -> None:
        def set_ratings(ratings: Mapping[int, float]) -> None:
            self.ratings = ratings
            self.changed.emit()

        self._task_runner.submit_task(
            lambda: self._engine.ratings.get_all_ratings(), set_ratings, key=(self, "ratings")
        )

    def _invalidate_tracks(self) -> None:
        self._stale_tracks = self._fresh_tracks or self._stale_tracks
        self._fresh_tracks = {}
        self.changed.emit()

    def _fetch_batch(self) -> None:
        track_ids = self._next_batch_ids
        self._next_batch_ids = []
        self._task_runner.submit_task(
            lambda: dict.fromkeys(track_ids) | self._engine.tracks.get_tracks(track_ids),
            self.add_tracks,
            executor=Executor.ROWS,
        )
