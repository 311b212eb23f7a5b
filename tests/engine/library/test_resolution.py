"""Identity that depends on other tracks: songs, version groups, albums, artists and credits."""

import sqlite3
from contextlib import closing
from itertools import permutations

import pytest
from msgspec.structs import replace

from engine.engine import Engine
from engine.library.track import Origin, Tags
from engine.library.track_reference import TrackReference
from engine.library.types import SearchQuery
from engine.library.works import WorkTrack, group_movements
from engine.store import migrate
from engine.store.types import Topic
from tests.support.library import record_plays

BAY = Tags("Tide", "Ash", "Bay", duration=200)
SUITE = {
    f"Bay/{number}.flac": replace(BAY, title=title, number=number, duration=duration)
    for number, (title, duration) in enumerate(
        [("Promenade", 90), ("Goblin", 150), ("Promenade", 88), ("Drift", 60), ("D.R.I.F.T.", 61)],
        1,
    )
}


def save_files(engine, tags_by_path):
    tracks = {f"file:///music/{path}": tags for path, tags in tags_by_path.items()}
    track_ids = engine.tracks.save_tracks(tracks, Origin.FILE)
    return [track_ids[uri] for uri in tracks]


def read_partition(engine, column, track_ids):
    """Return a letter for each track, such that tracks with equal `column` have equal letters."""
    with engine.store.read_transaction() as db:
        values = dict(db.execute(f"SELECT id, {column} FROM tracks"))
    distinct_values = list(dict.fromkeys(values[track_id] for track_id in track_ids))
    return "".join(chr(ord("a") + distinct_values.index(values[each])) for each in track_ids)


def read_credits(engine, track_id):
    query = "SELECT key FROM credits JOIN artists ON id = artist_id WHERE track_id = ? ORDER BY 1"
    with engine.store.read_transaction() as db:
        return [key for (key,) in db.execute(query, (track_id,))]


def make_album(directory, titles, **fields):
    return {
        f"{directory}{title}.flac": replace(BAY, title=title, number=number, **fields)
        for number, title in enumerate(titles.split(), 1)
        if title != "-"
    }


def test_tracks_of_one_album_are_distinct_songs_and_copies_join_the_right_one(engine):
    copies = {
        "Hits/1.mp3": replace(BAY, title="Promenade", album="Hits", duration=88.2),
        "Hits/2.mp3": replace(BAY, title="D.R.I.F.T.", album="Hits", duration=60),
        "Bay/1.mp3": SUITE["Bay/1.flac"],
    }
    track_ids = save_files(engine, SUITE | copies)
    assert read_partition(engine, "song_id", track_ids) == "abcdecea"
    assert read_partition(engine, "version_id", track_ids) == "abcdecea"


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_songs_do_not_depend_on_the_order_of_saving(engine, order):
    files = [
        {"Bay/1.flac": SUITE["Bay/1.flac"]},
        {"Bay/3.flac": SUITE["Bay/3.flac"]},
        {"Hits/1.mp3": replace(BAY, title="Promenade", album="Hits", duration=88)},
    ]
    track_ids = {index: save_files(engine, files[index])[0] for index in order}
    assert read_partition(engine, "song_id", [track_ids[index] for index in range(3)]) == "abb"


@pytest.mark.parametrize(
    ("first", "path", "second", "expected"),
    [
        ({}, "Hits/b.mp3", {"album": "Hits", "duration": 207, "year": 2011}, "aa"),
        ({}, "Hits/b.mp3", {"album": "Hits", "duration": 400}, "ab"),
        ({}, "Bay/b.flac", {}, "aa"),
        ({}, "Bay/b.flac", {"duration": 202}, "ab"),
        ({}, "Bay/b.flac", {"title": "T.I.D.E."}, "ab"),
        ({"number": 1}, "Bay/CD2/b.flac", {"number": 1}, "ab"),
        ({"number": 1}, "Bay%20vinyl/b.flac", {"number": 101, "duration": 201}, "aa"),
        ({"work": "Sonata 1, op. 2"}, "Pier/b", {"album": "Pier", "work": "Sonata 2, op. 2"}, "ab"),
        ({"work": "Sonata 1"}, "Pier/b", {"album": "Pier", "work": "Sonata 1 in C"}, "aa"),
        ({"recording_mbid": "1"}, "Pier/b", {"album": "Pier", "recording_mbid": "2"}, "ab"),
        ({"recording_mbid": "1"}, "Pier/b", {"album": "Pier"}, "aa"),
        (
            {"recording_mbid": "1"},
            "Pier/b",
            {"title": "Marée", "album": "Pier", "recording_mbid": "1"},
            "aa",
        ),
        (
            {"recording_mbid": "1", "number": 1},
            "Bay/b.flac",
            {"recording_mbid": "1", "number": 2},
            "ab",
        ),
        ({"artist_mbids": "1"}, "Pier/b", {"album": "Pier", "artist_mbids": "2"}, "ab"),
    ],
)
def test_evidence_separates_or_joins_songs(engine, first, path, second, expected):
    track_ids = save_files(engine, {"Bay/a.flac": replace(BAY, **first)})
    track_ids += save_files(engine, {path: replace(BAY, **second)})
    assert read_partition(engine, "song_id", track_ids) == expected


