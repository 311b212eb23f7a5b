"""Tracks that play together and in order: the movements of a work, or an album in Albums mode."""

from functools import cached_property

import numpy as np

from engine.history.play import DEFAULT_DURATION_SECONDS
from engine.library.repository import TrackRepository
from engine.library.track import Track
from engine.library.works import parse_parent_work
from engine.recommend.arrays import Floats, Ints, InvertedIndex, Mask
from engine.recommend.data.catalog import Catalog

MAX_GROUP_SIZE = 100  # more tracks than this only share a name


def get_durations(catalog: Catalog, tracks: Ints) -> Floats:
    durations = catalog.tracks["duration"][tracks]
    return np.where(durations > 0, durations, DEFAULT_DURATION_SECONDS)


class TrackGroups:
    """`keys` has a group number for each track id, or 0."""

    def __init__(
        self, catalog: Catalog, keys: Ints, allowed: Mask, tracks: TrackRepository, is_albums: bool
    ) -> None:
        self._catalog = catalog
        self._allowed = allowed
        self._tracks = tracks
        self._is_albums = is_albums
        sizes = np.bincount(keys[allowed], minlength=keys.max() + 1)
        self.group_of_track: Ints = keys * ((sizes > 0) & (sizes <= MAX_GROUP_SIZE))[keys]
        self.size_of_track: Ints = np.where(self.group_of_track > 0, sizes[keys], 1)
        self._grouped = np.flatnonzero(self.group_of_track)
        self._members = InvertedIndex(self.group_of_track[self._grouped], self._grouped, len(sizes))

    @cached_property
    def durations(self) -> Floats:
        """For each group, the total duration of its allowed tracks."""
        tracks = self._grouped[self._allowed[self._grouped]]
        durations = get_durations(self._catalog, tracks)
        return np.bincount(self.group_of_track[tracks], durations, len(self._members.sizes))

    @cached_property
    def cooldown_keys(self) -> Ints:
        """For each song, the key that shares its cooldown: its group, or else its version group."""
        keys = self._catalog.songs["version"].astype(np.intp)
        keys[self._catalog.song[self._grouped]] = keys.max() + self.group_of_track[self._grouped]
        return keys

    def get_tracks(self, track_id: int, only_following: bool = False) -> list[Track]:
        """Return the allowed tracks in the group of `track_id`, in order and one for each song."""
        track_ids = self._members[self.group_of_track[track_id]].tolist()
        members = sorted(
            self._tracks.get_tracks(track_ids).values() if track_ids else (),
            key=lambda track: (track.tags.disc or 1, track.tags.number or 0, track.uri),
        )
        if only_following:
            ids = [member.id for member in members]
            members = members[ids.index(track_id) + 1 :] if track_id in ids else []
        by_song: dict[int, Track] = {}
        for member in members:
            if self._allowed[member.id]:
                by_song.setdefault(member.song_id, member)
        return list(by_song.values())

    def explain_member(self, track: Track) -> str:
        if self._is_albums:
            return f"Next on {track.tags.album}"
        return f"Next in {parse_parent_work(track.tags.work) or track.tags.work}"
