"""All evaluated methods: the paper's baselines, Segue's random walks, ALS and Segue."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csr_matrix

from benchmarks.data import build_plays, create_engine, pad_library
from benchmarks.papers.continuation import comparators
from benchmarks.papers.continuation.splits import Corpus, Query, Scorer
from benchmarks.papers.experiment import SEED
from benchmarks.papers.segue_adapter import SegueAdapter
from engine.playlists.playlist import LOCAL_USER
from engine.recommend.arrays import Floats
from engine.recommend.random_walk import NO_OWNER, Graph, NodeType
from engine.recommend.request import RankingRequest, Task

CUTOFF = 100
WALK_STEPS = range(1, 5)


@dataclass(frozen=True)
class Method:
    name: str
    # Also receives the test queries, because Segue's library must contain their tracks.
    fit_scorer: Callable[[Corpus, list[Query]], AbstractContextManager[Scorer]]
    variants: tuple[str, ...] = ("",)  # A suffix of `name` for each row that the scorer returns.


def fit_random_walk(corpus: Corpus, graph_name: str, jaccard: bool) -> Scorer:
    """Return a scorer with one row of scores for each of `WALK_STEPS`."""
    graph = Graph(corpus.graph_data, graph_name)

    def compute_scores(query: Query) -> Floats:
        mass = graph.get_initial_mass(query.tracks, query.owner, jaccard)
        scores = np.zeros((len(WALK_STEPS), len(corpus.track_counts)), np.float32)
        for step in WALK_STEPS:
            mass = graph.propagate_mass(mass, NodeType.TRACK if step == WALK_STEPS[-1] else None)
            scores[step - 1] = mass.get(NodeType.TRACK, 0)
        return scores

    return compute_scores


def fit_als(corpus: Corpus) -> Scorer:
    from implicit.cpu.als import AlternatingLeastSquares

    model = AlternatingLeastSquares(64, 1.0, alpha=20, num_threads=1, random_state=SEED)
    model.fit(csr_matrix(corpus.graph_data.playlist_tracks.sign()), show_progress=False)

    def compute_scores(query: Query) -> Floats:
        in_query = np.bincount(query.tracks, minlength=len(corpus.track_counts)) > 0
        query_factors = model.recalculate_user(0, csr_matrix(in_query, dtype=np.float32))
        return model.item_factors @ query_factors

    return compute_scores


@contextmanager
def fit_segue(corpus: Corpus, queries: list[Query]) -> Iterator[Scorer]:
    """Train Segue as in real use: playlists are stored as playlists, and sessions as plays."""
    graph_data = corpus.graph_data
    uris = list(corpus.tags)
    used_tracks = np.concatenate([graph_data.track, *(query.tracks for query in queries)])
    used_uris = {uris[track] for track in used_tracks} | {row["uri"] for row in corpus.plays}
    library = {uri: tags for uri, tags in corpus.tags.items() if uri in used_uris}

    def get_owner_name(owner: int) -> str | None:
        if corpus.plays:
            return LOCAL_USER
        return None if owner == NO_OWNER else f"owner {owner}"

    with create_engine(pad_library(library) if corpus.plays else library) as (engine, ids_by_uri):
        adapter = SegueAdapter(engine, ids_by_uri, uris)
        if corpus.plays:
            engine.history.add_plays(build_plays(corpus.plays, ids_by_uri))
        else:
            playlists = np.split(graph_data.track, np.flatnonzero(np.diff(graph_data.playlist)) + 1)
            with engine.write_transaction():
                for index, tracks in enumerate(playlists):
                    owner_name = get_owner_name(graph_data.owner[index])
                    track_ids = adapter.get_track_ids(tracks)
                    engine.playlists.create_playlist(str(index), track_ids, owner_name)
        engine.recommender.train_model()
        training_songs = adapter.create_song_mask(graph_data.track)

        def compute_scores(query: Query) -> Floats:
            request = RankingRequest(
                Task.CONTINUE,
                query.at,
                seeds=adapter.get_track_ids(query.tracks),
                count=CUTOFF,
                owner=get_owner_name(query.owner),
                allowed=training_songs & ~adapter.create_song_mask(query.tracks),
            )
            return adapter.compute_scores(request)

        yield compute_scores


def _create_method(name: str, fit_scorer: Callable[[Corpus], Scorer], *variants: str) -> Method:
    """Return a `Method` for a scorer that needs neither the test queries nor any cleanup."""
    return Method(name, lambda corpus, _: nullcontext(fit_scorer(corpus)), variants or ("",))


METHODS = (
    _create_method("SAGH", comparators.fit_sagh),
    _create_method("CAGH", comparators.fit_cagh),
    _create_method("kNN", comparators.fit_knn),
    _create_method("AR", comparators.fit_association_rules),
    _create_method("CF", comparators.fit_cf),
    _create_method("CPA", comparators.fit_cpa),
    _create_method("MLTP", comparators.fit_mltp),
    _create_method("LCTA", comparators.fit_lcta),
    _create_method("ALS", fit_als),
    *(
        _create_method(
            f"RW-{graph}, {initialization}",
            partial(fit_random_walk, graph_name=f"walk-{graph}", jaccard=jaccard),
            *(f", {step}" for step in WALK_STEPS),
        )
        for graph in ("base", "user", "topic", "hybrid")
        for initialization, jaccard in (("plain", False), ("Jaccard", True))
    ),
    Method("Segue", fit_segue),
)
