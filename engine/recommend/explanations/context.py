"""The facts that explanations may cite."""

from functools import cached_property

import numpy as np

from engine.library.repository import TrackRepository
from engine.library.track import Tags
from engine.recommend.arrays import Floats, Ints, Mask
from engine.recommend.features.cooccurrence import SongCooccurrenceFeatures
from engine.recommend.features.extractor import FeatureExtractor
from engine.recommend.request import Task

# A user would not recognize an older play as a reason.
MAX_CITED_PLAYS = 10
MAX_CITED_PLAYLIST_TRACKS = 60
MAX_SEEDS_PER_FACT = 3


class ExplanationContext:
    """Recommended tracks and the seeds, both addressed by index."""

    def __init__(
        self, extractor: FeatureExtractor, track_ids: Ints, tracks: TrackRepository
    ) -> None:
        self.extractor = extractor
        self.seeds = seeds = extractor.context
        self.dataset = seeds.dataset
        self.rows = self.dataset.catalog.tracks[track_ids]
        self.songs = self.rows["song"]
        self.sums = self.dataset.interactions.song_excitation.get_values(self.songs, seeds.at)
        limit = MAX_CITED_PLAYLIST_TRACKS if seeds.task is Task.CONTINUE else MAX_CITED_PLAYS
        self.seed_songs = seeds.songs[:limit]
        self.is_citable = seeds.skipped[:limit] == 0
        self._track_ids = track_ids
        self._repository = tracks

    def get_tags(self, index: int) -> Tags:
        return self._tags_by_id.get(self._track_ids[index]) or Tags("a track")

    def get_seed_tags(self, seed: int) -> Tags:
        return self._tags_by_id.get(self.seeds.tracks[seed]) or Tags("a track")

    def find_seeds(self, index: int, strengths: Floats | Mask) -> list[int]:
        """Return the citable seeds with positive `strengths`, strongest and then latest first."""
        (positives,) = (strengths[: len(self.seed_songs)] > 0).nonzero()
        song = self.songs[index]
        seeds = [n for n in positives.tolist() if self.is_citable[n] and self.seed_songs[n] != song]
        return sorted(seeds, key=strengths.__getitem__, reverse=True)[:MAX_SEEDS_PER_FACT]

    @cached_property
    def shared_sessions(self) -> Floats:
        """Recommendations × seeds."""
        return self.extractor.get_group(SongCooccurrenceFeatures).count_shared_sessions(self.songs)

    @cached_property
    def genre_similarity(self) -> Floats:
        """Recommendations × seeds."""
        return self.dataset.similarity.compare_genres(self.seed_songs, self.songs).T

    @cached_property
    def audio_similarity(self) -> Floats:
        """Recommendations × seeds."""
        return self.dataset.similarity.compare_audio(self.seed_songs, self.songs).T

    @cached_property
    def playlist_seeds(self) -> dict[int, list[int]]:
        """The citable seeds in each stored playlist that has any."""
        item_lists = self.dataset.item_lists
        citable = np.flatnonzero(self.is_citable)
        positions, lists = item_lists.lists_by_song.gather_values(self.seed_songs[citable])
        is_stored = lists < item_lists.playlist_count
        seeds: dict[int, list[int]] = {}
        for playlist, seed in zip(
            lists[is_stored].tolist(), citable[positions[is_stored]].tolist(), strict=True
        ):
            seeds.setdefault(playlist, []).append(seed)
        return seeds

    @cached_property
    def _tags_by_id(self) -> dict[int, Tags]:
        """Lacks a track that another process has just merged."""
        track_ids = np.append(self._track_ids, self.seeds.tracks[: len(self.seed_songs)])
        tracks = self._repository.get_tracks(track_ids.tolist())
        return {track_id: track.tags for track_id, track in tracks.items()}
