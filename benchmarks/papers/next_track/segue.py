"""Evaluates Segue on one user at a time, as in real use."""

import shutil
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.data import create_engine
from benchmarks.papers.metrics import compute_rank
from benchmarks.papers.next_track.split import Split
from benchmarks.papers.segue_adapter import SegueAdapter
from engine.engine import Engine
from engine.history.play import Play
from engine.library.track import Tags
from engine.recommend.arrays import Floats, Ints
from engine.recommend.data.interactions import SESSION_GAP_SECONDS
from engine.recommend.hawkes.model import RECENT_PLAYS
from engine.recommend.request import RankingRequest, Task

SEGUE_VARIANTS = ("Segue, own, frozen", "Segue, own, live", "Segue, pooled, live")
MAX_CUTOFF = 20


def evaluate_segue(split: Split, plays: Ints) -> Floats:
    """Return the ranks of one user's test `plays`, with a row for each of `SEGUE_VARIANTS`.

    Segue is trained on the first half of the user's history. Frozen, it then receives only the
    last `RECENT_PLAYS` tracks, as seeds. Live, it records every play. Pooled, it also has the
    other users' training plays, as playlists.
    """
    library = {
        f"song:{index}": Tags(f"t{index}", duration=duration)
        for index, duration in enumerate(split.durations.tolist())
    }
    with (
        create_engine(library) as (engine, ids_by_uri),
        TemporaryDirectory() as temporary_directory,
    ):
        own = _Evaluation(split, plays, engine, SegueAdapter(engine, ids_by_uri, library))
        own.train_model()
        pooled_directory = Path(temporary_directory, "data")
        shutil.copytree(engine.paths.data_directory, pooled_directory)
        with closing(Engine(pooled_directory)) as pooled_engine:
            adapter = SegueAdapter(pooled_engine, ids_by_uri, library)
            pooled = _Evaluation(split, plays, pooled_engine, adapter)
            pooled.add_other_users()
            return np.array([own.rank_frozen(), own.rank_live(), pooled.rank_live()])


class _Evaluation:
    """One user's test plays, evaluated on one engine."""

    def __init__(self, split: Split, plays: Ints, engine: Engine, adapter: SegueAdapter) -> None:
        self._split = split
        self._dataset = split.dataset
        self._plays = plays
        self._engine = engine
        self._adapter = adapter
        self._user = split.dataset.user[plays[0]]
        self._first_play = split.dataset.starts[self._user]
        test_plays = split.test_plays
        self._first_test_play = test_plays[np.searchsorted(test_plays, self._first_play)]

    def train_model(self) -> None:
        self._record_plays(self._first_play, self._first_test_play)
        self._engine.recommender.train_model()

    def add_other_users(self) -> None:
        """Store each training session of the other users as a playlist."""
        dataset = self._dataset
        other_plays = dataset.targets[dataset.user[dataset.targets] != self._user]
        with self._engine.write_transaction():
            for user_plays in self._split.group_by_user(other_plays):
                owner = f"listener {dataset.user[user_plays[0]]}"
                is_gap = np.diff(dataset.started_at[user_plays]) > SESSION_GAP_SECONDS
                for session in np.split(user_plays, np.flatnonzero(is_gap) + 1):
                    track_ids = self._adapter.get_track_ids(dataset.rows[session])
                    self._engine.playlists.create_playlist(str(session[0]), track_ids, owner)

    def rank_frozen(self) -> list[float]:
        ranks = []
        for play in self._plays:
            first_seed = max(play - RECENT_PLAYS, self._first_test_play)
            ranks.append(self._rank_play(play, seeds=self._dataset.rows[first_seed:play]))
        return ranks

    def rank_live(self) -> list[float]:
        ranks = []
        first_unrecorded = self._first_test_play
        for play in self._plays:
            self._record_plays(first_unrecorded, play)
            first_unrecorded = play
            ranks.append(self._rank_play(play, seeds=np.zeros(0, int)))
        return ranks

    def _record_plays(self, start: int, stop: int) -> None:
        dataset = self._dataset
        tracks = dataset.rows[start:stop]
        track_ids = self._adapter.get_track_ids(tracks)
        start_times = dataset.started_at[start:stop].tolist()
        played_seconds = (dataset.interest[start:stop] * self._split.durations[tracks]).tolist()
        self._engine.history.add_plays(
            list(map(Play, track_ids, start_times, played_seconds, strict=True))
        )

    def _rank_play(self, play: int, seeds: Ints) -> float:
        dataset = self._dataset
        seed_ids = self._adapter.get_track_ids(seeds)
        # One more than the cutoff, because the previous track is excluded from the ranking.
        request = RankingRequest(Task.NEXT, dataset.started_at[play], seed_ids, MAX_CUTOFF + 1)
        scores = self._adapter.compute_scores(request)
        return compute_rank(dataset.rows[play], scores, dataset.rows[play - 1], threshold=0)
