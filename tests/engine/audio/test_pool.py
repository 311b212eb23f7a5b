import errno
import os
import select
import signal
import sys
import threading

import pytest

from engine.audio import pool
from engine.audio.result import AnalysisRequest, AnalysisResult
from engine.errors import SegueError
from tests.support.audio import write_audio
from tests.support.forking import fork_child, wait_for_child
from tests.support.music import synthesize_drums
from tests.support.players import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's process limits")


@pytest.fixture
def valid_path(tmp_path):
    return write_audio(tmp_path / "valid.wav", samples=synthesize_drums(0))


@pytest.fixture
def fifo_path(tmp_path):
    os.mkfifo(tmp_path / "fifo.mp3")
    return tmp_path / "fifo.mp3"


def analyze_paths(*paths, stop=None):
    files = enumerate(AnalysisRequest(os.fsencode(path)) for path in paths)
    return [result for _, result in pool.analyze_files(files, 1, stop or threading.Event())]


def inject_decoder_fault(monkeypatch, statement):
    """Run the real worker, with a decoder that runs `statement` when given the path `bad`."""
    script = f"""
import av, os, signal, time
from engine.audio import worker
def open_with_fault(path, mode, real=av.open, **options):
    if path == "bad":
        {statement}
    return real(path, mode, **options)
av.open = open_with_fault
worker.MAX_CPU_SECONDS_PER_FILE = 2
worker.main()
"""
    monkeypatch.setattr(pool, "WORKER_COMMAND", [sys.executable, "-c", script])


@pytest.mark.parametrize(
    ("statement", "failure"),
    [
        ("while True: pass", "it took too long"),
        ("bytes(2 << 30)", "it needs too much memory"),
        ("os.kill(os.getpid(), signal.SIGSEGV)", "it crashed the decoder"),
        ("os.kill(os.getpid(), signal.SIGTERM)", None),
    ],
)
def test_worker_failure_affects_only_its_file(monkeypatch, valid_path, statement, failure):
    inject_decoder_fault(monkeypatch, statement)

    bad, next_result = analyze_paths("bad", valid_path)

    assert bad == AnalysisResult(failure=failure)
    assert next_result.features


def test_blocked_read_times_out(monkeypatch, valid_path, fifo_path):
    files = enumerate(AnalysisRequest(bytes(path)) for path in (valid_path, fifo_path, valid_path))
    results = pool.analyze_files(files, 1, threading.Event())
    next(results)

    with monkeypatch.context() as patch:
        patch.setattr(pool, "TIMEOUT_SECONDS", 0.2)
        assert next(results) == (1, AnalysisResult(failure="it took too long"))

    assert [bool(result.features) for _, result in results] == [True]


def test_workers_have_low_priority(monkeypatch):
    inject_decoder_fault(monkeypatch, "assert os.nice(0) >= 10; raise MemoryError")

    assert analyze_paths("bad") == [AnalysisResult(failure="it needs too much memory")]


def test_worker_start_failure_raises_instead_of_failing_a_file(monkeypatch, valid_path):
    monkeypatch.setattr(pool, "WORKER_COMMAND", [sys.executable, "-c", "import no_such_decoder"])

    with pytest.raises(SegueError, match="could not start"):
        analyze_paths(valid_path)


def open_fifo_writer(fifo):
    """Wait until a worker has opened `fifo` for reading, and return the write end."""

    def try_open():
        try:
            return os.fdopen(os.open(fifo, os.O_WRONLY | os.O_NONBLOCK), "wb")
        except OSError as error:
            assert error.errno == errno.ENXIO
            return None

    return wait_until(try_open)


def wait_for_reader_exit(writer):
    poller = select.poll()
    poller.register(writer, select.POLLERR)
    return bool(poller.poll(60_000))


def test_stop_event_kills_a_busy_worker(fifo_path):
    stop = threading.Event()
    thread = threading.Thread(target=lambda: analyze_paths(fifo_path, stop=stop), daemon=True)
    thread.start()

    with open_fifo_writer(fifo_path) as writer:
        stop.set()
        assert wait_for_reader_exit(writer)
    thread.join()


def test_worker_exits_when_its_parent_is_killed(fifo_path):
    parent, output = fork_child(lambda send_message: analyze_paths(fifo_path))

    with open_fifo_writer(fifo_path) as writer:
        os.kill(parent, signal.SIGKILL)
        wait_for_child(parent, output)
        assert wait_for_reader_exit(writer)
