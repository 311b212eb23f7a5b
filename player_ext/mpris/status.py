"""Parses the properties of an MPRIS player, validating each, and finds the track they describe."""

import math
import mimetypes
from collections.abc import Mapping
from typing import Any, Self

import msgspec

from engine.engine import Engine
from engine.library.track import TAG_VALUE_SEPARATOR, Origin, Track
from engine.library.track_reference import TrackReference
from engine.parsing.uris import is_remote
from player_ext.mpris.bus import unwrap_variants
from player_ext.state import UNSAVED_TRACK_ID, PlaybackStatus, RepeatMode

SECONDS_PER_MICROSECOND = 1e-6
# Some players report `mpris:length` in milliseconds, or let it overflow.
MIN_DURATION_SECONDS = 5.0
MAX_DURATION_SECONDS = 24 * 3600.0
MAX_RATE = 100.0
LOOP_STATUS_BY_REPEAT_MODE = {
    RepeatMode.OFF: "None",
    RepeatMode.ALL: "Playlist",
    RepeatMode.ONE: "Track",
}
REPEAT_MODE_BY_LOOP_STATUS = {name: mode for mode, name in LOOP_STATUS_BY_REPEAT_MODE.items()}
_PLAYBACK_STATUS_BY_NAME = {"Playing": PlaybackStatus.PLAYING, "Paused": PlaybackStatus.PAUSED}


class MprisStatus(msgspec.Struct, frozen=True):
    bus_name: str
    playback_status: PlaybackStatus
    song: TrackReference
    track_id: str  # `mpris:trackid`
    position: float | None  # None instead of 0, which some players always report
    volume: float | None
    shuffle: bool | None
    repeat: RepeatMode
    can_seek: bool
    can_go_next: bool
    rate: float

    @classmethod
    def from_properties(cls, bus_name: str, properties: Mapping[str, Any]) -> Self:
        song, track_id = _parse_metadata(unwrap_variants(properties.get("Metadata")))
        status_name = _parse_text(properties.get("PlaybackStatus")) if _is_loaded(song) else ""
        loop_status = _parse_text(properties.get("LoopStatus"))
        return cls(
            bus_name=bus_name,
            playback_status=_PLAYBACK_STATUS_BY_NAME.get(status_name, PlaybackStatus.STOPPED),
            song=song,
            track_id=track_id,
            position=_parse_microseconds(properties.get("Position")),
            volume=_filter_by_type(properties.get("Volume"), float),
            shuffle=_filter_by_type(properties.get("Shuffle"), bool),
            repeat=REPEAT_MODE_BY_LOOP_STATUS.get(loop_status, RepeatMode.OFF),
            can_seek=bool(properties.get("CanSeek")),
            can_go_next=bool(properties.get("CanGoNext")),
            rate=_parse_rate(properties.get("Rate")),
        )

    @property
    def is_playing(self) -> bool:
        return self.playback_status is PlaybackStatus.PLAYING

    @property
    def is_stopped(self) -> bool:
        return self.playback_status is PlaybackStatus.STOPPED

    def correct_playback_status(self, previous: MprisStatus | None) -> Self:
        """Return a playing status if the position of a stopped song has changed since `previous`.

        After being idle, mpv may keep reporting "Stopped" while it plays.
        """
        if not (previous and self.is_stopped and _is_loaded(self.song)):
            return self
        if self.position and self.position != previous.position and self.is_same_play(previous):
            return msgspec.structs.replace(self, playback_status=PlaybackStatus.PLAYING)
        return self

    def is_same_play(self, previous: MprisStatus) -> bool:
        """Return whether this status continues the play that `previous` describes.

        `track_id` is weak evidence: one player never changes it, and others use the row number.
        """
        song = self.song
        previous_song = previous.song
        if (self.bus_name, song.location) != (previous.bus_name, previous_song.location):
            return False
        # The tags of a file may be reported later than its URL.
        can_compare_tags = previous_song.artist or not song.location
        tags_differ = (song.artist, song.title) != (previous_song.artist, previous_song.title)
        if can_compare_tags and tags_differ:
            return False
        has_rewound = (self.position or 0.0) < (previous.position or math.inf)
        return self.track_id == previous.track_id or not has_rewound


def resolve_track(engine: Engine, song: TrackReference) -> Track | None:
    """Return the library track that matches `song`, by location and then by tags.

    Without a match, return an unsaved placeholder, which holds the play until the track is added.
    Return None for radio, video, images and songs with too little metadata.
    """
    track_id = engine.matcher.find_track_ids([song], by_tags=False).get(song)
    if not track_id:
        if is_non_music(song):
            return None
        track_id = engine.matcher.find_track_id(song)
    if track_id:
        return engine.tracks.get_tracks([track_id]).get(track_id)
    is_audio_file = not is_remote(song.location) and _guess_mime_type(song).startswith("audio/")
    if is_audio_file or (song.artist and song.title and song.album):
        uri, tags = engine.tracks.describe_placeholder(song)
        return Track(UNSAVED_TRACK_ID, uri, Origin.PLACEHOLDER, False, 0, tags)
    return None


def is_non_music(song: TrackReference) -> bool:
    """Return whether `song` is radio, a video or an image."""
    is_radio = is_remote(song.location) and not song.duration
    return is_radio or _guess_mime_type(song).startswith(("video/", "image/"))


def _guess_mime_type(song: TrackReference) -> str:
    return mimetypes.guess_type("file." + song.location.rpartition(".")[2])[0] or ""


def _is_loaded(song: TrackReference) -> bool:
    return bool(song.location or song.title)


def _parse_metadata(metadata: Mapping[str, Any]) -> tuple[TrackReference, str]:
    """Return the song and the `mpris:trackid` of `metadata`."""
    duration = _parse_microseconds(metadata.get("mpris:length"))
    if duration is not None and not MIN_DURATION_SECONDS <= duration <= MAX_DURATION_SECONDS:
        duration = None
    artist, title, album, url = (
        _parse_text(metadata.get(f"xesam:{name}")) for name in ("artist", "title", "album", "url")
    )
    track_id = _parse_text(metadata.get("mpris:trackid"))
    return TrackReference(artist, title, album, url, duration), track_id


def _filter_by_type[Value](value: object, expected_type: type[Value]) -> Value | None:
    return value if isinstance(value, expected_type) else None


def _parse_microseconds(value: object) -> float | None:
    """Return `value` in seconds, or None unless it is a positive number that fits in 64 bits."""
    if isinstance(value, int | float) and 0 < value < 2**63:
        return value * SECONDS_PER_MICROSECOND
    return None


def _parse_rate(value: object) -> float:
    """Return 1 for an invalid `value`, including the 0 that some players report while paused."""
    return float(value) if isinstance(value, int | float) and 0 < value <= MAX_RATE else 1.0


def _parse_text(value: object) -> str:
    """Join a string or a list of strings, ignoring values of any other type."""
    items = value if isinstance(value, list) else [value]
    texts = (item.strip() for item in items if isinstance(item, str) and item)
    return TAG_VALUE_SEPARATOR.join(texts)
