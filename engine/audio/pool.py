"""A pool of analysis worker processes that replaces any worker that hangs or crashes."""

import queue
import signal
import subprocess
import threading
from collections.abc import Generator, Iterable
from contextlib import suppress

import msgspec

from engine.audio.result import AnalysisRequest, AnalysisResult
from engine.errors import SegueError
from engine.processes import build_worker_command, build_worker_environment

WORKER_COMMAND = build_worker_command("engine.audio.worker")
# A worker limits its own CPU time. This timeout covers a read that blocks forever.
TIMEOUT_SECONDS = 120.0
_POLL_INTERVAL_SECONDS = 0.1
_CRASH_SIGNALS = ("SIGSEGV", "SIGABRT", "SIGBUS", "SIGFPE", "SIGILL")

# A result of None means that the worker has exited or timed out.
type _ReplyQueue = queue.SimpleQueue[tuple[_Worker, AnalysisResult | None]]


def analyze_files(
    files: Iterable[tuple[int, AnalysisRequest]], worker_count: int, stop: threading.Event
) -> Generator[tuple[int, AnalysisResult]]:
    """Yield `(key, result)` for each `(key, request)` of `files`, in order of completion.

    Closing the generator kills the workers.
    """
    files = iter(files)
    replies: _ReplyQueue = queue.SimpleQueue()
    workers = {_Worker(replies) for _ in range(worker_count)}
    try:
        while workers and not stop.is_set():
            try:
                worker, result = replies.get(timeout=_POLL_INTERVAL_SECONDS)
            except queue.Empty:
                for worker in workers:
                    worker.add_wait_time(_POLL_INTERVAL_SECONDS)
                    if worker.has_timed_out:
                        replies.put((worker, None))
                continue
            if worker not in workers:
                continue
            key = worker.key
            if result is None:
                workers.remove(worker)
                worker.kill_process()
                result = worker.get_exit_result()
                workers.add(_Worker(replies))
            elif file := next(files, None):
                worker.submit_file(*file)
            else:
                workers.remove(worker)
                worker.kill_process()
            if key is not None:
                yield key, result
    finally:
        for worker in workers:
            worker.kill_process()


class _Worker:
    def __init__(self, replies: _ReplyQueue) -> None:
        self.key: int | None = None  # None until the first file is submitted
        self._wait_seconds = 0.0
        self._process = subprocess.Popen(
            WORKER_COMMAND,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=build_worker_environment(),
        )
        threading.Thread(target=self._read_replies, args=(replies,), daemon=True).start()

    @property
    def has_timed_out(self) -> bool:
        return self._wait_seconds > TIMEOUT_SECONDS

    def submit_file(self, key: int, request: AnalysisRequest) -> None:
        assert self._process.stdin
        self.key = key
        self._wait_seconds = 0.0
        with suppress(OSError):  # If the process has just exited, `_read_replies` reports it.
            self._process.stdin.write(msgspec.json.encode(request) + b"\n")
            self._process.stdin.flush()

    def add_wait_time(self, seconds: float) -> None:
        """Unlike a clock, a sum of poll intervals excludes time for which Segue was suspended."""
        self._wait_seconds += seconds

    def get_exit_result(self) -> AnalysisResult:
        """Return the result for the file in progress when the process exited or was killed."""
        if self.key is None:
            command = " ".join(WORKER_COMMAND)
            raise SegueError(f"Sound analysis could not start: `{command}` failed.")
        exit_code = self._process.returncode or 0
        signal_name = signal.Signals(-exit_code).name if exit_code < 0 else None
        if self.has_timed_out or signal_name == "SIGPROF":
            return AnalysisResult(failure="it took too long")
        if signal_name in (None, *_CRASH_SIGNALS):
            return AnalysisResult(failure="it crashed the decoder")
        return AnalysisResult()  # An external signal, such as at logout: the file is retried.

    def kill_process(self) -> None:
        assert self._process.stdin
        self._process.kill()
        with suppress(OSError):
            self._process.stdin.close()
        # A process that is blocked on a disconnected network drive can survive SIGKILL.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)

    def _read_replies(self, replies: _ReplyQueue) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                replies.put((self, msgspec.json.decode(line, type=AnalysisResult)))
        replies.put((self, None))
