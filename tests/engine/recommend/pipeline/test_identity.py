"""Version groups, credits, namesakes, works and original years, as recommendations show them."""

import pytest
from msgspec.structs import replace

from engine.engine import Engine
from engine.library.track import Tags
from engine.recommend.settings import DiscoverySettings
from engine.recommend.types import FeedbackKind
from tests.support.simulation import SessionSimulator, get_min_repeat_gap, make_tags

JAZZ = Tags("Tide", "Ash", "Bay", genre="Jazz", duration=200)


def find_banned_tracks(engine, kind, tags):
    """Ban the first of `tags`, and return the indices that are no longer recommended."""
    simulator = SessionSimulator(engine, tags)
    engine.feedback.add_entry(kind, simulator.tracks[0].id, simulator.now)
    track_ids = simulator.get_recommendable_ids()
    return [index for index, track in enumerate(simulator.tracks) if track.id not in track_ids]


def test_remixes_share_the_cooldown_of_a_radio_edit(simulator):
    versions = ["Radio Edit", "Elm Remix", "Club Mix", "Oak's Dub", "Extended Remix"]
    edit, *remixes = simulator.add_tracks([replace(JAZZ, title=f"Tide ({v})") for v in versions])
    simulator.play_tracks([edit])
    assert not set(remixes) & set(simulator.run_auto_queue(18))


def test_an_artist_ban_covers_guest_credits(engine):
    tags = [
        JAZZ,
        Tags("Buoy (feat. Ash)", "Elm", duration=200),
        Tags("Kite", "Elm feat. Oak & Ash", duration=200),
        Tags("Gull", "Elm", duration=200),
        Tags("Tern", "Ash & Cinder", duration=200),
    ]
    assert find_banned_tracks(engine, FeedbackKind.NEVER_ARTIST, tags) == [0, 1, 2]


def test_an_artist_ban_spares_a_namesake(engine):
    tags = [
        Tags(title, "Vesper", album, duration=200, artist_mbids=mbid)
        for title, album, mbid in [("Tide", "Bay", "1"), ("Gull", "Bay", ""), ("Tide", "Pier", "2")]
    ]
    assert find_banned_tracks(engine, FeedbackKind.NEVER_ARTIST, tags) == [0, 1]


def test_a_track_ban_spares_another_track_of_that_title_on_the_album(engine):
    tags = [replace(JAZZ, number=1), replace(JAZZ, number=3, duration=90)]
    tags.append(replace(JAZZ, album="Hits"))
    assert find_banned_tracks(engine, FeedbackKind.NEVER_TRACK, tags) == [0, 2]


def test_the_artist_gap_covers_joint_credits(engine):
    simulator = SessionSimulator(engine, make_tags(["Folk"], 3, 20))
    credits = ["Ash", "Ash & Elm", "Ash x Oak", "Fir, Ash", "Yew vs. Ash"] * 2
    album = simulator.add_tracks(
        [
            replace(JAZZ, title=f"Tide {index}", artist=credit, album_artist="Ash")
            for index, credit in enumerate(credits)
        ]
    )
    simulator.play_tracks(album[:1])
    tracks = [album[0], *simulator.get_auto_queue(8)]
    assert len(set(tracks) & set(album)) > 1
    artists = ["Ash" if track in album else track.id for track in tracks]
    assert get_min_repeat_gap(artists) >= 3


def test_a_reissue_is_similar_to_music_of_its_original_year(engine):
    values = {"title": "Tide", "artist": "Ash", "genre": "Jazz", "date": "2011"}
    reissue = Engine.parse_tags(values | {"originaldate": "1969"}, "a.flac", 200)
    others = [
        Tags("Gull", f"Band {year} {index}", genre="Jazz", year=year, duration=200)
        for year in (2011, 1969)
        for index in range(8)
    ]
    simulator = SessionSimulator(engine, [reissue, *others])
    assert {t.tags.year for t in simulator.continue_playlist(simulator.tracks[:1], 4)} == {1969}


def test_albums_mode_plays_repeated_titles_and_discs_in_order(engine):
    engine.settings.update_section(DiscoverySettings, albums=True)
    titles = ["Promenade", "Goblin", "Promenade", "Drift", "D.R.I.F.T.", "Promenade"]
    tags = [
        replace(JAZZ, title=title, album=f"Bay (Disc {index // 3 + 1})", number=index % 3 + 1)
        for index, title in enumerate(titles)
    ]
    simulator = SessionSimulator(engine, tags[::-1])
    assert simulator.get_auto_queue(1) == simulator.tracks[::-1]


@pytest.mark.parametrize(
    ("title", "work"),
    [
        ("{movement}", "Sonata no. {sonata}"),
        ("{movement}", "Sonata no. {sonata}: {movement}"),
        ("Sonata no. {sonata}: {movement}", "Sonata no. {sonata}: {movement}"),
    ],
)
@pytest.mark.parametrize("first_index", [0, 3])
def test_two_sonatas_with_the_same_movement_titles_are_both_whole(engine, title, work, first_index):
    fields = [
        {"sonata": sonata, "movement": movement}
        for sonata in (1, 2)
        for movement in ("I. Allegro", "II. Andante espressivo", "III. Presto")
    ]
    tags = [
        replace(JAZZ, title=title.format(**each), work=work.format(**each), number=number)
        for number, each in enumerate(fields, 1)
    ]
    simulator = SessionSimulator(engine, [*tags, *make_tags(["Folk"])])
    first, *rest = simulator.tracks[first_index : first_index + 3]
    simulator.play_tracks([first])
    assert simulator.get_auto_queue(1) == rest
