"""Matching track references by artist, title and album."""

import sqlite3
from collections import defaultdict
from collections.abc import Sequence

from engine.library.identity import compute_song_key
from engine.library.matching import queries
from engine.library.matching.candidates import Candidate, select_best_song, select_if_unambiguous
from engine.library.name_keys import (
    compute_artist_key,
    compute_possible_artist_keys,
    compute_title_key,
    is_generic_title,
)
from engine.library.path_tags import parse_path_tags
from engine.library.track_reference import TrackReference
from engine.parsing.uris import display_path, list_path_variants


def match_song_key(
    db: sqlite3.Connection, references: Sequence[TrackReference]
) -> dict[TrackReference, int]:
    """Match the same title by the same lead artist."""
    song_keys = {
        reference: compute_song_key(reference.artist, reference.title, reference.album)
        for reference in references
        if reference.artist and reference.title
    }
    candidates = queries.find_by_song_key(db, song_keys.values())
    return {
        reference: select_best_song(reference, candidates[key])
        for reference, key in song_keys.items()
        if key in candidates
    }


def match_credits(
    db: sqlite3.Connection, references: Sequence[TrackReference]
) -> dict[TrackReference, int]:
    """Match the same title when the artist credits differ or the title is generic.

    For example, a service credits "Ash" where the file has "Ash & Elm" or "Elm; Ash".
    """
    title_keys = {
        reference: compute_title_key(reference.title, reference.album)
        for reference in references
        if reference.title and (reference.artist or reference.album)
    }
    tracks_by_title_and_artist = defaultdict(list)
    for title_key, tracks in queries.find_by_title_key(db, title_keys.values()).items():
        for track in tracks:
            for artist_key in (*track.credited_artist_keys, ""):
                tracks_by_title_and_artist[title_key, artist_key].append(track)
    matches = {}
    for reference, title_key in title_keys.items():
        candidates = [
            track
            for artist_key in set(compute_possible_artist_keys(reference.artist)) or {""}
            for track in tracks_by_title_and_artist.get((title_key, artist_key), ())
            if _is_same_recording(reference, track, is_generic_title(title_key))
        ]
        if candidates and (track_id := select_if_unambiguous(reference, candidates)):
            matches[reference] = track_id
    return matches


def match_path_tags(
    db: sqlite3.Connection, references: Sequence[TrackReference]
) -> dict[TrackReference, int]:
    """Match references that have no artist by the artist and title parsed from their path."""
    parsed_references = {}
    for reference in references:
        if not reference.artist and (paths := list_path_variants(reference.location)):
            tags = parse_path_tags(display_path(paths[0]).replace("\\", "/").split("/"))
            parsed_references[reference] = TrackReference(
                tags.artist, tags.title, tags.album, duration=reference.duration
            )
    matches = match_song_key(db, list(parsed_references.values()))
    return {
        reference: matches[parsed]
        for reference, parsed in parsed_references.items()
        if parsed in matches
    }


def _is_same_recording(
    reference: TrackReference, track: Candidate, has_generic_title: bool
) -> bool:
    if track.matches_album(reference):
        return True
    has_different_albums = bool(reference.album and track.album)
    if not reference.artist or (has_generic_title and has_different_albums):
        return False
    if compute_artist_key(reference.artist) == compute_artist_key(track.artist):
        return True
    reference_keys = compute_possible_artist_keys(reference.artist)
    track_keys = compute_possible_artist_keys(track.artist)
    if set(reference_keys) == set(track_keys):
        return True
    # "Ash" may abbreviate "Ash & Elm" or be another artist, so no other field may disagree.
    is_subset = set(reference_keys) <= set(track_keys) or set(track_keys) <= set(reference_keys)
    if not track_keys or not is_subset:
        return False
    if reference.duration and track.duration:
        return track.matches_duration(reference)
    return not has_different_albums and (reference_keys[0] == track_keys[0] or ";" in track.artist)
