"""Grouping the movements of a work by their `work` tags."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from engine.parsing.normalization import normalize_text, strip_punctuation

_MOVEMENT_NUMBER = re.compile(
    r"(?::|\s[-–—])\s+(?:[IVXL]+|\d{1,2})[a-z]?(?:[.):]|\s[-–—])\s|[,.;]?\s[IVX]+[a-z]?\.\s"
)
_COLON = re.compile(r":\s|：")


class WorkTrack(NamedTuple):
    id: int
    song_id: int
    title: str
    work: str


def parse_parent_work(work: str) -> str:
    """Return "Symphony no. 3" for "Symphony no. 3: II. Adagio", or "" if `work` has no parent."""
    # A number directly after a colon or dash is a stronger boundary than one inside a name.
    matches = sorted(_MOVEMENT_NUMBER.finditer(work), key=lambda each: each[0][0] not in ":")
    colon = _COLON.search(work)
    match = matches[0] if matches and (matches[0][0][0] == ":" or not colon) else colon
    return work[: match.start()].strip() if match else ""


def group_movements(tracks: Iterable[WorkTrack]) -> list[list[int]]:
    """Return the track ids of each work that has several songs among one album's `tracks`.

    Picard tags each movement as a work of its own, which is grouped under its parent.
    """
    tracks_by_tag = defaultdict(list)
    for track in tracks:
        tracks_by_tag[track.work].append(track)
    works: dict[str, list[WorkTrack]] = defaultdict(list)
    for tag, members in tracks_by_tag.items():
        movements = [track for track in members if track.title != tag]
        if _has_several_songs(movements):
            works[_compute_work_key(tag)] += movements
        elif parent := parse_parent_work(tag):
            works[_compute_work_key(parent)] += members
        else:
            works[_compute_work_key(tag)] += movements
    return [[track.id for track in work] for work in works.values() if _has_several_songs(work)]


def _compute_work_key(work: str) -> str:
    return strip_punctuation(normalize_text(work))


def _has_several_songs(tracks: list[WorkTrack]) -> bool:
    return len({track.song_id for track in tracks}) > 1
