"""Matching track references by their location."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain, takewhile
from urllib.parse import unquote_to_bytes

from engine.library.identity import split_normalized_path
from engine.library.matching import queries
from engine.library.matching.candidates import Candidate, select_if_unambiguous
from engine.library.name_keys import (
    DISC_DIRECTORY_PATTERN,
    compute_artist_key,
    compute_possible_artist_keys,
    is_common_album,
    is_generic_title,
)
from engine.library.path_tags import is_generic_directory
from engine.library.track_reference import TrackReference
from engine.parsing.normalization import normalize_text, strip_punctuation
from engine.parsing.uris import (
    TimeRange,
    display_path,
    list_path_variants,
    path_to_uri,
    split_time_range,
    uri_to_path,
)

_START_TOLERANCE_SECONDS = 1  # Some programs write whole seconds.


def match_exact_path(
    db: sqlite3.Connection, references: Sequence[TrackReference]
) -> dict[TrackReference, int]:
    """Match the exact URI or path, or else the path with symbolic links resolved."""
    paths_by_reference = {
        reference: _list_absolute_paths(reference) for reference in references if reference.location
    }
    uris = {
        reference: [reference.location, *map(path_to_uri, paths)]
        for reference, paths in paths_by_reference.items()
    }
    matches = _match_first_uri(db, uris)
    resolved_uris = {
        reference: [path_to_uri(os.path.realpath(path)) for path in paths if os.path.exists(path)]
        for reference, paths in paths_by_reference.items()
        if reference not in matches
    }
    return matches | _match_first_uri(db, resolved_uris)


def match_path_suffix(
    db: sqlite3.Connection, references: Sequence[TrackReference]
) -> dict[TrackReference, int]:
    """Match the track that shares the longest path suffix, if that suffix is distinctive."""
    paths_by_reference = {
        reference: [split_normalized_path(path) for path in list_path_variants(reference.location)]
        for reference in references
        if reference.location
    }
    suffix_index = _build_suffix_index(db, list(chain.from_iterable(paths_by_reference.values())))
    # The dummy file name keeps a dot in the directory's name from being read as an extension.
    roots = [split_normalized_path(f"{path}/-")[:-1] for path in queries.list_music_directories(db)]
    matches = {}
    for reference, paths in paths_by_reference.items():
        for parts in paths:
            suffixes = (tuple(parts[-length:]) for length in range(1, len(parts) + 1))
            if not (shared_suffixes := list(takewhile(suffix_index.__contains__, suffixes))):
                continue
            suffix = shared_suffixes[-1]
            is_generic = _is_generic_file_name(suffix[-1]) and not any(
                map(_is_distinctive_directory, suffix[:-1])
            )
            if is_generic and (len(suffix) in (1, len(parts)) or len(suffix_index[suffix]) > 1):
                continue
            candidates = [
                track
                for track, track_parts in suffix_index[suffix]
                if _is_sufficient_suffix(suffix, parts, track, track_parts[: -len(suffix)] in roots)
                and not _is_different_recording(reference, track)
                and _matches_range(reference, track)
            ]
            if track_id := select_if_unambiguous(reference, candidates):
                matches[reference] = track_id
                break
    return matches


def match_divided_files(
    db: sqlite3.Connection,
    references: Sequence[TrackReference],
    matches: Mapping[TrackReference, int],
) -> dict[TrackReference, list[int]]:
    """Return the cue sheet's tracks, in order, for each reference to all of a divided file.

    `matches` has the results of the other strategies. An entry with the path of such a file
    denotes one of its tracks if it has that track's tags, and is not longer than any track.
    """
    range_ids = queries.select_range_ids(db, matches.values())
    uris_by_reference = {
        reference: [path_to_uri(path) for path in _list_absolute_paths(reference)]
        for reference in references
        if (reference not in matches or matches[reference] in range_ids)
        and not split_time_range(reference.location)[1]
    }
    ranges = queries.find_ranges_by_file_uri(db, chain.from_iterable(uris_by_reference.values()))
    track_ids = {}
    for reference, uris in uris_by_reference.items():
        tracks = next((ranges[uri] for uri in uris if uri in ranges), [])
        # Ranges that were deleted from the sheet are unavailable while the others are not.
        tracks = [track for track in tracks if track.playability] or tracks
        max_duration = max((track.duration or 0 for track in tracks), default=0)
        is_whole_file = reference not in matches
        if reference.duration:
            is_whole_file = reference.duration > max_duration + _START_TOLERANCE_SECONDS
        if tracks and is_whole_file:
            tracks.sort(key=lambda track: (split_time_range(track.uri)[1] or TimeRange(0)).start)
            track_ids[reference] = [track.id for track in tracks]
    return track_ids


def _matches_range(reference: TrackReference, track: Candidate) -> bool:
    """Whether `reference` denotes the part of its file that `track` is."""
    reference_range = split_time_range(reference.location)[1]
    track_range = split_time_range(track.uri)[1]
    if reference_range is None:
        return track_range is None
    duration = track.duration or 0
    if track_range is None:  # A playlist entry may only trim an ordinary file's intro or outro.
        return (reference_range.end or duration) - reference_range.start > duration / 2
    return abs(reference_range.start - track_range.start) < _START_TOLERANCE_SECONDS


def _build_suffix_index(
    db: sqlite3.Connection, paths: Sequence[list[str]]
) -> dict[tuple[str, ...], list[tuple[Candidate, list[str]]]]:
    """Index the tracks that share a file name with `paths` by each suffix of their own path."""
    distinctive_names = (parts[-1] for parts in paths if not _is_generic_file_name(parts[-1]))
    candidates = queries.find_by_file_key(db, distinctive_names)
    # Thousands of files may be named "01", so those must also match the directory name.
    generic_paths = [parts for parts in paths if _is_generic_file_name(parts[-1])]
    if parent_names := {parts[-2] for parts in generic_paths if len(parts) > 1}:
        directory_ids = [
            directory_id
            for directory_id, uri in queries.list_track_directories(db)
            if _normalize_directory_name(uri.rpartition("/")[2]) in parent_names
        ]
        if directory_ids:
            generic_names = (parts[-1] for parts in generic_paths)
            candidates |= queries.find_by_file_key_in_directories(db, generic_names, directory_ids)
    suffix_index = defaultdict(list)
    for track in chain.from_iterable(candidates.values()):
        for parts in map(split_normalized_path, list_path_variants(track.uri)[:1]):
            for start in range(len(parts)):
                suffix_index[tuple(parts[start:])].append((track, parts))
    return suffix_index


@lru_cache(maxsize=20_000)
def _normalize_directory_name(quoted_name: str) -> str:
    return normalize_text(display_path(unquote_to_bytes(quoted_name.removeprefix("mpd:"))))


def _is_generic_file_name(name: str) -> bool:
    return is_generic_title(strip_punctuation(name))


def _is_sufficient_suffix(
    suffix: Sequence[str], parts: list[str], track: Candidate, starts_at_root: bool
) -> bool:
    """Whether the `suffix` that the path `parts` shares with `track` identifies the track.

    A file name alone, "CD 1/01" or "Greatest Hits/01" could belong to any artist.
    `starts_at_root` means that `suffix` is the track's whole path below a music directory.
    """
    if starts_at_root or len(suffix) == len(parts):
        return True
    artist_key = compute_artist_key(track.artist)
    names_artist = bool(artist_key) and artist_key in strip_punctuation(" ".join(parts[-4:]))
    evidence_count = sum(map(_is_distinctive_directory, suffix[:-1])) + names_artist
    if _is_generic_file_name(suffix[-1]) and _is_distinctive_directory(parts[-len(suffix) - 1]):
        return evidence_count > 1  # The directory before the suffix may name another artist.
    return evidence_count > 0


def _is_distinctive_directory(name: str) -> bool:
    is_generic = is_generic_directory(name) or DISC_DIRECTORY_PATTERN.match(name)
    return not (is_generic or is_common_album(strip_punctuation(name)))


def _is_different_recording(reference: TrackReference, track: Candidate) -> bool:
    """Whether the artists differ, and the durations do not show the recordings to be equal."""
    if track.matches_duration(reference) or not (reference.artist and track.artist):
        return False
    return track.credited_artist_keys.isdisjoint(compute_possible_artist_keys(reference.artist))


def _list_absolute_paths(reference: TrackReference) -> list[str]:
    base = uri_to_path(reference.base) or ""
    variants = list_path_variants(reference.location)
    paths = (os.path.join(base, os.path.expanduser(path)) for path in variants)
    return [os.path.normpath(path) for path in paths if os.path.isabs(path)]


def _match_first_uri(
    db: sqlite3.Connection, uris_by_reference: dict[TrackReference, list[str]]
) -> dict[TrackReference, int]:
    """Return, for each reference, the track id of the first of its URIs that is in the library."""
    candidates = queries.find_by_uri(db, chain.from_iterable(uris_by_reference.values()))
    uris_of_ranges = {
        reference: uris
        for reference, uris in uris_by_reference.items()
        if split_time_range(reference.location)[1]
    }
    matches = {
        reference: candidates[uri][0].id
        for reference, uris in uris_by_reference.items()
        if reference not in uris_of_ranges
        for uri in reversed(uris)
        if uri in candidates
    }
    ranges = queries.find_ranges_by_file_uri(db, chain.from_iterable(uris_of_ranges.values()))
    for reference, uris in uris_of_ranges.items():
        tracks = [
            track
            for uri in uris
            for track in (*candidates.get(uri, ()), *ranges.get(uri, ()))
            if _matches_range(reference, track)
        ]
        if tracks:
            fragment = reference.location[reference.location.rindex("#") :]
            best = max(tracks, key=lambda track: (track.uri.endswith(fragment), track.playability))
            matches[reference] = best.id
    return matches
