"""The `dial` and `rules` commands, which edit the recommendation settings."""

import os
from typing import TYPE_CHECKING, Any

import click

from engine.formatting import format_count
from ui.cli.common import json_option, open_engine, print_json
from ui.cli.console import sanitize_text

if TYPE_CHECKING:
    from engine.recommend.settings import ExclusionSettings, RecommendationSettings
    from engine.settings import Settings

_DIAL_PRESETS = {"familiar": 0.0, "balanced": 0.5, "discover": 1.0}


@click.command("dial")
@click.argument("position", required=False)
@json_option
def dial_command(position: str | None, as_json: bool) -> None:
    """Show or set the share of unfamiliar music.

    POSITION is `familiar`, `balanced`, `discover`, or a number from 0 to 1.
    """
    from engine.recommend.settings import DiscoverySettings

    settings = open_engine().settings
    if position is not None:
        try:
            value = _DIAL_PRESETS.get(position.lower(), position.replace(",", "."))
            settings.update_section(DiscoverySettings, dial=float(value))
        except ValueError as error:
            presets = ", ".join(_DIAL_PRESETS)
            message = f"{sanitize_text(position)} is not {presets} or a number from 0 to 1"
            raise click.ClickException(message) from error
    value = settings.get_section(DiscoverySettings).dial
    if as_json:
        print_json({"dial": value})
    else:
        click.echo(f"{value:g} (0 is Familiar, 1 is Discover)")


@click.command("rules")
@click.option("--albums/--no-albums", default=None, help="Queue whole albums, in order.")
@click.option("--artist-tracks", type=int, metavar="N", help="Tracks before an artist returns.")
@click.option("--song-tracks", type=int, metavar="N", help="Tracks before a song returns.")
@click.option("--song-days", type=float, metavar="N", help="Days before a pick returns.")
@click.option("--shortest", type=float, metavar="SECONDS", help="Exclude shorter tracks.")
@click.option("--longest", type=float, metavar="SECONDS", help="Exclude longer tracks (0: none).")
@click.option(
    "--exclude-spoken/--allow-spoken", "spoken", default=None, help="Audiobooks and podcasts."
)
@click.option(
    "--exclude-christmas/--allow-christmas",
    "christmas",
    default=None,
    help="Christmas music out of season.",
)
@click.option("--exclude-folder", "folders", multiple=True, help="A directory's path or name.")
@click.option("--exclude-genre", "genres", multiple=True, help="A genre's whole name.")
@click.option("--allow", multiple=True, help="Stop excluding this directory or genre.")
@json_option
def rules_command(allow: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Show or change the gaps and exclusions."""
    from msgspec.structs import asdict

    from engine.recommend.settings import RecommendationSettings

    engine = open_engine()
    with engine.write_transaction():
        previous = RecommendationSettings.from_settings(engine.settings)
        options |= _merge_exclusions(
            previous.exclusions, options["folders"], options["genres"], allow
        )
        _apply_options(engine.settings, previous, options)
        current = RecommendationSettings.from_settings(engine.settings)
        exclusions = current.exclusions
        if exclusions != previous.exclusions and 0 < exclusions.longest < exclusions.shortest:
            raise click.ClickException("No track would be picked: --longest is under --shortest")
    if as_json:
        print_json({key: value for section in current for key, value in asdict(section).items()})
    else:
        click.echo("\n".join(map(sanitize_text, _format_rules(current))))


def _merge_exclusions(
    exclusions: ExclusionSettings,
    added_directories: tuple[str, ...],
    added_genres: tuple[str, ...],
    allowed_names: tuple[str, ...],
) -> dict[str, tuple[str, ...]]:
    """Return the new `folders` and `genres` of `exclusions`, without `allowed_names`."""
    from engine.parsing.uris import display_path

    excluded_keys = {name.casefold() for name in (*exclusions.folders, *exclusions.genres)}
    allowed_keys: set[str] = set()
    for name in allowed_names:
        keys = {name.casefold(), _normalize_directory(name).casefold()}
        if excluded_keys.isdisjoint(keys):
            raise click.ClickException(f"{sanitize_text(name)} is not among the exclusions")
        allowed_keys |= keys
    names_by_field = {
        "folders": (*exclusions.folders, *map(_normalize_directory, added_directories)),
        "genres": (*exclusions.genres, *map(display_path, added_genres)),
    }
    return {
        field: tuple(name for name in dict.fromkeys(names) if name.casefold() not in allowed_keys)
        for field, names in names_by_field.items()
    }


def _normalize_directory(name: str) -> str:
    """Return the absolute path if `name` is an existing directory, and otherwise `name`."""
    from engine.parsing.uris import display_path

    path = os.path.expanduser(name)
    return display_path(os.path.abspath(path) if os.path.isdir(path) else name)


def _apply_options(
    settings: Settings, previous: RecommendationSettings, options: dict[str, Any]
) -> None:
    """Store each changed value of `options`, whose keys are the names of settings fields."""
    import msgspec

    for section in previous:
        for field, previous_value in msgspec.structs.asdict(section).items():
            if options.get(field) in (None, previous_value):
                continue
            try:
                settings.update_section(type(section), **{field: options[field]})
            except msgspec.ValidationError as error:
                flag = "--" + field.replace("_", "-")
                raise click.ClickException(f"{flag} cannot be {options[field]:g}") from error


def _format_rules(settings: RecommendationSettings) -> list[str]:
    discovery, cooldowns, exclusions = settings
    filters = {
        f"tracks under {exclusions.shortest:g} s": exclusions.shortest,
        f"tracks over {exclusions.longest:g} s": exclusions.longest,
        "audiobooks and podcasts": exclusions.spoken,
        "Christmas music out of season": exclusions.christmas,
    }
    return [
        f"Dial: {discovery.dial:g}",
        f"Albums mode: {'on' if discovery.albums else 'off'}",
        f"No artist returns within {format_count(cooldowns.artist_tracks, 'track')}",
        f"No song returns within {format_count(cooldowns.song_tracks, 'track')}"
        f" or, in a large library, {cooldowns.song_days:g} days",
        *(f"Excluded: {name}" for name, is_enabled in filters.items() if is_enabled),
        *(f"Excluded folder: {name}" for name in exclusions.folders),
        *(f"Excluded genre: {name}" for name in exclusions.genres),
    ]
