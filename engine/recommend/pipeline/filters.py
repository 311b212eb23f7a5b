"""The filters: availability, bans and exclusions. Unlike constraints, they are never relaxed."""

import numpy as np

from engine.library.track import Origin
from engine.recommend.arrays import Array, Ints, Mask, create_mask
from engine.recommend.data.catalog import ORIGINS, Catalog
from engine.recommend.data.excitation import DAY
from engine.recommend.pipeline.categories import TrackCategories
from engine.recommend.settings import ExclusionSettings
from engine.recommend.types import FeedbackKind, OriginSet, Playable

SNOOZE_SECONDS = DAY
# Days of the year: from about 25 November to 6 January.
CHRISTMAS_START_DAY = 328
CHRISTMAS_END_DAY = 6.5
# A default duration limit is ignored if it would exclude this fraction of the library.
MAX_EXCLUDED_FRACTION = 0.8


class Feedback:
    def __init__(self, entries: Array, catalog: Catalog) -> None:
        self._entries = entries
        self._catalog = catalog
        self.likes = self._select_kind(FeedbackKind.MORE_LIKE_THIS)  # oldest first
        songs = catalog.song[self._select_kind(FeedbackKind.NEVER_TRACK)["track"]]
        artists = catalog.tracks["artist"][self._select_kind(FeedbackKind.NEVER_ARTIST)["track"]]
        is_banned_artist = create_mask(artists[artists > 0], catalog.artist_count)
        self.banned_tracks: Mask = create_mask(songs, catalog.song_count)[catalog.song]
        self.banned_tracks |= is_banned_artist[catalog.tracks["artist"]]
        credits = catalog.credits
        self.banned_tracks[credits["track"][is_banned_artist[credits["artist"]]]] = True

    def get_snoozed_songs(self, at: float) -> Ints:
        entries = self._select_kind(FeedbackKind.NOT_NOW)
        return self._catalog.song[entries["track"][abs(at - entries["given_at"]) < SNOOZE_SECONDS]]

    def get_rejected_songs(self, playlist_id: int | None) -> Ints:
        entries = self._select_kind(FeedbackKind.NOT_FOR_PLAYLIST)
        return self._catalog.song[entries["track"][entries["playlist"] == playlist_id]]

    def _select_kind(self, kind: FeedbackKind) -> Array:
        entries: Array = self._entries[self._entries["kind"] == kind.value]
        return entries


class TrackPool:
    """The tracks that pass the filters. `group_tracks` may also come with their album or work."""

    def __init__(self, catalog: Catalog, tracks: Mask, group_tracks: Mask | None = None) -> None:
        self.tracks = tracks
        self.group_tracks = tracks if group_tracks is None else group_tracks
        copies = np.zeros(catalog.song_count, np.int32)
        copies[catalog.song[tracks]] = np.flatnonzero(tracks)
        self._copies = np.where(tracks[catalog.main_copy], catalog.main_copy, copies)
        self.songs: Mask = self._copies > 0
        self.size = int(self.songs.sum())

    def select_copies(self, songs: Ints, preferred_tracks: Ints) -> Ints:
        return np.where(self.tracks[preferred_tracks], preferred_tracks, self._copies[songs])


def is_christmas_season(at: float) -> bool:
    return not CHRISTMAS_END_DAY < at / DAY % 365.2425 < CHRISTMAS_START_DAY


def find_playable_tracks(catalog: Catalog, playable: Playable) -> Mask:
    tracks: Mask = catalog.tracks["available"].copy()
    if isinstance(playable, Origin):
        playable = OriginSet([playable])
    if playable is None or isinstance(playable, OriginSet):
        tracks &= ~catalog.tracks["file_missing"]
    if isinstance(playable, OriginSet):
        tracks &= np.isin(catalog.tracks["origin"], list(map(ORIGINS.index, playable)))
    elif playable is not None:
        tracks &= create_mask(playable, len(tracks))
    return tracks


def apply_exclusions(
    catalog: Catalog,
    tracks: Mask,
    categories: TrackCategories,
    is_movement: Mask,
    exclusions: ExclusionSettings,
    is_christmas: bool,
) -> TrackPool:
    tracks = tracks & ~catalog.tracks["whole_album"]
    tracks &= ~categories.match_directories(exclusions.folders)
    tracks &= ~categories.match_genres(exclusions.genres)
    if exclusions.spoken:
        tracks &= ~categories.is_spoken
    if exclusions.christmas and not is_christmas:
        tracks &= ~categories.is_christmas
    durations = catalog.tracks["duration"]
    defaults = ExclusionSettings()
    is_short = (durations > 0) & (durations < exclusions.shortest)
    is_long = durations > (exclusions.longest or np.inf)
    max_count = MAX_EXCLUDED_FRACTION * tracks.sum()
    is_short &= exclusions.shortest != defaults.shortest or (is_short & tracks).sum() < max_count
    is_long &= exclusions.longest != defaults.longest or (is_long & tracks).sum() < max_count
    return TrackPool(catalog, tracks & ~is_short & ~is_long, tracks & (is_movement | ~is_long))
