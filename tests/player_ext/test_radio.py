import pytest

from engine.recommend.types import MixRequest
from tests.support.players import wait_until


@pytest.mark.parametrize("start_backend", ["builtin", "mpd", "mpris:mpv"], indirect=True)
def test_auto_queue_follows_the_radio(engine, tracks, start_backend):
    engine.mixes.set_radio(MixRequest(tracks=tuple(track.id for track in tracks[15:])), at=1e9)
    harness = start_backend(auto_queue=True)
    harness.player.play_now(tracks[:1])
    harness.wait_for_start(1)
    harness.player.seek_to(45)  # An MPRIS player gets its pick near the end of the track.
    upcoming = wait_until(lambda: harness.state.upcoming)
    assert {entry.track.id for entry in upcoming} <= {track.id for track in tracks[15:]}
