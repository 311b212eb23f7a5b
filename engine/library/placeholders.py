"""Placeholder tracks, which hold the plays of songs that are not in the library yet."""

from engine.library.identity import compute_song_key
from engine.library.track import Tags
from engine.library.track_reference import TrackReference
from engine.parsing.uris import PLACEHOLDER_SCHEME, display_path, list_path_variants


def describe_placeholder(reference: TrackReference) -> tuple[str, Tags]:
    """Return the URI and tags of the placeholder for `reference`.

    The URI ends with the reference's path, if any, so that it can be matched later.
    """
    paths = list_path_variants(reference.location)
    uri = PLACEHOLDER_SCHEME + compute_song_key(reference.artist, reference.title, reference.album)
    if paths or (reference.location and not reference.artist):
        uri += "\n" + reference.location.replace("\0", "")
    title = reference.title
    if not title:
        title = display_path(paths[0]).rpartition("/")[2] if paths else reference.location
    return uri, Tags(title, reference.artist, reference.album, duration=reference.duration)
