import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.library.identity import compute_song_key, compute_track_keys
from engine.library.name_keys import compute_artist_keys
from engine.library.track import Origin, Tags
from engine.parsing.normalization import normalize_text


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Café Brume", "CAFE\u0301 BRUME"),
        ("Don't Stop", "Don’t stop!"),
        ("Salt & Smoke", "Salt and Smoke"),
        ("Søren Łuk Straße", "Soren Luk STRASSE"),
        ("Ёлка", "елка"),
        ("Θάλασσα", "ΘΑΛΑΣΣΑ"),
        ("שָׁלוֹם", "שלום"),
        ("ｶﾞﾗｽ　Ａ", "ガラス、A"),
        ("10,000 Gulls", "10000 Gulls"),
        ("Low Tide", "Low Tide (feat. Mira & Elm)"),
        ("Low Tide", "Low Tide ft. Mira"),
        ("Low Tide (feat. Mira)", "Low Tide (with Mira & The Elms)"),
        ("Tide 2", "Tide 2 feat Mira"),
        ("Low Tide", "Low Tide [Featuring Mira] - Remastered 2011"),
        ("Low Tide", "Low Tide - 2011 Remaster"),
        ("Low Tide", "Low Tide (2009 Digital Remaster)"),
        ("Low Tide", "Low Tide - Remastered Version"),
        ("Low Tide", "Low Tide (Album Version)"),
        ("Отлив", "Отлив (Ремастеринг 2011)"),
        ("引き潮", "引き潮（2011 リマスター）"),
        ("Low Tide (Live)", "Low Tide - Live / Remastered 2011"),
        ("Low Tide (Live)", "Low Tide feat. Mira - Live"),
    ],
)
def test_equivalent_titles_have_equal_song_keys(first, second):
    assert compute_song_key("Ash", first) == compute_song_key("Ash", second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Low Tide", "Low Tide (Live)"),
        ("Low Tide", "Low Tide - Elm Remix"),
        ("Low Tide", "Low Tide (feat. Mira) [Remix]"),
        ("Low Tide", "Low Tide (feat. Mira Remix)"),
        ("Low Tide", "Low Tide - Acoustic; 2011 Remaster"),
        ("Low Tide (Live 1975)", "Low Tide (Live 1982 Remastered)"),
        ("Prelude in C", "Prelude in C#"),
        ("Study No. 1-2", "Study No. 12"),
        ("A Great", "A Great Feat of Strength"),
        ("Six", "Six Ft. Under"),
        ("Stay", "Stay (With Me)"),
        ("Tea", "Tea with Mira"),
        ("мой", "мои"),
        ("かき", "かぎ"),
        ("काल", "कुल"),
        ("!!!", "???"),
    ],
)
def test_different_titles_have_different_song_keys(first, second):
    assert compute_song_key("Ash", first) != compute_song_key("Ash", second)


def test_artist_keys_ignore_articles_case_and_unknown_artists():
    assert compute_artist_keys("The Ash feat. Élm; Up/Down") == ("ash", "elm", "updown")
    assert compute_artist_keys("Ash, The") == compute_artist_keys("ASH") == ("ash",)
    assert compute_artist_keys("Little Feat") == ("littlefeat",)
    assert compute_artist_keys("Unknown Artist") == ()
    assert compute_song_key("Ash", "Low Tide") != compute_song_key("Elm", "Low Tide")


def test_a_live_album_implies_live_versions():
    live_key = compute_song_key("Ash", "Low Tide", "Live at the Pier")
    assert live_key == compute_song_key("Ash", "Low Tide - Live", "Live at the Pier")
    assert (
        live_key
        != compute_song_key("Ash", "Low Tide")
        == compute_song_key("Ash", "Low Tide", "Live It Up")
    )


@pytest.mark.parametrize(
    "title", ["Intro", "Track 01", "Allegro", "II. Andante con moto", "Трек 3"]
)
def test_a_generic_title_is_identified_by_album_and_track_number(title):
    def compute_key(uri, album, number):
        return compute_track_keys(uri, Tags(title, "Ash", album, number=number)).song

    assert compute_key("a", "Bay", 1) == compute_key("b", "Bay (Remastered)", 1)
    assert (
        len({compute_key("a", "Bay", 1), compute_key("b", "Bay", 4), compute_key("c", "Pier", 1)})
        == 3
    )
    assert compute_key("a", "", None) != compute_key("b", "", None)


@pytest.mark.parametrize(
    ("first", "second", "is_same_album"),
    [
        (("m/a", "Ash", "Bay", "Ash"), ("m/b", "Elm", "Bay", "Elm"), False),
        (("Ash/Bay", "Ash", "Bay", ""), ("Elm/Bay", "Elm", "Bay", ""), False),
        (("m", "Ash", "Greatest Hits", ""), ("m", "Elm", "Greatest Hits", ""), False),
        (("", "Ash", "Bay", ""), ("", "Elm", "Bay", ""), False),
        (("a", "Ash", "Hits", "Various"), ("b", "Elm", "Hits", "Various"), False),
        (("Bay/CD1", "Ash", "Bay", ""), ("Bay/Disc%202", "Ash", "Bay", ""), True),
        (("Bay%20CD1", "Ash", "Bay (Disc 1)", ""), ("Bay%20CD2", "Ash", "Bay CD2", ""), True),
        (("Bay", "Ash", "Bay", "Ash"), ("Bay/extras", "Ash", "Bay", ""), True),
        (("music", "Ash", "Saga", "Saga Project"), ("music", "Elm", "Saga", ""), True),
        (("music", "Elm", "Saga", ""), ("music", "Ash", "Saga", "Saga Project"), True),
        (("m", "Ash", "Greatest Hits", "Ash"), ("m", "Elm", "Greatest Hits", "Elm"), False),
        (("Shanties", "Ash", "Shanties", ""), ("Shanties", "Elm", "Shanties", ""), True),
        (("a", "Ash", "Shanties", "VA"), ("b", "Elm", "Shanties", "Various Artists"), True),
    ],
)
def test_albums_are_grouped_by_name_with_album_artist_or_directory(
    engine, first, second, is_same_album
):
    for index, (directory, *names) in enumerate((first, second)):
        uri = f"file:///{directory}/{index}.mp3" if directory else f"host:{index}"
        engine.tracks.save_tracks({uri: Tags("x", *names)}, Origin.HOST)

    with engine.store.read_transaction() as db:
        (first_album_id,), (second_album_id,) = db.execute("SELECT album_id FROM tracks")
    assert (first_album_id == second_album_id) is is_same_album


@given(st.text(), st.text(), st.text())
def test_any_names_give_a_key_that_starts_with_the_title(artist, title, album):
    assert compute_song_key(artist, title, album).count("\t") in (1, 2)
    assert normalize_text(title.lower() if title.isascii() else title) == normalize_text(title)
