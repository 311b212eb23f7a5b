"""Separating albums that have the same name and artist."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

import msgspec

from engine.library.identity import compute_album_directory

# A track group is compared with this many albums at most, which keeps the time linear.
_MAX_COMPARED_ALBUMS = 16

type Position = tuple[int, int]


class AlbumTrack(msgspec.Struct, frozen=True, gc=False):
    id: int
    base_key: str
    key: str
    directory_uri: str
    mbid: str
    year: int | None
    owner_id: int  # the album artist, or else the artist
    artist_id: int
    disc: int
    number: int | None
    title_key: str


class _Album:
    def __init__(self, tracks: Sequence[AlbumTrack]) -> None:
        self.tracks: list[AlbumTrack] = []
        self._titles: dict[Position, set[str]] = defaultdict(set)
        self._positions: dict[str, set[Position]] = defaultdict(set)  # by title key
        self._mbids: set[str] = set()
        self._years: set[int] = set()
        self._discs: set[int] = set()
        self._artist_ids: set[int] = set()
        self.add_tracks(tracks)

    def add_tracks(self, tracks: Sequence[AlbumTrack]) -> None:
        self.tracks += tracks
        for track in tracks:
            self._discs.add(track.disc)
            self._artist_ids.add(track.artist_id)
            if track.mbid:
                self._mbids.add(track.mbid)
            if track.year:
                self._years.add(track.year)
            if track.number:
                self._titles[track.disc, track.number].add(track.title_key)
                self._positions[track.title_key].add((track.disc, track.number))

    def accepts_part(self, part: _Album) -> bool:
        """Whether `part` may be more tracks, another disc or another copy of this album."""
        if self._discs.isdisjoint(part._discs):
            return True
        if self._mbids and part._mbids:
            return not self._mbids.isdisjoint(part._mbids)
        agreements = [
            not titles.isdisjoint(self._titles[position])
            for position, titles in part._titles.items()
            if position in self._titles
        ]
        shared_titles = [title for title in part._positions if title in self._positions]
        is_copy = bool(agreements) or 2 * len(shared_titles) > len(part._positions)
        # An edition with other numbers is its own album, so that its songs can still be copies.
        if is_copy and any(
            part._positions[title].isdisjoint(self._positions[title]) for title in shared_titles
        ):
            return False
        if agreements:
            return 2 * sum(agreements) > len(agreements)
        # A compilation that is filed under each track's artist has several years too.
        return not (
            len(self._years) == len(part._years) == 1
            and self._years != part._years
            and not self._artist_ids.isdisjoint(part._artist_ids)
        )


def cluster_albums(tracks: Sequence[AlbumTrack]) -> list[list[AlbumTrack]]:
    """Partition `tracks`, which have the same base key, into albums."""
    albums: list[_Album] = []
    albums_by_mbid: dict[str, _Album] = {}
    for directory in _group_by(tracks, lambda track: compute_album_directory(track.directory_uri)):
        first_index = len(albums)
        for part in _split_directory(directory):
            mbid = max(track.mbid for track in part.tracks)
            # Parts of one directory were just separated, so only their ids can join them.
            candidates = albums[:first_index][-_MAX_COMPARED_ALBUMS:]
            album = albums_by_mbid.get(mbid) or next(
                (each for each in reversed(candidates) if each.accepts_part(part)), None
            )
            if album:
                album.add_tracks(part.tracks)
            else:
                albums.append(album := part)
            if mbid:
                albums_by_mbid[mbid] = album
    return [album.tracks for album in albums]


def _split_directory(tracks: Sequence[AlbumTrack]) -> list[_Album]:
    """Separate the albums of one directory by MusicBrainz id, owner and year."""
    parts = [list(tracks)]
    if len({track.mbid for track in tracks} - {""}) > 1:
        mbids_by_disc = defaultdict(set)
        for track in tracks:
            mbids_by_disc[track.disc].add(track.mbid)
        # MusicBrainz once had a release for each disc.
        if any(len(mbids - {""}) > 1 for mbids in mbids_by_disc.values()):
            mbids_by_year = {track.year: track.mbid for track in tracks if track.mbid}
            parts = _group_by(tracks, lambda track: track.mbid or mbids_by_year.get(track.year))
    parts = [
        each for part in parts for each in _split_on_collision(part, lambda track: track.owner_id)
    ]
    parts = [each for part in parts for each in _split_on_collision(part, lambda track: track.year)]
    return [_Album(part) for part in parts]


def _split_on_collision(
    tracks: list[AlbumTrack], get_key: Callable[[AlbumTrack], Hashable]
) -> list[list[AlbumTrack]]:
    """Group `tracks` by `get_key` if each group has its own title at one position.

    The artists and years of a compilation also differ, but its positions do not repeat.
    """
    groups = _group_by(tracks, get_key)
    if len(groups) > 1:
        for colliding in _group_by(tracks, lambda track: (track.disc, track.number)):
            title_count = len({track.title_key for track in colliding})
            if colliding[0].number and title_count >= len(set(map(get_key, colliding))) == len(
                groups
            ):
                return groups
    return [tracks]


def _group_by(
    tracks: Iterable[AlbumTrack], get_key: Callable[[AlbumTrack], Hashable]
) -> list[list[AlbumTrack]]:
    groups = defaultdict(list)
    for track in tracks:
        groups[get_key(track)].append(track)
    return list(groups.values())
