"""Options and helpers that most commands use."""

import atexit
import gc
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from engine.engine import Engine

# At the default threshold, the garbage collector repeatedly traverses all rows of a large result.
_GC_THRESHOLD = 100_000

type CommandDecorator = Callable[[Callable[..., None]], Callable[..., None]]

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def combine_options(*options: CommandDecorator) -> CommandDecorator:
    def add_options(command: Callable[..., None]) -> Callable[..., None]:
        for option in reversed(options):
            command = option(command)
        return command

    return add_options


def open_engine() -> Engine:
    """Return an `Engine` that is closed when the current command ends."""
    gc.set_threshold(_GC_THRESHOLD)
    atexit.register(gc.freeze)  # Skip the collection at interpreter shutdown too.
    from engine.engine import Engine
    from player_ext.mpd.password import move_password_out_of_database

    engine = Engine()
    click.get_current_context().call_on_close(engine.close)
    move_password_out_of_database(engine)
    return engine


def print_json(value: object) -> None:
    import msgspec

    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
