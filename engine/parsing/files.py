"""Reading input files within a size limit, and naming the file in error messages."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from engine.errors import BadInputError
from engine.parsing.uris import display_path

MEGABYTE = 2**20


@contextmanager
def prefix_errors(path: Path | str) -> Iterator[None]:
    """Re-raise `OSError` and `BadInputError` as a `BadInputError` that starts with `path`."""
    try:
        yield
    except OSError as error:
        raise BadInputError(f"{display_path(path)}: {error.strerror or error}") from error
    except BadInputError as error:
        raise BadInputError(f"{display_path(path)}: {error}") from error


def validate_file_size(size_bytes: int, max_bytes: int) -> None:
    """Raise `BadInputError` if `size_bytes` is 0 or exceeds `max_bytes`."""
    if size_bytes > max_bytes:
        raise BadInputError(f"it is larger than the limit of {max_bytes // MEGABYTE:,} MB")
    if not size_bytes:
        raise BadInputError("it is empty")


def read_bytes(path: Path, max_bytes: int) -> bytes:
    """Return the contents of `path`, which must be a regular file of 1 to `max_bytes` bytes."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise BadInputError("it is not a file")
    validate_file_size(status.st_size, max_bytes)
    return path.read_bytes()