def test_a_retag_reverses_a_separation_and_an_unchanged_save_writes_nothing(engine):
    files = {"Bay/a": replace(BAY, number=1), "Bay/b": replace(BAY, number=2)}
    track_ids = save_files(engine, files)
    record_plays(engine, track_ids)
    song_id = engine.tracks.get_tracks(track_ids)[track_ids[0]].song_id
    revisions = engine.get_revisions()
    save_files(engine, files)
    assert engine.get_revisions() == revisions

    save_files(engine, {"Bay/b": replace(BAY, number=1)})

    assert {track.song_id for track in engine.tracks.get_all_tracks()} == {song_id}
    assert engine.get_revisions()[Topic.GENERATION] > revisions[Topic.GENERATION]


@pytest.mark.parametrize(
    ("title", "duration", "expected_number"),
    [("Drift", None, 4), ("d.r.i.f.t.", 60, 5), ("Promenade", 88, 3), ("Promenade", 90, 1)],
)
def test_a_reference_matches_the_exact_title_then_the_nearest_duration(
    engine, title, duration, expected_number
):
    track_ids = save_files(engine, SUITE)
    reference = TrackReference("Ash", title, "Bay", duration=duration)
    assert engine.matcher.find_track_id(reference) == track_ids[expected_number - 1]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"title": "Tide (Radio Edit)"}, "aa"),
        ({"title": "Tide - Elm's 12\" Remix"}, "aa"),
        ({"title": "Tide (feat. Oak) [Extended Mix]", "artist": "Ash & Elm"}, "aa"),
        ({"title": "Tide Remix"}, "aa"),
        ({"album": "Live at the Pier"}, "aa"),
        ({"duration": 500}, "aa"),
        ({"title": "Tide (Part 2)"}, "ab"),
        ({"title": "Tide (Live)", "artist": "Elm"}, "ab"),
        ({"title": "Tide (Live)", "artist_mbids": "2"}, "ab"),
    ],
)
def test_versions_share_a_version_id_but_not_a_song(engine, fields, expected):
    second = replace(BAY, **{"album": "Pier"} | fields)
    track_ids = save_files(engine, {"Bay/a": replace(BAY, artist_mbids="1"), "Pier/b": second})
    assert read_partition(engine, "song_id", track_ids) == "ab"
    assert read_partition(engine, "version_id", track_ids) == expected


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (make_album("1/", "A B"), make_album("2/", "C D"), "aabb"),
        (make_album("1/", "A B"), make_album("2/", "A B"), "aaaa"),
        (make_album("1/", "A B"), make_album("2/", "A - B"), "aabb"),
        (make_album("1/", "A B"), make_album("2/", "C D", disc=2), "aaaa"),
        (make_album("", "A B", year=1994), make_album("", "C D", year=2001), "aabb"),
        (make_album("", "A B", year=1994), make_album("", "- - C D", year=2001), "aaaa"),
        (make_album("1/", "A B", year=1994), make_album("2/", "- - C D", year=2001), "aabb"),
        (make_album("", "A B"), make_album("", "C D", artist="Elm"), "aabb"),
        (make_album("", "A B", album_mbid="1"), make_album("", "- - C D", album_mbid="2"), "aabb"),
        (make_album("1/", "A B", album_mbid="1"), make_album("2/", "A B", album_mbid="2"), "aabb"),
        (make_album("", "A B", album_mbid="1"), make_album("", "- - C D"), "aaaa"),
        (
            make_album("Ash/", "A B", year=1994, album_artist="Various"),
            make_album("Elm/", "- - C D", year=2001, album_artist="Various", artist="Elm"),
            "aaaa",
        ),
    ],
)
def test_evidence_separates_albums_of_one_name(engine, first, second, expected):
    track_ids = save_files(engine, first) + save_files(engine, second)
    assert read_partition(engine, "album_id", track_ids) == expected


