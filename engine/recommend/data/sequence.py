"""Sequences of played or listed songs, indexed by each song's earlier occurrences."""

import numpy as np

from engine.recommend.arrays import Floats, Ints, append_rows, pad_rows


class OccurrenceIndex:
    """A sequence of ids. Each index links to the previous one with the same id, or to -1."""

    def __init__(self) -> None:
        self.ids: Ints = np.zeros(0, np.int32)
        self.previous_index: Ints = np.zeros(0, np.int32)
        self.last_index: Ints = np.zeros(0, np.int32)

    def ensure_capacity(self, id_count: int) -> None:
        self.last_index = pad_rows(self.last_index, id_count, -1)

    def append_ids(self, ids: Ints) -> None:
        order = np.argsort(ids, kind="stable")
        sorted_ids = ids[order]
        indices = order + len(self.ids)
        previous_index = self.last_index[ids]
        is_repeat = sorted_ids[1:] == sorted_ids[:-1]
        previous_index[order[1:][is_repeat]] = indices[:-1][is_repeat]
        previous_index[ids == 0] = -1
        self.last_index[sorted_ids] = indices
        self.last_index[0] = -1
        self.ids = append_rows(self.ids, ids)
        self.previous_index = append_rows(self.previous_index, previous_index)

    def get_occurrences(self, start_indices: Ints, depth: int) -> Ints:
        """Return a row of `depth` indices for each start: itself, then earlier occurrences.

        Rows are padded with -1.
        """
        occurrences = np.full((depth, len(start_indices)), -1)
        if len(self.ids):
            occurrences[0] = start_indices
            for row in range(1, depth):
                occurrences[row] = self.previous_index[occurrences[row - 1]]
        # Index -1 wraps to the end of the array, so entries after the first -1 are invalid.
        return np.where(np.logical_and.accumulate(occurrences >= 0), occurrences, -1).T


class SongSequence:
    def __init__(self) -> None:
        self.songs = OccurrenceIndex()
        self.artists = OccurrenceIndex()
        self.session_ids: Ints = np.zeros(0, np.int32)  # the session or playlist of each entry
        self.implicit_ratings: Floats = np.zeros(0, np.float32)  # 1: a complete, user-selected play

    def __len__(self) -> int:
        return len(self.session_ids)

    def append_songs(
        self, songs: Ints, artists: Ints, session_ids: Ints, implicit_ratings: Floats
    ) -> None:
        self.songs.append_ids(songs)
        self.artists.append_ids(artists)
        self.session_ids = append_rows(self.session_ids, session_ids)
        self.implicit_ratings = append_rows(self.implicit_ratings, implicit_ratings)
