from collections import Counter

import pytest
from msgspec.structs import replace

from engine.errors import BadInputError
from engine.library.track import Tags
from engine.recommend.types import Energy, FeedbackKind, MixKind, MixRequest
from tests.support.library import add_tracks
from tests.support.simulation import SessionSimulator, get_genres, get_min_repeat_gap, make_tags

DAY = 86400


def create_mix(simulator, count=20, seconds=None, **fields):
    request = MixRequest(**fields)
    return simulator.engine.mixes.create_mix(request, count, at=simulator.now, seconds=seconds)


def get_tracks(mix):
    return [recommendation.track for recommendation in mix.recommendations]


def get_daily_mixes(simulator):
    mixes = simulator.engine.mixes.create_daily_mixes(simulator.now)
    return [mix for mix in mixes if mix.kind is MixKind.DAILY]


@pytest.mark.parametrize("field", ["artists", "albums", "playlists", "tracks", "album_tracks"])
def test_a_seed_brings_itself_and_related_music_despite_the_history(simulator, field):
    simulator.play_tracks(simulator.find_tracks("Metal") * 2)
    own_tracks = simulator.find_tracks("Jazz 1")
    simulator.engine.playlists.create_playlist("Late", [track.id for track in own_tracks])
    names = {"artists": "jazz 1", "albums": "By Jazz 1", "playlists": "Late"}
    tracks = get_tracks(create_mix(simulator, **{field: (names.get(field, own_tracks[0].id),)}))
    artists = [track.tags.artist for track in tracks]
    assert get_genres(tracks) == ["Jazz"] * 20
    assert artists[0] == "Jazz 1"
    assert len(set(artists)) >= 6
    assert get_min_repeat_gap(artists) >= 3


def test_each_seed_gets_its_share_and_its_own_tracks(simulator):
    tracks = get_tracks(create_mix(simulator, artists=("Jazz 1", "Metal 2")))
    assert Counter(get_genres(tracks)) == {"Jazz": 10, "Metal": 10}
    assert {track.tags.artist for track in tracks[:2]} == {"Jazz 1", "Metal 2"}


def test_a_short_mix_is_not_padded_and_says_why(simulator):
    mix = create_mix(simulator, 100, artists=("Jazz 1",))
    assert get_genres(get_tracks(mix)) == ["Jazz"] * 80
    assert "80 of 100" in mix.message
    assert "not related" in mix.message


def test_a_genre_includes_subgenres_aliases_and_every_value_of_a_tag(engine):
    genres = ["Metal", "Thrash Metal", "Pop; Doom Metal", "Jazz", "Zorbular"]
    simulator = SessionSimulator(engine, make_tags(genres, artists=1, songs=2))
    simulator.add_tracks([Tags("Untagged", "Slayer", duration=200)])
    for genre, expected in (
        ("metal", {"Metal", "Thrash Metal", "Pop; Doom Metal", ""}),
        ("Thrash", {"Thrash Metal", ""}),
        ("zorbular", {"Zorbular"}),
    ):
        mix = create_mix(simulator, genres=(genre,))
        assert set(get_genres(get_tracks(mix))) == expected
        assert sorted(engine.mixes.list_genre_tracks(genre)) == sorted(mix.track_ids)
    metal = next(genre for genre in engine.mixes.list_genres() if genre.name == "Metal")
    assert (metal.track_count, metal.parents) == (7, [])
    assert {"Doom Metal", "Thrash Metal"} <= set(metal.subgenres)


def test_scopes_intersect(engine):
    tags = [replace(tags, year=1985 + tags.number) for tags in make_tags(artists=2)]
    simulator = SessionSimulator(engine, tags[::2])
    inside = simulator.add_tracks(tags[1::2], "/other")
    mix = create_mix(simulator, 50, directories=("/other",), years=(1990, 1993), genres=("Folk",))
    assert set(get_tracks(mix)) == {
        track for track in inside if track.tags.genre == "Folk" and track.tags.year in (1991, 1993)
    }


def test_a_compilation_does_not_move_a_song_to_its_decade(engine):
    original = Tags("Tide", "Ash", "First", year=1969, duration=200)
    simulator = SessionSimulator(engine, [original, replace(original, album="Hits", year=2011)])
    assert create_mix(simulator, years=(2010, 2019)).message == "No track is from 2010–2019."


def test_energy_comes_from_the_genre_without_a_file(engine):
    simulator = SessionSimulator(engine, make_tags(["Ambient", "Punk", "Blues", ""], artists=1))
    for energy, genre in ((Energy.CALM, "Ambient"), (Energy.ENERGETIC, "Punk")):
        assert get_genres(get_tracks(create_mix(simulator, energy=energy))) == [genre] * 10


def test_unplayed_and_forgotten_follow_the_history(simulator):
    forgotten, current, tried = (simulator.find_tracks(f"Jazz {n}") for n in range(3))
    simulator.play_tracks((forgotten + current) * 3 + tried)
    simulator.now += 100 * DAY
    simulator.play_tracks(current)
    assert set(get_tracks(create_mix(simulator, forgotten=True))) == set(forgotten)
    unplayed = set(simulator.tracks) - {*forgotten, *current, *tried}
    assert set(get_tracks(create_mix(simulator, 500, unplayed=True))) == unplayed


