"""The play history as arrays in chronological order, with the statistics derived from it."""

import time

import numpy as np

from engine.history.interest import (
    compute_interest,
    compute_sample_weights,
    is_interrupted,
    label_plays,
)
from engine.history.play import EndReason
from engine.history.types import PlayLabel
from engine.recommend.arrays import Array, Floats, Ints, append_rows, pad_rows
from engine.recommend.data.catalog import Catalog
from engine.recommend.data.excitation import DAY, HOUR, MINUTE, NO_DECAY, HawkesExcitation
from engine.recommend.data.sequence import SongSequence

SESSION_GAP_SECONDS = 30 * MINUTE
# Plugin hosts have coarse clocks: a play at most this much older than the latest keeps its arrival
# order.
CLOCK_TOLERANCE_SECONDS = 15 * MINUTE
INTERRUPTED_INTEREST = 0.7  # assumed for an interrupted play: about the mean interest
BATCH_SIZE = 50_000  # plays appended at once, which bounds the memory of a rebuild

PLAY_DTYPE = np.dtype(
    [
        ("id", "i8"),
        ("started_at", "f8"),
        ("track", "i4"),
        ("played", "f4"),  # NaN for a scrobble
        ("ended", "i1"),
        ("chosen_by", "i1"),
    ],
    align=True,
)

_SHARED_SUMS = {
    "excitation_30m": ("implicit_rating", 30 * MINUTE),
    "excitation_6h": ("implicit_rating", 6 * HOUR),
    "excitation_3d": ("implicit_rating", 3 * DAY),
    "excitation_21d": ("implicit_rating", 21 * DAY),
    "excitation_180d": ("implicit_rating", 180 * DAY),
    "skip_excitation_21d": ("skip", 21 * DAY),
    "play_count": ("play", NO_DECAY),
    "weighted_play_count": ("weighted_play", NO_DECAY),  # weighted by sample weight
    "same_artist_transition_count": ("same_artist_transition", NO_DECAY),
}
SONG_SUMS = _SHARED_SUMS | {
    "excitation_1d": ("implicit_rating", DAY),
    "completion_count": ("completion", NO_DECAY),
    "skip_excitation_3d": ("skip", 3 * DAY),
    "skip_count": ("skip", NO_DECAY),
    "session_start_excitation_21d": ("session_start", 21 * DAY),
    "repeated_transition_count": ("repeated_transition", NO_DECAY),
    "after_skip_excitation_21d": ("after_skip", 21 * DAY),
    "time_of_day_x": ("time_of_day_x", 180 * DAY),
    "time_of_day_y": ("time_of_day_y", 180 * DAY),
}
GROUP_SUMS = _SHARED_SUMS | {
    "played_song_count": ("first_play", NO_DECAY),
    "first_play_excitation_3d": ("first_play", 3 * DAY),
}


def sort_chronologically(plays: Array) -> Array:
    """Return `plays`, given in insertion order, sorted by start time.

    A play dated over a day after both the present and a later-inserted play had a wrong clock, and
    takes that play's time.
    """
    times = plays["started_at"]
    earliest_following = np.minimum.accumulate(times[::-1])[::-1]
    misdated = times > np.maximum(earliest_following, time.time()) + DAY
    plays = plays.copy()
    plays["started_at"][misdated] = earliest_following[misdated]
    latest = np.maximum.accumulate(plays["started_at"])
    backdated = plays["started_at"] < latest - CLOCK_TOLERANCE_SECONDS
    return plays[np.argsort(np.where(backdated, plays["started_at"], latest), kind="stable")]


def drop_early_stops(plays: Array, catalog: Catalog) -> Array:
    """Return `plays` without those stopped before half, which must not affect recommendations."""
    is_stopped = plays["ended"] == EndReason.STOPPED
    if not is_stopped.any():
        return plays
    durations = catalog.tracks["duration"][plays["track"]]
    interest = compute_interest(plays["played"], durations, plays["ended"])
    remaining: Array = plays[~(is_stopped & is_interrupted(interest, plays["ended"]))]
    return remaining


def encode_time_of_day(times: Floats | float) -> tuple[Floats, Floats]:
    """Return the time of day as `(x, y)` on the unit circle."""
    angle = np.asarray(times) % DAY * (2 * np.pi / DAY)
    return np.cos(angle), np.sin(angle)


