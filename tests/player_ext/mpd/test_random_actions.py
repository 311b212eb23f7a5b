"""Another client performs 200 random actions, and tracks the plays that should be recorded.

`SEGUE_SEED` selects a different sequence of actions.
"""

import os
import random
import time
from dataclasses import dataclass

from tests.support.players import wait_for_plays, wait_until
from tests.support.remote_players import seek_mpd_near_end, wait_for_poll

ACTION_COUNT = 200
SEED = int(os.environ.get("SEGUE_SEED", "1"))
# A crossfade can add up to 1 s that the client does not see.
PLAYED_TOLERANCE_SECONDS = 1.0
# Exceeds the tolerance, so that the test fails if paused time is counted as played.
LONG_PAUSE_SECONDS = 1.3
LONG_PAUSE_COUNT = 3


@dataclass
class ExpectedPlay:
    """An action takes effect at some time during its step, so played time has two bounds."""

    song_id: str
    title: str
    end_reason: str | None = None
    min_played_seconds: float = 0.0
    max_played_seconds: float = 0.0


class RandomClient:
    def __init__(self, client, harness):
        self.expected_plays = []
        self._client = client
        self._harness = harness
        self._rng = random.Random(SEED)
        self._active_play = None
        self._remaining_long_pauses = LONG_PAUSE_COUNT
        self._weights_by_action = {
            self.skip_to_next: 4,
            self.skip_to_previous: 1,
            self.jump_to_song: 2,
            self.finish_song: 3,
            self.seek_randomly: 3,
            self.pause_playback: 3,
            self.stop_playback: 1,
            self.clear_queue: 1,
            self.add_songs: 1,
            self.toggle_mode: 4,
        }

    def run_random_step(self):
        status = self._client.status()
        if int(status["playlistlength"]) < 3:
            action = self.add_songs
        elif status["state"] != "play":
            action = self.start_playback
        else:
            actions, weights = zip(*self._weights_by_action.items(), strict=True)
            (action,) = self._rng.choices(actions, weights)
        self.run_step(action)
        if action == self.pause_playback and self._remaining_long_pauses:
            self._remaining_long_pauses -= 1
            time.sleep(LONG_PAUSE_SECONDS)  # The input under test: MPD's clock cannot be injected.

    def run_step(self, action):
        """Perform `action`, wait until the player has seen it, and update `expected_plays`."""
        start_time = time.monotonic()
        status = self._client.status()
        play_before = self._active_play if status["state"] == "play" else None
        action(status)
        wait_for_poll(self._harness.player)
        is_playing = self._client.status()["state"] == "play"
        song = self._client.currentsong()
        # Selecting the current song again only rewinds it, so only a new song id is a skip.
        if self._active_play and song.get("id") != self._active_play.song_id:
            self._end_play("SKIPPED")
        if is_playing and not self._active_play:
            self._active_play = ExpectedPlay(song["id"], song["title"])
            self.expected_plays.append(self._active_play)
            self._harness.wait_for_start(len(self.expected_plays))
        play_after = self._active_play if is_playing else None

        step_seconds = time.monotonic() - start_time
        if play_before:
            play_before.max_played_seconds += step_seconds
        if play_after and play_after is play_before:
            play_after.min_played_seconds += step_seconds
        elif play_after:
            play_after.max_played_seconds += step_seconds

    def start_playback(self, status):
        self._client.play()

    def skip_to_next(self, status):
        self._client.next()

    def skip_to_previous(self, status):
        self._client.previous()

    def jump_to_song(self, status):
        self._client.play(self._rng.randrange(int(status["playlistlength"])))

    def finish_song(self, status):
        if status["repeat"] == status["single"] == "1":
            # A repeat differs from a rewind only if the player has sampled it playing near its end.
            seek_mpd_near_end(self._client, self._harness.player, remaining_seconds=1.5)
        else:
            seek_mpd_near_end(self._client, self._harness.player)
        wait_until(lambda: float(self._client.status().get("elapsed", 0)) < 50)
        self._end_play("FINISHED")

    def seek_randomly(self, status):
        self._client.seekcur(self._rng.uniform(0, 45))

    def pause_playback(self, status):
        self._client.pause(1)

    def stop_playback(self, status):
        self._client.stop()
        self._end_play("STOPPED")

    def clear_queue(self, status):
        self._client.clear()
        self._end_play("STOPPED")

    def add_songs(self, status):
        for song_number in self._rng.choices(range(20), k=5):
            self._client.add(f"{song_number}.flac")

    def toggle_mode(self, status):
        mode = self._rng.choice(["repeat", "single", "consume", "random", "xfade"])
        set_mode = getattr(self._client, "crossfade" if mode == "xfade" else mode)
        set_mode(int(status.get(mode, "0") == "0"))

    def _end_play(self, end_reason):
        if self._active_play:
            self._active_play.end_reason = end_reason
        self._active_play = None


def test_each_play_is_recorded_once_with_its_end_reason_and_played_time(engine, mpd, start_player):
    harness = start_player("mpd")
    client = RandomClient(mpd.client, harness)
    for _ in range(ACTION_COUNT):
        client.run_random_step()
    client.run_step(client.stop_playback)
    harness.close()

    plays = wait_for_plays(engine)
    assert [(play.track.tags.title, play.ended.name) for play in plays] == [
        (expected.title, expected.end_reason) for expected in client.expected_plays
    ]
    assert len(plays) > 50
    for play, expected in zip(plays, client.expected_plays, strict=True):
        assert play.played > expected.min_played_seconds - PLAYED_TOLERANCE_SECONDS
        assert play.played < expected.max_played_seconds + PLAYED_TOLERANCE_SECONDS
