"""Content features: metadata, audio, playlists and feedback, which need no play history.

The public listening data has none of these, so they are added to the ranker's score as a linear
term. Its weights start as set here, in log-odds, and tuning adjusts them.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from engine.recommend.arrays import Floats, Ints, count_previous_occurrences, select_top_indices
from engine.recommend.features.base import Columns
from engine.recommend.features.seed_overlap import select_songs_by_key
from engine.recommend.features.seeds import SeedContext
from engine.recommend.request import SeedGroup, Task

STARTING_WEIGHTS = {
    "library.similarity": 6.0,
    # Similarity saturates among songs of one genre tag, which only their audio tells apart.
    "library.audio_similarity": 3.0,
    "library.skipped_similarity": -2.0,
    "library.liked_similarity": 2.0,
    "library.next_on_album": 2.0,
    "library.playlist_cooccurrence": 1.5,
    "library.next_in_playlist": 1.5,
    "library.rating": 0.5,
    "library.imported_play_count": 0.4,
    "library.imported_skip_count": -0.4,
    "library.excess_skip_count": -3.0,
    "library.untagged_without_seeds": -1.0,
}
MAX_GROUP_SIZE = 8
MAX_SKIPPED_SEEDS = 4
SKIP_WEIGHT_SCALE = 2.5  # so that about two skips of identical songs saturate the feature
# At this similarity, the feature neither raises nor lowers a score.
NEUTRAL_SIMILARITY = 0.45
# Auto-queue selects among related songs. With the lower value, an unplayed artist would outscore
# an equally similar artist whom the user plays, for whom the feature has almost no weight.
QUEUE_NEUTRAL_SIMILARITY = 0.85
# Content gives way to evidence. Its weight halves at this many plays of the song's artist, and
# again at this many plays in all, down to the minimum.
ARTIST_EVIDENCE_PLAYS = 1
HISTORY_EVIDENCE_PLAYS = 2000
MIN_HISTORY_WEIGHT = 0.25
SIMILAR_CANDIDATE_COUNT = 120
SAME_ARTIST_CANDIDATE_DECAY = 0.06
SKIP_ALLOWANCE = 3
SKIPS_PER_COMPLETION = 8


class ContentFeatures:
    def __init__(self, context: SeedContext) -> None:
        self._context = context
        self._dataset = context.dataset
        self._similarity = context.dataset.similarity
        weights = (context.short_term_weights + context.long_term_weights) / 2
        weights *= 1 - context.skipped
        self._seed_weights = weights - context.skip_weights
        groups = context.request.seed_groups or [SeedGroup(context.songs, weights)]
        self.seed_groups = [
            SeedGroup(songs, weights / weights.sum())
            for songs, weights in (self._trim_group(group) for group in groups)
            if len(songs)
        ]

    def _trim_group(self, group: SeedGroup) -> SeedGroup:
        """Return the heaviest songs of `group` that have content to compare."""
        weights = group.weights * self._similarity.is_described(group.songs)
        indices = select_top_indices(weights, MAX_GROUP_SIZE)
        return SeedGroup(group.songs[indices], weights[indices])

    @cached_property
    def next_on_album(self) -> Ints:
        """The song after the last seed on its album, if the tracks are numbered."""
        catalog = self._dataset.catalog
        tags = self._context.tags[:1]
        album_tracks = catalog.tracks[
            catalog.group_tracks_by("album").gather_values(tags["album"])[1]
        ]
        index = tags["disc"].sum() * 1000 + tags["number"].sum()
        offsets = (album_tracks["disc"] * 1000 + album_tracks["number"] - index) * tags[
            "number"
        ].any()
        songs: Ints = album_tracks["song"][
            select_top_indices(np.where(offsets > 0, 1 / np.maximum(offsets, 1), 0), 1)
        ]
        return songs

    @cached_property
    def _playlist_matches(self) -> tuple[Floats, Ints]:
        """The seed weight in each stored playlist, and the last seed's successors in them."""
        context = self._context
        item_lists = self._dataset.item_lists
        weights = np.zeros(item_lists.list_count)
        if not item_lists.playlist_count:
            return weights, context.songs[:0]
        key_indices, lists = item_lists.lists_by_song.gather_values(context.songs)
        is_stored = lists < item_lists.playlist_count
        if context.task is Task.CONTINUE:
            # The network weighs all playlists, but was trained on sessions. This prior favours the
            # user's own, in proportion to the number of seeds that each contains.
            is_own = is_stored & (item_lists.graph_data.owner[lists] == 0)
            np.add.at(weights, lists, is_own / np.sqrt(max(len(context), 1)))
            return weights, context.songs[:0]
        np.add.at(weights, lists, self._seed_weights[key_indices] * is_stored)
        list_indices, songs = item_lists.songs_by_list.gather_values(
            lists[(key_indices == 0) & (lists < item_lists.playlist_count)]
        )
        successors = np.isin(songs[:-1], context.songs[:1]) & (
            list_indices[1:] == list_indices[:-1]
        )
        return weights, songs[1:][successors]

    def generate_candidates(self) -> list[Ints]:
        context = self._context
        catalog = self._dataset.catalog
        weights, successors = self._playlist_matches
        candidates = [
            self.next_on_album,
            successors,
            self._dataset.ratings.top_songs,
            self._dataset.item_lists.songs_by_list.gather_values(select_top_indices(weights, 4))[1][
                :150
            ],
        ]
        if context.tags["directory"].any():
            tracks = catalog.group_tracks_by("directory")
            candidates.append(
                select_songs_by_key(context, tracks, context.tags["directory"], 6, 60)
            )
        groups = self.seed_groups
        count = int(
            (SIMILAR_CANDIDATE_COUNT + 3 * context.request.count) / max(len(groups), 1) ** 0.5
        )
        for group in groups:
            candidates += self._find_similar_songs(group, count)
        if liked := context.request.liked_songs:
            candidates += self._find_similar_songs(self._trim_group(liked), 30)
        return candidates

    def _find_similar_songs(self, group: SeedGroup, count: int) -> list[Ints]:
        """Return the most similar played and unplayed songs, with few from any one artist."""
        if not len(group.songs):
            return []
        dataset = self._dataset
        scores = self._similarity.estimate_library_similarity(*group)
        allowed = self._context.request.allowed
        scores *= dataset.catalog.available if allowed is None else allowed
        # The shuffled order breaks ties between songs with the same artist and tag.
        songs = dataset.catalog.shuffled_songs
        songs = songs[np.sort(select_top_indices(scores[songs], 25 * count))]
        songs = songs[np.argsort(-dataset.ratings.stars[songs], kind="stable")]
        is_unplayed = dataset.is_unplayed(songs)
        candidates = []
        for subset, subset_count in (
            (songs[is_unplayed], count),
            (songs[~is_unplayed], count // 2),
        ):
            artists = dataset.catalog.artist[subset]
            repeats = count_previous_occurrences(artists) * (artists > 0)
            priorities = scores[subset] / (1 + SAME_ARTIST_CANDIDATE_DECAY * repeats)
            candidates.append(subset[select_top_indices(priorities, subset_count)])
        return candidates

    def _compare_with_groups(self, compare: Callable[[Ints, Ints], Floats], songs: Ints) -> Floats:
        """Return each song's mean similarity to the nearest seed group."""
        groups = self.seed_groups
        seeds = np.concatenate([group.songs for group in groups])
        weights = np.concatenate([group.weights for group in groups])
        starts = np.cumsum([0, *(len(group.songs) for group in groups[:-1])])
        return np.add.reduceat(compare(seeds, songs) * weights[:, None], starts).max(axis=0)

    def _compute_similarity_features(self, songs: Ints) -> Columns:
        context = self._context
        interactions = self._dataset.interactions
        history_weight = 1 / (1 + len(interactions) / HISTORY_EVIDENCE_PLAYS)
        history_weight = max(history_weight, MIN_HISTORY_WEIGHT)
        columns: Columns = {}
        if self.seed_groups:
            artists = self._dataset.catalog.artist[songs]
            play_counts = np.maximum(
                interactions.artist_excitation.get_total("weighted_play_count")[artists],
                interactions.song_excitation.get_total("weighted_play_count")[songs],
            )
            weights = history_weight / (1 + play_counts / ARTIST_EVIDENCE_PLAYS)
            similarity = self._compare_with_groups(self._similarity.compare_songs, songs)
            is_queue = context.task in (Task.QUEUE, Task.DISCOVER) and not context.request.is_mix
            neutral = QUEUE_NEUTRAL_SIMILARITY if is_queue else NEUTRAL_SIMILARITY
            columns["library.similarity"] = weights * (similarity - neutral)
            if self._dataset.audio_embeddings:
                audio = self._compare_with_groups(self._similarity.compare_audio, songs)
                columns["library.audio_similarity"] = history_weight * audio
        skips = select_top_indices(context.skip_weights, MAX_SKIPPED_SEEDS)
        if len(skips):
            similarity = self._similarity.compare_songs(context.songs[skips], songs)
            penalty = SKIP_WEIGHT_SCALE * context.skip_weights[skips] @ similarity**2
            columns["library.skipped_similarity"] = history_weight * penalty.clip(max=1)
        if liked := context.request.liked_songs:
            similarity = self._similarity.compare_songs(liked.songs, songs)
            columns["library.liked_similarity"] = (similarity * liked.weights[:, None]).max(axis=0)
        return columns

    def compute_features(self, songs: Ints) -> Columns:
        dataset = self._dataset
        weights = self._seed_weights
        columns: Columns = dict.fromkeys(STARTING_WEIGHTS, np.zeros(len(songs)))
        columns |= self._compute_similarity_features(songs)
        if not len(self._context):
            columns["library.untagged_without_seeds"] = dataset.catalog.artist[songs] == 0
        playlist_weights, successors = self._playlist_matches
        if playlist_weights.any():
            key_indices, lists = dataset.item_lists.lists_by_song.gather_values(songs)
            columns["library.playlist_cooccurrence"] = np.tanh(
                np.bincount(key_indices, playlist_weights[lists], len(songs))
            )
            columns["library.next_in_playlist"] = (
                np.isin(songs, successors) * weights[:1].clip(0).any()
            )
        if len(self.next_on_album):
            columns["library.next_on_album"] = songs == self.next_on_album[0]
        stars = dataset.ratings.stars[songs]
        # In the public data, users often replay what they skipped, so the network under-penalizes a
        # song that is skipped repeatedly and rarely completed.
        skips, completions = (
            dataset.interactions.song_excitation.get_total(name)[songs]
            for name in ("skip_count", "completion_count")
        )
        return columns | {
            "library.excess_skip_count": np.log1p(
                np.maximum(skips - SKIPS_PER_COMPLETION * completions - SKIP_ALLOWANCE, 0)
            ),
            "library.rating": np.where(stars > 0, stars - 3, 0) * np.where(stars < 3, 2, 1),
            "library.imported_play_count": np.log1p(dataset.ratings.play_counts[songs]),
            "library.imported_skip_count": np.log1p(dataset.ratings.skip_counts[songs]),
        }
