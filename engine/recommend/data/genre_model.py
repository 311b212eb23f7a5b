"""The genre taxonomy and the artist table, compiled to arrays."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from engine import array_cache
from engine.library.artist_table import ARTIST_TABLE_NAME, MAX_ARTIST_GENRES, read_artist_profiles
from engine.library.genres import GENRE_TABLE_NAME, GenreTaxonomy
from engine.paths import DataPaths
from engine.recommend.arrays import Array, Floats
from resources import RESOURCE_DIRECTORY

# Edge weights of the genre graph, and the exponent that flattens its two-step walk.
PARENT_WEIGHT = 0.3
CHILDREN_WEIGHT = 0.1
NEIGHBOURS_WEIGHT = 1.0
SELF_WEIGHT = 0.5
WALK_EXPONENT = 0.6
# The part of a genre's vector that names its root genres. A root's neighbours are other roots,
# which are distant, so a root is mostly itself.
ROOT_SHARE = 0.2
ROOT_SHARE_OF_ROOT = 0.75
MAX_TAXONOMY_DEPTH = 8
ARTIST_DTYPE = np.dtype(
    [("genres", "i2", MAX_ARTIST_GENRES), ("year", "i2"), ("country", "U2"), ("is_custom", "?")]
)

type _Signatures = tuple[tuple[Path, int, int], ...]


@dataclass(frozen=True, eq=False)
class GenreModel:
    taxonomy: GenreTaxonomy
    kernel: Floats  # genres × genres: similarity from 0 to 1
    artist_rows: dict[str, int]  # by artist key
    artists: Array  # `ARTIST_DTYPE`, with genres padded by -1; row 0 is an unknown artist


def load_genre_model(paths: DataPaths) -> GenreModel:
    """Return the shipped tables, overridden by files of the same names in the data directory."""
    genre_files, artist_files = (
        tuple(
            (path, path.stat().st_mtime_ns, path.stat().st_size)
            for path in (RESOURCE_DIRECTORY / name, paths.data_directory / name)
            if path.exists()
        )
        for name in (GENRE_TABLE_NAME, ARTIST_TABLE_NAME)
    )
    cache_path = paths.cache_directory / "genres.npz"
    cache_key = f"{genre_files} {artist_files} {ARTIST_DTYPE} {Path(__file__).stat().st_mtime_ns}"
    arrays = array_cache.load_arrays(cache_path, cache_key)
    if arrays is None:
        arrays = _compile_tables(genre_files, artist_files)
        with suppress(OSError):  # a full disk only makes the next start slower
            array_cache.save_arrays(cache_path, arrays, cache_key)
    keys = arrays["artist_keys"].tobytes().decode().split("\n")
    return GenreModel(
        _read_taxonomy(genre_files),
        arrays["kernel"],
        dict(zip(keys, range(1, len(keys) + 1), strict=True)),
        arrays["artists"],
    )


@lru_cache(maxsize=1)
def _read_taxonomy(files: _Signatures) -> GenreTaxonomy:
    return GenreTaxonomy([path for path, *_ in files])


@lru_cache(maxsize=1)
def _compile_tables(genre_files: _Signatures, artist_files: _Signatures) -> dict[str, Array]:
    taxonomy = _read_taxonomy(genre_files)
    profiles = read_artist_profiles([path for path, *_ in artist_files], taxonomy)
    rows = [
        (genres + [-1] * (MAX_ARTIST_GENRES - len(genres)), *fields)
        for genres, *fields in (([], 0, "", False), *profiles.values())
    ]
    return {
        "kernel": _compute_kernel(taxonomy),
        "artist_keys": np.frombuffer("\n".join(profiles).encode(), np.uint8),
        "artists": np.array(rows, ARTIST_DTYPE),
    }


def _compute_kernel(taxonomy: GenreTaxonomy) -> Floats:
    """Return the cosine similarities of the genres' roots and two-step neighbourhoods."""
    count = len(taxonomy.genres)
    parents, neighbours = np.zeros((2, count, count), np.float32)
    for index, genre in enumerate(taxonomy.genres):
        parents[index, [taxonomy.find_genre(name) for name in genre.parents]] = 1
        neighbours[index, [taxonomy.find_genre(name) for name in genre.neighbours]] = 1
    step = _normalize_rows(
        PARENT_WEIGHT * parents
        + CHILDREN_WEIGHT * _normalize_rows(parents.T)
        + NEIGHBOURS_WEIGHT * _normalize_rows(neighbours + neighbours.T)
    )
    vectors = (SELF_WEIGHT * np.eye(count, dtype=np.float32) + step + step @ step) ** WALK_EXPONENT
    is_root = ~parents.any(axis=1)
    roots = np.eye(count, dtype=np.float32)[:, is_root]
    for _ in range(MAX_TAXONOMY_DEPTH):
        roots = np.maximum(roots, parents @ roots).clip(max=1)
    root_shares = np.where(is_root, ROOT_SHARE_OF_ROOT, ROOT_SHARE).astype(np.float32)[:, None]
    squares = np.hstack(
        ((1 - root_shares) * _normalize_rows(vectors**2), root_shares * _normalize_rows(roots))
    )
    vectors = np.sqrt(squares)
    kernel: Floats = vectors @ vectors.T
    return kernel


def _normalize_rows(matrix: Floats) -> Floats:
    normalized: Floats = matrix / matrix.sum(axis=1, keepdims=True).clip(1e-9)
    return normalized
