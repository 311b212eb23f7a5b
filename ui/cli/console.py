"""Terminal input and output: sanitized text, confirmation prompts and the progress line."""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from engine.progress import ProgressCallback

# Control characters, bidirectional overrides, and the surrogates that stand for non-UTF-8 bytes.
_UNSAFE_CHARACTER = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_REDRAW_INTERVAL_SECONDS = 0.1
_CLEAR_LINE = "\r\x1b[K"

force_option = click.option("--force", is_flag=True, help="Replace the file if it exists.")


def sanitize_text(text: str) -> str:
    """Return `text` as one line without terminal escapes, which tags and file names may contain."""
    return _UNSAFE_CHARACTER.sub(lambda match: " " if match[0].isspace() else "\ufffd", text)


def confirm_action(consequence: str, confirmation_flag: str) -> None:
    """Return only if the user confirms. Without a terminal, fail and name `confirmation_flag`."""
    consequence = sanitize_text(consequence)
    if not sys.stdin.isatty():
        raise click.ClickException(f"{consequence} To go ahead, add {confirmation_flag}.")
    click.confirm(f"{consequence} Go ahead?", abort=True, err=True)


def confirm_overwrite(path: Path, force: bool) -> None:
    if (path.exists() or path.is_symlink()) and not force:
        confirm_action(f"This would replace {path}.", "--force")


@contextmanager
def show_progress() -> Iterator[ProgressCallback]:
    """Yield a callback that redraws one line on standard error, if that is a terminal."""
    is_terminal = sys.stderr.isatty()
    drawn_at = 0.0

    def draw_line(stage: str, done_count: int, total_count: int | None, /) -> None:
        nonlocal drawn_at
        if is_terminal and time.monotonic() - drawn_at > _REDRAW_INTERVAL_SECONDS:
            drawn_at = time.monotonic()
            if total_count:
                counts = f"{done_count:,} of {total_count:,}"
            else:
                counts = f"{done_count:,}" if done_count else ""
            sys.stderr.write(f"{_CLEAR_LINE}{sanitize_text(stage)} {counts}")
            sys.stderr.flush()

    try:
        yield draw_line
    finally:
        if drawn_at:
            sys.stderr.write(_CLEAR_LINE)
