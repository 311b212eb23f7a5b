"""The window, `segue follow`, `segue serve` and `segue import` use one store concurrently."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from threading import Event

import pytest

from player_ext.journal import JournalFiles
from tests.support import histories, library
from tests.support.audio import write_audio
from tests.support.commands import SEGUE_COMMAND, encode_request
from tests.support.mpd_server import MpdServer
from tests.support.players import wait_for_plays, wait_until
from tests.support.scanned_library import get_track_by_path
from tests.support.window import WindowDriver

PLAYER_IDS = ("builtin", "mpd")
TRACK_COUNT = 8
IMPORT_COUNT = 3
PLAYS_PER_IMPORT = 4000
RPC_INTERVAL_SECONDS = 0.02
RPC_TRACK_URI = "host:1"
# Recording a play may have to wait until an import commits.
RECORDING_TIMEOUT_SECONDS = 60


@pytest.fixture
def start_segue(exit_stack):
    def start_process(*arguments):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = exit_stack.enter_context(subprocess.Popen([*SEGUE_COMMAND, *arguments], **pipes))
        exit_stack.callback(process.kill)
        return process

    return start_process


def write_export(path, import_index):
    start_time = histories.START_TIME + 300 * PLAYS_PER_IMPORT * import_index
    plays = [
        ((f"A{index % 900}", f"T{index % 900}", ""), start_time + 300 * index)
        for index in range(PLAYS_PER_IMPORT)
    ]
    path.write_text(histories.make_spotify_export(plays))
    return path


def wait_for_start(engine, player_id, title):
    """Wait until the journal of `player_id` shows that `title` is playing."""

    def is_active():
        active_play = JournalFiles(engine.paths, player_id).read_journal().active_play
        return active_play and active_play.track.tags.title == title

    wait_until(is_active, RECORDING_TIMEOUT_SECONDS)


def wait_for_mpd_plays(engine, expected_count):
    def count_plays():
        with engine.store.read_transaction() as connection:
            query = "SELECT count(*) FROM plays WHERE source = 'mpd'"
            return connection.execute(query).fetchone()[0]

    wait_until(lambda: count_plays() >= expected_count, RECORDING_TIMEOUT_SECONDS)


def call_method(server, method, **params):
    server.stdin.write(encode_request(method, **params))
    server.stdin.flush()
    return json.loads(server.stdout.readline())


def send_plays_until_stopped(server, stop_event):
    """Return the start time of each play that `server` acknowledged."""
    track = {"uri": RPC_TRACK_URI, "title": "Hosted"}
    assert "result" in call_method(server, "add_tracks", tracks=[track])
    start_times = []
    while not stop_event.wait(RPC_INTERVAL_SECONDS):
        start_times.append(library.START_TIME + len(start_times))
        play = {"uri": RPC_TRACK_URI, "started_at": start_times[-1]}
        assert call_method(server, "log_plays", plays=[play])["result"]["plays"] == 1
    return start_times


def test_concurrent_processes_record_each_play_once_without_lock_errors(
    qtbot, engine, tmp_path, monkeypatch, exit_stack, start_segue, socket_directory
):
    music_directory = tmp_path / "music"
    titles = [f"Song {number}" for number in range(TRACK_COUNT)]
    paths = [music_directory / f"{number}.flac" for number in range(TRACK_COUNT)]
    for number, path in enumerate(paths):
        write_audio(path, 60, title=titles[number], artist=f"Artist {number}")
    engine.audio.set_enabled(False)
    engine.scanner.scan_directories([music_directory])
    track_ids = [get_track_by_path(engine, path).id for path in paths]
    mpd = MpdServer(socket_directory, music_directory).start()
    exit_stack.callback(mpd.stop)
    monkeypatch.setenv("MPD_HOST", mpd.socket_path)
    follow_process = start_segue("follow", "mpd", "--log-only")
    serve_process = start_segue("serve")
    assert b"Found MPD.\n" in follow_process.stderr

    played_titles = []
    with ExitStack() as stack:
        driver = stack.enter_context(closing(WindowDriver(qtbot)))
        stop_event = Event()
        executor = stack.enter_context(ThreadPoolExecutor(1))
        rpc_future = executor.submit(send_plays_until_stopped, serve_process, stop_event)
        stack.callback(stop_event.set)
        for import_index in range(IMPORT_COUNT):
            export_path = write_export(tmp_path / f"{import_index}.json", import_index)
            import_process = start_segue("import", export_path)
            while import_process.poll() is None:
                track_index = len(played_titles) % TRACK_COUNT
                mpd.client.playid(mpd.client.addid(paths[track_index].name))
                driver.context.playback.play_now([track_ids[track_index]])
                for player_id in PLAYER_IDS:
                    wait_for_start(engine, player_id, titles[track_index])
                wait_for_mpd_plays(engine, len(played_titles))
                played_titles.append(titles[track_index])
            assert import_process.returncode == 0, import_process.stderr.read()
        mpd.client.stop()
        wait_for_mpd_plays(engine, len(played_titles))
    follow_process.terminate()

    messages = [process.communicate()[1].decode() for process in (follow_process, serve_process)]
    messages += [notification.text for notification in driver.notifications]
    assert (follow_process.returncode, serve_process.returncode) == (0, 0)
    assert "lock" not in "".join(messages)
    plays = wait_for_plays(engine)
    for source in PLAYER_IDS:
        recorded_titles = [play.track.tags.title for play in plays if play.source == source]
        assert recorded_titles == played_titles, source
    rpc_start_times = rpc_future.result()
    assert [play.started_at for play in plays if play.track.uri == RPC_TRACK_URI] == rpc_start_times
    imported_count = IMPORT_COUNT * PLAYS_PER_IMPORT
    assert len(plays) == 2 * len(played_titles) + len(rpc_start_times) + imported_count
