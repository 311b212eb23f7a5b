"""The commands `segue follow`, run as a subprocess, and `segue players`."""

import json
import signal
import subprocess
import sys
from contextlib import suppress

from click.testing import CliRunner
from mpd import CommandError

from engine.history.play import SelectionSource
from player_ext.journal import JournalFiles
from tests.support.players import wait_for_outcomes, wait_for_plays, wait_until
from ui.cli.main import main

# Makes these imports fail, to prove that monitoring MPD needs no Qt, D-Bus or torch.
BLOCK_IMPORTS = "import sys; sys.modules.update(PySide6=None, jeepney=None, torch=None)"


def start_daemon(exit_stack, *options):
    command = [sys.executable, "-c", f"{BLOCK_IMPORTS}; from ui.cli.main import main; main()"]
    process = subprocess.Popen([*command, "follow", "mpd", *options], stderr=subprocess.PIPE)
    exit_stack.enter_context(process)
    exit_stack.callback(process.kill)
    assert any(line == b"Found MPD.\n" for line in process.stderr)
    return process


def wait_for_checkpoint(engine, title):
    """Wait until the recording process has journaled an active play of `title`."""
    files = JournalFiles(engine.paths, "mpd")
    wait_until(
        lambda: (active := files.read_journal().active_play) and active.track.tags.title == title
    )


def test_the_daemon_and_the_window_never_record_or_enqueue_twice(
    engine, tracks, mpd, start_player, exit_stack
):
    daemon = start_daemon(exit_stack)
    window = start_player("mpd", auto_queue=True)
    window.player.play_now(tracks[:1])
    window.wait_for_start(1)
    wait_for_checkpoint(engine, "Song 0")
    window.wait_for_recommendations()
    window.wait_until_idle()
    assert len(mpd.get_queue_paths()) == 4
    mpd.client.next()
    wait_for_checkpoint(engine, window.wait_for_start(2).track.tags.title)
    daemon.send_signal(signal.SIGTERM)  # The window takes over during the play.
    assert daemon.wait() == 0
    assert [end_reason for _, end_reason in wait_for_outcomes(engine)] == ["SKIPPED", "STOPPED"]
    window.play_to_end()
    window.wait_for_start(3)
    window.wait_for_recommendations()
    window.close()

    assert len(mpd.get_queue_paths()) == 6
    assert [(play.ended.name, play.chosen_by) for play in wait_for_plays(engine)] == [
        ("SKIPPED", SelectionSource.LISTENER),
        ("FINISHED", SelectionSource.SEGUE),
        ("STOPPED", SelectionSource.SEGUE),
    ]


def test_log_only_does_not_modify_the_queue(engine, mpd, exit_stack):
    daemon = start_daemon(exit_stack, "--log-only")
    mpd.client.add("0.flac")
    mpd.client.play()
    wait_for_checkpoint(engine, "Song 0")
    daemon.send_signal(signal.SIGTERM)

    assert (daemon.wait(), mpd.get_queue_paths()) == (0, ["0.flac"])
    # Auto-queue creates this file as soon as it sees playback, before it adds a track.
    assert not (engine.paths.data_directory / "players" / "mpd.queue.lock").exists()
    assert wait_for_outcomes(engine) == [("Song 0", "STOPPED")]


def test_the_error_output_omits_the_name_of_a_failed_track(mpd, music_directory, exit_stack):
    daemon = start_daemon(exit_stack, "--log-only")
    mpd.client.add("0.flac")
    (music_directory / "0.flac").unlink()
    with suppress(CommandError):  # MPD may detect the missing file before it responds.
        mpd.client.play()
    message = next(line for line in daemon.stderr if not line.startswith(b"Waiting for music"))
    assert message == b"MPD could not play a song. Its own log says why.\n"


def test_the_players_command_lists_and_changes_each_players_settings():
    def invoke_players(*arguments):
        return CliRunner().invoke(main, ["players", *arguments])

    invoke_players("MPD", "--no-auto-queue")
    invoke_players("mpris:vlc", "--no-log")

    players = json.loads(invoke_players("--json").stdout)
    rows = [(player["id"], player["logged"], player["auto_queue"]) for player in players]
    assert rows == [("builtin", True, True), ("mpd", True, False), ("mpris:vlc", False, False)]
    assert "There is no player winamp" in invoke_players("winamp").stderr
