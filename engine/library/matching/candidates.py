"""Tracks that a reference may denote, and the choice between them."""

import math
from collections.abc import Sequence

import msgspec

from engine.library.name_keys import compute_possible_artist_keys, compute_release_key
from engine.library.track_reference import TrackReference
from engine.parsing.normalization import normalize_text

DURATION_TOLERANCE_SECONDS = 3.0


class Candidate(msgspec.Struct, frozen=True, gc=False):
    id: int
    song_id: int
    playability: int  # 2 for a scanned file, 1 for another player's track, 0 if unavailable
    uri: str
    artist: str
    title: str
    album: str
    album_artist: str
    duration: float | None

    @property
    def credited_artist_keys(self) -> set[str]:
        return {
            *compute_possible_artist_keys(self.artist),
            *compute_possible_artist_keys(self.album_artist),
        }

    def matches_album(self, reference: TrackReference) -> bool:
        if not reference.album:
            return False
        return compute_release_key(reference.album) == compute_release_key(self.album)

    def matches_title(self, reference: TrackReference) -> bool:
        """Compare the titles with their punctuation, which their keys omit."""
        return normalize_text(reference.title) == normalize_text(self.title)

    def matches_duration(self, reference: TrackReference) -> bool:
        if not (reference.duration and self.duration):
            return False
        return abs(reference.duration - self.duration) <= DURATION_TOLERANCE_SECONDS


def select_best_copy(reference: TrackReference, copies: Sequence[Candidate]) -> int:
    """Return the id of the copy of one song that best matches `reference`."""
    if len(copies) == 1:
        return copies[0].id
    return max(
        copies,
        key=lambda copy: (
            bool(copy.playability),
            copy.matches_album(reference),
            copy.matches_duration(reference),
            copy.playability,
            copy.uri[-4:].lower() == reference.location[-4:].lower(),
            -copy.id,
        ),
    ).id


def select_best_song(reference: TrackReference, candidates: Sequence[Candidate]) -> int:
    """Return the best copy's id for the song that best matches `reference`."""
    if len(candidates) == 1:
        return candidates[0].id
    best = max(
        candidates,
        key=lambda each: (
            each.matches_album(reference),
            each.matches_title(reference),
            -abs((each.duration or math.inf) - reference.duration) if reference.duration else 0,
            each.playability,
            -each.id,
        ),
    )
    return select_best_copy(
        reference, [each for each in candidates if each.song_id == best.song_id]
    )


def select_if_unambiguous(reference: TrackReference, candidates: Sequence[Candidate]) -> int | None:
    """Return the best copy's id if `candidates` are one song, or other fields select one."""
    for predicate in (
        None,
        Candidate.matches_album,
        Candidate.matches_duration,
        Candidate.matches_title,
    ):
        if predicate:
            candidates = [each for each in candidates if predicate(each, reference)] or candidates
        if len({candidate.song_id for candidate in candidates}) == 1:
            return select_best_copy(reference, candidates)
    return None
