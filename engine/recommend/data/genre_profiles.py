"""Each song's genres, inferred from its tag, the artist table and the rest of the library."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from engine.library.genres import GenreTaxonomy
from engine.recommend.arrays import Array, Floats, Ints
from engine.recommend.data.catalog import Catalog
from engine.recommend.data.genre_model import ARTIST_DTYPE, GenreModel
from engine.recommend.data.item_lists import PlaylistArrays

MAX_PROFILE_GENRES = 6
MAX_UNKNOWN_WORDS = 500  # each is a genre of its own, similar to no other
TABLE_RANK_DECAY = 0.7  # the weight of an artist's next genre in the table; the first has 1
SONG_TAG_WEIGHT = 0.5
ARTIST_TAGS_WEIGHT = 0.2  # the tags of all the artist's songs
# Below this similarity to the artist's tags, the table's row is taken to describe a namesake.
MIN_TABLE_AGREEMENT = 0.08
# Shops and rippers put these on any music, so they contradict nothing.
VAGUE_GENRES = (
    "alternative rock",
    "easy listening",
    "oldies",
    "pop",
    "rock",
    "soundtrack",
    "world",
)
INFERRED_CONFIDENCE = 0.8  # of genres that come only from other artists


@dataclass(frozen=True, eq=False)
class LibraryLabels:
    """The library's text that the catalog holds only as ids."""

    genre_model: GenreModel
    genre_tags: list[str]  # the distinct tags; the first is ""
    genre_tag_of_track: Ints
    artist_rows: Ints  # for each artist id, its row in `genre_model.artists`

    @staticmethod
    def create_empty(catalog: Catalog) -> LibraryLabels:
        model = GenreModel(
            GenreTaxonomy([]), np.zeros((0, 0), np.float32), {}, np.zeros(1, ARTIST_DTYPE)
        )
        model.artists["genres"] = -1
        tags = np.zeros(len(catalog.tracks), np.int32)
        return LibraryLabels(model, [""], tags, np.zeros(catalog.artist_count, np.int32))


