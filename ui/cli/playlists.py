"""The `playlists`, `export` and `copy` commands."""

from pathlib import Path

import click

from engine.formatting import format_count
from ui.cli.common import json_option, open_engine, print_json
from ui.cli.console import confirm_overwrite, force_option, sanitize_text, show_progress


@click.command("playlists")
@json_option
def playlists_command(as_json: bool) -> None:
    """List the playlists and their missing entries.

    A second playlist named Mix is "Mix (2)" in every command.
    """
    engine = open_engine()
    with engine.read_transaction():
        playlists = engine.playlists.list_playlists()
        labels = engine.playlists.get_labels()
        tracks = engine.tracks.get_tracks(
            {track_id for playlist in playlists for track_id in playlist.track_ids}
            if as_json
            else ()
        )
    if as_json:
        print_json(
            [
                {
                    "name": playlist.name,
                    "tracks": [tracks[track_id].uri for track_id in playlist.track_ids],
                    "missing": [reference.display_text for reference in playlist.missing],
                }
                for playlist in playlists
            ]
        )
        return
    for playlist in playlists:
        label = sanitize_text(labels[playlist.id])
        click.echo(f"{label}\t{format_count(len(playlist.track_ids), 'track')}")
        for reference in playlist.missing:
            click.echo(f"  missing: {sanitize_text(reference.display_text)}")


@click.command("export")
@click.argument("playlist_name", metavar="PLAYLIST")
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write: .m3u8, .xspf or .csv.",
)
@click.option("--relative", is_flag=True, help="Write paths relative to the file's directory.")
@force_option
def export_command(playlist_name: str, output: Path, relative: bool, force: bool) -> None:
    """Write a playlist to a file.

    PLAYLIST is a name or a playlist file.
    """
    engine = open_engine()
    playlist = engine.playlists.open_playlist(playlist_name)
    confirm_overwrite(output, force)
    if warning := engine.exporter.write_playlist(
        playlist.entries, output, playlist.name, relative=relative, overwrite=True
    ):
        click.echo(warning, err=True)
    if playlist.missing:
        click.echo(
            f"Kept {format_count(len(playlist.missing), 'line')} that matched no track", err=True
        )


@click.command("copy")
@click.argument("playlist_name", metavar="PLAYLIST")
@click.argument(
    "output_directory", metavar="DIRECTORY", type=click.Path(file_okay=False, path_type=Path)
)
def copy_command(playlist_name: str, output_directory: Path) -> None:
    """Copy a playlist and its audio files to DIRECTORY."""
    engine = open_engine()
    playlist = engine.playlists.open_playlist(playlist_name)
    with show_progress() as progress:
        report = engine.exporter.copy_to_directory(
            playlist.entries, output_directory, playlist.name, progress
        )
    for name in report.skipped_entries:
        click.echo(f"No file for {sanitize_text(name)}", err=True)
    copied = format_count(report.copied_count, "file")
    existing = f" ({report.existing_count:,} there already)" if report.existing_count else ""
    click.echo(sanitize_text(f"Copied {copied}{existing} and wrote {report.playlist_path}"))
