import pytest

from player_ext.events import TrackStarted
from player_ext.headless import monitor_players
from player_ext.mpris.bus import BUS_NAME_PREFIX
from player_ext.mpris.discovery import parse_app_id
from player_ext.registry import list_players
from player_ext.settings import set_recording_enabled
from tests.support.players import wait_for_plays, wait_until


def test_settings_override_which_discovered_players_are_recorded(
    engine, tracks, create_fake_player
):
    set_recording_enabled(engine.settings, "mpris:ignored", False)
    set_recording_enabled(engine.settings, "mpris:chromium", True)
    names = ("firefox.instance_1_9", "segue", "ignored", "chromium.instance7", "unknown")
    started_player_names = []

    def handle_event(player_name, event):
        if isinstance(event, TrackStarted):
            started_player_names.append(player_name)

    with monitor_players(engine, "mpris", True, handle_event):
        for name, track in zip(names, tracks, strict=False):
            create_fake_player(name).play_song(url=track.uri)
        wait_until(lambda: len(started_player_names) == 4)
        players = list_players(engine)

    assert {play.source for play in wait_for_plays(engine)} == {"mpris:chromium", "mpris:unknown"}
    unrecorded_ids = [player.id for player in players if not player.is_recorded]
    assert unrecorded_ids == ["mpris:firefox", "mpris:ignored"]
    assert "mpris:segue" not in [player.id for player in players]


@pytest.mark.parametrize("name", ["vlc", "VLC", "vlc.instance12", "vlc.instance-x_1"])
def test_instances_share_one_app_id(name):
    assert parse_app_id(BUS_NAME_PREFIX + name) == "vlc"