def test_an_empty_mix_names_the_cause(simulator):
    assert create_mix(simulator, genres=("Polka",)).message == "No track has the genre Polka."
    mix = create_mix(simulator, artists=("Jazz 1",), genres=("Metal",))
    assert mix.message == "No track has the genre Metal and is related to the seeds."
    banned_id = simulator.find_tracks("Jazz 1")[0].id
    simulator.engine.feedback.add_entry(FeedbackKind.NEVER_ARTIST, banned_id, simulator.now)
    mix = create_mix(simulator, directories=("Jazz 1",))
    assert not mix.recommendations
    assert "banned" in mix.message


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"artists": ("Nobody",)}, "no artist named Nobody"),
        ({"albums": ("By Jazz",)}, "no album named By Jazz"),
        ({"playlists": ("Lost",)}, "no playlist named Lost"),
        ({"tracks": (10**6,)}, "no longer in the library"),
        ({"years": (1999, 1990)}, "the earlier one first"),
        ({"genres": (" ",)}, "is empty"),
        ({"genres": ("Jazz",) * 51}, "at most 50"),
    ],
)
def test_an_invalid_request_is_rejected(simulator, fields, message):
    with pytest.raises(BadInputError, match=message):
        create_mix(simulator, **fields)


def test_a_mix_fills_a_duration_and_keeps_works_whole(engine):
    tags = [
        Tags(f"Sonata {work}: {n}. Part", "Ash", "Sonatas", "", "Classical", f"Sonata {work}")
        for work in range(6)
        for n in (1, 2, 3)
    ]
    numbered = [replace(item, number=n, duration=200) for n, item in enumerate(tags, 1)]
    mix = create_mix(SessionSimulator(engine, numbered), None, 1800, genres=("Classical",))
    assert [track.tags.number % 3 for track in get_tracks(mix)] == [1, 2, 0] * 3
    assert not mix.message


def test_daily_mixes_follow_the_taste_and_change_each_day(engine):
    genres = ["Jazz", "Metal", "Folk", "Techno", "Reggae", "Opera"]
    simulator = SessionSimulator(engine, make_tags(genres))
    assert {mix.name.partition(":")[0] for mix in get_daily_mixes(simulator)} == set(genres)
    for genre in genres[:4]:
        simulator.play_tracks(simulator.find_tracks(genre)[::3])
        simulator.now += DAY
    mixes = get_daily_mixes(simulator)
    assert sorted(mix.name.partition(":")[0] for mix in mixes) == sorted(genres[:4])
    for mix in mixes:
        genre, artists = mix.name.split(": ")
        assert get_genres(get_tracks(mix)) == [genre] * 30
        assert set(artists.split(", ")) <= {track.tags.artist for track in get_tracks(mix)}
    assert get_daily_mixes(simulator) == mixes
    simulator.now += DAY
    today, tomorrow = (
        {track_id for mix in day for track_id in mix.track_ids}
        for day in (mixes, get_daily_mixes(simulator))
    )
    assert len(tomorrow - today) >= 25


@pytest.mark.parametrize("genre", ["Jazz", ""])
def test_a_library_of_one_style_has_three_disjoint_daily_mixes(engine, genre):
    tags = [replace(tags, genre=genre) for tags in make_tags(["Band"], artists=9)]
    mixes = get_daily_mixes(SessionSimulator(engine, tags))
    track_ids = [track_id for mix in mixes for track_id in mix.track_ids]
    assert 3 <= len(mixes) <= 6
    assert len(set(track_ids)) == len(track_ids) >= 30
    assert len({mix.name.partition(":")[0] for mix in mixes}) == len(mixes)


def test_daily_mixes_may_include_tracks_that_are_added_meanwhile(engine, monkeypatch):
    tags = make_tags(["Jazz"], artists=12)
    simulator = SessionSimulator(engine, tags[:24])
    create_mix = engine.mixes.create_mix

    def add_tracks_and_create_mix(*args, **kwargs):
        add_tracks(engine, tags[24:])
        monkeypatch.setattr(engine.mixes, "create_mix", create_mix)
        return create_mix(*args, **kwargs)

    monkeypatch.setattr(engine.mixes, "create_mix", add_tracks_and_create_mix)
    mix = get_daily_mixes(simulator)[0]
    assert mix.name.startswith("Jazz") and max(mix.track_ids) > 24


def test_an_empty_library_has_only_explained_empty_mixes(engine):
    mixes = engine.mixes.create_daily_mixes(1e9)
    assert [mix.message for mix in mixes] == ["The library has no available tracks."] * 2
    assert engine.mixes.list_genres() == []


def test_related_artists_share_the_style(simulator):
    artists = simulator.engine.mixes.list_related_artists("Folk 0", 20)
    assert sorted(artist.name for artist in artists) == [f"Folk {n}" for n in range(1, 8)]


def test_more_than_six_tastes_take_turns(engine):
    genres = ["Jazz", "Metal", "Folk", "Techno", "Reggae", "Opera", "Salsa", "Rap"]
    simulator = SessionSimulator(engine, make_tags(genres, artists=3, songs=3))
    featured_genres = set()
    for _ in range(4):
        mixes = get_daily_mixes(simulator)
        assert len(mixes) == 6
        featured_genres |= {get_tracks(mix)[0].tags.genre for mix in mixes}
        simulator.now += DAY
    assert featured_genres == set(genres)
