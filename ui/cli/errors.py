"""Conversion of any exception in a command to a one-line message and an exit code."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from engine.errors import SegueError
from ui.cli.console import sanitize_text

EXIT_USAGE_ERROR = 2
EXIT_INTERRUPTED = 130


class _CommandError(click.ClickException):
    def __init__(self, message: str, exit_code: int = 1) -> None:
        super().__init__(sanitize_text(message))
        self.exit_code = exit_code  # type: ignore[misc]


@contextmanager
def translate_cli_errors() -> Iterator[None]:
    try:
        try:
            yield
        finally:
            _flush_stdout()
    except (click.exceptions.Exit, click.Abort) as error:
        if isinstance(error.__context__, KeyboardInterrupt):
            raise _CommandError("Interrupted.", EXIT_INTERRUPTED) from error
        raise
    except click.UsageError as error:
        cause = " ".join(error.format_message().split())
        command = error.ctx.command_path if error.ctx else "segue"
        period = "" if cause.endswith((".", "?", "?)")) else "."
        raise _CommandError(f"{cause}{period} See `{command} --help`.", EXIT_USAGE_ERROR) from error
    except (SegueError, click.ClickException) as error:
        raise _CommandError(str(error)) from error
    except KeyboardInterrupt as error:
        raise _CommandError("Interrupted.", EXIT_INTERRUPTED) from error
    except MemoryError as error:
        raise _CommandError("There is not enough memory.") from error
    except OSError as error:
        if error.errno == errno.EPIPE:
            raise  # The reader closed the pipe, as `head` does. click exits without a message.
        prefix = (
            f"{os.fsdecode(error.filename)}: " if isinstance(error.filename, str | bytes) else ""
        )
        raise _CommandError(f"{prefix}{error.strerror or error}") from error
    except Exception as error:
        raise _CommandError(f"Internal error: {error!r}.{_log_traceback()}") from error


def _flush_stdout() -> None:
    """Flush now, because a failed write at interpreter shutdown would print a traceback."""
    try:
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise OSError(error.errno, error.strerror, "standard output") from error


def _log_traceback() -> str:
    """Log the current traceback. Return a sentence that names the log, or "" on failure."""
    import traceback

    from engine.paths import DataPaths

    path = DataPaths().log_path
    with suppress(OSError), path.open("a", encoding="utf-8", errors="backslashreplace") as log:
        traceback.print_exc(file=log)
        return f" The details are in {path}."
    return ""
