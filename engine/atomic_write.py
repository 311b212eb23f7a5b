"""Atomic, durable file writes: a crash leaves either the old contents or the new."""

import errno
import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

STALE_AFTER_SECONDS = 600
# The errors of file systems that do not implement a kind of sync.
_UNSUPPORTED_ERRNOS = (errno.EINVAL, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOTTY, errno.EBADF)


def sync_file(descriptor: int) -> None:
    """Flush to permanent storage. On macOS, `fsync` alone leaves data in the drive's cache."""
    if (full_sync := getattr(fcntl, "F_FULLFSYNC", None)) is not None:
        try:
            fcntl.fcntl(descriptor, full_sync)
            return
        except OSError as error:
            if error.errno not in _UNSUPPORTED_ERRNOS:
                raise
    os.fsync(descriptor)


def sync_directory(directory: Path) -> None:
    """Make the renames, creations and deletions in `directory` survive a power failure."""
    try:
        descriptor = os.open(directory, os.O_RDONLY)
    except PermissionError:
        return  # A directory can be writable without being readable.
    try:
        sync_file(descriptor)
    except OSError as error:
        if error.errno not in _UNSUPPORTED_ERRNOS:
            raise
    finally:
        os.close(descriptor)


def create_directory(directory: Path, mode: int = 0o777) -> None:
    """Durably create `directory` and its missing parents. `mode` applies only to `directory`."""
    if not directory.is_dir():
        create_directory(directory.parent)
        directory.mkdir(mode, exist_ok=True)
        sync_directory(directory.parent)


@contextmanager
def write_atomically(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Yield a temporary file, which is synced and renamed to `path` if the block succeeds."""
    temporary_path = path.with_name(f".segue-{os.urandom(6).hex()}.part")
    try:
        with open(
            temporary_path, "xb", opener=lambda name, flags: os.open(name, flags, mode)
        ) as file:
            yield file
            file.flush()
            sync_file(file.fileno())
        temporary_path.replace(path)
        sync_directory(path.parent)
    finally:
        temporary_path.unlink(missing_ok=True)


def delete_stale_temporary_files(directory: Path) -> None:
    """Delete the temporary files of killed processes. Recent ones may still be in use."""
    with suppress(OSError):
        # The final "*" matches the journal that SQLite creates beside a temporary database.
        for temporary_path in directory.glob(".segue-*.part*"):
            if abs(time.time() - temporary_path.stat().st_mtime) > STALE_AFTER_SECONDS:
                temporary_path.unlink()
