"""Comparisons that decide whether an external playlist is one that is already stored."""

import os
from collections.abc import Sequence

from engine.library.track_reference import TrackReference
from engine.parsing.uris import display_path, list_path_variants, uri_to_path
from engine.playlists.playlist import Playlist, PlaylistEntry, compute_digest

_DURATION_TOLERANCE_SECONDS = 1  # M3U and CSV round durations to whole seconds.


def has_same_entries(external: Sequence[PlaylistEntry], stored: Sequence[PlaylistEntry]) -> bool:
    """Return whether the resolved entries `external` repeat `stored`, in the same order."""
    return len(external) == len(stored) and all(map(_is_same_entry, external, stored, strict=True))


def has_digest(playlist: Playlist, digest: bytes | None, old_source: str) -> bool:
    """Return whether `playlist` has `digest` under its own name or the stem of `old_source`."""
    stem = os.path.splitext(os.path.basename(get_source_path(old_source)))[0]
    names = {playlist.name, display_path(os.fsencode(stem))}
    return any(compute_digest(name, playlist.owner, playlist.entries) == digest for name in names)


def get_source_path(source: str) -> str:
    """Return the path of a `file:` source, or "" for any other source."""
    return str(uri_to_path(source.partition("#")[0]) or "") if source.startswith("file:") else ""


def is_missing_file(source: str) -> bool:
    path = get_source_path(source)
    return bool(path) and not os.path.exists(path)


def is_relative_path(location: str) -> bool:
    """Return whether `location` is resolved against the directory of its playlist file."""
    return bool(list_path_variants(location)) and ":" not in location and location[0] not in "\\~"


def _is_same_entry(external: PlaylistEntry, stored: PlaylistEntry) -> bool:
    """An unmatched `external` may omit fields that its file format lacks, but not alter any."""
    if isinstance(external, int) or isinstance(stored, int) or external == stored:
        return external == stored
    external_locations = _list_locations(external)
    stored_locations = _list_locations(stored)
    if external_locations or stored_locations:
        # Copies of a playlist in two directories resolve a relative location to two paths. Those
        # are different tracks only if a file exists at either.
        is_same_track = not external_locations.isdisjoint(stored_locations) or (
            external.location == stored.location
            and not any(map(os.path.exists, external_locations | stored_locations))
        )
    else:
        is_same_track = external.display_name == stored.display_name
    duration_difference = external.duration - (stored.duration or 0) if external.duration else 0
    return (
        is_same_track
        and external.display_name in ("", stored.display_name)
        and external.album in ("", stored.album)
        and abs(duration_difference) < _DURATION_TOLERANCE_SECONDS
    )


def _list_locations(reference: TrackReference) -> set[str]:
    """Return the paths or the URI that `reference` may denote, independent of its `base`."""
    location = reference.location
    # An M3U entry without a location has its display name on the location line.
    if location in ("", reference.display_name):
        return set()
    directory = uri_to_path(reference.base) if is_relative_path(location) else None
    paths = (os.path.join(directory or "", path) for path in list_path_variants(location))
    return set(map(os.path.normpath, paths)) or {location}
