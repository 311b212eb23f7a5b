"""The shipped genre and artist tables, and the resolution of tags."""

import csv
import re
from graphlib import TopologicalSorter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.library.genres import GenreTaxonomy, compute_genre_key
from engine.library.name_keys import compute_artist_key
from engine.parsing.normalization import normalize_text
from engine.parsing.tables import split_list
from resources import RESOURCE_DIRECTORY

TAXONOMY = GenreTaxonomy([RESOURCE_DIRECTORY / "genres.tsv"])
GENRE_NAMES = {genre.name for genre in TAXONOMY.genres}


def read_shipped_rows(name):
    with (RESOURCE_DIRECTORY / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def test_genre_table_is_sorted_acyclic_and_unambiguous():
    rows = read_shipped_rows("genres.tsv")
    names = [row["genre"] for row in rows]
    keys = [
        compute_genre_key(name)
        for row in rows
        for name in (row["genre"], *split_list(row["aliases"]))
    ]

    assert names == sorted(names)
    assert len(set(keys)) == len(keys)
    assert all(genre.neighbours and genre.energy for genre in TAXONOMY.genres)
    parents = {genre.name: genre.parents for genre in TAXONOMY.genres}
    assert set(TopologicalSorter(parents).static_order()) == GENRE_NAMES


def test_artist_table_is_sorted_complete_and_unambiguous():
    rows = read_shipped_rows("artists.tsv")
    names = [normalize_text(row["artist"]) for row in rows]
    keys = [
        compute_artist_key(name)
        for row in rows
        for name in (row["artist"], *split_list(row["aliases"]))
    ]

    assert len(rows) >= 12_000
    assert names == sorted(names)
    assert len(set(keys)) == len(keys)
    for row in rows:
        genres = set(split_list(row["genres"]))
        assert 2 <= len(genres) <= 4 and genres <= GENRE_NAMES, row
        assert re.fullmatch(r"\d{4} [A-Z]{2}", f"{row['year']} {row['country']}"), row


@pytest.mark.parametrize(
    ("tag", "expected"),
    [
        ("Hip-Hop/Rap", ["hip hop"]),
        ("RnB", ["r&b"]),
        ("Alt. Rock", ["alternative rock"]),
        ("(17)", ["rock"]),
        ("8", ["jazz"]),
        ("999", []),
        ("Klassik", ["classical"]),
        ("ジャズ", ["jazz"]),
        ("Jazz, Funk / Soul; BLUES", ["jazz", "funk", "soul", "blues"]),
        ("Rainy Sunday Thrash Metal", ["thrash metal"]),
        ("Frostcore Music", ["frostcore"]),
        ("Other", []),
    ],
)
def test_tags_resolve_to_genres_or_words(tag, expected):
    genres = TAXONOMY.resolve_tag(tag)

    assert [g if isinstance(g, str) else TAXONOMY.genres[g].name for g in genres] == expected


@given(st.lists(st.sampled_from(sorted(GENRE_NAMES)), unique=True, max_size=4), st.text())
def test_every_value_of_a_tag_counts(names, suffix):
    genres = TAXONOMY.resolve_tag("; ".join([*map(str.upper, names), suffix]))

    assert [TAXONOMY.genres[genre].name for genre in genres[: len(names)]] == names
