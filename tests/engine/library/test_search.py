import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from engine.library.track import Origin, Tags
from engine.library.track_reference import TrackReference
from engine.library.types import Grouping, SearchQuery, SortKey
from tests.support.library import add_tracks

TRACKS = [
    Tags("Zénith", "Café Brume", "Été", "Café Brume", "Jazz", number=1, duration=30),
    Tags("Écume", "Café Brume feat. Mira", "Été", "Café Brume", "Jazz", number=2, duration=10),
    Tags("100% Rain", "ac_dc", "Weather", duration=20),
    Tags("Fern"),
    Tags("Прилив", "Выдры", "Гавань", duration=40),
]


@pytest.fixture
def search_titles(engine):
    titles_by_id = dict(
        zip(add_tracks(engine, TRACKS), (tags.title for tags in TRACKS), strict=True)
    )
    engine.tracks.create_placeholders([TrackReference("Café Brume", "Not here")])

    def find_titles(*args, **kwargs):
        return [
            titles_by_id[track_id]
            for track_id in engine.search.find_track_ids(SearchQuery(*args, **kwargs))
        ]

    return find_titles


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("CAFE", ["Zénith", "Écume"]),
        ("mira  jazz", ["Écume"]),
        ("ПРИЛ", ["Прилив"]),
        ("%", ["100% Rain"]),
        ("_", ["100% Rain"]),
        ("' OR 1 --", []),
    ],
)
def test_every_word_must_match(search_titles, text, expected):
    assert search_titles(text) == expected


def test_sorting_is_normalized_and_puts_missing_values_last(search_titles):
    assert search_titles(sort=SortKey.TITLE) == ["100% Rain", "Écume", "Fern", "Zénith", "Прилив"]
    assert search_titles() == ["100% Rain", "Zénith", "Écume", "Прилив", "Fern"]
    assert search_titles(descending=True) == ["Прилив", "Zénith", "Écume", "100% Rain", "Fern"]
    assert search_titles(sort=SortKey.DURATION) == [
        "Écume",
        "100% Rain",
        "Zénith",
        "Прилив",
        "Fern",
    ]


def test_groups_list_albums_and_artists_and_filter_tracks(engine, search_titles):
    albums = engine.search.find_groups(Grouping.ALBUM, SearchQuery())
    artists = engine.search.find_groups(Grouping.ARTIST, SearchQuery("ete"))
    assert [(album.name, album.artist, album.track_count) for album in albums] == [
        ("Été", "Café Brume", 2),
        ("Weather", "ac_dc", 1),
        ("Гавань", "Выдры", 1),
    ]
    assert [artist.name for artist in artists] == ["Café Brume"]
    assert (
        search_titles(within=albums[0]) == search_titles(within=artists[0]) == ["Zénith", "Écume"]
    )


@given(text=st.text(st.characters()))
def test_any_text_is_a_valid_query(search_titles, text):
    assert set(search_titles(text)) <= {tags.title for tags in TRACKS}


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (SearchQuery("1994"), ["Rain", "Room 1994"]),
        (SearchQuery("1990s"), ["Rain", "Snow"]),
        (SearchQuery("1995-2000 ash"), ["Snow", "Room 1994"]),
        (SearchQuery("199"), ["Room 1994"]),
        (SearchQuery("1994", matches_years=False), ["Room 1994"]),
    ],
)
def test_a_word_may_match_the_year(engine, query, expected):
    years = {"Rain": 1994, "Snow": 1999, "Room 1994": 2000, "Undated": None}
    track_ids = add_tracks(engine, [Tags(title, "Ash", year=year) for title, year in years.items()])
    titles = dict(zip(track_ids, years, strict=True))
    found_ids = engine.search.find_track_ids(replace(query, sort=SortKey.YEAR))
    assert [titles[track_id] for track_id in found_ids] == expected


def test_directories_nest_and_do_not_include_siblings_with_the_same_prefix(engine):
    paths = ["loose", "Ash/One/a", "Ash/Two/b", "Ash%20Trio/deep/er/c", "Ash-2/d", "Caf%E9/e"]
    tracks = {f"file:///music/{path}.flac": Tags(path[-1]) for path in paths}
    engine.tracks.save_tracks(tracks, Origin.FILE)
    engine.tracks.save_tracks({"mpd:Remote/f.flac": Tags("f")}, Origin.MPD)
    search = engine.search

    top = {group.name: group for group in search.find_directories(SearchQuery())}
    assert {name: group.track_count for name, group in top.items()} == {
        "music": 6,
        "Ash": 2,
        "Ash Trio": 1,
        "Ash-2": 1,
        "Café": 1,
        "Remote": 1,
    }
    for group in top.values():
        assert len(search.find_track_ids(SearchQuery(within=group))) == group.track_count
    assert top["Ash Trio"].uri == "file:///music/Ash%20Trio/deep/er"
    children = search.find_directories(SearchQuery(within=top["Ash"]))
    assert [group.name for group in children] == ["One", "Two"]
    assert [group.name for group in search.find_directories(SearchQuery("b"))] == ["Ash"]


def test_track_groups_are_distinct_whole_and_in_order(engine):
    zenith, _, rain, fern, _ = add_tracks(engine, TRACKS)
    albums = engine.search.find_track_groups(Grouping.ALBUM, [rain, fern, zenith, rain])
    assert [(album.name, album.track_count) for album in albums] == [("Weather", 1), ("Été", 2)]
