"""The worker: `python -m engine.recommend.training DATA_DIRECTORY JOB` prints JSON metrics."""

import json
import sys
import time
from dataclasses import asdict
from pathlib import Path

from filelock import FileLock

from engine.errors import SegueError
from engine.paths import DataPaths
from engine.processes import initialize_worker
from engine.recommend.evaluation import evaluate_next_up
from engine.recommend.recommender import Recommender
from engine.recommend.types import TrainingMetrics
from engine.recommend.worker_client import EVALUATION_JOB
from engine.store.database import Store
from engine.store.types import Topic

NICENESS = 15


def main(paths: DataPaths, job: str) -> TrainingMetrics:
    initialize_worker(NICENESS)
    store = Store(paths.database_path)
    if job != EVALUATION_JOB:
        return train_and_save(store, paths, job)
    recommender = Recommender(store, paths)
    with recommender.lock_dataset() as dataset:
        return asdict(evaluate_next_up(store, dataset, recommender.get_trained_model()))


def train_and_save(store: Store, paths: DataPaths, model: str) -> TrainingMetrics:
    start_time = time.perf_counter()
    from engine.recommend.training.tuning import train_model  # imports torch at low priority

    recommender = Recommender(store, paths)
    with FileLock(paths.data_directory / "training.lock"), recommender.lock_dataset() as dataset:
        trained_model, metrics = train_model(dataset, model, recommender.get_trained_model(model))
        # The write lock prevents an erasure between the check and the save.
        with store.write_transaction(Topic.MODELS):
            if store.get_revisions()[Topic.FORGOTTEN] == recommender.get_revision(Topic.FORGOTTEN):
                trained_model.save_file(paths.learned_directory, model, recommender.model_cache_key)
    return metrics | {"seconds": round(time.perf_counter() - start_time, 1)}


if __name__ == "__main__":
    try:
        json.dump(main(DataPaths(Path(sys.argv[1])), sys.argv[2]), sys.stdout)
    except (SegueError, OSError) as error:
        sys.exit(str(error))
