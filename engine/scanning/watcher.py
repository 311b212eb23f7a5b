"""Decides when the music directories need another scan."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from subprocess import DEVNULL, PIPE, Popen

from engine.processes import build_worker_command

# Network drives and the targets of symbolic links send no file system events.
RESCAN_INTERVAL_SECONDS = 900.0
POLL_INTERVAL_SECONDS = 1.0
# The messages of the watcher process.
CHANGED = b"!"
UNCHANGED = b"."


def generate_scan_triggers(
    list_roots: Callable[[], list[bytes]], stop: threading.Event
) -> Iterator[None]:
    """Yield immediately, and then whenever a file may have changed, until `stop` is set."""
    while not stop.is_set():
        watched_inodes = _get_inodes(list_roots())
        next_rescan_time = 0.0
        # The first poll returns after the watches are installed, so no change is missed.
        for has_changed in _poll_changes(list(watched_inodes), stop):
            if has_changed or time.monotonic() > next_rescan_time:
                yield
                next_rescan_time = time.monotonic() + RESCAN_INTERVAL_SECONDS
            if _get_inodes(list_roots()) != watched_inodes:
                break


def _get_inodes(directories: list[bytes]) -> dict[str, tuple[int, int]]:
    """Return `(device, inode)` by existing directory. A mount or unmount changes the result."""
    inodes = {}
    for directory in directories:
        try:
            stat_result = os.stat(directory)
        except OSError:
            continue
        inodes[os.fsdecode(directory)] = (stat_result.st_dev, stat_result.st_ino)
    return inodes


def _poll_changes(directories: list[str], stop: threading.Event) -> Iterator[bool]:
    """Yield about once a second whether a file in `directories` may have changed."""
    if directories:
        command = build_worker_command("engine.scanning.watcher_process", *directories)
        with Popen(command, bufsize=0, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as process:
            assert process.stdout
            try:
                while (messages := process.stdout.read(2**16)) and not stop.is_set():
                    yield CHANGED in messages
            finally:
                process.kill()
    # The process exits at the system's limit of watches. Only periodic rescans remain then.
    while not stop.is_set():
        yield False
        stop.wait(POLL_INTERVAL_SECONDS)
