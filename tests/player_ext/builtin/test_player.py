import io
import os
import signal
import subprocess
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace
from PySide6.QtMultimedia import QMediaDevices

from engine.errors import SegueError
from engine.history.play import EndReason
from engine.library.track import Origin, Tags
from engine.parsing.uris import path_to_uri, uri_to_path
from player_ext.builtin import sinks
from player_ext.builtin.crossfade import CrossfadeSettings
from player_ext.builtin.player import NO_DEVICE_MESSAGE, BuiltinPlayer
from player_ext.events import ErrorOccurred, TrackEnded, TrackStarted
from player_ext.state import PlaybackStatus, RepeatMode
from tests.support.audio import PLAYABLE_FORMATS, SAMPLE_RATE, write_audio, write_tags
from tests.support.players import wait_for_outcomes, wait_for_plays, wait_until


def add_file_tracks(engine, *paths):
    """Return a track for each path, titled with its file extension."""
    tags_by_uri = {path_to_uri(path): Tags(path.suffix[1:] or "none") for path in paths}
    ids_by_uri = engine.tracks.save_tracks(tags_by_uri, Origin.FILE)
    tracks = engine.tracks.get_tracks(ids_by_uri.values())
    return [tracks[ids_by_uri[uri]] for uri in tags_by_uri]


def test_every_format_and_any_file_name_plays(engine, start_player, tmp_path):
    paths = [
        write_audio(tmp_path / f"#1 é? 100%.{extension}", 0.2) for extension in PLAYABLE_FORMATS
    ]
    non_utf8_path = tmp_path / os.fsdecode(b"caf\xe9\x85")
    non_utf8_path.write_bytes(paths[1].read_bytes())
    start_player("builtin").player.play_now(add_file_tracks(engine, *paths, non_utf8_path))

    expected = [(extension, "FINISHED") for extension in (*PLAYABLE_FORMATS, "none")]
    assert wait_for_outcomes(engine, len(expected)) == expected


def test_a_missing_audio_device_is_reported_once(qapp, engine, start_player, tmp_path):
    if QMediaDevices.audioOutputs():
        pytest.skip("This machine has an audio device")
    harness = start_player("builtin")
    paths = [write_audio(tmp_path / f"{index}.flac", 0.2) for index in range(2)]
    harness.player.play_now(add_file_tracks(engine, *paths))

    wait_for_plays(engine, 2)
    assert harness.events.count(ErrorOccurred(NO_DEVICE_MESSAGE)) == 1


