"""The paper's eight baselines. Each `fit_*` function takes a corpus and returns a scorer.

The datasets have no tags and no social graph, so CPA and MLTP omit those terms.
"""

from functools import cache

import numpy as np
from scipy.sparse import csr_array

from benchmarks.papers.continuation.splits import Corpus, Query, Scorer
from engine.recommend.arrays import Floats, Ints, select_top_indices
from engine.recommend.random_walk import NO_OWNER, Graph, NodeType

NEIGHBOR_COUNT = 300
RULE_WINDOW = 10
LCTA_TRACK_WEIGHT = 0.55
MLTP_RECENT_LIST_COUNT = 10
MLTP_LONG_TERM_WEIGHT = 0.3


def fit_sagh(corpus: Corpus) -> Scorer:
    """Same artist, greatest hits."""
    artists = corpus.graph_data.artist_node
    return lambda query: corpus.track_counts * np.isin(artists, artists[query.tracks], kind="table")


def fit_cagh(corpus: Corpus) -> Scorer:
    """Collocated artists, greatest hits."""
    artists = corpus.graph_data.artist_node
    artist_vectors = _normalize_rows(corpus.graph_data.artist_playlists)

    def compute_scores(query: Query) -> Floats:
        cosines = artist_vectors @ artist_vectors[np.unique(artists[query.tracks])].sum(axis=0)
        return corpus.track_counts * cosines[artists]

    return compute_scores


def fit_association_rules(corpus: Corpus) -> Scorer:
    track_playlists = corpus.graph_data.track_playlists

    def compute_scores(query: Query) -> Floats:
        # A track paired with itself is a rule with a single antecedent.
        first, second = np.triu_indices(len(query.tracks))
        pairs = np.sort(query.tracks[np.c_[first, second][second - first < RULE_WINDOW]])
        left_tracks, right_tracks = np.unique(pairs, axis=0).T
        support = track_playlists[left_tracks].multiply(track_playlists[right_tracks])
        return track_playlists @ (_invert_nonzero(support.sum(axis=1)) @ support)

    return compute_scores


def fit_knn(corpus: Corpus) -> Scorer:
    track_playlists = corpus.graph_data.track_playlists
    playlist_tracks = track_playlists.T.tocsr()
    inverse_norms = _invert_nonzero(np.sqrt(playlist_tracks.sum(axis=1)))

    def compute_scores(query: Query) -> Floats:
        tracks = np.unique(query.tracks)
        cosines = track_playlists[tracks].sum(axis=0) * inverse_norms / np.sqrt(len(tracks))
        neighbors = select_top_indices(cosines, NEIGHBOR_COUNT)
        return cosines[neighbors] @ playlist_tracks[neighbors]

    return compute_scores


def fit_cf(corpus: Corpus) -> Scorer:
    """Collaborative filtering, with playlists weighted by their Jaccard similarity to the query."""
    graph = Graph(corpus.graph_data, "walk-topic")
    playlist_tracks = corpus.graph_data.playlist_tracks

    def compute_scores(query: Query) -> Floats:
        mass = graph.get_initial_mass(query.tracks, jaccard=True)
        return mass[NodeType.PLAYLIST] @ playlist_tracks

    return compute_scores


def fit_lcta(corpus: Corpus) -> Scorer:
    """A weighted sum of track co-occurrence and SAGH, both weighted by inverse frequency."""
    graph_data = corpus.graph_data
    track_playlists = graph_data.track_playlists
    artists = graph_data.artist_node
    sagh_scorer = fit_sagh(corpus)
    cooccurrence_totals = track_playlists @ (track_playlists.sum(axis=0) - 1)
    track_weights = _compute_idf(corpus.track_counts) * _invert_nonzero(cooccurrence_totals)
    artist_weights = _compute_idf(graph_data.artist_playlists.sum(axis=1))[artists]
    artist_weights *= _invert_nonzero(np.bincount(artists, corpus.track_counts))[artists]

    def compute_scores(query: Query) -> Floats:
        tracks = np.unique(query.tracks)
        cooccurrence = track_playlists @ (track_weights[tracks] @ track_playlists[tracks])
        track_scores = _normalize_scores(cooccurrence, tracks)
        artist_scores = _normalize_scores(sagh_scorer(query) * artist_weights, tracks)
        return LCTA_TRACK_WEIGHT * track_scores + (1 - LCTA_TRACK_WEIGHT) * artist_scores

    return compute_scores


def fit_cpa(corpus: Corpus) -> Scorer:
    """kNN, plus SAGH if all the query's tracks have the same artist."""
    knn_scorer = fit_knn(corpus)
    sagh_scorer = fit_sagh(corpus)
    artists = corpus.graph_data.artist_node

    def compute_scores(query: Query) -> Floats:
        has_one_artist = np.ptp(artists[query.tracks]) == 0
        return knn_scorer(query) + has_one_artist * sagh_scorer(query)

    return compute_scores


def fit_mltp(corpus: Corpus) -> Scorer:
    """kNN, plus the owner's long-term preferences. Each term is scaled to a maximum of 1."""
    knn_scorer = fit_knn(corpus)
    cagh_scorer = fit_cagh(corpus)
    playlist_tracks = corpus.graph_data.playlist_tracks

    @cache
    def compute_preferences(owner: int) -> Floats:
        owned = playlist_tracks[np.flatnonzero(corpus.graph_data.owner == owner)]
        if not owned.shape[0]:
            return np.zeros(playlist_tracks.shape[1], np.float32)
        owned_lists = np.split(owned.indices, owned.indptr[1:-1])
        terms = [
            owned.sum(axis=0),
            cagh_scorer(Query(owned.indices)),
            sum(knn_scorer(Query(tracks)) for tracks in owned_lists),
        ]
        if corpus.plays:  # Only sessions have timestamps.
            terms.append(owned[-MLTP_RECENT_LIST_COUNT:].sum(axis=0))
        return np.mean([term / term.max() for term in terms], axis=0, dtype=np.float32)

    def compute_scores(query: Query) -> Floats:
        knn_scores = _normalize_scores(knn_scorer(query), query.tracks)
        short_term = (1 - MLTP_LONG_TERM_WEIGHT) * knn_scores
        if query.owner == NO_OWNER:
            return short_term
        return short_term + MLTP_LONG_TERM_WEIGHT * compute_preferences(query.owner)

    return compute_scores


def _invert_nonzero(values: Floats) -> Floats:
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)


def _normalize_rows(binary_matrix: csr_array) -> csr_array:
    inverse_norms = _invert_nonzero(np.sqrt(binary_matrix.sum(axis=1)))
    return binary_matrix.multiply(inverse_norms[:, None]).tocsr()


def _compute_idf(counts: Floats) -> Floats:
    return np.log1p(counts.max() * _invert_nonzero(counts))


def _normalize_scores(scores: Floats, query_tracks: Ints) -> Floats:
    """Zero the scores of `query_tracks` in place, and return `scores` scaled to a maximum of 1."""
    scores[query_tracks] = 0
    return scores / (scores.max() or 1)
