import time

import pytest

from engine.library.track import Tags
from engine.recommend.types import FeedbackKind
from tests.support.commands import run_segue
from tests.support.simulation import SessionSimulator, make_tags
from ui.cli.feedback import FEEDBACK_KINDS


@pytest.fixture
def simulator(engine):
    return SessionSimulator(engine, make_tags(artists=5, songs=6), time.time() - 600)


def test_next_prints_and_writes_recommendations_without_overwriting(simulator, tmp_path):
    simulator.play_tracks(simulator.find_tracks("Folk")[:1])
    file = tmp_path / "next.m3u8"
    recommendations = run_segue("next", "-n", 4, "-o", file, "--json")
    assert [list(item) for item in recommendations] == [
        ["uri", "artist", "title", "score", "reason"]
    ] * 4
    assert all(item["artist"].startswith("Folk") for item in recommendations)
    written = simulator.engine.playlists.open_playlist(str(file)).track_ids
    assert written == [
        simulator.engine.tracks.get_ids_by_uri([item["uri"]])[item["uri"]]
        for item in recommendations
    ]
    assert "--force" in run_segue("next", "-o", file, expect_failure=True)
    assert len(run_segue("next", "-o", file, "--force").splitlines()) == 10


@pytest.mark.parametrize("suffix", [".m3u8", ".xspf", ".csv"])
def test_written_playlist_is_named_after_its_file(suffix, simulator, tmp_path):
    run_segue("next", "-o", file := tmp_path / f"Road trip{suffix}")
    run_segue("import", file)
    assert [playlist["name"] for playlist in run_segue("playlists", "--json")] == ["Road trip"]


def test_next_with_an_empty_library_suggests_scanning():
    assert run_segue("next", "--json") == []
    assert "segue scan" in run_segue("next")


def test_terminal_escapes_in_names_are_sanitized(engine):
    SessionSimulator(engine, [Tags("A\x1b[2J\nB", "C")])
    output = run_segue("next") + run_segue("feedback", "more", "2J")
    assert "\x1b" not in output and len(output.splitlines()) == 2


def test_continue_accepts_a_name_or_file_and_a_count_or_duration(simulator, tmp_path):
    track_ids = [track.id for track in simulator.find_tracks("Jazz")[::12]]
    file = tmp_path / "more.m3u8"
    playlists = simulator.engine.playlists
    playlists.create_playlist("Late", track_ids)
    assert len(run_segue("continue", "late", "-n", 2, "-o", file, "--json")) == 2
    written = playlists.open_playlist(str(file)).track_ids
    assert written[:3] == track_ids and len(set(written)) == 5
    assert len(run_segue("continue", file, "--minutes", 20, "--json")) == 6
    run_segue("continue", "Late", "--save")
    assert len(playlists.find_by_label("Late").track_ids) == 13
    assert "is a file" in run_segue("continue", file, "--save", expect_failure=True)
    assert "no playlist or file named Nope" in run_segue("continue", "Nope", expect_failure=True)


def test_continuing_a_playlist_without_matches_is_an_error(simulator, tmp_path):
    (tmp_path / "other.m3u").write_text("/elsewhere/a.mp3\n")
    assert "matches a track" in run_segue("continue", tmp_path / "other.m3u", expect_failure=True)


def test_feedback_is_added_listed_and_undone(simulator):
    assert set(FEEDBACK_KINDS) == set(FeedbackKind)
    assert "name a track" in run_segue("feedback", "never", expect_failure=True)
    assert "matches 30 songs" in run_segue("feedback", "never", "jazz", expect_failure=True)
    simulator.play_tracks(simulator.tracks[:1])
    assert run_segue("feedback", "never") == "1\tNever this track\tJazz 0 – Tune 0\n"
    assert run_segue("feedback", "never-artist", "folk", 2) == "2\tNever this artist\tFolk 2\n"
    simulator.engine.playlists.create_playlist("Late")
    run_segue("feedback", "not-for-playlist", simulator.tracks[1].uri, "--playlist", "Late")
    assert len(run_segue("next", "-n", 99, "--json")) == 90 - 7
    run_segue("feedback", "--undo", 2)
    assert [entry["id"] for entry in run_segue("feedback", "--json")] == [3, 1]
    assert "no remark 2" in run_segue("feedback", "--undo", 2, expect_failure=True)


def test_dial_accepts_a_preset_or_a_number():
    assert run_segue("dial", "--json") == {"dial": 0.5}
    assert run_segue("dial", "Discover", "--json") == {"dial": 1}
    assert run_segue("dial", "0,2", "--json") == {"dial": 0.2}
    for invalid_value in ("2", "nan", "loud"):
        assert "from 0 to 1" in run_segue("dial", invalid_value, expect_failure=True)


def test_rules_are_updated_atomically(simulator):
    output = run_segue("rules", "--exclude-genre", "jazz", "--exclude-folder", "Folk 1", "--albums")
    assert "Excluded genre: jazz" in output and "Albums mode: on" in output
    assert len(run_segue("next", "-n", 99, "--json")) == 90 - 36
    assert "--artist-tracks" in run_segue(
        "rules", "--no-albums", "--artist-tracks", -1, expect_failure=True
    )
    assert "under --shortest" in run_segue(
        "rules", "--shortest", 500, "--longest", 10, expect_failure=True
    )
    assert "not among" in run_segue("rules", "--allow", "Polka", expect_failure=True)
    settings = run_segue("rules", "--allow", "JAZZ", "--allow-spoken", "--json")
    assert (
        settings.items()
        >= {"albums": True, "genres": [], "folders": ["Folk 1"], "spoken": False}.items()
    )
