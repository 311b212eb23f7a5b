"""Deciding which tracks with the same names or recording id are copies of one recording."""

import math
import re
from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from operator import attrgetter

import msgspec

from engine.parsing.normalization import normalize_text

# Masterings of one recording differ by fades and silence. A conflict must exceed both limits.
_MASTERING_TOLERANCE_SECONDS = 15
_MASTERING_TOLERANCE_FRACTION = 0.1
_RIP_TOLERANCE_SECONDS = 3
_DUPLICATE_FILE_TOLERANCE_SECONDS = 0.5
# A track is compared with this many longer and shorter songs, which keeps the time linear.
_NEIGHBOR_COUNT = 4
_WORD = re.compile(r"\w+")


class SongTrack(msgspec.Struct, frozen=True, gc=False):
    id: int
    base_key: str
    key: str
    version_key: str
    artist_key: str
    album_id: int
    directory_uri: str
    uri: str
    artist: str
    title: str
    album: str
    work: str
    disc: int | None
    number: int | None
    duration: float  # 0 if unknown
    mbid: str
    is_reference: bool  # a placeholder made from a play, whose details are unreliable


class Song:
    def __init__(self, track: SongTrack) -> None:
        self.tracks: list[SongTrack] = []
        self.first_track = track
        self.duration = track.duration
        self._mbid = ""
        self._work = ""
        self._base_keys: set[str] = set()
        self._tracks_by_album: dict[int, SongTrack] = {}
        self.add_track(track)

    def add_track(self, track: SongTrack) -> None:
        self.tracks.append(track)
        self._mbid = self._mbid or track.mbid
        self._work = self._work or track.work
        self._base_keys.add(track.base_key)
        if track.album_id:
            self._tracks_by_album.setdefault(track.album_id, track)

    def accepts_track(self, track: SongTrack) -> bool:
        sibling = self._tracks_by_album.get(track.album_id)
        if sibling and not track.is_reference and _are_distinct_on_album(track, sibling):
            return False
        has_same_names = track.base_key in self._base_keys
        if track.is_reference:
            return has_same_names
        tolerance = max(_MASTERING_TOLERANCE_SECONDS, _MASTERING_TOLERANCE_FRACTION * self.duration)
        has_same_duration = _get_duration_difference(track, self.first_track) <= tolerance
        if self._mbid and track.mbid:
            return self._mbid == track.mbid and (has_same_names or has_same_duration)
        return (
            has_same_names
            and has_same_duration
            and track.artist_key == self.first_track.artist_key
            and not _are_distinct_works(track.work, self._work)
        )

    def score_track(self, track: SongTrack) -> tuple[float, ...]:
        """Return a value that is greater if `track` is more likely a copy of this song."""
        first = self.first_track
        return (
            track.album_id in self._tracks_by_album,
            normalize_text(track.title) == normalize_text(first.title),
            -round(_get_duration_difference(track, first), 1) if first.duration else -math.inf,
            (track.disc or 1, track.number) == (first.disc or 1, first.number),
            -first.id,
        )


def cluster_songs(tracks: Sequence[SongTrack]) -> list[Song]:
    """Partition `tracks` into recordings."""
    album_sizes = Counter(track.album_id for track in tracks if track.album_id)
    songs: list[Song] = []
    songs_by_base_key: dict[str, list[Song]] = defaultdict(list)  # sorted by duration
    songs_by_hint: dict[Hashable, Song] = {}
    get_duration = attrgetter("duration")
    # The tracks with the most evidence define the songs, and the others then choose among them.
    for track in sorted(
        tracks,
        key=lambda track: (
            track.is_reference,
            -album_sizes[track.album_id],
            not track.mbid,
            not track.number,
            not track.duration,
            track.id,
        ),
    ):
        neighbors = songs_by_base_key[track.base_key]
        index = bisect_left(neighbors, track.duration, key=get_duration)
        hints = list(_iterate_hints(track))
        song = songs_by_hint.get(track.mbid)
        if not (song and song.accepts_track(track)):
            candidates = {songs_by_hint[hint] for hint in hints if hint in songs_by_hint}
            candidates.update(neighbors[max(index - _NEIGHBOR_COUNT, 0) : index + _NEIGHBOR_COUNT])
            accepting = [each for each in candidates if each.accepts_track(track)]
            song = max(accepting, key=lambda each: each.score_track(track), default=None)
        if song:
            song.add_track(track)
        else:
            songs.append(song := Song(track))
        if song.first_track is track or song.first_track.base_key != track.base_key:
            insort(neighbors, song, key=get_duration)
        for hint in hints:
            songs_by_hint.setdefault(hint, song)
    return songs


def has_distinct_pieces(songs: Sequence[Song]) -> bool:
    """Whether `songs` only share a title, as opposed to being versions of one composition."""
    album_ids = Counter(
        album_id for song in songs for album_id in {track.album_id for track in song.tracks} - {0}
    )
    works = [track.work for song in songs for track in song.tracks if track.work]
    return max(album_ids.values(), default=0) > 1 or any(
        _are_distinct_works(work, works[0]) for work in works
    )


def _iterate_hints(track: SongTrack) -> Iterator[Hashable]:
    """Yield keys that `track` probably shares with its copies."""
    if track.mbid:
        yield track.mbid
    yield track.title, track.disc or 1, track.number
    yield track.base_key, track.album_id, track.disc or 1, track.number


def _are_distinct_on_album(first: SongTrack, second: SongTrack) -> bool:
    if second.is_reference:
        return False
    if first.disc and second.disc and first.disc != second.disc:
        return True
    if first.number and second.number:
        return (first.disc or 1, first.number) != (second.disc or 1, second.number)
    difference = _get_duration_difference(first, second)
    is_same_directory = first.directory_uri and first.directory_uri == second.directory_uri
    if is_same_directory and first.uri[-4:] == second.uri[-4:]:  # the same format
        return difference > _DUPLICATE_FILE_TOLERANCE_SECONDS or first.title != second.title
    return difference > _RIP_TOLERANCE_SECONDS


def _get_duration_difference(first: SongTrack, second: SongTrack) -> float:
    return abs(first.duration - second.duration) if first.duration and second.duration else 0


@lru_cache(maxsize=1024)
def _are_distinct_works(first: str, second: str) -> bool:
    """Return False if either name abbreviates the other, as "Sonata 1" does "Sonata 1 in C"."""
    first_words = Counter(_WORD.findall(normalize_text(first)))
    second_words = Counter(_WORD.findall(normalize_text(second)))
    return not (first_words <= second_words or second_words <= first_words)
