"""Converts the volume slider's value and ReplayGain tags to amplitude factors."""

from collections.abc import Iterable

from engine.library.track import Track

MAX_GAIN_DB = 24.0


def compute_amplitude(volume: float) -> float:
    """Perceived loudness is roughly the cube root of the amplitude."""
    return volume**3


def compute_gain(track: Track | None, adjacent_tracks: Iterable[Track | None] = ()) -> float:
    """Prefer the album gain if one of `adjacent_tracks` is from the same album as `track`."""
    gain_db = 0.0
    if track:
        tags = track.tags
        is_album_playback = tags.album and any(
            adjacent and adjacent.tags.album == tags.album for adjacent in adjacent_tracks
        )
        gains = (tags.album_gain, tags.gain) if is_album_playback else (tags.gain, tags.album_gain)
        gain_db = next((gain for gain in gains if gain is not None), 0.0)
    return float(10.0 ** (min(gain_db, MAX_GAIN_DB) / 20))
