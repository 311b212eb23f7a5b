"""Reads metadata in a process pool, which uses several cores and frees the window's GIL."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import batched

import msgspec

from engine.errors import SegueError
from engine.scanning.messages import FileMetadata, ReadFailure, ReadRequest
from engine.scanning.metadata_reader import read_metadata

# For fewer files, starting the processes takes more time than it saves.
MIN_FILES_FOR_POOL = 300
_MAX_WORKER_COUNT = 8
_CHUNK_SIZE = 64
_NICENESS = 10
# MessagePack is several times faster than the pool's pickling.
_decode_results = msgspec.msgpack.Decoder(list[FileMetadata | ReadFailure]).decode


def read_files(requests: Sequence[ReadRequest]) -> Generator[FileMetadata | ReadFailure]:
    """Yield a result for each request, in order. Closing the generator cancels the rest."""
    if len(requests) < MIN_FILES_FOR_POOL:
        yield from map(read_metadata, requests)
        return
    worker_count = min(os.cpu_count() or 1, _MAX_WORKER_COUNT)
    start_method = _choose_start_method()
    pool = ProcessPoolExecutor(
        worker_count, multiprocessing.get_context(start_method), _initialize_worker, (start_method,)
    )
    try:
        for encoded_results in pool.map(_read_chunk, batched(requests, _CHUNK_SIZE, strict=False)):
            yield from _decode_results(encoded_results)
    except BrokenProcessPool as error:
        raise SegueError("A process that was reading tags was killed; scan again") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _read_chunk(requests: Sequence[ReadRequest]) -> bytes:
    return msgspec.msgpack.encode([read_metadata(request) for request in requests])


def _choose_start_method() -> str:
    """Forking is much faster, but unsafe while another thread may hold a lock, as in the window."""
    is_single_threaded = (
        threading.current_thread() is threading.main_thread() and threading.active_count() == 1
    )
    return "fork" if is_single_threaded and sys.platform == "linux" else "spawn"


def _initialize_worker(start_method: str) -> None:
    if start_method == "spawn" and sys.platform != "win32":
        os.nice(_NICENESS)  # The parent runs a window or a player, which has priority.
    gc.freeze()  # Otherwise a collection would copy every page inherited from the parent.
    gc.set_threshold(20_000)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides when to stop.
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
