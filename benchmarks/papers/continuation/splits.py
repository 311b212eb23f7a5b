"""Train and test splits of playlists or sessions. Each test list's last track is held out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

import numpy as np

from benchmarks.data import Row, build_tags, group_playlists
from benchmarks.papers.experiment import SEED
from benchmarks.papers.metrics import sample_indices
from engine.history.interest import POSITIVE_THRESHOLD
from engine.library.track import Tags
from engine.recommend.arrays import Floats, Ints
from engine.recommend.random_walk import NO_OWNER, GraphData

FOLD_COUNT = 4
BLOCK_COUNT = 9
TRAINING_BLOCK_COUNT = 5
SESSION_GAP_SECONDS = 1800


@dataclass(frozen=True, eq=False)
class Query:
    tracks: Ints
    owner: int = NO_OWNER
    at: float = 0.0


@dataclass(frozen=True, eq=False)
class Corpus:
    """The training data. A track's index is its position in `tags`."""

    graph_data: GraphData
    tags: dict[str, Tags] = field(default_factory=dict)
    plays: Sequence[Row] = ()  # If the lists are sessions, all their plays in chronological order.

    @cached_property
    def track_counts(self) -> Floats:
        return self.graph_data.playlist_tracks.sum(axis=0)


# Returns a score per track, or a row of them per variant. Only positive scores are ranked.
type Scorer = Callable[[Query], Floats]


@dataclass(frozen=True, eq=False)
class Split:
    corpus: Corpus
    test_cases: list[tuple[Query, int]]  # Each query with its held-out track.

    @cached_property
    def solvable_indices(self) -> Ints:
        """The cases whose target is in the corpus and not in the query. No method hits the rest."""
        counts = self.corpus.track_counts
        return np.flatnonzero(
            [counts[target] and target not in query.tracks for query, target in self.test_cases]
        )

    def sample_cases(self, max_count: int) -> list[tuple[Query, int]]:
        indices = sample_indices(self.solvable_indices, max_count, SEED)
        return [self.test_cases[index] for index in indices]


def generate_folds(rows: Sequence[Row]) -> Iterator[Split]:
    """Yield the cross-validation folds of a playlist dataset."""
    playlists = group_playlists(rows)
    tags = build_tags(rows)
    folds = np.random.default_rng(SEED).permutation(len(playlists)) % FOLD_COUNT
    for fold in range(FOLD_COUNT):
        training_lists = [playlists[index] for index in np.flatnonzero(folds != fold)]
        test_lists = [playlists[index] for index in np.flatnonzero(folds == fold)]
        yield _create_split(tags, training_lists, test_lists)


def generate_windows(rows: Sequence[Row]) -> Iterator[Split]:
    """Yield sliding windows over one user's sessions: five training blocks, then one test block."""
    sessions = split_sessions(rows)
    tags = build_tags(rows)
    boundaries = np.linspace(0, len(sessions), BLOCK_COUNT + 1, dtype=int)
    for block in range(TRAINING_BLOCK_COUNT, BLOCK_COUNT):
        start, test_start, stop = boundaries[[block - TRAINING_BLOCK_COUNT, block, block + 1]]
        start_time = _get_start_time(sessions[start][0])
        test_start_time = _get_start_time(sessions[test_start][0])
        plays = [row for row in rows if start_time <= _get_start_time(row) < test_start_time]
        yield _create_split(tags, sessions[start:test_start], sessions[test_start:stop], plays)


def split_sessions(rows: Sequence[Row]) -> list[list[Row]]:
    """Return the first positive play of each track, for each session with at least two tracks."""
    sessions: list[dict[str, Row]] = []
    previous_time = -np.inf
    for row in rows:
        played = row["played_s"]
        if played and float(played) < POSITIVE_THRESHOLD * float(row["duration_s"]):
            continue
        if _get_start_time(row) - previous_time > SESSION_GAP_SECONDS:
            sessions.append({})
        sessions[-1].setdefault(row["uri"], row | {"user": "the listener"})
        previous_time = _get_start_time(row)
    return [list(session.values()) for session in sessions if len(session) > 1]


def _get_start_time(row: Row) -> float:
    return float(row.get("started_at", 0))


def _create_split(
    tags: dict[str, Tags],
    training_lists: list[list[Row]],
    test_lists: list[list[Row]],
    plays: Sequence[Row] = (),
) -> Split:
    track_indices = {uri: index for index, uri in enumerate(tags)}
    artist_indices = {"": 0}
    owner_indices = {"": NO_OWNER}

    def get_artist_index(artist: str) -> int:
        return artist_indices.setdefault(artist, len(artist_indices))

    def get_owner_index(entries: list[Row]) -> int:
        return owner_indices.setdefault(entries[0]["user"], len(owner_indices) - 1)

    list_lengths = [len(entries) for entries in training_lists]
    graph_data = GraphData(
        playlist=np.repeat(np.arange(len(training_lists)), list_lengths),
        track=np.array([track_indices[row["uri"]] for row in chain(*training_lists)]),
        owner=np.array([get_owner_index(entries) for entries in training_lists]),
        artist=np.array([get_artist_index(track_tags.artist) for track_tags in tags.values()]),
    )
    test_cases = []
    for entries in test_lists:
        *query_tracks, target = (track_indices[row["uri"]] for row in entries)
        query = Query(np.array(query_tracks), get_owner_index(entries), _get_start_time(entries[0]))
        test_cases.append((query, target))
    return Split(Corpus(graph_data, tags, plays), test_cases)
