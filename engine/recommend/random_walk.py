"""Random walks on the graph of tracks, artists, playlists and users (Ueda, Keyaki and Miyazaki)."""

from collections import defaultdict
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import cast

import numpy as np
from scipy.sparse import csr_array

from engine.recommend.arrays import NO_IDS, Floats, Ints, expand_ranges

NO_OWNER = -1
# The first steps of a walk reach few nodes. In a large graph, it is faster to multiply only their
# rows.
SPARSE_STEP_MIN_EDGES = 15_000
SPARSE_STEP_MAX_NODE_FRACTION = 0.05


class NodeType(Enum):
    TRACK = auto()
    ARTIST = auto()
    PLAYLIST = auto()
    USER = auto()
    AUDIO_CLUSTER = auto()  # a cluster of similar-sounding tracks; not in the paper
    GENRE = auto()  # not in the paper


@dataclass(frozen=True)
class GraphData:
    """Playlist entries, and the count matrices that link one node type to another."""

    playlist: Ints  # of each entry
    track: Ints  # of each entry
    owner: Ints  # of each playlist, or NOBODY
    artist: Ints  # of each track; 0 makes the track its own artist
    audio_cluster: Ints | None = None  # of each track; 0 if unknown
    genre: Ints | None = None  # of each track; 0 if unknown

    @cached_property
    def artist_node(self) -> Ints:
        unknown = self.artist == 0
        return np.where(unknown, self.artist.max(initial=0) + np.cumsum(unknown), self.artist)

    @cached_property
    def playlist_tracks(self) -> csr_array:
        shape = len(self.owner), len(self.artist)
        return csr_array((np.ones(len(self.track), np.float32), (self.playlist, self.track)), shape)

    @cached_property
    def playlist_artists(self) -> csr_array:
        return self.playlist_tracks @ self.track_artists

    @cached_property
    def artist_playlists(self) -> csr_array:
        return self.playlist_artists.T.tocsr().sign()

    @cached_property
    def track_artists(self) -> csr_array:
        return _build_adjacency(self.artist_node)

    @property
    def track_playlists(self) -> csr_array:
        return self.playlist_tracks.T.tocsr().sign()

    @property
    def artist_tracks(self) -> csr_array:
        return _build_adjacency(
            self.artist_node, np.bincount(self.track, minlength=len(self.artist))
        ).T

    @property
    def playlist_users(self) -> csr_array:
        return _build_adjacency(self.owner)

    @property
    def user_playlists(self) -> csr_array:
        return self.playlist_users.T

    @property
    def track_clusters(self) -> csr_array:
        return self._link_tracks(self.audio_cluster)

    @property
    def cluster_tracks(self) -> csr_array:
        return self.track_clusters.T

    @property
    def track_genres(self) -> csr_array:
        return self._link_tracks(self.genre)

    @property
    def genre_tracks(self) -> csr_array:
        return self.track_genres.T

    def _link_tracks(self, nodes: Ints | None) -> csr_array:
        """Return the edges from each track to its node, numbered from 1; 0 has no edge."""
        return _build_adjacency(np.full(len(self.artist), -1) if nodes is None else nodes - 1)


# Transition probabilities between two node types are proportional to these `GraphData` matrices.
EDGES = {
    (NodeType.TRACK, NodeType.PLAYLIST): "track_playlists",
    (NodeType.PLAYLIST, NodeType.TRACK): "playlist_tracks",
    (NodeType.TRACK, NodeType.ARTIST): "track_artists",
    (NodeType.ARTIST, NodeType.TRACK): "artist_tracks",
    (NodeType.PLAYLIST, NodeType.USER): "playlist_users",
    (NodeType.USER, NodeType.PLAYLIST): "user_playlists",
    (NodeType.PLAYLIST, NodeType.ARTIST): "playlist_artists",
    (NodeType.ARTIST, NodeType.PLAYLIST): "artist_playlists",
    (NodeType.TRACK, NodeType.AUDIO_CLUSTER): "track_clusters",
    (NodeType.AUDIO_CLUSTER, NodeType.TRACK): "cluster_tracks",
    (NodeType.TRACK, NodeType.GENRE): "track_genres",
    (NodeType.GENRE, NodeType.TRACK): "genre_tracks",
}
_BASE_EDGES = [{NodeType.PLAYLIST, NodeType.TRACK}, {NodeType.TRACK, NodeType.ARTIST}]
_USER_EDGE = {NodeType.PLAYLIST, NodeType.USER}
_TOPIC_EDGE = {NodeType.PLAYLIST, NodeType.ARTIST}
GRAPHS = {
    "walk-base": _BASE_EDGES,
    "walk-user": [*_BASE_EDGES, _USER_EDGE],
    "walk-topic": [*_BASE_EDGES, _TOPIC_EDGE],
    "walk-hybrid": [*_BASE_EDGES, _USER_EDGE, _TOPIC_EDGE],
    "segue": [
        *_BASE_EDGES,
        _USER_EDGE,
        _TOPIC_EDGE,
        {NodeType.TRACK, NodeType.AUDIO_CLUSTER},
        {NodeType.TRACK, NodeType.GENRE},
    ],
}

Mass = dict[NodeType, Floats]


