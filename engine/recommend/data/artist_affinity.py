"""How strongly the user's playlists and sessions associate one artist with another."""

import numpy as np
from scipy.sparse import csr_array

from engine.history.play import SelectionSource
from engine.recommend.arrays import Floats, Ints
from engine.recommend.data.catalog import Catalog
from engine.recommend.data.interactions import InteractionLog
from engine.recommend.data.item_lists import MAX_SESSION_PLAYS, PlaylistArrays, split_sessions

_LIST_COUNT_PRIOR = 5
_SHRINKAGE = 3  # one shared list gives an affinity of at most 1 / (1 + this)


class ArtistAffinity:
    """Excludes Segue's own recommendations, which would otherwise confirm themselves."""

    def __init__(
        self,
        catalog: Catalog,
        playlists: PlaylistArrays,
        interactions: InteractionLog,
        play_count: int,
    ) -> None:
        self.play_count = play_count
        start_index = max(play_count - MAX_SESSION_PLAYS, 0)
        session_ids, indices = split_sessions(interactions, start_index, play_count)
        is_own = interactions.plays["chosen_by"][indices] != SelectionSource.SEGUE
        songs = np.append(catalog.song[playlists.track], interactions.songs.ids[indices[is_own]])
        lists = np.append(playlists.playlist, session_ids[is_own] + len(playlists.owner))
        self._list_count = int(lists.max(initial=0)) + 1

        # A member is an artist, or a song without one. Member 0 stands for all unlisted ones.
        keys = np.where(catalog.artist > 0, catalog.artist, -np.arange(catalog.song_count))
        is_listed = np.zeros(catalog.artist_count + catalog.song_count, bool)
        is_listed[keys[songs]] = True
        self._member_of_song = (np.cumsum(is_listed) * is_listed)[keys]
        pairs = np.unique(self._member_of_song[songs] * self._list_count + lists)
        self._membership = csr_array(
            (np.ones(len(pairs), np.float32), np.divmod(pairs, self._list_count)),
            (is_listed.sum() + 1, self._list_count),
        )
        self._list_counts = np.diff(self._membership.indptr).astype(np.int64)

    def count_shared_lists(self, seeds: Ints, songs: Ints) -> Floats:
        """Return how many lists contain the artists of both songs, as `seeds` × `songs`."""
        members, indices = np.unique(self._member_of_song[songs], return_inverse=True)
        seed_lists = self._membership[self._member_of_song[seeds]].toarray()
        return (self._membership[members] @ seed_lists.T)[indices].T

    def compare_songs(self, seeds: Ints, songs: Ints) -> Floats:
        """Return the shared lists in excess of chance, as a cosine from 0 to 1."""
        sizes = self._list_counts
        products = sizes[self._member_of_song[seeds], None] * sizes[self._member_of_song[songs]]
        expected = products / (self._list_count + _LIST_COUNT_PRIOR)
        excess = self.count_shared_lists(seeds, songs) - expected
        return (excess / (np.sqrt(products) + _SHRINKAGE)).clip(0, 1)
