"""The table of known artists: each one's genres, era and country."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from engine.errors import BadInputError
from engine.library.genres import GenreTaxonomy
from engine.library.name_keys import compute_artist_key
from engine.parsing.files import prefix_errors
from engine.parsing.tables import read_table, split_list

ARTIST_TABLE_NAME = "artists.tsv"
MAX_ARTIST_GENRES = 4
_YEAR = re.compile(r"(\d{4})(?:s|[.,]0)?")
_COLUMNS = {
    "artist": ("artist", "name"),
    "genres": ("genres", "genre"),
    "year": ("year", "era"),
    "country": ("country",),
    "aliases": ("aliases", "alias"),
}


class ArtistProfile(NamedTuple):
    genres: list[int]  # indices in the taxonomy, most characteristic first
    year: int  # the center of the artist's best-known period; 0 if unknown
    country: str  # an ISO 3166 code, or ""
    is_custom: bool  # from a table other than the first, which is the shipped one


def read_artist_profiles(
    paths: Sequence[Path], taxonomy: GenreTaxonomy
) -> dict[str, ArtistProfile]:
    """Return the profiles by artist key. A later row replaces an earlier one with the same key."""
    profiles = {}
    for path in paths:
        with prefix_errors(path):
            for line, row in read_table(path, _COLUMNS, required=("artist", "genres")):
                profile = _parse_profile(line, row, taxonomy, path != paths[0])
                for name in (row["artist"], *split_list(row["aliases"])):
                    profiles[compute_artist_key(name)] = profile
    return profiles


def _parse_profile(
    line: int, row: dict[str, str], taxonomy: GenreTaxonomy, is_custom: bool
) -> ArtistProfile:
    genres = []
    for genre in taxonomy.resolve_tag(row["genres"]):
        if isinstance(genre, str):
            raise BadInputError(f"line {line} has the unknown genre {genre!r}")
        genres.append(genre)
    year = _YEAR.fullmatch(row["year"] or "0000")
    if not year:
        raise BadInputError(f"line {line} has year {row['year']!r}, expected one like 1985")
    country = row["country"].upper()
    if len(country) not in (0, 2):
        raise BadInputError(f"line {line} has country {country!r}, expected a code like DE")
    return ArtistProfile(genres[:MAX_ARTIST_GENRES], int(year[1]), country, is_custom)
