"""Ranks songs from the current dataset, and runs training in a worker process."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager

import msgspec
from threadpoolctl import ThreadpoolController

from engine.library.repository import TrackRepository
from engine.paths import DataPaths
from engine.recommend import ranking
from engine.recommend.data.cache import DatasetCache
from engine.recommend.data.dataset import Dataset
from engine.recommend.models import EMBEDDING_MODELS, TrainedModel, validate_model_name
from engine.recommend.request import Ranking, RankingRequest
from engine.recommend.types import DEFAULT_MODEL, EvaluationResult, TrainingMetrics
from engine.recommend.worker_client import EVALUATION_JOB, run_in_worker
from engine.store.database import Store
from engine.store.types import Topic

MIN_TRAINING_PLAYS = 200
# Training is due when the history has grown by this fraction, clamped to these play counts.
RETRAIN_GROWTH_FRACTION = 0.1
MIN_NEW_PLAYS = 100
MAX_NEW_PLAYS = 500


class Recommender:
    def __init__(self, store: Store, paths: DataPaths) -> None:
        self._store = store
        self._paths = paths
        self._tracks = TrackRepository(store)
        self._cache = DatasetCache(store, paths)
        self._rebuild: Future[DatasetCache] | None = None
        self._lock = threading.RLock()
        self._locked_dataset: Dataset | None = None
        self._trained_models: dict[str, tuple[tuple[str, int], TrainedModel]] = {}
        self._blas = ThreadpoolController()

    @contextmanager
    def lock_dataset(self) -> Iterator[Dataset]:
        """Yield the synchronized dataset, which does not change until the outermost block exits.

        Call `Ranking.get_reasons` inside the block that produced the ranking.
        """
        with self._lock:
            if self._locked_dataset:
                yield self._locked_dataset
                return
            # The matrices are small: extra BLAS threads only contend on a busy machine.
            with self._blas.limit(limits=1):
                self._locked_dataset = self._get_dataset()
                try:
                    yield self._locked_dataset
                finally:
                    self._locked_dataset = None

    def rank_songs(self, request: RankingRequest) -> Ranking:
        validate_model_name(request.model)
        with self.lock_dataset() as dataset:
            trained_model = self.get_trained_model(request.model)
            return ranking.rank_songs(dataset, request, trained_model, self._tracks)

    def get_trained_model(self, model: str = DEFAULT_MODEL) -> TrainedModel:
        with self.lock_dataset():
            version = self.model_cache_key, self.get_revision(Topic.MODELS)
            if model not in self._trained_models or self._trained_models[model][0] != version:
                self._trained_models[model] = (
                    version,
                    TrainedModel.load_file(self._paths.learned_directory, model, version[0]),
                )
            return self._trained_models[model][1]

    @property
    def model_cache_key(self) -> str:
        with self.lock_dataset():
            return self._cache.model_cache_key

    def get_revision(self, topic: Topic) -> int:
        """Return the revision of `topic` that the dataset is synchronized to."""
        with self.lock_dataset():
            return self._cache.revisions[topic]

    def train_model(
        self, model: str = DEFAULT_MODEL, stop: threading.Event | None = None
    ) -> TrainingMetrics:
        """Train `model` in a low-priority worker and wait for it. Ranking is not blocked."""
        validate_model_name(model)
        if model != DEFAULT_MODEL and model not in EMBEDDING_MODELS:
            return {"model": model}  # random walks have no parameters
        return self._run_job(model, stop)

    def evaluate_ranker(self, stop: threading.Event | None = None) -> EvaluationResult:
        return msgspec.convert(self._run_job(EVALUATION_JOB, stop), EvaluationResult)

    def is_training_due(self) -> bool:
        with self.lock_dataset() as dataset:
            trained_model = self.get_trained_model()
            play_count = len(dataset.interactions)
            entry_count = len(dataset.playlists.track)
        required_plays = min(
            max(RETRAIN_GROWTH_FRACTION * trained_model.play_count, MIN_NEW_PLAYS), MAX_NEW_PLAYS
        )
        has_enough_plays = (
            play_count >= MIN_TRAINING_PLAYS
            and play_count - trained_model.play_count >= required_plays
        )
        changed_entry_count = abs(entry_count - trained_model.entry_count)
        return has_enough_plays or changed_entry_count >= max(
            RETRAIN_GROWTH_FRACTION * trained_model.entry_count, MAX_NEW_PLAYS
        )

    def _get_dataset(self) -> Dataset:
        """Return the synchronized dataset, or the previous one while a slow rebuild runs."""
        if self._rebuild and self._rebuild.done():
            rebuild = self._rebuild
            self._rebuild = None
            self._cache = rebuild.result()
        if not self._cache.is_rebuild_deferrable():
            self._rebuild = None
            return self._cache.get_dataset()
        if not self._rebuild:
            self._rebuild = Future()
            threading.Thread(target=self._rebuild_cache, args=(self._rebuild,), daemon=True).start()
        return self._cache.last_dataset

    def _rebuild_cache(self, future: Future[DatasetCache]) -> None:
        try:
            with closing(self._store):  # closes this thread's connection
                cache = DatasetCache(self._store, self._paths)
                cache.get_dataset().item_lists.get_graph(DEFAULT_MODEL)
        except Exception as error:  # raised by the next request
            future.set_exception(error)
        else:
            future.set_result(cache)

    def _run_job(self, job: str, stop: threading.Event | None) -> TrainingMetrics:
        with self.lock_dataset():
            pass  # saves a snapshot, if due, for the worker to start from
        return run_in_worker(self._paths, job, stop)
