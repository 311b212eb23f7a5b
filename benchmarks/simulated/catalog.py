"""A synthetic catalog. Each track has a latent style, of which tags and audio are noisy signals."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from engine.audio.embedding_cache import EmbeddingCache
from engine.audio.repository import AnalysisJob, AudioRepository
from engine.audio.result import FEATURE_COUNT, FEATURE_VERSION, AnalysisResult
from engine.engine import Engine
from engine.library.track import Origin, Tags
from engine.parsing.uris import path_to_uri

GENRES = (
    *("Rock", "Pop", "Jazz", "Folk", "Techno", "Classical", "Rap", "Ambient"),
    *("Metal", "Soul", "Reggae", "Country", "Blues", "Punk", "Latin", "Funk"),
)
STYLES_PER_GENRE = 3  # Styles never appear in tags.
UNTAGGED_ALBUM_RATE = 0.15
MISTAGGED_ARTIST_RATE = 0.1
DUPLICATE_RATE = 0.04  # The fraction of tracks that are compilation copies of another track.
# Standard deviations of the audio features, relative to 1 between genres. They are calibrated so
# that a track's nearest neighbors share its genre about as often as in real music.
STYLE_STD = 0.8
ARTIST_STD = 1.0
TRACK_STD = 2.0
LATENT_DIMENSIONS = 32
# For an album's genre tag: "Christmas", "Audiobook", empty, or the artist's genre.
_GENRE_TAG_PROBABILITIES = (0.01, 0.01, UNTAGGED_ALBUM_RATE, 0.98 - UNTAGGED_ALBUM_RATE)


class _TrackRecord(NamedTuple):
    tags: Tags
    song: int
    artist: int
    style: int
    is_excluded: bool  # Auto-queue must never play it, because of its genre or duration.


class SimulatedCatalog:
    """Ground truth about each track, in arrays by track index. `track_ids` are the store's ids."""

    def __init__(self, track_count: int, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        records = self._generate_originals(track_count * (1 - DUPLICATE_RATE))
        records += self._generate_duplicates(records, track_count - len(records))
        self.tags = [record.tags for record in records]
        self.songs = np.array([record.song for record in records])
        self.artists = np.array([record.artist for record in records])
        self.styles = np.array([record.style for record in records])
        self.is_excluded = np.array([record.is_excluded for record in records])
        self.genres = self.styles // STYLES_PER_GENRE
        self.genre_tags = np.array([tags.genre for tags in self.tags])
        self.track_ids = np.zeros(track_count, int)
        self.index_by_id: dict[int, int] = {}

    def populate_store(self, engine: Engine) -> None:
        """Save the tracks and their audio features, and set `track_ids` and `index_by_id`."""
        uris = [
            path_to_uri(f"/synthetic/{tags.album_artist}/{tags.album}/{tags.title}.flac")
            for tags in self.tags
        ]
        ids_by_uri = engine.tracks.save_tracks(dict(zip(uris, self.tags, strict=True)), Origin.FILE)
        track_ids = [ids_by_uri[uri] for uri in uris]
        self.track_ids = np.array(track_ids)
        self.index_by_id = {track_id: index for index, track_id in enumerate(track_ids)}
        audio_key = f"{FEATURE_VERSION} synthetic"
        AudioRepository(engine.store).save_results(
            (AnalysisJob(track_id, Path(), audio_key), AnalysisResult(features.tobytes()))
            for track_id, features in zip(track_ids, self._generate_audio_features(), strict=True)
        )
        EmbeddingCache(engine.store, engine.paths.cache_directory).publish_embeddings()

    def compute_distance(self, track: int, other_track: int) -> float:
        """Return 0 for the same style, 0.5 for another style of the same genre, and otherwise 1."""
        if self.styles[track] == self.styles[other_track]:
            return 0.0
        return 0.5 if self.genres[track] == self.genres[other_track] else 1.0

    def compute_neighbor_precision(self, engine: Engine) -> float:
        """Return how often a track's five nearest audio neighbors by others share its genre."""
        vectors = engine.audio.get_embeddings().vectors[self.track_ids]
        sample = np.arange(0, len(self.track_ids), 50)
        is_same_artist = self.artists[sample, None] == self.artists
        similarities = vectors[sample] @ vectors.T - 2 * is_same_artist
        neighbors = np.argsort(-similarities)[:, :5]
        return float((self.genres[neighbors] == self.genres[sample, None]).mean())

    def _generate_originals(self, count: float) -> list[_TrackRecord]:
        records: list[_TrackRecord] = []
        artist = 0
        while len(records) < count:
            records += self._generate_discography(artist, first_song=len(records))
            artist += 1
        return records[: int(count)]

    def _generate_duplicates(self, originals: list[_TrackRecord], count: int) -> list[_TrackRecord]:
        """Return copies of `count` music tracks, on compilations of 20 without genre tags."""
        music_indices = [
            index for index, record in enumerate(originals) if record.tags.genre != "Audiobook"
        ]
        duplicates = []
        for position, index in enumerate(self._rng.choice(music_indices, count, replace=False)):
            tags = originals[index].tags
            album = f"Collected {position // 20}"
            copy = Tags(tags.title, tags.artist, album, "Various Artists", duration=tags.duration)
            duplicates.append(originals[index]._replace(tags=copy))
        return duplicates

    def _generate_discography(self, artist: int, first_song: int) -> list[_TrackRecord]:
        rng = self._rng
        style = int(rng.integers(len(GENRES) * STYLES_PER_GENRE))
        is_mistagged = rng.random() < MISTAGGED_ARTIST_RATE
        artist_genre = rng.choice(GENRES) if is_mistagged else GENRES[style // STYLES_PER_GENRE]
        artist_name = f"Artist {artist}"
        debut_year = int(rng.integers(1960, 2020))
        records = []
        for album_index in range(rng.geometric(0.55)):
            genre_tags = ["Christmas", "Audiobook", "", artist_genre]
            genre_tag = str(rng.choice(genre_tags, p=_GENRE_TAG_PROBABILITIES))
            album = f"Record {artist}-{album_index}"
            year = debut_year + 2 * album_index
            for number in range(1, rng.integers(8, 14)):
                durations = [20.0, 3600.0, rng.uniform(150, 330)]
                duration = float(rng.choice(durations, p=[0.02, 0.002, 0.978]))
                song = first_song + len(records)
                names = (f"Song {song}", artist_name, album, artist_name, genre_tag)
                tags = Tags(*names, "", year, 1, number, duration)
                is_excluded = genre_tag in ("Christmas", "Audiobook") or not 150 <= duration <= 330
                records.append(_TrackRecord(tags, song, artist, style, is_excluded))
        return records

    def _generate_audio_features(self) -> np.ndarray:
        """Return two noisy excerpts per track, in the analyzer's storage format."""
        rng = self._rng
        latent = sum(
            std * rng.normal(size=(ids.max() + 1, LATENT_DIMENSIONS))[ids]
            for ids, std in (
                (self.genres, 1),
                (self.styles, STYLE_STD),
                (self.artists, ARTIST_STD),
                (self.songs, TRACK_STD),
            )
        )
        projection, _ = np.linalg.qr(rng.normal(size=(FEATURE_COUNT, LATENT_DIMENSIONS)))
        noise = 0.3 * rng.normal(size=(len(latent), 2, FEATURE_COUNT))
        return ((latent @ projection.T)[:, None] + noise).astype("<f2")
