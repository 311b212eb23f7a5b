"""The `feedback` and `rate` commands."""

import os
from typing import TYPE_CHECKING

import click

from engine.formatting import format_count
from ui.cli.common import json_option, open_engine, print_json
from ui.cli.console import sanitize_text

if TYPE_CHECKING:
    from engine.engine import Engine

# The values of `FeedbackKind`, repeated so that `--help` does not import the engine.
FEEDBACK_KINDS = ("more", "not-now", "not-for-playlist", "never", "never-artist")


@click.command("feedback")
@click.argument("kind", required=False, type=click.Choice(FEEDBACK_KINDS, case_sensitive=False))
@click.argument("track", nargs=-1)
@click.option("--playlist", metavar="NAME", help="The playlist for `not-for-playlist`.")
@click.option(
    "--undo", type=click.IntRange(1, 10**15), metavar="ID", help="Delete this feedback entry."
)
@json_option
def feedback_command(
    kind: str | None, track: tuple[str, ...], playlist: str | None, undo: int | None, as_json: bool
) -> None:
    """Give feedback on a track, or list past feedback.

    TRACK is a file, a URI, or search words that match one song. The default is the last track
    played.
    """
    import time

    from engine.recommend.types import FeedbackKind

    if bool(playlist) != (kind == FeedbackKind.NOT_FOR_PLAYLIST) or (undo and kind):
        raise click.UsageError("--playlist goes with not-for-playlist, and --undo goes alone.")
    engine = open_engine()
    entries = engine.feedback.list_entries()
    if undo:
        if not engine.feedback.remove_entry(undo):
            raise click.ClickException(f"There is no remark {undo}")
        entries = [entry for entry in entries if entry.id == undo]
    elif kind:
        playlist_id = engine.playlists.open_playlist(playlist).id if playlist else None
        track_id = find_track_id(engine, " ".join(track), kind)
        entry_id = engine.feedback.add_entry(FeedbackKind(kind), track_id, time.time(), playlist_id)
        entries = [entry for entry in engine.feedback.list_entries() if entry.id == entry_id]
    if as_json:
        print_json(
            [
                {"id": entry.id, "kind": entry.kind, "uri": entry.track.uri, "at": entry.given_at}
                for entry in entries
            ]
        )
        return
    for entry in entries:
        subject = sanitize_text(entry.subject)
        click.echo(f"{'Undone' if undo else entry.id}\t{entry.kind.label}\t{subject}")


@click.command("rate")
@click.argument("stars", type=click.IntRange(0, 5), metavar="STARS")
@click.argument("track", nargs=-1)
def rate_command(stars: int, track: tuple[str, ...]) -> None:
    """Rate a song from 1 to 5 stars, or 0 to clear.

    TRACK is as in `segue feedback`. Several files or URIs rate several songs.
    """
    import time

    from engine.parsing.uris import display_path

    engine = open_engine()
    uris = engine.tracks.get_ids_by_uri(map(display_path, track))
    has_locations = any(os.path.isfile(query) or query in uris for query in track)
    queries = track if has_locations else [" ".join(track)]
    track_ids = [find_track_id(engine, query) for query in queries]
    engine.ratings.set_rating(track_ids, stars, time.time())
    for rated in engine.tracks.get_tracks(track_ids).values():
        rating = format_count(stars, "star") if stars else "No rating"
        cells = (rating, rated.tags.artist, rated.tags.title)
        click.echo("\t".join(map(sanitize_text, cells)), err=True)


def find_track_id(engine: Engine, query: str, kind: str = "") -> int:
    """Resolve `query` (a path, a URI or search words) to one song, or one artist for that `kind`.

    An empty `query` selects the last track played.
    """
    from engine.library.track_reference import TrackReference
    from engine.library.types import SearchQuery
    from engine.parsing.uris import display_path, path_to_uri

    if not query:
        if not (latest_plays := engine.history.get_latest(1)):
            raise click.ClickException("Nothing has been played yet, so name a track")
        return latest_plays[0].track.id
    if os.path.isfile(query):
        reference = TrackReference(location=path_to_uri(os.path.abspath(query)))
        track_ids = [engine.matcher.find_track_id(reference) or 0]
    else:
        query = display_path(query)
        track_ids = [*engine.tracks.get_ids_by_uri([query]).values()]
        if not track_ids:
            track_ids = [*engine.search.find_track_ids(SearchQuery(query, matches_years=False))]
    tracks = engine.tracks.get_tracks(track_ids).values()
    key = query.casefold()
    if kind == "never-artist":
        noun = "artist"
        matches = {track.tags.artist.casefold(): track for track in tracks}
        exact_matches = [matches[key]] if key in matches else []
    else:
        noun = "song"
        matches = {str(track.song_id): track for track in tracks}
        exact_matches = [track for track in matches.values() if track.tags.title.casefold() == key]
    candidates = exact_matches or list(matches.values())
    if len(candidates) != 1:
        advice = ": add words, or name the file" if candidates else ""
        match_count = format_count(len(candidates), noun)
        raise click.ClickException(f"{sanitize_text(query)} matches {match_count}{advice}")
    return candidates[0].id
