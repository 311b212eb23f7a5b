import time

import pytest
from msgspec.structs import replace

from engine.library.track_reference import TrackReference
from tests.support.commands import invoke_cli, run_segue
from tests.support.simulation import SessionSimulator, make_tags


@pytest.fixture
def simulator(engine):
    tags = [replace(tags, year=1987 + tags.number) for tags in make_tags(artists=5, songs=6)]
    return SessionSimulator(engine, tags, time.time() - 600)


def get_uris(picks):
    return [pick["uri"] for pick in picks]


def test_mix_prints_writes_and_saves_the_same_tracks(simulator, tmp_path):
    arguments = ("mix", "--genre", "folk", "--years", "1990s", "-n", 8, "--save", "Porch")
    uris = get_uris(run_segue(*arguments, "-o", tmp_path / "mix.m3u8", "--json"))
    expected = {track.uri for track in simulator.find_tracks("Folk") if track.tags.year >= 1990}
    assert len(expected.intersection(uris)) == 8
    written = simulator.engine.playlists.read_playlist_file(tmp_path / "mix.m3u8").track_ids
    assert len(written) == 8
    mixes = run_segue("mixes", "--export", tmp_path / "phone", "--json")
    assert mixes[-1] == {"name": "Porch", "tracks": uris}
    assert (tmp_path / "phone/Porch.m3u8").exists()
    assert "--force" in run_segue(*arguments, expect_failure=True)
    result = invoke_cli("mixes", "--delete", "porch", "--export", tmp_path / "phone")
    file_count = len(list((tmp_path / "phone").iterdir()))
    assert result.output.splitlines() == [
        "Deleted the mix porch.",
        f"Wrote {file_count} playlists to {tmp_path / 'phone'}.",
    ]
    assert "Porch" not in run_segue("mixes")


def test_a_thin_mix_says_why_on_standard_error(simulator):
    result = invoke_cli("mix", "--genre", "Polka", "--json")
    assert (result.exit_code, result.output) == (1, "Error: No track has the genre Polka.\n")
    assert invoke_cli("mix", "--genre", "Polka", "--save", "Later").exit_code == 0
    result = invoke_cli("mix", "--artist", "Jazz 1", "--minutes", 200)
    assert len(result.stdout.splitlines()) == 30
    assert "100 of 200 minutes" in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ("mix", "--years", "nineties"),
        ("mix", "--years", "1999-1990"),
        ("mix", "--artist", "Nobody"),
        ("mix", "--directory", "nowhere"),
        ("mix", "--track", "Tune"),
        ("mix", "--genre", "\udcff"),
        ("mix", "-n", 5, "--minutes", 5),
        ("radio", "--off", "--unplayed"),
        ("mixes", "--delete", "Lost"),
        ("path", "", ""),
        ("rate", 6),
        ("reorder", "Lost"),
    ],
)
def test_invalid_input_fails_in_one_line(simulator, arguments):
    assert len(run_segue(*arguments, expect_failure=True).splitlines()) == 1


def test_radio_is_set_shown_followed_and_left(simulator):
    seed = simulator.find_tracks("Metal")[0]
    request = {"tracks": [seed.uri], "years": [1990, 1999]}
    assert run_segue("radio", "--track", seed.uri, "--years", "1990-1999", "--json") == request
    assert run_segue("radio") == "Radio: Tune 0 · 1990–1999\n"
    assert all(pick["artist"].startswith("Metal") for pick in run_segue("next", "--json"))
    assert run_segue("radio", "--off", "--json") == {}


def test_path_includes_both_ends(simulator):
    start, end = (track.uri for track in simulator.find_tracks("Jazz")[::29])
    uris = get_uris(run_segue("path", start, end, "-n", 5, "--json"))
    assert (len(set(uris)), uris[0], uris[-1]) == (5, start, end)


def test_reorder_saves_every_entry_and_can_be_undone(simulator):
    playlists = simulator.engine.playlists
    jazz, metal = (
        [track.id for track in simulator.find_tracks(name)] for name in ("Jazz", "Metal")
    )
    missing = TrackReference("Nobody", "Nothing")
    entries = [jazz[0], metal[0], missing, jazz[9], metal[9]]
    playlist_id = playlists.create_playlist("Rain", entries)
    assert len(run_segue("reorder", "Rain", "--json")) == 4
    assert playlists.get_playlist(playlist_id).entries == entries
    run_segue("reorder", "Rain", "--save")
    reordered = playlists.get_playlist(playlist_id).entries
    assert (reordered[:2], reordered[4:]) == ([jazz[0], jazz[9]], [missing])
    run_segue("reorder", "Rain", "--undo")
    assert playlists.get_playlist(playlist_id).entries == entries
    run_segue("reorder", "Rain", "--save")
    playlists.append_entries(playlist_id, jazz[1:2])
    assert "have changed" in run_segue("reorder", "Rain", "--undo", expect_failure=True)


def test_rate_shows_in_tracks_and_restricts_a_mix(simulator):
    first, second = simulator.tracks[:2]
    (third,) = simulator.add_tracks([replace(first.tags, title="Low Tide", genre="Jazz; Dub")])
    run_segue("rate", 4, first.uri, second.uri)
    run_segue("rate", 5, "low", "tide")
    run_segue("rate", 0, second.uri)
    assert set(get_uris(run_segue("mix", "--min-rating", 4, "--json"))) == {first.uri, third.uri}
    (row,) = run_segue("tracks", "low", "tide", "--json")
    assert (row["genres"], row["year"], row["rating"]) == (["Jazz", "Dub"], 1988, 5)
