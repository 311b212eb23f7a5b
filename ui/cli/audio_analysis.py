"""The `analyse` command."""

import click

from engine.errors import SegueError
from engine.formatting import format_count
from ui.cli.common import json_option, open_engine, print_json
from ui.cli.console import sanitize_text, show_progress


@click.command("analyse")
@click.option(
    "--on/--off", "enabled", default=None, help="Enable or disable analysis and its use in picks."
)
@json_option
def analyse_command(enabled: bool | None, as_json: bool) -> None:
    """Analyse the audio of new tracks now.

    The window and `segue follow` do this in the background. It is safe to interrupt.
    """
    from engine.parsing.uris import display_path

    analyzer = open_engine().audio
    if enabled is not None:
        analyzer.set_enabled(enabled)
    elif not analyzer.is_enabled:
        raise SegueError("Sound analysis is switched off. `segue analyse --on` switches it on.")
    with show_progress() as progress:
        report = analyzer.analyze_pending(progress)
    if report.is_busy and enabled is None:
        raise SegueError("Segue is already analysing sound, in another window or command.")
    for path, reason in report.failures.items():
        click.echo(sanitize_text(f"Not analysed: {display_path(path)}: {reason}"), err=True)
    total_count = int(analyzer.get_embeddings().clusters.astype(bool).sum())
    if as_json:
        print_json(
            {
                "analysed": report.analyzed_count,
                "failed": len(report.failures),
                "total": total_count,
            }
        )
    elif analyzer.is_enabled:
        tracks = format_count(report.analyzed_count, "track")
        click.echo(f"Analysed {tracks}, which makes {total_count:,} in all.")
    else:
        click.echo("Sound analysis is off, and picks no longer go by sound.")
