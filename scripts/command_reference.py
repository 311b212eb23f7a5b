"""Writes docs/commands.md from the commands' own help: `python -m scripts.command_reference`."""

import inspect
from collections import defaultdict
from pathlib import Path

import click

from ui.cli.main import main

PAGE_PATH = Path(__file__).parents[1] / "docs" / "commands.md"
INTRODUCTION = """\
# The command line

<!-- Made from the commands' help by `python -m scripts.command_reference`. -->

`segue` alone opens the window. `segue COMMAND --help` prints a command's help.

- Results go to standard output, and messages to standard error.
- An error is one line. The exit status is then 1, or 2 for a usage error, or 130 after Ctrl-C.
  A closed pipe ends Segue without a message.
- `--json` prints the structure shown, with durations in seconds, Unix timestamps and `file:` URIs.
- `SEGUE_HOME` sets the [data directory](install.md#find-your-data).
"""
# By the first command of each section. Commands are in the order in which `main` registers them.
SECTION_HEADINGS = {
    "open": "Library and playlists",
    "history": "History",
    "next": "Recommendations",
    "serve": "Other players",
}
RECOMMENDATIONS_SHAPE = "[{uri, artist, title, score, reason}]"
# The tests compare these with what the commands print.
JSON_SHAPES = {
    "analyse": "{analysed, failed, total}",
    "continue": RECOMMENDATIONS_SHAPE,
    "dial": "{dial}",
    "feedback": "[{id, kind, uri, at}]",
    "folders": "[...]",
    "forget": "{forgotten}",
    "history": "[{started_at, artist, title, album, duration, played, interest, ended, chosen_by,"
    " source, uri, id}]",
    "import": "{import_id, files, passed_over, plays, matched_plays, duplicates, totals,"
    " matched_totals, playlists, entries, matched_entries, left_out, unmatched}",
    "imports": "[{id, name, imported_at, plays, totals, playlists}]",
    "mix": RECOMMENDATIONS_SHAPE,
    "mixes": "[{name, tracks}]",
    "next": RECOMMENDATIONS_SHAPE,
    "path": RECOMMENDATIONS_SHAPE,
    "players": "[{id, name, logged, auto_queue}]",
    "playlists": "[{name, tracks, missing}]",
    "private": "{private}",
    "radio": "{artists, ...}",
    "reorder": RECOMMENDATIONS_SHAPE,
    "rules": "{dial, albums, artist_tracks, song_tracks, song_days, folders, genres, shortest,"
    " longest, spoken, christmas}",
    "scan": "{tracks, added, updated, moved, missing, playlists, unreadable}",
    "subsonic": "{url, user, songs, plays_from, mixes}",
    "tracks": "[{uri, artist, title, album, duration, available, genres, year, rating}]",
    "train": "{model, plays, seconds, ...}",
}


def render_page() -> str:
    parts = [INTRODUCTION]
    first_commands: dict[str, str] = {}
    for name, command in main.commands.items():
        if name in SECTION_HEADINGS:
            parts.append(f"## {SECTION_HEADINGS[name]}\n")
        context = click.Context(command)
        arguments = command.collect_usage_pieces(context)[1:]  # without "[OPTIONS]"
        parts.append(f"### `{' '.join(['segue', name, *arguments])}`\n")
        parts.append(f"{inspect.cleandoc(command.help)}\n")
        parts.append(_render_options(context, first_commands))
    return "\n".join(filter(None, parts))


def _render_options(context: click.Context, first_commands: dict[str, str]) -> str:
    """List the options. One that an earlier command has too is only named.

    `first_commands` maps each option's line to the first command that has it, and is updated.
    """
    name = context.command.name
    lines = []
    shared_flags = defaultdict(list)
    for option in context.command.params:
        if not isinstance(option, click.Option):
            continue
        flags, _ = option.get_help_record(context)
        text = f"`{JSON_SHAPES[name]}`" if flags == "--json" else option.help
        line = f"- `{flags}`: {text}\n"
        first_command = first_commands.setdefault(line, name)
        if first_command == name:
            lines.append(line)
        else:
            shared_flags[first_command].append(f"`{option.opts[0]}`")
    lines += [
        f"- {', '.join(flags)}: as in `{first_command}`.\n"
        for first_command, flags in shared_flags.items()
    ]
    return "".join(lines)


if __name__ == "__main__":
    PAGE_PATH.write_text(render_page(), encoding="utf-8")