@pytest.mark.parametrize("disc_tag", [None, 1])
@pytest.mark.parametrize(
    ("path", "album"),
    [
        ("Bay/{title}.flac", "Bay (Disc {disc})"),
        ("Bay/{title}.flac", "Bay - CD{disc}"),
        ("Bay/{title}.flac", "Bay [Disc {word}]"),
        ("Bay/{title}.flac", "Bay (disc {disc}: {word} Years) [Remastered]"),
        ("Bay/CD{disc}/{title}.flac", "Bay"),
        ("Bay/Disc {word} - Songs/{title}.flac", "Bay"),
        ("Bay/Side {letter}/{title}.flac", "Bay"),
        ("Bay (Disc {disc})/{title}.flac", "Bay"),
        ("Bay/{disc}-0{number} {title}.flac", "Bay"),
        ("Bay/{disc}0{number} {title}.flac", "Bay"),
        ("Bay/Ash - Bay - d{disc}t0{number}.flac", "Bay"),
    ],
)
def test_discs_are_ordered_however_they_are_marked(engine, path, album, disc_tag):
    files = {}
    for disc, word, letter in [(1, "One", "A"), (2, "Two", "B")]:
        for number in (1, 2):
            title = f"Song {9 - disc} {9 - number}"
            fields = {"disc": disc, "word": word, "letter": letter, "number": number}
            tags = Tags(title, "Ash", album.format(**fields), disc=disc_tag, number=number)
            files[path.format(title=title, **fields)] = tags
    track_ids = save_files(engine, files)
    assert read_partition(engine, "album_id", track_ids) == "aaaa"
    assert engine.search.find_track_ids(SearchQuery()) == track_ids


def test_a_file_name_supplies_a_missing_number_unless_it_is_part_of_the_title(engine):
    save_files(engine, {"10 Tide.mp3": BAY, "99 Kites.mp3": replace(BAY, title="99 Kites")})
    assert [track.tags.number for track in engine.tracks.get_all_tracks()] == [10, None]


@pytest.mark.parametrize(
    ("works", "expected"),
    [
        (["Symphony no. 3: I. Allegro", "Symphony no. 3: II. Adagio", "Tide"], [[0, 1]]),
        (["Suite 1 - I. Air", "Suite 2 - I. Air", "Suite 1 - II. Jig"], [[0, 2]]),
        (["Ash: Suite 1: I. Air", "Ash: Suite 2: I. Air"], []),
        (["Variations, op. 9: Aria", "Variations, op. 9: Variation 1"], [[0, 1]]),
        (["Tide", "Tide"], []),
    ],
)
def test_works_that_equal_the_title_are_grouped_under_their_parent(works, expected):
    tracks = [WorkTrack(index, index, work, work) for index, work in enumerate(works)]
    assert group_movements(tracks) == expected


def test_a_work_tag_that_several_movements_share_is_not_shortened():
    tracks = [WorkTrack(index, index, f"Air {index}", f"Suite: {index // 2}") for index in range(4)]
    assert group_movements(tracks) == [[0, 1], [2, 3]]


