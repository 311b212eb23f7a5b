"""All the data from which recommendations are computed."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from engine.audio.embeddings import AudioEmbeddings
from engine.recommend.arrays import Array, Ints, Mask, select_top_indices
from engine.recommend.data.artist_affinity import ArtistAffinity
from engine.recommend.data.catalog import Catalog
from engine.recommend.data.content_similarity import ContentSimilarity
from engine.recommend.data.genre_profiles import GenreProfiles, LibraryLabels
from engine.recommend.data.interactions import InteractionLog
from engine.recommend.data.item_lists import ItemLists, PlaylistArrays, round_play_count
from engine.recommend.hawkes.model import HawkesModel

MIN_FAMILIAR_PLAYS = 2  # weighted by who selected them
MIN_FAMILIAR_STARS = 4
MAX_DISLIKED_STARS = 2
OWN_RATING_DTYPE = np.dtype([("track", "i4"), ("stars", "f4")])
IMPORTED_COUNTS_DTYPE = np.dtype(
    [("track", "i4"), ("plays", "f4"), ("skips", "f4"), ("rating", "f4")]
)


class SongRatings:
    """Each song's star rating, and the play and skip counts imported from other players."""

    def __init__(self, catalog: Catalog, imported_counts: Array, own_ratings: Array) -> None:
        songs = catalog.song[imported_counts["track"]]
        song_count = catalog.song_count
        self.play_counts, self.skip_counts, self.stars = np.zeros((3, song_count), np.float32)
        # Several players may have counted the same plays, so take the maximum, not the sum.
        for maxima, name in (
            (self.play_counts, "plays"),
            (self.skip_counts, "skips"),
            (self.stars, "rating"),
        ):
            np.maximum.at(maxima, songs, imported_counts[name])
        np.maximum.at(self.stars, catalog.song, catalog.tracks["rating"])
        # The rows are newest first, and a song's first row overrides every other rating.
        songs, indices = np.unique(catalog.song[own_ratings["track"]], return_index=True)
        self.stars[songs] = own_ratings["stars"][indices]
        self.is_disliked: Mask = (self.stars > 0) & (self.stars <= MAX_DISLIKED_STARS)
        self.top_songs: Ints = select_top_indices(
            np.log1p(self.play_counts) + (self.stars - 3) * (self.stars > 0), 100
        )


@dataclass(eq=False)
class Dataset:
    """Only `interactions` and the ratings change in place. Otherwise, create a new `Dataset`."""

    catalog: Catalog
    interactions: InteractionLog
    playlists: PlaylistArrays = field(default_factory=PlaylistArrays)
    imported_counts: Array = field(default_factory=lambda: np.zeros(0, IMPORTED_COUNTS_DTYPE))
    audio_embeddings: AudioEmbeddings | None = None  # None until a track is analysed
    labels: LibraryLabels | None = None
    hawkes: HawkesModel | None = None
    own_ratings: Array = field(default_factory=lambda: np.zeros(0, OWN_RATING_DTYPE))

    def __post_init__(self) -> None:
        self.interactions.ensure_capacity(self.catalog)
        self.set_own_ratings(self.own_ratings)
        if self.audio_embeddings:
            self.audio_embeddings = self.audio_embeddings.resize_rows(len(self.catalog.tracks))
        self._item_lists: ItemLists | None = None
        self._artist_affinity: ArtistAffinity | None = None

    def set_own_ratings(self, own_ratings: Array) -> None:
        self.own_ratings = own_ratings
        self.ratings = SongRatings(self.catalog, self.imported_counts, own_ratings)

    @cached_property
    def similarity(self) -> ContentSimilarity:
        labels = self.labels or LibraryLabels.create_empty(self.catalog)
        profiles = GenreProfiles(self.catalog, labels, self.playlists)
        return ContentSimilarity(self.catalog, profiles, self.audio_embeddings)

    @property
    def item_lists(self) -> ItemLists:
        play_count = round_play_count(len(self.interactions))
        if not self._item_lists or self._item_lists.play_count != play_count:
            embeddings = self.audio_embeddings
            clusters = embeddings.clusters[self.catalog.main_copy] if embeddings else None
            profiles = self.similarity.profiles
            genres = ((1 + profiles.genres[:, 0]) * profiles.has_genres)[profiles.profile_of_song]
            self._item_lists = ItemLists(
                self.catalog, self.playlists, self.interactions, clusters, genres
            )
        return self._item_lists

    @property
    def artist_affinity(self) -> ArtistAffinity:
        """Excludes the latest session, in which a change of style would look like a link."""
        session_ids = self.interactions.session_ids
        play_count = int(np.searchsorted(session_ids, session_ids[-1])) if len(session_ids) else 0
        play_count = round_play_count(play_count)
        if not self._artist_affinity or self._artist_affinity.play_count != play_count:
            self._artist_affinity = ArtistAffinity(
                self.catalog, self.playlists, self.interactions, play_count
            )
        return self._artist_affinity

    def is_unplayed(self, songs: Ints) -> Mask:
        """Return whether each song has no logged play, no imported play and no high rating."""
        is_unplayed: Mask = self.interactions.songs.last_index[songs] < 0
        is_unplayed &= self.ratings.play_counts[songs] == 0
        is_unplayed &= self.ratings.stars[songs] < MIN_FAMILIAR_STARS
        return is_unplayed

    def is_familiar(self, songs: Ints) -> Mask:
        play_counts = self.interactions.song_excitation.get_total("completion_count")[songs]
        is_familiar: Mask = play_counts + self.ratings.play_counts[songs] >= MIN_FAMILIAR_PLAYS
        return is_familiar | (self.ratings.stars[songs] >= MIN_FAMILIAR_STARS)