def test_invalid_files_are_recorded_as_errors_and_playback_continues(
    engine, start_player, tmp_path
):
    noise = np.random.default_rng(0).uniform(-1, 1, 10 * SAMPLE_RATE)
    truncated_path = write_audio(tmp_path / "truncated.flac", samples=noise)
    os.truncate(truncated_path, truncated_path.stat().st_size // 16)
    text_path = tmp_path / "text.flac"
    text_path.write_text("not audio\n" * 500)
    missing_path = tmp_path / "missing.ogg"
    valid_path = write_audio(tmp_path / "valid.mp3", 0.2)
    harness = start_player("builtin")
    harness.player.play_now(
        add_file_tracks(engine, truncated_path, text_path, missing_path, valid_path)
    )

    end_reasons = [end_reason for _, end_reason in wait_for_outcomes(engine, 4)]
    assert end_reasons == ["ERROR"] * 3 + ["FINISHED"]
    assert ["is gone" in message for message in harness.error_messages] == [False, False, True]


def test_a_queued_file_plays_after_being_moved_and_retagged(engine, start_player, tmp_path):
    directory = tmp_path / "library"
    first_path = write_audio(directory / "1.flac", 30, title="Salt")
    second_path = write_audio(directory / "2.flac", 0.2, title="Track 2")
    engine.scanner.scan_directories([directory])
    harness = start_player("builtin")
    harness.player.play_now(sorted(engine.tracks.get_all_tracks(), key=lambda track: track.uri))
    harness.wait_for_start(1)
    first_path.rename(directory / "Salt.flac")
    write_tags(second_path.rename(directory / "Undertow.flac"), title="Undertow")
    engine.scanner.scan_directories([directory])
    harness.player.skip_to_next()

    assert wait_for_outcomes(engine, 2) == [("Salt", "SKIPPED"), ("Undertow", "FINISHED")]
    assert harness.started_entries[1].track.tags.title == "Undertow"


def test_a_cue_track_plays_as_its_range(engine, start_player, tmp_path):
    uri = path_to_uri(write_audio(tmp_path / "album.flac", samples=np.zeros(100 * SAMPLE_RATE)))
    tags_by_uri = {f"{uri}#t=10,50": Tags("One"), f"{uri}#t=50": Tags("Two")}
    engine.tracks.save_tracks(tags_by_uri, Origin.FILE)
    harness = start_player("builtin")
    harness.player.play_now(sorted(engine.tracks.get_all_tracks(), key=lambda track: track.uri))
    wait_until(lambda: harness.state.duration == 40)
    harness.play_to_end()
    harness.wait_for_start(2)

    assert harness.state.duration == 50
    assert harness.state.position < 40
    assert wait_for_outcomes(engine, 1) == [("One", "FINISHED")]


@pytest.mark.parametrize(("second_album", "expected_seconds"), [("Tide", 12), ("Salt", 0)])
def test_the_overlap_of_a_crossfade_counts_as_played_time(
    engine, start_player, tracks, second_album, expected_seconds, monkeypatch
):
    engine.settings.update_section(CrossfadeSettings, seconds=12)
    clock = SimpleNamespace(time=0.0)
    clock.monotonic = lambda: clock.time
    monkeypatch.setattr(sinks, "time", clock)
    first, second = (
        replace(track, tags=replace(track.tags, album=album))
        for track, album in zip(tracks, ("Salt", second_album), strict=False)
    )
    renderers = []
    harness = start_player("builtin")
    wait_until(lambda: harness.player._crossfade_seconds)
    harness.player.play_now([first, second])
    harness.player.seek_to(45)
    harness.wait_until_idle()
    harness.player._output._commands.put(renderers.append)
    mixer = wait_until(lambda: renderers)[0]._mixer
    wait_until(
        lambda: mixer.current.decoder.is_finished and mixer.next.decoder.buffered_seconds > 12
    )

    def advance_clock():
        clock.time += 0.05
        return len(harness.started_entries) == 2

    wait_until(advance_clock)
    started = [event for event in harness.events if isinstance(event, TrackStarted)][1]
    assert expected_seconds <= started.played_seconds <= expected_seconds + sinks.BUFFER_SECONDS
    assert harness.controller.get_current_play().played >= expected_seconds
    assert wait_for_outcomes(engine, 1) == [("Song 0", "FINISHED")]


def test_streams_are_opened_off_the_ui_thread(qapp, engine, tmp_path, request):
    content = write_audio(tmp_path / "a.mp3", 0.2).read_bytes()
    opening_threads = set()

    def open_stream(track):
        opening_threads.add(threading.current_thread())
        if track.uri == "server:missing":
            raise SegueError("The server has no such song.")
        return io.BytesIO(content)

    events = []
    player = BuiltinPlayer(engine, open_stream)
    request.addfinalizer(player.close)
    player.add_event_handler(events.append)
    engine.tracks.save_tracks({"server:missing": Tags("A"), "server:1": Tags("B")}, Origin.HOST)
    player.play_now(sorted(engine.tracks.get_all_tracks(), key=lambda track: track.tags.title))
    wait_until(lambda: TrackEnded(EndReason.FINISHED) in events)

    message = "Could not play “A”. The server has no such song."
    assert ErrorOccurred(message, "Could not play a track.") in events
    assert threading.main_thread() not in opening_threads


def test_a_repeating_queue_of_missing_files_stops(engine, start_player, tmp_path):
    harness = start_player("builtin")
    harness.player.set_repeat(RepeatMode.ALL)
    harness.player.play_now(add_file_tracks(engine, tmp_path / "a.ogg", tmp_path / "b.mp3"))
    wait_until(lambda: harness.started_entries and harness.state.status is PlaybackStatus.STOPPED)

    assert wait_for_outcomes(engine, 2) == [("ogg", "ERROR"), ("mp3", "ERROR")]


def test_auto_queue_continues_after_recommendations_with_missing_files(start_player, tracks):
    harness = start_player("builtin", auto_queue=True)
    harness.player.play_now(tracks[:1])
    harness.wait_for_start(1)
    for entry in harness.wait_for_recommendations():
        uri_to_path(entry.track.uri).unlink()
    harness.player.skip_to_next()

    assert harness.wait_for_start(5).is_recommendation
    assert harness.state.status is PlaybackStatus.PLAYING
    assert len(harness.error_messages) == 3


def test_skipping_past_the_last_recommendation_does_not_stop_playback(start_player, tracks):
    harness = start_player("builtin", auto_queue=True)
    harness.player.play_now(tracks[:1])
    harness.wait_for_start(1)
    entries = harness.wait_for_recommendations()
    for _ in range(4):
        harness.player.skip_to_next()

    assert harness.wait_for_start(2).is_recommendation
    wait_until(lambda: harness.started_entries[-1].key > entries[-1].key)


def test_skip_to_previous_restarts_the_track_or_plays_the_previous_one(start_player, tracks):
    harness = start_player("builtin")
    harness.player.play_now(tracks[:2])
    harness.player.skip_to_next()
    harness.wait_for_start(1)
    harness.player.seek_to(30)
    harness.player.skip_to_previous()
    harness.wait_until_idle()
    assert (harness.state.current.track, harness.state.position) == (tracks[1], 0)
    harness.player.skip_to_previous()

    assert harness.wait_for_start(2).track == tracks[0]


def test_playback_after_the_queue_ended_starts_at_the_added_track(start_player, tracks):
    harness = start_player("builtin")
    harness.player.play_now(tracks[:1])
    harness.wait_for_start(1)
    harness.player.skip_to_next()
    harness.player.enqueue_tracks(tracks[1:2])
    harness.player.start_playback()

    assert harness.wait_for_start(2).track == tracks[1]


def test_a_preview_pauses_playback_and_is_not_recorded(engine, start_player, tracks):
    harness = start_player("builtin")
    harness.player.play_now(tracks[:1])
    harness.wait_for_start(1)
    harness.player.preview_track(tracks[1])
    harness.player.preview_track(tracks[2])
    wait_until(lambda: harness.state.preview_track == tracks[2])
    played_seconds = harness.controller.get_current_play().played
    preview_output = harness.player._preview_output
    preview_start = preview_output.position
    wait_until(lambda: preview_output.position > preview_start + 0.1)
    assert harness.state.status is PlaybackStatus.PAUSED
    assert harness.controller.get_current_play().played == played_seconds
    harness.player.preview_track(None)
    wait_until(lambda: harness.state.status is PlaybackStatus.PLAYING)
    harness.close()

    assert wait_for_outcomes(engine) == [("Song 0", "STOPPED")]


def test_the_state_is_restored_paused_after_a_restart(start_player, tracks):
    original = start_player("builtin", auto_queue=True)
    original.player.set_shuffle(True)
    original.player.set_volume(0.3)
    original.player.play_now(tracks[:2])
    original.wait_for_recommendations(2)
    original.player.seek_to(20)
    original.wait_until_idle()
    original.close()
    restored = start_player("builtin", auto_queue=True)
    restored.wait_until_idle()

    for field in ("queue", "current", "position", "volume", "shuffle"):
        assert getattr(restored.state, field) == getattr(original.state, field)
    assert (restored.state.status, restored.started_entries) == (PlaybackStatus.PAUSED, [])


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot handle SIGTERM")
def test_sigterm_records_the_active_play(engine, tracks):
    script = """
import sys
sys.modules["jeepney"] = None  # As on Windows and macOS.
from PySide6.QtCore import QCoreApplication, Qt, QTimer
from engine.engine import Engine
from player_ext.builtin.main_thread import quit_on_signals
from player_ext.controller import PlayerController
from player_ext.events import TrackStarted
from player_ext.registry import create_player

def handle_event(event):
    if isinstance(event, TrackStarted):
        timer.start()

app = QCoreApplication()
timer = QTimer(singleShot=True, interval=300, timerType=Qt.TimerType.PreciseTimer)
timer.timeout.connect(lambda: print("played 0.3 s", flush=True))
engine = Engine()
controller = PlayerController(engine, create_player(engine, "builtin"), log_only=True)
controller.add_event_handler(handle_event)
controller.start()
controller.player.play_now(engine.tracks.get_all_tracks()[:1])
with quit_on_signals(app):
    app.exec()
controller.close()
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"played 0.3 s\n"
        process.send_signal(signal.SIGTERM)

    assert process.returncode == 0
    assert [play.played > 0.25 for play in wait_for_plays(engine)] == [True]


def test_a_missing_audio_library_is_reported_for_each_track(start_player, tracks, monkeypatch):
    monkeypatch.setitem(sys.modules, "player_ext.builtin.audio_backend", None)
    harness = start_player("builtin")
    harness.player.play_now(tracks[:2])
    wait_until(lambda: len(harness.error_messages) == 2)
    assert all("The audio output failed" in message for message in harness.error_messages)
