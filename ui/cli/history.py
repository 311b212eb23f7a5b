"""The `history`, `forget` and `private` commands."""

import sys
import time
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import click

from engine.formatting import format_count
from ui.cli.common import json_option, open_engine, print_json
from ui.cli.console import confirm_action, confirm_overwrite, force_option, sanitize_text

if TYPE_CHECKING:
    from engine.history.types import ExportedPlay

_PLAY_COUNT = click.IntRange(1, 999_999)
_DATE_TIME = click.DateTime(["%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M:%S"])


@click.command("history")
@click.option("-n", "count", type=_PLAY_COUNT, metavar="N", help="List only the last N plays.")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Export all plays to a .csv or .jsonl file.",
)
@force_option
@json_option
def history_command(count: int | None, output: Path | None, force: bool, as_json: bool) -> None:
    """List your plays, oldest first, with id and interest."""
    history = open_engine().history
    if output:
        if count or as_json:
            raise click.UsageError("-o writes the whole log, and takes neither -n nor --json.")
        confirm_overwrite(output, force)
        history.export_plays(output)
        plays = format_count(history.count_plays(), "play")
        click.echo(f"Wrote {plays} to {sanitize_text(str(output))}.", err=True)
        return
    if as_json and count:
        print_json(history.to_exported_plays(history.get_page(0, count)[::-1]))
        return
    if as_json:
        sys.stdout.buffer.writelines(chain(history.iter_json_chunks(), [b"\n"]))
        return
    batches = [history.get_page(0, count)[::-1]] if count else history.iter_batches()
    for batch in batches:
        click.echo("".join(map(_format_play, history.to_exported_plays(batch))), nl=False)


def _format_play(play: ExportedPlay) -> str:
    started_at = time.strftime("%Y-%m-%d %H:%M", time.localtime(play.started_at))
    name = sanitize_text(" - ".join(filter(None, (play.artist, play.title))))
    return f"{play.id:>7}  {started_at}  {play.interest:4.0%}  {name}\n"


@click.command("forget")
@click.argument("plays", nargs=-1, type=int)
@click.option("--last", type=_PLAY_COUNT, metavar="N", help="Forget the last N plays.")
@click.option("--since", type=_DATE_TIME, metavar="WHEN", help="Start of the period.")
@click.option("--until", type=_DATE_TIME, metavar="WHEN", help="End of the period, exclusive.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask before forgetting a period.")
@json_option
def forget_command(
    plays: tuple[int, ...],
    last: int | None,
    since: datetime | None,
    until: datetime | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Permanently erase plays and what was learned from them.

    PLAYS are ids from `segue history`. WHEN is a local time: 2024-03-05 or "2024-03-05 18:30".
    """
    if sum(map(bool, (plays, last, since or until))) != 1:
        raise click.UsageError("Give the plays' ids, or --last, or --since and --until.")
    history = open_engine().history
    if since or until:
        try:
            start = since.timestamp() if since else float("-inf")
            end = until.timestamp() if until else float("inf")
        except (ValueError, OverflowError, OSError) as error:
            raise click.UsageError("That date is too far from today.") from error
        if (count := history.count_plays(start, end)) and not yes:
            confirm_action(f"This would erase {format_count(count, 'play')} for good.", "--yes")
        elif not count and history.has_backed_up_plays(start, end):
            if not yes:
                confirm_action(
                    "This would permanently erase plays that exist only in backups.", "--yes"
                )
            click.echo("Erasing that period from the backups.", err=True)
        erased_count = history.erase_period(start, end)
    elif unknown_ids := history.find_unknown_ids(plays):
        raise click.ClickException(
            f"No play has the id {unknown_ids[0]}, so nothing was erased. See `segue history`."
        )
    else:
        play_ids = [entry.id for entry in history.get_latest(last)] if last else plays
        erased_count = history.erase_plays(play_ids)
    if as_json:
        print_json({"forgotten": erased_count})
    else:
        click.echo(f"Forgot {format_count(erased_count, 'play')}.")


@click.command("private")
@click.argument("state", required=False, type=click.Choice(["on", "off"], case_sensitive=False))
@json_option
def private_command(state: str | None, as_json: bool) -> None:
    """Show or set private listening, which logs no plays."""
    history = open_engine().history
    if state:
        history.set_private(state == "on")
    if as_json:
        print_json({"private": history.is_private})
    else:
        status = "on: nothing is logged" if history.is_private else "off"
        click.echo(f"Private listening is {status}.")