class _Transition:
    """The transition matrix from one node type to another."""

    def __init__(self, counts: csr_array, row_scale: Floats) -> None:
        counts = counts.tocsr()
        probabilities = counts.data * np.repeat(row_scale, np.diff(counts.indptr))
        parts = probabilities.astype("f4"), counts.indices.astype("i4"), counts.indptr.astype("i4")
        self._outgoing = csr_array(parts, counts.shape)
        # scipy's cost is per row, so a product is fastest with the shorter side as rows.
        is_wide = counts.shape[0] < counts.shape[1]
        self._incoming = self._outgoing.T if is_wide else self._outgoing.T.tocsr()

    def propagate_mass(self, mass: Floats) -> Floats:
        outgoing = self._outgoing
        if outgoing.nnz > SPARSE_STEP_MIN_EDGES:
            (nodes,) = (mass > 0).nonzero()
            if len(nodes) < len(mass) * SPARSE_STEP_MAX_NODE_FRACTION:
                # Slicing the rows in scipy has a fixed cost of several times this whole step.
                starts = outgoing.indptr[nodes]
                rows, edges = expand_ranges(starts, outgoing.indptr[nodes + 1] - starts)
                result = np.zeros(outgoing.shape[1], np.float32)
                np.add.at(result, outgoing.indices[edges], outgoing.data[edges] * mass[nodes][rows])
                return result
        return cast(Floats, self._incoming @ mass)


class Graph:
    def __init__(self, data: GraphData, name: str) -> None:
        self._data = data
        self._user_walk: tuple[tuple[int, int], Floats] | None = None
        self._has_topics = _TOPIC_EDGE in GRAPHS[name]
        counts = {edge: getattr(data, EDGES[edge]) for edge in EDGES if set(edge) in GRAPHS[name]}
        totals = {edge: matrix.sum(axis=1) for edge, matrix in counts.items()}
        neighbor_type_counts: dict[NodeType, Ints | int] = defaultdict(int)
        for (source, _), total in totals.items():
            neighbor_type_counts[source] = neighbor_type_counts[source] + (total > 0)
        # Each node divides its mass evenly among the node types that it links to.
        self._transitions = {
            edge: _Transition(
                matrix, 1 / np.maximum(totals[edge] * neighbor_type_counts[edge[0]], 1)
            )
            for edge, matrix in counts.items()
            if matrix.nnz
        }

    def get_initial_mass(
        self, tracks: Ints, owner: int = NO_OWNER, jaccard: bool | None = None
    ) -> Mass:
        """Return the initial mass for the seed `tracks` and their `owner`.

        `jaccard` adds mass on playlists by artist overlap. As in the paper, it defaults to true
        only for graphs with topic edges.
        """
        data = self._data
        mass = {NodeType.TRACK: np.zeros(len(data.artist), np.float32)}
        mass[NodeType.TRACK][tracks] = 1
        if 0 <= owner <= (last_user := data.owner.max(initial=NO_OWNER)):
            mass[NodeType.USER] = (np.arange(last_user + 1) == owner).astype(np.float32)
        if self._has_topics if jaccard is None else jaccard:
            artists = np.unique(data.artist_node[tracks])
            playlists = data.artist_playlists[artists].indices
            intersection_sizes = np.bincount(playlists, minlength=len(data.owner))
            union_sizes = np.diff(data.playlist_artists.indptr) + len(artists) - intersection_sizes
            mass[NodeType.PLAYLIST] = (intersection_sizes / np.maximum(union_sizes, 1)).astype(
                np.float32
            )
        return dict(mass)

    def walk_from_user(self, user: int, step_count: int) -> Floats:
        """Return `run_walk` from one user's node. The last result is kept, as it has no seeds."""
        if self._user_walk is None or self._user_walk[0] != (user, step_count):
            mass = self.get_initial_mass(NO_IDS, user, jaccard=False)
            del mass[NodeType.TRACK]
            self._user_walk = (user, step_count), self.run_walk(mass, step_count)
        return self._user_walk[1]

    def propagate_mass(self, mass: Mass, target_type: NodeType | None = None) -> Mass:
        next_mass: Mass = {}
        for (source, target), transition in self._transitions.items():
            if source in mass and target_type in (None, target):
                incoming_mass = transition.propagate_mass(mass[source])
                next_mass[target] = (
                    next_mass[target] + incoming_mass if target in next_mass else incoming_mass
                )
        return next_mass

    def run_walk(self, mass: Mass, step_count: int = 2) -> Floats:
        """Return the mass on every track after `step_count` steps from `mass`."""
        for _ in range(step_count - 1):
            mass = self.propagate_mass(mass)
        zeros = np.zeros(len(self._data.artist), np.float32)
        return self.propagate_mass(mass, NodeType.TRACK).get(NodeType.TRACK, zeros)


def _build_adjacency(targets: Ints, weights: Ints | None = None) -> csr_array:
    """Return a matrix whose row i links to `targets[i]`, unless that is negative or weighs 0."""
    values = (targets >= 0) * (1 if weights is None else weights)
    linked = values > 0
    starts = np.concatenate(([0], np.cumsum(linked)))
    shape = len(targets), int(targets.max(initial=0)) + 1
    return csr_array((values[linked].astype(np.float32), targets[linked], starts), shape)
