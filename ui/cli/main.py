"""The `segue` command. Commands import the engine only when they run, to keep `--help` fast."""

from typing import Any

import click

from ui.cli import (
    audio_analysis,
    backups,
    feedback,
    follow,
    history,
    imports,
    library,
    mixes,
    playlists,
    preferences,
    recommendations,
    serve,
    subsonic,
    training,
    window,
)
from ui.cli.errors import translate_cli_errors


class _ErrorTranslatingGroup(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with translate_cli_errors():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with translate_cli_errors():
            return super().invoke(ctx)


@click.group(
    "segue",
    cls=_ErrorTranslatingGroup,
    commands=[
        window.open_command,
        library.scan_command,
        library.folders_command,
        library.tracks_command,
        playlists.playlists_command,
        playlists.export_command,
        playlists.copy_command,
        audio_analysis.analyse_command,
        history.history_command,
        history.forget_command,
        history.private_command,
        imports.import_command,
        imports.imports_command,
        backups.backup_command,
        backups.restore_command,
        recommendations.next_command,
        recommendations.continue_command,
        mixes.mix_command,
        mixes.radio_command,
        mixes.mixes_command,
        mixes.path_command,
        mixes.reorder_command,
        feedback.feedback_command,
        feedback.rate_command,
        preferences.dial_command,
        preferences.rules_command,
        training.train_command,
        serve.serve_command,
        follow.follow_command,
        follow.players_command,
        subsonic.subsonic_command,
    ],
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="segue")
@click.pass_context
def main(context: click.Context) -> None:
    """Segue learns what you play and skip, and picks what comes next.

    With no command, it opens the window.
    """
    if context.invoked_subcommand is None:
        context.invoke(window.open_command)