class GenreProfiles:
    """One profile for each distinct pair of artist and genre tag.

    A profile is up to `MAX_PROFILE_GENRES` weighted genres, largest first, scaled so that the
    kernel product of two profiles is their similarity.
    """

    def __init__(self, catalog: Catalog, labels: LibraryLabels, playlists: PlaylistArrays) -> None:
        model = labels.genre_model
        self.genre_names = [genre.name for genre in model.taxonomy.genres]
        tag_genres = self._resolve_tags(labels)
        self._kernel = np.pad(model.kernel, (0, len(self.genre_names) - len(model.kernel)))
        np.fill_diagonal(self._kernel, 1)

        song_tags = labels.genre_tag_of_track[catalog.main_copy]
        known_artists = model.artists[labels.artist_rows]
        table_genres = self._convert_table_rows(known_artists)
        tag_counts = _count_pairs(
            catalog.artist, song_tags, (catalog.artist_count, len(labels.genre_tags))
        )
        artist_tags = _normalize_rows(tag_counts @ tag_genres)
        vague_genres = [n for n in map(model.taxonomy.find_genre, VAGUE_GENRES) if n is not None]
        is_namesake = self._find_disagreements(table_genres, artist_tags, vague_genres)
        is_namesake &= ~known_artists["is_custom"]
        artist_genres = _scale_rows(table_genres, ~is_namesake) + ARTIST_TAGS_WEIGHT * artist_tags
        is_inferred = np.diff(artist_genres.indptr) == 0
        inferred = _infer_from_groups(catalog, playlists, artist_genres, is_inferred)
        artist_genres = artist_genres + ARTIST_TAGS_WEIGHT * inferred

        pairs = catalog.artist.astype(np.int64) * len(labels.genre_tags) + song_tags
        pairs, self.profile_of_song = np.unique(pairs, return_inverse=True)
        artists, tags = np.divmod(pairs, len(labels.genre_tags))
        self.genres, self.weights = self._truncate_rows(
            artist_genres[artists] + SONG_TAG_WEIGHT * tag_genres[tags]
        )
        self.is_inferred = is_inferred[artists] & (tags == 0)
        self.weights[self.is_inferred] *= INFERRED_CONFIDENCE
        self.has_genres = self.weights[:, 0] > 0
        self.years: Array = (known_artists["year"] * ~is_namesake)[artists]
        self.countries: Array = np.where(is_namesake, "", known_artists["country"])[artists]

    def compare_profiles(self, seeds: Ints, profiles: Ints) -> Floats:
        """Return the similarities from 0 to 1, as `seeds` × `profiles`."""
        queries = self.expand_profiles(seeds)
        return self.score_profiles(queries, profiles)

    def expand_profiles(self, profiles: Ints) -> Floats:
        """Return each profile's similarity to every genre."""
        expanded: Floats = np.einsum(
            "pk,pkg->pg", self.weights[profiles], self._kernel[self.genres[profiles]]
        )
        return expanded

    def score_profiles(self, queries: Floats, profiles: Ints | slice) -> Floats:
        """Return the similarity of each expanded profile in `queries` to each of `profiles`."""
        scores: Floats = np.einsum(
            "qpk,pk->qp", queries.take(self.genres[profiles], axis=1), self.weights[profiles]
        )
        return scores

    def _resolve_tags(self, labels: LibraryLabels) -> csr_array:
        """Return tags × genres with rows that sum to 1, adding unknown words to `genre_names`."""
        first_word = len(self.genre_names)
        words = {"": first_word}  # so that there is a column even without a taxonomy
        entries = []
        for tag_index, tag in enumerate(labels.genre_tags):
            for genre in labels.genre_model.taxonomy.resolve_tag(tag):
                if isinstance(genre, int):
                    entries.append((tag_index, genre))
                elif genre in words or len(words) < MAX_UNKNOWN_WORDS:
                    entries.append((tag_index, words.setdefault(genre, first_word + len(words))))
        self.genre_names += words
        tags, genres = np.array(entries, np.intp).reshape(-1, 2).T
        shape = len(labels.genre_tags), len(self.genre_names)
        return _normalize_rows(_count_pairs(tags, genres, shape))

    def _convert_table_rows(self, known_artists: Array) -> csr_array:
        artists, ranks = np.nonzero(known_artists["genres"] >= 0)
        genres = known_artists["genres"][artists, ranks]
        weights = (TABLE_RANK_DECAY**ranks).astype(np.float32)
        return csr_array((weights, (artists, genres)), (len(known_artists), len(self.genre_names)))

    def _find_disagreements(
        self, table_genres: csr_array, artist_tags: csr_array, vague_genres: list[int]
    ) -> Array:
        """Return, for each artist, whether its tags name known genres unrelated to the table's."""
        is_specific = self._kernel.sum(axis=1) > 1  # false for an unknown word
        is_specific[vague_genres] = False
        tag_genres, tag_weights = self._truncate_rows(artist_tags)
        tag_weights *= is_specific[tag_genres]
        genres, weights = self._truncate_rows(table_genres)
        agreement = self._multiply_rows(genres, weights, tag_genres, tag_weights)
        disagrees: Array = tag_weights.any(axis=1) & (agreement < MIN_TABLE_AGREEMENT)
        return disagrees

    def _truncate_rows(self, matrix: csr_array) -> tuple[Ints, Floats]:
        """Return the columns and values of each row's largest entries, scaled to unit norm."""
        row_count = matrix.shape[0]
        rows = np.repeat(np.arange(row_count), np.diff(matrix.indptr))
        order = np.lexsort((-matrix.data, rows))
        ranks = np.arange(len(rows)) - matrix.indptr[rows]
        is_kept = ranks < MAX_PROFILE_GENRES
        genres = np.zeros((row_count, MAX_PROFILE_GENRES), np.intp)
        weights = np.zeros((row_count, MAX_PROFILE_GENRES), np.float32)
        cells = rows[is_kept], ranks[is_kept]
        genres[cells] = matrix.indices[order[is_kept]]
        weights[cells] = matrix.data[order[is_kept]]
        norms = np.sqrt(self._multiply_rows(genres, weights, genres, weights))
        return genres, weights / norms.clip(1e-9)[:, None]

    def _multiply_rows(
        self, genres: Ints, weights: Floats, other_genres: Ints, other_weights: Floats
    ) -> Floats:
        products = np.zeros(len(genres), np.float32)
        rows = np.flatnonzero(weights.any(axis=1) & other_weights.any(axis=1))
        kernel = self._kernel[genres[rows, :, None], other_genres[rows, None, :]]
        products[rows] = np.einsum("pj,pjk,pk->p", weights[rows], kernel, other_weights[rows])
        return products


def _infer_from_groups(
    catalog: Catalog, playlists: PlaylistArrays, artist_genres: csr_array, is_target: Array
) -> csr_array:
    """Return, for the `is_target` artists, the genres of those who share a credit or a list.

    The lists are albums and playlists. Each counts equally, so a small one says more per member.
    """
    if not artist_genres.nnz or not is_target[1:].any():
        return csr_array(artist_genres.shape, dtype=np.float32)
    track_artists = catalog.tracks["artist"]
    credits = catalog.credits
    credit_groups = catalog.album_count + credits["track"]
    first_playlist = catalog.album_count + len(catalog.tracks)
    artists, groups = np.concatenate(
        [
            (track_artists, catalog.tracks["album"]),
            (track_artists[credits["track"]], credit_groups),
            (credits["artist"], credit_groups),
            (track_artists[playlists.track], first_playlist + playlists.playlist),
        ],
        axis=1,
    )
    shape = catalog.artist_count, first_playlist + len(playlists.owner)
    members = _count_pairs(artists * (groups > 0), groups, shape).sign()
    targets = _scale_rows(members, is_target)
    links = targets @ _normalize_rows(members.T.tocsr())
    return _normalize_rows(links @ _normalize_rows(artist_genres))


def _count_pairs(rows: Ints, columns: Ints, shape: tuple[int, int]) -> csr_array:
    """Return how often each pair occurs. Row 0 stands for an unknown value and stays empty."""
    is_known = rows > 0
    counts = np.ones(is_known.sum(), np.float32)
    return csr_array((counts, (rows[is_known], columns[is_known])), shape)


def _scale_rows(matrix: csr_array, factors: Array) -> csr_array:
    scaled = matrix.copy()
    scaled.data *= np.repeat(factors, np.diff(matrix.indptr))
    scaled.eliminate_zeros()
    return scaled


def _normalize_rows(matrix: csr_array) -> csr_array:
    return _scale_rows(matrix, 1 / matrix.sum(axis=1).clip(1e-9))
