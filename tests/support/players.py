"""Drives real players, and waits on conditions while Qt's event loop runs."""

import sys
import time

from player_ext.builtin.player import NO_DEVICE_MESSAGE
from player_ext.controller import PlayerController
from player_ext.events import ErrorOccurred, TrackStarted
from player_ext.registry import create_player
from player_ext.remote import RemotePlayer
from player_ext.state import PlaybackStatus

DEFAULT_TIMEOUT_SECONDS = 30
POLL_INTERVAL_SECONDS = 0.005


def process_events():
    """Run one pass of Qt's event loop, if Qt is loaded."""
    if qt_core := sys.modules.get("PySide6.QtCore"):
        qt_core.QCoreApplication.processEvents()


def wait_until(predicate, timeout_seconds=DEFAULT_TIMEOUT_SECONDS):
    """Return the first true result of `predicate`."""
    deadline = time.monotonic() + timeout_seconds
    while not (result := predicate()):
        assert time.monotonic() < deadline, f"{predicate!r} was false for {timeout_seconds} s"
        time.sleep(POLL_INTERVAL_SECONDS)
        process_events()
    return result


def wait_until_idle(controller):
    """Wait until the player, the recorder and auto-queue have processed all commands so far."""
    player = controller.player
    is_remote = isinstance(player, RemotePlayer)

    def is_idle():
        process_events()
        return (not is_remote or player.is_idle) and controller.is_idle

    if is_remote:
        player.request_poll()
    # The workers trigger each other, so one pass could miss work that is being handed over.
    wait_until(lambda: is_idle() and is_idle())


def wait_for_plays(engine, count=0):
    """Wait until the history has at least `count` plays. Return all of them, oldest first."""
    wait_until(lambda: engine.history.count_plays() >= count)
    return [entry for batch in engine.history.iter_batches() for entry in batch]


def wait_for_outcomes(engine, count=0):
    """Like `wait_for_plays`, but return `(title, end reason name)` pairs."""
    return [(play.track.tags.title, play.ended.name) for play in wait_for_plays(engine, count)]


class PlayerHarness:
    """A started `PlayerController`, with every event that it has emitted."""

    def __init__(self, engine, player_id, log_only):
        self.engine = engine
        self.events = []
        self.player = create_player(engine, player_id)
        self.controller = PlayerController(engine, self.player, log_only)
        self._is_closed = False
        self.controller.add_event_handler(self.events.append)
        self.controller.start()

    @property
    def state(self):
        return self.player.state

    @property
    def error_messages(self):
        """Excludes `NO_DEVICE_MESSAGE`, because tests run without an audio device."""
        messages = (event.message for event in self.events if isinstance(event, ErrorOccurred))
        return [message for message in messages if message != NO_DEVICE_MESSAGE]

    @property
    def started_entries(self):
        return [event.entry for event in self.events if isinstance(event, TrackStarted)]

    def wait_for_start(self, count):
        """Wait until `count` plays have started, and return the entry of play number `count`."""
        wait_until(lambda: len(self.started_entries) >= count)
        return self.started_entries[count - 1]

    def wait_for_recommendations(self, count=3):
        """Wait until exactly `count` recommendations are upcoming, and return their entries."""

        def find_recommendations():
            entries = [entry for entry in self.state.upcoming if entry.is_recommendation]
            return entries if len(entries) == count else None

        return wait_until(find_recommendations)

    def wait_for_played_seconds(self, seconds):
        """Wait until the active play's played time is at least `seconds`."""
        wait_until(lambda: (play := self.controller.get_current_play()) and play.played >= seconds)

    def play_to_end(self):
        """Play the last 0.3 s of the current track.

        The seek happens while paused: otherwise the track could end before a poll observes the new
        position, which is indistinguishable from a skip.
        """
        position = self.state.duration - 0.3
        self.player.pause_playback()
        wait_until(lambda: self.state.status is PlaybackStatus.PAUSED)
        self.player.seek_to(position)
        wait_until(lambda: self.state.position > position - 0.3)
        self.player.start_playback()

    def wait_until_idle(self):
        wait_until_idle(self.controller)

    def get_queue_titles(self):
        return [entry.track.tags.title for entry in self.state.queue]

    def close(self):
        if not self._is_closed:
            self._is_closed = True
            self.controller.close()
