import time

from engine.recommend.settings import MixSettings
from engine.recommend.types import MixRequest
from player_ext.mpd import mix_publisher
from tests.support.players import wait_until


def list_names(mpd):
    return {entry["playlist"] for entry in mpd.client.listplaylists()}


def save_mix(engine, name, track):
    request = MixRequest(tracks=(track.id,))
    engine.saved_mixes.save_mix(name, request, 1, at=time.time(), replace=True)


def test_mixes_are_kept_in_mpd_without_touching_edits(
    engine, mpd, tracks, start_player, monkeypatch
):
    monkeypatch.setattr(mix_publisher, "POLL_INTERVAL_SECONDS", 0.05)
    for name in ("Kept", "Edited", "Deleted"):
        save_mix(engine, name, tracks[0])
    engine.settings.update_section(MixSettings, mpd=True)
    start_player("mpd")
    wait_until(lambda: {"Segue - Kept", "Segue - Edited", "Segue - Deleted"} <= list_names(mpd))
    assert mpd.client.listplaylist("Segue - Kept") == ["0.flac"]

    mpd.client.playlistadd("Segue - Edited", "9.flac")
    engine.saved_mixes.delete_mix("Deleted")
    save_mix(engine, "Kept", tracks[1])

    wait_until(lambda: mpd.client.listplaylist("Segue - Kept") == ["1.flac"])
    assert "Segue - Deleted" not in list_names(mpd)
    assert mpd.client.listplaylist("Segue - Edited") == ["0.flac", "9.flac"]
    # Only the edited one is the user's own, to learn from.
    wait_until(engine.playlists.list_playlists)
    assert [playlist.name for playlist in engine.playlists.list_playlists()] == ["Segue - Edited"]
