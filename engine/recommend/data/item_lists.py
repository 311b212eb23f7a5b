"""Playlists and sessions as arrays. Sessions act as playlists for a user who has none."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from engine.history.types import PlayLabel
from engine.playlists.playlist import LOCAL_USER
from engine.recommend.arrays import (
    NO_IDS,
    Array,
    Ints,
    InvertedIndex,
    Mask,
    create_mask,
    select_top_indices,
)
from engine.recommend.data.catalog import Catalog
from engine.recommend.data.interactions import InteractionLog
from engine.recommend.data.playlist_factors import PlaylistFactors
from engine.recommend.data.sequence import SongSequence
from engine.recommend.random_walk import NO_OWNER, Graph, GraphData

# Sessions come from this many of the latest plays, which keeps the graph fast to build and walk.
MAX_SESSION_PLAYS = 40_000
MAX_SESSION_LENGTH = 100  # a longer session is split, as it is unlikely to be coherent


@dataclass(frozen=True)
class PlaylistArrays:
    """The stored playlists, numbered from 0."""

    playlist: Ints = field(default_factory=NO_IDS.copy)  # of each entry
    track: Ints = field(default_factory=NO_IDS.copy)  # of each entry
    owner: Ints = field(default_factory=NO_IDS.copy)  # of each playlist
    users: dict[str, int] = field(default_factory=lambda: {LOCAL_USER: 0})
    changed_at: Array = field(default_factory=NO_IDS.copy)  # of each playlist
    names: Sequence[str] = ()  # of each playlist

    def get_user_index(self, owner: str | None) -> int:
        return NO_OWNER if owner is None else self.users.get(owner, NO_OWNER)

    def exclude_playlists(self, excluded: Mask) -> PlaylistArrays:
        retained = ~excluded[self.playlist]
        owner = np.where(excluded, NO_OWNER, self.owner)
        return replace(
            self, playlist=self.playlist[retained], track=self.track[retained], owner=owner
        )


def round_play_count(play_count: int) -> int:
    """Round `play_count` down to a stride, because each change rebuilds `ItemLists`."""
    stride = min(256, 1 << max(play_count.bit_length() - 5, 0))
    return play_count // stride * stride


def split_sessions(
    interactions: InteractionLog, start_index: int, stop_index: int
) -> tuple[Ints, Ints]:
    """Return `(session_ids, play_indices)` for each song's first positive play per session.

    Reads plays in `[start_index, stop_index)`. Splits sessions longer than `MAX_SESSION_LENGTH`.
    """
    indices = start_index + np.flatnonzero(
        interactions.labels[start_index:stop_index] == PlayLabel.POSITIVE
    )
    pairs = (
        interactions.session_ids[indices].astype(np.int64) << 32 | interactions.songs.ids[indices]
    )
    indices = indices[np.sort(np.unique(pairs, return_index=True)[1])]
    _, first_indices, session_ranks = np.unique(interactions.session_ids[indices], True, True)
    starts_session = (
        np.arange(len(indices)) - first_indices[session_ranks]
    ) % MAX_SESSION_LENGTH == 0
    return np.cumsum(starts_session) - 1, indices


class ItemLists:
    """The stored playlists followed by the sessions, as lists of songs."""

    def __init__(
        self,
        catalog: Catalog,
        playlists: PlaylistArrays,
        interactions: InteractionLog,
        audio_cluster: Ints | None,
        genre: Ints | None,
    ) -> None:
        self._catalog = catalog
        self._playlists = playlists
        self.play_count = round_play_count(len(interactions))
        self.playlist_count = len(playlists.owner)
        session_ids, indices = split_sessions(
            interactions, max(self.play_count - MAX_SESSION_PLAYS, 0), self.play_count
        )
        songs = np.concatenate((catalog.song[playlists.track], interactions.songs.ids[indices]))
        if genre is not None:  # genre nodes would only dilute the edges of a listed song
            genre = genre * ~create_mask(songs, catalog.song_count)
        self.graph_data = GraphData(
            playlist=np.concatenate((playlists.playlist, session_ids + self.playlist_count)),
            track=songs,
            owner=np.concatenate(
                (playlists.owner, np.zeros(session_ids.max(initial=-1) + 1, np.int32))
            ),
            artist=catalog.artist,
            audio_cluster=audio_cluster,
            genre=genre,
        )
        self.list_count = len(self.graph_data.owner)
        self._graphs: dict[str, Graph] = {}

    def get_graph(self, name: str) -> Graph:
        if name not in self._graphs:
            self._graphs[name] = Graph(self.graph_data, name)
        return self._graphs[name]

    @cached_property
    def songs_by_list(self) -> InvertedIndex:
        return InvertedIndex(self.graph_data.playlist, self.graph_data.track, self.list_count)

    @cached_property
    def lists_by_song(self) -> InvertedIndex:
        return _index_distinct_values(
            self.graph_data.track, self.graph_data.playlist, self._catalog.song_count
        )

    @cached_property
    def lists_by_artist(self) -> InvertedIndex:
        artists = self._catalog.artist[self.graph_data.track]
        return _index_distinct_values(artists, self.graph_data.playlist, self._catalog.artist_count)

    @cached_property
    def distance_to_end(self) -> Ints:
        """For each entry, the number of entries after it in its list."""
        ends = np.cumsum(self.songs_by_list.sizes)[self.graph_data.playlist]
        distance_to_end: Ints = ends - 1 - np.arange(len(ends))
        return distance_to_end

    @cached_property
    def tail_frequency(self) -> Array:
        """For each song, its occurrence count, halved for each step from the end of the list."""
        return np.bincount(
            self.graph_data.track, 0.5 ** self.distance_to_end.clip(0, 20), self._catalog.song_count
        )

    @cached_property
    def relative_position(self) -> Array:
        """For each song, a smoothed mean position from -2 (always first) to 2 (always last)."""
        remaining_fraction = self.distance_to_end / np.maximum(
            self.songs_by_list.sizes[self.graph_data.playlist] - 1, 1
        )
        total = np.bincount(
            self.graph_data.track, 2 - 4 * remaining_fraction, self._catalog.song_count
        )
        relative_position: Array = total / (self.lists_by_song.sizes + 2)
        return relative_position

    @cached_property
    def owner_counts(self) -> Ints:
        """For each song, the number of distinct owners of lists that contain it."""
        owners = self.graph_data.owner[self.graph_data.playlist] - NO_OWNER
        return _index_distinct_values(self.graph_data.track, owners, self._catalog.song_count).sizes

    @cached_property
    def song_factors(self) -> PlaylistFactors:
        """Uses stored playlists only: session factors add nothing to co-occurrence features."""
        playlists = self._playlists
        catalog = self._catalog
        return PlaylistFactors(
            playlists.playlist, catalog.song[playlists.track], catalog.song_count
        )

    @cached_property
    def artist_factors(self) -> PlaylistFactors:
        playlists = self._playlists
        catalog = self._catalog
        artists = catalog.artist[catalog.song[playlists.track]]
        return PlaylistFactors(playlists.playlist, artists, catalog.artist_count)

    @cached_property
    def popular_songs(self) -> Ints:
        return select_top_indices(self.lists_by_song.sizes + 5 * self.tail_frequency, 150)

    @cached_property
    def sequence(self) -> SongSequence:
        songs = self.graph_data.track
        sequence = SongSequence()
        sequence.songs.ensure_capacity(self._catalog.song_count)
        sequence.artists.ensure_capacity(self._catalog.artist_count)
        sequence.append_songs(
            songs, self._catalog.artist[songs], self.graph_data.playlist, np.ones(len(songs))
        )
        return sequence


def _index_distinct_values(ids: Ints, values: Ints, id_count: int) -> InvertedIndex:
    """Return an index from each nonzero id to its distinct `values`."""
    pairs = np.sort((ids.astype(np.int64) << 32 | values)[ids > 0])
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    return InvertedIndex(pairs >> 32, pairs & 0xFFFFFFFF, id_count)
