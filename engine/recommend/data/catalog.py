"""The library as arrays."""

from functools import cached_property

import numpy as np

from engine.library.track import Origin
from engine.recommend.arrays import (
    Array,
    Ints,
    InvertedIndex,
    Mask,
    count_previous_occurrences,
    pad_rows,
)

ORIGINS = list(Origin)
TRACK_DTYPE = np.dtype(
    [
        ("song", "i4"),
        ("version", "i4"),  # shared by a song and its remixes, edits and live takes
        ("artist", "i4"),
        ("album", "i4"),
        ("album_artist", "i4"),
        ("genre", "i4"),
        ("directory", "i4"),
        ("year", "f4"),
        ("disc", "f4"),
        ("number", "f4"),
        ("duration", "f4"),
        ("rating", "f4"),
        ("available", "?"),
        ("file_missing", "?"),  # the local file is gone, though MPD may still have the track
        ("whole_album", "?"),
        ("origin", "i1"),  # an index into `ORIGINS`
    ],
    align=True,
)
CREDIT_DTYPE = np.dtype([("track", "i4"), ("artist", "i4")])
MAX_SONG_ARTISTS = 4


class Catalog:
    """`tracks` has a row for each track id and `songs` for each song id. 0 means unknown.

    A song's row is that of its main copy: preferably available, and not on a compilation.
    `credits` has a row for each artist of a track other than its lead artist.
    """

    def __init__(self, tracks: Array | None = None, credits: Array | None = None) -> None:
        self.tracks: Array = np.zeros(1, TRACK_DTYPE) if tracks is None else tracks
        self.credits: Array = np.zeros(0, CREDIT_DTYPE) if credits is None else credits
        self.song = np.ascontiguousarray(self.tracks["song"])
        on_compilation = ~np.isin(self.tracks["album_artist"], 0) & (
            self.tracks["album_artist"] != self.tracks["artist"]
        )
        worst_first = np.argsort(2 * ~self.tracks["available"] + on_compilation, kind="stable")[
            ::-1
        ]
        self.main_copy = np.zeros(self.song.max() + 1, np.int32)
        self.main_copy[self.song[worst_first]] = worst_first
        self.main_copy[0] = 0
        self.songs: Array = self.tracks.take(self.main_copy)
        self.artist: Ints = np.ascontiguousarray(self.songs["artist"])
        self.album: Ints = np.ascontiguousarray(self.songs["album"])
        self.available: Mask = np.ascontiguousarray(self.songs["available"])
        self.song_count = len(self.songs)
        self.artist_count = int(self.credits["artist"].max(initial=self.tracks["artist"].max())) + 1
        self.album_count = int(self.tracks["album"].max()) + 1
        self._indexes: dict[str, InvertedIndex] = {}

    def apply_changes(self, rows: Array, credits: Array) -> Catalog:
        """Return a new catalog in which `rows` replace the tracks with the same `id` field."""
        tracks = pad_rows(self.tracks, rows["id"].max(initial=0) + 1).copy()
        tracks[rows["id"]] = rows[list(TRACK_DTYPE.names or ())]
        return Catalog(tracks, credits)

    def group_tracks_by(self, column: str) -> InvertedIndex:
        """Return the available track ids by `column`: song, artist, album, genre or directory."""
        if column not in self._indexes:
            keys = self.tracks[column]
            track_ids = np.flatnonzero(self.tracks["available"] & (keys > 0))
            self._indexes[column] = InvertedIndex(keys[track_ids], track_ids, keys.max() + 1)
        return self._indexes[column]

    @cached_property
    def shuffled_songs(self) -> Ints:
        """The available songs in a fixed pseudorandom order."""
        return np.random.default_rng(0).permutation(np.flatnonzero(self.available))

    @cached_property
    def song_artists(self) -> Ints:
        """Artists × songs: the lead artist and then the first guests, padded with 0."""
        pairs = np.unique(
            self.song[self.credits["track"]].astype(np.int64) << 32 | self.credits["artist"]
        )
        songs = pairs >> 32
        rows = 1 + count_previous_occurrences(songs)
        artists = np.zeros(
            (min(rows.max(initial=0) + 1, MAX_SONG_ARTISTS), self.song_count), np.int32
        )
        is_kept = rows < len(artists)
        artists[rows[is_kept], songs[is_kept]] = pairs[is_kept] & 0xFFFFFFFF
        artists[0] = self.artist
        return artists

    def match_artists(self, seeds: Ints, songs: Ints) -> Mask:
        """Return whether the songs share a credited artist, as `seeds` × `songs`."""
        seed_artists = self.song_artists[:, seeds]
        seed_artists = np.where(seed_artists > 0, seed_artists, -1)[:, None, :, None]
        return np.any(seed_artists == self.song_artists[:, None, songs], axis=(0, 1))

    def select_copies(self, songs: Ints, reference_track: int) -> Ints:
        """Return a track for each of `songs`, preferring the album of `reference_track`."""
        copies = self.main_copy.copy()
        album_tracks = self.group_tracks_by("album")[self.tracks["album"][reference_track]]
        copies[self.song[album_tracks]] = album_tracks
        return copies[songs]
