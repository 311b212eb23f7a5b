"""Recommendations on the first day, from tags and the shipped tables."""

import re
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from engine.audio.embedding_cache import EmbeddingCache
from engine.audio.repository import AnalysisJob, AudioRepository
from engine.audio.result import FEATURE_COUNT, FEATURE_VERSION, AnalysisResult
from engine.errors import BadInputError
from engine.history.play import Play
from engine.library.track import Tags
from tests.support.simulation import SessionSimulator, get_genres, make_tags

UNRELATED_GENRES = ["Reggae", "Opera", "Bluegrass", "Trance"]


def make_artist_tags(*artists, genre=""):
    return [
        Tags(f"Tune {n}", artist, f"By {artist}", genre=genre, duration=200)
        for artist in artists
        for n in range(3)
    ]


def get_nearest_artists(simulator, artist, count):
    seed = simulator.find_tracks(artist)[0]
    tracks = simulator.continue_playlist([seed], 3 * count + 6)
    artists = dict.fromkeys(track.tags.artist for track in tracks)
    return set([name for name in artists if name != artist][:count])


@pytest.mark.parametrize(
    ("seed_genre", "related_genres"),
    [
        ("Thrash Metal", ["Thrash", "Speed Metal", "Metal"]),
        ("Hip-Hop", ["Rap", "Hip-Hop/Rap"]),
        ("Jazz", ["Hard Bop", "(8)"]),
        ("Synthwave; Darksynth", ["Darksynth; Synthwave"]),
        ("Polka; Death Metal", ["Death Metal"]),
        ("Frostcore", ["Deep Frostcore"]),
    ],
)
def test_related_genres_come_before_unrelated_ones(engine, seed_genre, related_genres):
    tags = make_tags([seed_genre], 1, 1) + make_tags(UNRELATED_GENRES + related_genres, 4, 3)
    # A separator in a name would credit two artists.
    tags = [replace(each, artist=re.sub("[;/]", "", each.artist), album_artist="") for each in tags]
    simulator = SessionSimulator(engine, tags)
    count = 12 * len(related_genres)
    playing = Play(simulator.tracks[0].id, simulator.now)

    for tracks in (
        simulator.get_next_up(count, playing=playing),
        simulator.continue_playlist(simulator.tracks[:1], count),
        simulator.get_auto_queue(count - 3, playing=playing),
    ):
        assert set(get_genres(tracks)) == set(related_genres)


def test_known_artists_are_related_without_tags(engine):
    tags = make_artist_tags("Slayer", "Testament", "Nas", "Miles Davis", "John Coltrane", "ABBA")
    simulator = SessionSimulator(engine, tags + make_artist_tags("Quill Marrow", genre="Rap"))

    assert get_nearest_artists(simulator, "Slayer", 1) == {"Testament"}
    assert get_nearest_artists(simulator, "Miles Davis", 1) == {"John Coltrane"}
    assert get_nearest_artists(simulator, "Nas", 1) == {"Quill Marrow"}
    seed_ids = [simulator.find_tracks("Slayer")[0].id]
    recommendations = engine.recommendations.continue_playlist(seed_ids, 5, at=simulator.now)
    assert "Thrash metal, like Slayer" in [item.reason for item in recommendations]


def test_tags_that_contradict_the_table_mark_a_namesake(engine):
    tags = make_artist_tags("Slayer", "Quill Marrow", genre="Bossa Nova")
    simulator = SessionSimulator(engine, tags + make_artist_tags("Testament", "Exodus", "ABBA"))

    assert get_nearest_artists(simulator, "Slayer", 1) == {"Quill Marrow"}
    seeds = simulator.find_tracks("Testament")[:1]
    tracks = simulator.continue_playlist(seeds, 20, related_only=True)
    assert {track.tags.artist for track in tracks} == {"Testament", "Exodus"}


def test_a_vague_tag_does_not_contradict_the_table(engine):
    tags = make_artist_tags("Johnny Cash", genre="Soundtrack")
    simulator = SessionSimulator(engine, tags + make_artist_tags("Merle Haggard", "Hans Zimmer"))

    assert get_nearest_artists(simulator, "Johnny Cash", 1) == {"Merle Haggard"}


@pytest.mark.parametrize("evidence", ["other tag", "guest", "compilation", "playlist"])
def test_the_library_describes_an_artist_that_the_table_lacks(engine, evidence):
    tags = make_artist_tags("Quill Marrow", "ABBA", "Miles Davis", "Slayer", "Testament")
    simulator = SessionSimulator(engine, tags)
    if evidence == "other tag":
        simulator.add_tracks([Tags("Other", "Quill Marrow", genre="Thrash")])
    elif evidence == "guest":
        simulator.add_tracks([Tags("Other", "Slayer feat. Quill Marrow")])
    elif evidence == "compilation":
        artists = ("Slayer", "Quill Marrow")
        simulator.add_tracks([Tags("Other", name, "Loud", "Loud Records") for name in artists])
    else:
        tracks = [simulator.find_tracks(name)[0] for name in ("Slayer", "Quill Marrow")]
        engine.playlists.create_playlist("Loud", [track.id for track in tracks])

    tracks = simulator.continue_playlist(
        simulator.find_tracks("Testament")[:1], 20, related_only=True
    )

    assert {"Quill Marrow", "ABBA", "Miles Davis"} & {t.tags.artist for t in tracks} == {
        "Quill Marrow"
    }


def test_the_users_tables_extend_and_correct_the_shipped_ones(engine):
    directory = engine.paths.data_directory
    (directory / "genres.tsv").write_text("genre\tparents\nFrostcore\tthrash metal\n")
    (directory / "artists.tsv").write_text(
        "My artists\n\nArtist,Genres\nQuill Marrow,Frostcore\nTestament,bossa nova\n"
    )
    simulator = SessionSimulator(engine, make_artist_tags("Slayer", "Testament", "Quill Marrow"))

    assert get_nearest_artists(simulator, "Slayer", 1) == {"Quill Marrow"}


def test_an_invalid_user_table_is_reported_with_its_line(engine):
    (engine.paths.data_directory / "artists.tsv").write_text("artist\tgenres\nElm\tfrostcore\n")
    simulator = SessionSimulator(engine, make_artist_tags("Elm"))

    with pytest.raises(BadInputError, match=r"artists\.tsv: line 2 has the unknown genre"):
        simulator.get_next_up(1)


def test_audio_separates_the_styles_within_one_genre_tag(engine):
    simulator = SessionSimulator(engine, make_tags(["Rock"], artists=24))
    artists = list(dict.fromkeys(track.tags.artist for track in simulator.tracks))
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(2, FEATURE_COUNT))
    results = []
    for track in simulator.tracks:
        style = artists.index(track.tags.artist) % 2
        features = (centers[style] + rng.normal(size=(2, FEATURE_COUNT))).astype("<f2")
        job = AnalysisJob(track.id, Path(), f"{FEATURE_VERSION} synthetic")
        results.append((job, AnalysisResult(features.tobytes())))
    AudioRepository(engine.store).save_results(results)
    EmbeddingCache(engine.store, engine.paths.cache_directory).publish_embeddings()
    simulator.play_tracks(simulator.tracks[:1])
    assert {track.tags.artist for track in simulator.run_auto_queue(15)} <= set(artists[::2])