class InteractionLog(SongSequence):
    """Holds only past plays, so replaying a history into it cannot leak future data."""

    def __init__(self, catalog: Catalog) -> None:
        super().__init__()
        self.plays: Array = np.zeros(0, PLAY_DTYPE)
        self.interest: Floats = np.zeros(0, np.float32)
        self.labels: Ints = np.zeros(0, np.int8)
        self.timestamps: Floats = np.zeros(0)  # start times, made non-decreasing
        self.first_played_songs: Ints = np.zeros(0, np.int32)  # in order of first play
        self.first_play_rank: Ints = np.zeros(0, np.int32)
        self.song_excitation = HawkesExcitation(SONG_SUMS)
        self.artist_excitation = HawkesExcitation(GROUP_SUMS)
        self.album_excitation = HawkesExcitation(GROUP_SUMS)
        self.ensure_capacity(catalog)

    def ensure_capacity(self, catalog: Catalog) -> None:
        for by_song in (self.songs, self.song_excitation):
            by_song.ensure_capacity(catalog.song_count)
        for by_artist in (self.artists, self.artist_excitation):
            by_artist.ensure_capacity(catalog.artist_count)
        self.album_excitation.ensure_capacity(catalog.album_count)
        self.first_play_rank = pad_rows(self.first_play_rank, catalog.song_count, -1)

    def can_append(self, plays: Array) -> bool:
        """Return False if any of `plays` is backdated, which requires rebuilding the log."""
        times = np.concatenate((self.timestamps[-1:], plays["started_at"]))
        return bool((times >= np.maximum.accumulate(times) - CLOCK_TOLERANCE_SECONDS).all())

    def get_end_times(self, indices: Ints) -> Floats:
        plays = self.plays[indices]
        end_times: Floats = plays["started_at"] + np.nan_to_num(plays["played"])
        return end_times

    def append_plays(self, plays: Array, catalog: Catalog) -> None:
        plays = drop_early_stops(plays, catalog)
        for start in range(0, len(plays), BATCH_SIZE):
            self._append_batch(plays[start : start + BATCH_SIZE], catalog)

    def _append_batch(self, plays: Array, catalog: Catalog) -> None:
        first_index = len(self)
        count = len(plays)
        tracks = catalog.tracks[plays["track"]]
        times = plays["started_at"]
        interest = compute_interest(plays["played"], tracks["duration"], plays["ended"])
        interrupted = is_interrupted(interest, plays["ended"])
        interest[interrupted] = INTERRUPTED_INTEREST
        self.plays = append_rows(self.plays, plays)
        self.interest = append_rows(self.interest, interest)
        overlap_start = max(first_index - 1, 0)  # a label depends on the previous play
        recent = self.plays[overlap_start:]
        labels = label_plays(self.interest[overlap_start:], recent["played"], recent["ended"])[
            -count:
        ]
        labels[interrupted] = PlayLabel.NEUTRAL
        self.labels = append_rows(self.labels, labels)
        timestamps = np.maximum.accumulate(np.concatenate((self.timestamps[-1:], times)))[-count:]
        self.timestamps = append_rows(self.timestamps, timestamps)

        indices = np.arange(first_index, first_index + count)
        previous = np.maximum(indices - 1, 0)
        starts_session = (times - self.get_end_times(previous) > SESSION_GAP_SECONDS) | (
            indices == 0
        )
        session_ids = np.cumsum(starts_session) + (self.session_ids[-1] if first_index else -1)
        positive = labels == PlayLabel.POSITIVE
        skipped = labels == PlayLabel.SKIPPED
        # The paper's interest factor, scaled so that a complete play adds 1.
        implicit_ratings = (
            np.expm1(interest) / np.expm1(1) * compute_sample_weights(plays["chosen_by"])
        )
        implicit_ratings *= labels != PlayLabel.NEUTRAL
        self.append_songs(tracks["song"], tracks["artist"], session_ids, implicit_ratings)

        songs = self.songs.ids
        previous_occurrence = self.songs.previous_index[first_index:]
        new_songs = tracks["song"][previous_occurrence < 0]
        self.first_play_rank[new_songs] = np.arange(len(new_songs)) + len(self.first_played_songs)
        self.first_played_songs = append_rows(self.first_played_songs, new_songs)
        amounts = {
            "play": np.ones(count),
            "weighted_play": np.where(
                positive, compute_sample_weights(plays["chosen_by"]), ~interrupted
            ),
            "implicit_rating": implicit_ratings,
            "completion": positive * compute_sample_weights(plays["chosen_by"]),
            "skip": skipped,
            "first_play": previous_occurrence < 0,
            "session_start": starts_session,
            "repeated_transition": (previous_occurrence > 0)
            & (songs[np.maximum(previous_occurrence - 1, 0)] == songs[previous]),
            "same_artist_transition": (self.artists.previous_index[first_index:] == previous)
            & ~starts_session,
            "after_skip": positive & (self.labels[previous] == PlayLabel.SKIPPED),
        }
        amounts["time_of_day_x"], amounts["time_of_day_y"] = (
            implicit_ratings * component for component in encode_time_of_day(times)
        )
        self.song_excitation.add_events(tracks["song"], times, amounts)
        self.artist_excitation.add_events(tracks["artist"], times, amounts)
        self.album_excitation.add_events(tracks["album"], times, amounts)
