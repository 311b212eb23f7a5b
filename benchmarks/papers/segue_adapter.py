"""Translates between an experiment's track indices and Segue's track ids and rankings."""

from collections.abc import Iterable, Sequence

import numpy as np

from engine.engine import Engine
from engine.recommend.arrays import Floats, Ints, Mask
from engine.recommend.request import RankingRequest


class SegueAdapter:
    def __init__(self, engine: Engine, ids_by_uri: dict[str, int], uris: Iterable[str]) -> None:
        """`uris` are in the order of the track indices. Some may be absent from `ids_by_uri`."""
        self._engine = engine
        self._track_ids = np.array([ids_by_uri.get(uri, 0) for uri in uris])
        self._song_by_track_id = np.zeros(max(ids_by_uri.values()) + 1, int)
        for track in engine.tracks.get_all_tracks():
            self._song_by_track_id[track.id] = track.song_id

    def get_track_ids(self, track_indices: Sequence[int] | Ints) -> list[int]:
        return self._track_ids[track_indices].tolist()

    def create_song_mask(self, track_indices: Ints) -> Mask:
        mask = np.zeros(self._song_by_track_id.max() + 1, bool)
        mask[self._song_by_track_id[self._track_ids[track_indices]]] = True
        return mask

    def compute_scores(self, request: RankingRequest) -> Floats:
        """Return a score per track index, before any rule. It is 0 for unranked tracks."""
        ranked_songs = self._engine.recommender.rank_songs(request).songs
        song_scores = np.zeros(self._song_by_track_id.max() + 1, np.float32)
        song_scores[ranked_songs] = np.arange(len(ranked_songs), 0, -1)
        return song_scores[self._song_by_track_id[self._track_ids]]
