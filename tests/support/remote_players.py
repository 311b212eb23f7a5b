"""Synchronizing a test with a back end that polls another process."""

import threading

from tests.support.players import wait_until


def wait_for_poll(player):
    """Wait until `player` has completed a poll that began after this call."""
    polled = threading.Event()
    # A `RemotePlayer` polls after each posted call, so one whole poll separates these two.
    player.post_call(lambda: None)
    player.post_call(polled.set)
    wait_until(polled.is_set)


def seek_mpd_near_end(client, player, remaining_seconds=0.2):
    """Make the current song of the MPD `client` end after `remaining_seconds`.

    MPD is paused until `player` has sampled the new position. Otherwise the song could end first
    on a busy machine, which no client can distinguish from a skip.
    """
    client.pause(1)
    client.seekcur(float(client.status()["duration"]) - remaining_seconds)
    wait_for_poll(player)
    client.pause(0)
