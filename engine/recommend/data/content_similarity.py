"""The similarity of songs by their metadata and audio, whether or not they have been played."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from engine.audio.embeddings import AudioEmbeddings
from engine.recommend.arrays import Floats, Ints, Mask
from engine.recommend.data.catalog import Catalog
from engine.recommend.data.genre_profiles import GenreProfiles

_ENGLISH_SPEAKING_COUNTRIES = ("AU", "CA", "GB", "IE", "NZ", "US")


@dataclass(frozen=True)
class SimilarityConfig:
    """Each kind of evidence gives a similarity alone. They combine like independent events."""

    # The largest fractions by which these reduce genre similarity. They add nothing by themselves.
    era_discount: float = 0.4
    country_discount: float = 0.05
    language_discount: float = 0.15
    era_scale_years: float = 15.0
    unknown_era_factor: float = 0.75
    same_artist: float = 0.5
    same_album: float = 0.4
    # Where both songs have genres, the directory is ignored and audio counts half.
    same_directory: float = 0.35
    audio: float = 0.8
    chance_audio_similarity: float = 0.1
    artist_audio_weight: float = 2.0  # short excerpts are noisy, so the artist's mean is mixed in


CONFIG = SimilarityConfig()


class ContentSimilarity:
    def __init__(
        self, catalog: Catalog, profiles: GenreProfiles, embeddings: AudioEmbeddings | None
    ) -> None:
        self.profiles = profiles
        self._catalog = catalog
        self._embeddings = embeddings
        profile_ids = profiles.profile_of_song
        self.has_genres: Mask = profiles.has_genres[profile_ids]
        self.has_audio: Mask = (
            embeddings.clusters[catalog.main_copy] > 0
            if embeddings
            else np.zeros(catalog.song_count, bool)
        )
        table_years = profiles.years[profile_ids]
        tag_years = catalog.songs["year"]
        # A recording's year says little about a composer who died long before it.
        uses_tag = (tag_years > 0) & ((table_years == 0) | (table_years > 1930))
        self._years = np.where(uses_tag, tag_years, table_years)
        countries, self._countries = np.unique(np.append("", profiles.countries), False, True)
        self._countries = self._countries[1:]
        is_english = np.isin(countries, _ENGLISH_SPEAKING_COUNTRIES)
        self._languages = np.where(is_english[self._countries], -1, self._countries)
        directories = catalog.songs["directory"]
        shares = np.bincount(directories) / catalog.song_count
        # A directory that holds most of the library distinguishes nothing.
        self._directories = directories * (shares[directories] < 0.75)

    def is_described(self, songs: Ints) -> Mask:
        """Return whether similarity to each song can extend beyond its own artist and album."""
        has_only_directory = (self._catalog.artist[songs] == 0) & (self._directories[songs] > 0)
        return self.has_genres[songs] | self.has_audio[songs] | has_only_directory

    def compare_songs(self, seeds: Ints, songs: Ints) -> Floats:
        """Return the similarities from 0 to 1, as `seeds` × `songs`."""
        catalog = self._catalog
        have_genres = self.has_genres[seeds, None] & self.has_genres[songs]
        distance = 1 - self.compare_genres(seeds, songs)
        distance *= 1 - np.float32(CONFIG.same_artist) * catalog.match_artists(seeds, songs)
        distance *= 1 - np.float32(CONFIG.same_album) * _match_keys(catalog.album, seeds, songs)
        same_directory = _match_keys(self._directories, seeds, songs) & ~have_genres
        distance *= 1 - np.float32(CONFIG.same_directory) * same_directory
        if self._embeddings:
            audio = (self.compare_audio(seeds, songs) - CONFIG.chance_audio_similarity).clip(0)
            distance *= 1 - CONFIG.audio * np.where(have_genres, audio / 2, audio)
        return 1 - distance

    def compare_genres(self, seeds: Ints, songs: Ints) -> Floats:
        """Return the genre similarities, discounted by differences of era, country and language."""
        if not self.has_genres[seeds].any():
            return np.zeros((len(seeds), len(songs)), np.float32)
        seed_profiles = self.profiles.profile_of_song[seeds]
        profiles = self.profiles.profile_of_song[songs]
        similarity = self.profiles.compare_profiles(seed_profiles, profiles).clip(max=1)
        seed_years = self._years[seeds, None]
        years = self._years[songs]
        proximity = 1 / (1 + ((seed_years - years) / CONFIG.era_scale_years) ** 2)
        era_factor = 1 - CONFIG.era_discount * (1 - proximity)
        similarity *= np.where(seed_years * years > 0, era_factor, CONFIG.unknown_era_factor)
        for keys, discount in (
            (self._countries, CONFIG.country_discount),
            (self._languages, CONFIG.language_discount),
        ):
            seed_keys = keys[seed_profiles, None]
            differs = (seed_keys != keys[profiles]) & (seed_keys != 0)
            similarity *= 1 - np.float32(discount) * differs
        return similarity

    def compare_audio(self, seeds: Ints, songs: Ints) -> Floats:
        """Return the cosine similarities of the audio embeddings; 0 for a song without one."""
        if not self._embeddings:
            return np.zeros((len(seeds), len(songs)), np.float32)
        return self._get_audio_vectors(seeds) @ self._get_audio_vectors(songs).T

    def estimate_library_similarity(self, seeds: Ints, weights: Floats) -> Floats:
        """Return, for every song, a fast approximation of its mean similarity to `seeds`."""
        profiles = self.profiles
        weights = weights.astype(np.float32)
        estimate = np.zeros(self._catalog.song_count, np.float32)
        if self.has_genres[seeds].any():
            query = weights @ profiles.expand_profiles(profiles.profile_of_song[seeds])
            estimate += profiles.score_profiles(query[None], slice(None))[0][
                profiles.profile_of_song
            ]
        if self._embeddings:
            audio = self._embeddings.vectors @ (weights @ self._get_audio_vectors(seeds))
            estimate += CONFIG.audio / 2 * audio[self._catalog.main_copy].clip(0)
        return estimate

    def _get_audio_vectors(self, songs: Ints) -> Floats:
        assert self._embeddings
        vectors = self._embeddings.vectors[self._catalog.main_copy[songs]]
        vectors += CONFIG.artist_audio_weight * self._artist_audio[self._catalog.artist[songs]]
        vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + 1e-3
        return vectors

    @cached_property
    def _artist_audio(self) -> Floats:
        """Each artist's mean embedding, shrunk toward zero by one pseudo-count."""
        assert self._embeddings
        catalog = self._catalog
        songs = np.flatnonzero(catalog.artist)
        membership = csr_array(
            (np.ones(len(songs), np.float32), (catalog.artist[songs], catalog.main_copy[songs])),
            (catalog.artist_count, len(self._embeddings.vectors)),
        )
        sums = membership @ self._embeddings.vectors
        means: Floats = (sums / (np.diff(membership.indptr)[:, None] + 1)).astype(np.float32)
        return means


def _match_keys(keys: Ints, seeds: Ints, songs: Ints) -> Mask:
    seed_keys = keys[seeds, None]
    matches: Mask = (seed_keys == keys[songs]) & (seed_keys > 0)
    return matches