@pytest.mark.parametrize(
    ("fields", "other_artists", "expected"),
    [
        ({"title": "Buoy (feat. Elm)"}, [], ["elm"]),
        ({"title": "Buoy (with Elm & Oak) - Live"}, [], ["elm", "oak"]),
        ({"artist": "Elm feat. Oak & Ash"}, [], ["ash", "oak"]),
        ({"artist": "Ash; Salt & Smoke"}, [], ["saltandsmoke"]),
        ({"artist": "Ash & Elm", "album_artist": "Ash"}, [], ["ash", "elm"]),
        ({"artist": "Oak x Ash", "album_artist": "Ash"}, [], ["ash", "oak"]),
        ({"artist": "Ash & Elm", "artist_mbids": "1; 2"}, [], ["ash", "elm"]),
        ({"artist": "Salt & Smoke"}, [], []),
        ({"artist": "Salt & Smoke"}, ["Salt"], []),
        ({"artist": "Salt & Smoke"}, ["Salt", "Smoke"], ["salt", "smoke"]),
        ({"artist": "Salt & Smoke", "artist_mbids": "1"}, ["Salt", "Smoke"], []),
        ({"artist": "Ash ft. Salt & Smoke"}, ["Salt & Smoke"], ["saltandsmoke"]),
        ({"artist": "Ash ft. Salt & Smoke, Elm"}, ["Salt & Smoke"], ["elm", "saltandsmoke"]),
        ({"artist": "Elms, The"}, ["Elms"], []),
    ],
)
def test_credits_list_every_artist_but_the_lead(engine, fields, other_artists, expected):
    (track_id,) = save_files(engine, {"Bay/a": replace(BAY, **fields)})
    save_files(engine, {f"{artist}/b": Tags("Gull", artist) for artist in other_artists})
    assert read_credits(engine, track_id) == expected


def test_credits_are_removed_by_a_retag_or_a_merge(engine):
    guest_tags = replace(BAY, artist="Ash feat. Elm")
    first_id, second_id = save_files(engine, {"a": guest_tags, "b": guest_tags})
    save_files(engine, {"a": BAY})
    engine.tracks.merge_tracks({second_id: first_id})
    assert read_credits(engine, first_id) == read_credits(engine, second_id) == []


def test_musicbrainz_ids_separate_namesakes(engine):
    track_ids = save_files(
        engine,
        {
            "Vesper/Bay/a": Tags("A", "Vesper", "Bay", artist_mbids="1"),
            "Vesper/Pier/b": Tags("B", "Vesper", "Pier"),
            "Vesper/Pier/c": Tags("C", "Vesper", "Pier"),
            "d": Tags("D", "Vesper"),
        },
    )
    assert read_partition(engine, "artist_id", track_ids) == "aaaa"

    _, guest_id = save_files(
        engine,
        {
            "Vesper/Pier/b": Tags("B", "Vesper", "Pier", artist_mbids="2"),
            "e": Tags("E", "Elm feat. Vesper", artist_mbids="3; 2"),
        },
    )
    assert read_partition(engine, "artist_id", track_ids) == "abba"
    assert read_credits(engine, guest_id) == ["vesper\t2"]

    save_files(engine, {"Vesper/Bay/a": Tags("A", "Vesper", "Bay", artist_mbids="2")})
    assert read_partition(engine, "artist_id", track_ids) == "aaaa"


def test_a_migration_separates_stored_songs_without_a_scan(tmp_path):
    with closing(sqlite3.connect(tmp_path / "segue.db", isolation_level=None)) as db:
        db.executescript("".join(script.read_text() for script in migrate.MIGRATION_SCRIPTS[:9]))
        db.executescript(
            f"""PRAGMA application_id = {migrate.APPLICATION_ID}; PRAGMA user_version = 9;
            INSERT INTO songs VALUES (7, 'promenade\tash');
            INSERT INTO files VALUES (CAST('/a.mp3' AS BLOB), 5, NULL),
                (CAST('/b.M3U' AS BLOB), 5, NULL)"""
        )
        db.executemany(
            """INSERT INTO tracks (uri, origin, available, revision, title, artist, album,
                album_artist, genre, work, number, song_id, artist_id, album_id, album_artist_id,
                genre_id, directory_id)
            VALUES (?, 'file', 1, 0, ?, 'Ash', ?, '', '', '', 1, 7, 0, 0, 0, 0, 0)""",
            [
                ("file:///a.mp3", "Promenade", "Bay CD1"),
                ("file:///b.mp3", "Promenade (feat. Elm)", "Bay CD2"),
            ],
        )
        db.execute("INSERT INTO plays VALUES (1, 2, 1700000000, 200, 0, 0, 'mpd', NULL)")

    with closing(Engine(tmp_path)) as engine:
        first, second = engine.tracks.get_all_tracks()
        assert first.song_id == 7 != second.song_id
        assert (second.tags.disc, read_credits(engine, second.id)) == (2, ["elm"])
        with engine.store.read_transaction() as db:
            query = "SELECT song_id FROM plays JOIN tracks ON tracks.id = track_id"
            assert db.execute(query).fetchall() == [(second.song_id,)]
            assert db.execute("SELECT stamp FROM files ORDER BY path").fetchall() == [(0,), (5,)]
