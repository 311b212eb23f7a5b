import os
import signal
import subprocess

import pytest
from click.testing import CliRunner

from engine.library.repository import TrackRepository
from tests.support.commands import SEGUE_COMMAND, encode_request
from tests.support.library import add_tracks, make_unrelated_tags, record_plays
from ui.cli.main import main

OUTPUT_COMMANDS = [("tracks",), ("tracks", "--json"), ("history", "--json"), ("serve",)]


def get_error_line(text):
    (line,) = text.splitlines()
    assert line.startswith("Error: ")
    return line


@pytest.mark.parametrize(
    ("arguments", "exit_code", "cause"),
    [
        ("nxet", 2, "nxet"),
        ("--what", 2, "--what"),
        ("follow", 2, "mpd, mpris, subsonic. See `segue follow --help`."),
        ("next -n many", 2, "many"),
        ("open absent", 2, "absent"),
        ("scan absent", 1, "absent"),
        ("import absent", 1, "absent"),
        ("restore absent", 1, "absent"),
        ("continue absent", 1, "absent"),
        ("export absent -o a.m3u8", 1, "absent"),
        ("copy absent there", 1, "absent"),
        ("folders --remove absent", 1, "absent"),
        ("backup absent/backup", 1, "absent/backup"),
        ("history -o absent/log.csv", 1, "absent/log.csv"),
        (f"backup {'long' * 99}", 1, "longlong: File name too long"),
        ("train --model absent", 1, "absent"),
        ("imports --undo 7", 1, "7"),
        ("scan two\nlines\x1b[2J", 1, "two lines\ufffd[2J"),
    ],
)
def test_an_error_is_one_line_that_names_the_cause(
    arguments, exit_code, cause, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, arguments.split(" "))
    assert (result.exit_code, result.stdout) == (exit_code, "")
    assert cause in get_error_line(result.stderr)


def test_internal_error_writes_its_traceback_to_the_log(engine, monkeypatch):
    monkeypatch.setattr(TrackRepository, "get_tracks", lambda *_: 1 / 0)
    result = CliRunner().invoke(main, ["tracks"])
    assert result.exit_code == 1
    assert str(engine.paths.log_path) in get_error_line(result.stderr)
    assert "Traceback" in engine.paths.log_path.read_text()


def run_with_stdout(output, arguments):
    stdin_bytes = encode_request("add_tracks", tracks=[])
    return subprocess.run(
        [*SEGUE_COMMAND, *arguments], input=stdin_bytes, stdout=output, stderr=subprocess.PIPE
    )


@pytest.mark.parametrize("arguments", [*OUTPUT_COMMANDS, ("--help",)], ids=" ".join)
def test_closed_pipe_exits_without_a_message(arguments, engine):
    record_plays(engine, add_tracks(engine, make_unrelated_tags(3)))
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as output:
        result = run_with_stdout(output, arguments)
    assert (result.returncode, result.stderr) == (1, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs Linux's full device")
@pytest.mark.parametrize("arguments", OUTPUT_COMMANDS, ids=" ".join)
def test_output_to_a_full_disk_is_an_error(arguments, engine):
    record_plays(engine, add_tracks(engine, make_unrelated_tags(3)))
    with open("/dev/full", "w") as output:
        result = run_with_stdout(output, arguments)
    assert result.returncode == 1
    assert "No space left" in get_error_line(result.stderr.decode())


def test_sigint_exits_with_code_130():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)

    def restore_sigint_handler():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(
        [*SEGUE_COMMAND, "serve"], **pipes, preexec_fn=restore_sigint_handler
    ) as server:
        server.stdin.write(encode_request("add_tracks", tracks=[]))
        server.stdin.flush()
        server.stdout.readline()
        server.send_signal(signal.SIGINT)
        assert (server.wait(), server.stderr.read()) == (130, b"Error: Interrupted.\n")
