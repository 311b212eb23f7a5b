"""Classifies tracks by the names of their genres, directories, albums and titles."""

import sqlite3
from collections.abc import Callable, Iterable

import numpy as np

from engine.library.genres import compute_genre_key, compute_tag_keys
from engine.library.name_keys import compute_title_key
from engine.recommend.arrays import Mask, create_mask
from engine.recommend.data.catalog import Catalog
from engine.recommend.data.genre_profiles import LibraryLabels
from engine.recommend.pipeline import keywords, repository
from engine.recommend.pipeline.directory_index import DirectoryIndex


class TrackCategories:
    """Each mask is indexed by track id."""

    def __init__(
        self, connection: sqlite3.Connection, catalog: Catalog, labels: LibraryLabels
    ) -> None:
        self._catalog = catalog
        self._tag_of_track = labels.genre_tag_of_track
        self._tag_keys = list(map(compute_tag_keys, labels.genre_tags))
        self._directories = DirectoryIndex(connection)
        self.is_spoken: Mask = (
            self._match_genre(keywords.SPOKEN_GENRE.fullmatch)
            | self._match_ids(
                "directory", self._directories.find_by_name(keywords.SPOKEN_DIRECTORY)
            )
            | create_mask(repository.read_audiobook_tracks(connection), len(catalog.tracks))
        )
        self.is_christmas = self._find_christmas_tracks(connection)

    def match_genres(self, genres: Iterable[str]) -> Mask:
        return self._match_genre(set(map(compute_genre_key, genres)).__contains__)

    def match_directories(self, paths: Iterable[str]) -> Mask:
        return self._match_ids("directory", self._directories.find_by_path(paths))

    def _find_christmas_tracks(self, connection: sqlite3.Connection) -> Mask:
        """A song is Christmas music if any of its copies is."""
        pattern = keywords.CHRISTMAS_NAME
        albums = repository.read_album_names(connection)
        tracks = self._match_ids("album", [key for key, name in albums if pattern.fullmatch(name)])
        tracks |= self._match_ids("directory", self._directories.find_by_name(pattern))
        tracks |= self._match_genre(keywords.CHRISTMAS_GENRE.fullmatch)
        titles = list(map(compute_title_key, keywords.CHRISTMAS_TITLES))
        songs = repository.read_songs_by_title(connection, titles)
        return self._match_ids("song", songs + self._catalog.song[tracks].tolist())

    def _match_genre(self, predicate: Callable[[str], object]) -> Mask:
        matches = np.array([any(map(predicate, keys)) for keys in self._tag_keys])
        matches[0] = False  # no tag
        return matches[self._tag_of_track]

    def _match_ids(self, column: str, ids: list[int]) -> Mask:
        values = self._catalog.tracks[column]
        if not ids:
            return np.zeros(len(values), bool)
        matches: Mask = create_mask(ids, values.max() + 1)[values]
        return matches
