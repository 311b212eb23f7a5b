"""Logging other clients' plays. The clock is simulated, and advances 5 s for each poll."""

import pytest

from engine.history.play import Play
from player_ext.subsonic.play_monitor import PlayMonitor
from player_ext.subsonic.settings import PlayEvidence, SubsonicSettings
from tests.support.players import wait_for_plays
from tests.support.subsonic import (
    USERNAME,
    connect_and_sync,
    get_tracks_by_title,
    open_connected_client,
    sync_library,
)

START_TIME = 1_700_000_000
POLL_SECONDS = 5


class Listener:
    """Polls a `PlayMonitor`, and sets what the stand-in reports as playing."""

    def __init__(self, engine, server, exit_stack):
        connect_and_sync(engine, server)
        self.now = START_TIME
        self.evidence = engine.settings.get_section(SubsonicSettings).play_evidence
        self._engine = engine
        self._server = server
        client = exit_stack.enter_context(open_connected_client(engine))
        self.monitor = PlayMonitor(engine, client, self.evidence, lambda: self.now)
        self.monitor.poll_server()

    def poll_for(self, seconds):
        for _ in range(seconds // POLL_SECONDS):
            self.now += POLL_SECONDS
            self.monitor.poll_server()

    def report_positions(self, song_id, positions, state="playing", **fields):
        entry = {"id": song_id, "username": USERNAME, "playerName": "phone", "state": state}
        for position in positions:
            position_ms = None if position is None else position * 1000
            self._server.now_playing = [entry | {"positionMs": position_ms} | fields]
            self.poll_for(POLL_SECONDS)

    def stop_playback(self):
        self._server.now_playing = []
        self.poll_for(POLL_SECONDS)

    def get_plays(self):
        plays = wait_for_plays(self._engine)
        return [(play.track.tags.title, play.played, play.ended.name) for play in plays]


@pytest.fixture
def listener(engine, open_subsonic, exit_stack):
    return Listener(engine, open_subsonic, exit_stack)


def test_positions_give_finished_plays_and_skips(engine, open_subsonic, listener):
    listener.report_positions("a", range(2, 200, 5))
    open_subsonic.scrobble_song("a", listener.now)
    sync_library(engine, get_playing_ids=lambda: listener.monitor.playing_ids)
    listener.report_positions("b", [2, 7, 12])
    listener.report_positions("c", [1, 6])
    listener.stop_playback()
    sync_library(engine)
    assert listener.get_plays() == [("Song a", 200, "FINISHED"), ("Song b", 16, "SKIPPED")]
    assert wait_for_plays(engine)[0].started_at == START_TIME + 3


def test_pauses_and_seeks_add_no_played_time(listener):
    listener.report_positions("a", [2, 7])
    listener.report_positions("a", [8] * 20, "paused")
    listener.report_positions("a", [60])
    listener.report_positions("b", [5])
    assert listener.get_plays() == [("Song a", 13, "SKIPPED")]


def test_each_repetition_is_a_play(open_subsonic, listener):
    for _ in range(2):
        listener.report_positions("a", range(2, 200, 5))
        open_subsonic.scrobble_song("a", listener.now)
    listener.stop_playback()
    assert listener.get_plays() == [("Song a", 200, "FINISHED")] * 2


@pytest.mark.parametrize(
    "situation",
    ["other user", "own stream", "resumed", "suspended", "never loaded", "unconfirmed", "private"],
)
def test_what_the_server_cannot_establish_is_not_logged(engine, listener, situation, monkeypatch):
    fields = {"other user": {"username": "bob"}, "own stream": {"playerName": "segue"}}
    positions = {"resumed": [40, 45], "unconfirmed": range(2, 200, 5), "never loaded": [0, 0]}
    if situation == "private":
        with monkeypatch.context() as patch:
            patch.setattr("time.time", lambda: START_TIME)
            engine.history.set_private(True)
    state = "starting" if situation == "never loaded" else "playing"
    listener.report_positions(
        "a", positions.get(situation, [2, 7]), state, **fields.get(situation, {})
    )
    if situation == "suspended":
        listener.now += 600
    listener.report_positions("b", [2], **fields.get(situation, {}))
    assert listener.get_plays() == []


@pytest.mark.parametrize("second_name", ["phone", "laptop"])
def test_two_devices_do_not_look_like_skips(open_subsonic, listener, second_name):
    for position in range(2, 40, 5):
        shared = {"username": USERNAME, "state": "playing", "positionMs": position * 1000}
        entries = [{"id": "a", "playerName": "phone"}, {"id": "b", "playerName": second_name}]
        ordered = entries if position % 2 else entries[::-1]
        open_subsonic.now_playing = [
            entry | shared | {"playerId": index} for index, entry in enumerate(ordered)
        ]
        listener.poll_for(POLL_SECONDS)
    assert listener.get_plays() == []


def test_without_positions_only_counted_plays_are_logged(engine, open_subsonic, exit_stack):
    open_subsonic.extensions = []
    listener = Listener(engine, open_subsonic, exit_stack)
    assert "Skips are not" in listener.evidence.description
    open_subsonic.scrobble_song("b", START_TIME - 3600)
    listener.report_positions("a", [None] * 3, state=None)
    open_subsonic.scrobble_song("a", listener.now)
    for song_id in "bcd":
        listener.report_positions(song_id, [None], state=None)
    assert listener.get_plays() == [("Song b", None, "UNKNOWN"), ("Song a", None, "UNKNOWN")]
    assert wait_for_plays(engine)[0].started_at == START_TIME - 3600


def test_plays_while_segue_was_closed_are_logged_once(engine, open_subsonic):
    open_subsonic.scrobble_song("a", START_TIME)
    connect_and_sync(engine, open_subsonic)
    stale_song = dict(open_subsonic.songs["a"])
    open_subsonic.scrobble_song("a", START_TIME + 1000)
    current_song = open_subsonic.songs["a"]
    for song in (current_song, stale_song, current_song):
        open_subsonic.songs["a"] = song
        sync_library(engine)
    (play,) = wait_for_plays(engine)
    assert (play.started_at, play.source) == (START_TIME + 1000, "subsonic")
    engine.history.erase_plays([play.id])
    sync_library(engine)
    assert engine.history.count_plays() == 0


def test_play_that_mpris_reported_is_not_logged_again(engine, open_subsonic):
    connect_and_sync(engine, open_subsonic)
    track = get_tracks_by_title(engine)["Song a"]
    engine.history.add_plays([Play(track.id, START_TIME, 200, source="mpris:feishin")])
    open_subsonic.scrobble_song("a", START_TIME + 200)
    sync_library(engine)
    assert engine.history.count_plays() == 1


def test_gonic_counts_are_not_plays(engine, open_subsonic, exit_stack):
    def reject_method(request):
        request.send_body(b"not found", 404)

    open_subsonic.software = "gonic"
    open_subsonic.overrides["getNowPlaying"] = reject_method
    listener = Listener(engine, open_subsonic, exit_stack)
    open_subsonic.scrobble_song("a", START_TIME)
    listener.poll_for(POLL_SECONDS)
    sync_library(engine)
    assert listener.evidence is PlayEvidence.NONE
    assert listener.get_plays() == []


@pytest.mark.parametrize(
    ("username", "intervals", "expected_indices"),
    [
        (USERNAME, [40, 40, 40, 10], [0, 1, 2]),
        (USERNAME, [5, 5, 5, 5], []),  # a download for offline use
        (USERNAME, [5, 40, 90, 40], []),  # each match could be a prefetch
        ("bob", [40, 40, 40], []),
    ],
)
def test_supysonic_songs_are_logged_if_they_last_their_duration(
    engine, supysonic, exit_stack, username, intervals, expected_indices
):
    song_ids = supysonic.get_song_ids()
    supysonic.call_method("stream", id=song_ids[-1])
    listener = Listener(engine, supysonic, exit_stack)
    assert listener.evidence is PlayEvidence.REQUESTS
    for song_id, seconds in zip(song_ids, [*intervals, POLL_SECONDS], strict=False):
        supysonic.call_method("stream", username, id=song_id)
        listener.poll_for(seconds)
    assert listener.get_plays() == [
        (f"Song {index}", None, "UNKNOWN") for index in expected_indices
    ]


def test_long_song_outlives_its_now_playing_entry(engine, open_subsonic, exit_stack):
    open_subsonic.overrides["ping"] = lambda request: {"openSubsonic": False}
    listener = Listener(engine, open_subsonic, exit_stack)
    for song_id in "abc":
        listener.report_positions(song_id, [None] * 36, state=None)
        open_subsonic.now_playing = []
        listener.poll_for(20)
    assert [title for title, _, _ in listener.get_plays()] == ["Song a", "Song b"]
