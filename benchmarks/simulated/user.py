"""A simulated user with known preferences, who skips the tracks that do not match them."""

import numpy as np

from benchmarks.simulated.catalog import GENRES, STYLES_PER_GENRE, SimulatedCatalog
from engine.history.play import EndReason, Play, SelectionSource

STYLE_PROBABILITIES = (0.5, 0.3, 0.2)  # How often each preferred style is the current one.
# The probability of completing a track, by its distance from the current style.
COMPLETION_PROBABILITIES = {0: 0.95, 0.5: 0.5, 1: 0.1}
DISLIKED_ARTIST_RATE = 0.15
DISLIKED_SONG_RATE = 0.03
DISLIKE_FACTOR = 0.3  # Multiplies the completion probability.
REPEAT_FACTOR = 0.5  # Likewise, for a song among the last `REPEAT_WINDOW` plays.
REPEAT_WINDOW = 100
START_TIME = 1_719_835_200.0  # In July, when Christmas music is out of season.
SECONDS_PER_DAY = 86_400.0


class SimulatedUser:
    """Tracks are identified by their index in the catalog."""

    def __init__(self, catalog: SimulatedCatalog, seed: int) -> None:
        self._catalog = catalog
        self.rng = np.random.default_rng(seed)
        style_count = len(STYLE_PROBABILITIES)
        genres = self.rng.choice(len(GENRES), style_count, replace=False)
        style_offsets = self.rng.integers(STYLES_PER_GENRE, size=style_count)
        self.preferred_styles = genres * STYLES_PER_GENRE + style_offsets
        self._is_disliked = catalog.is_excluded.copy()
        for ids, rate in (
            (catalog.artists, DISLIKED_ARTIST_RATE),
            (catalog.songs, DISLIKED_SONG_RATE),
        ):
            self._is_disliked |= (self.rng.random(ids.max() + 1) < rate)[ids]
        # Heavy-tailed, so the user chooses a few artists, and a few of their songs, most often.
        artist_weights, song_weights = (
            self.rng.lognormal(0, 1.5, ids.max() + 1)[ids]
            for ids in (catalog.artists, catalog.songs)
        )
        self._choice_weights = artist_weights * song_weights * ~self._is_disliked
        # With separate streams, every strategy faces the same styles and the same choices.
        self._style_rng, self._choice_rng, self._skip_rng = self.rng.spawn(3)
        self.current_style = self.preferred_styles[0]
        self.current_time = START_TIME
        self.played_tracks: list[int] = []
        self.plays: list[Play] = []

    def start_day(self, day: int) -> None:
        self.current_time = max(self.current_time, START_TIME + day * SECONDS_PER_DAY)
        self.current_style = self._style_rng.choice(self.preferred_styles, p=STYLE_PROBABILITIES)

    def switch_style(self) -> None:
        styles = self.preferred_styles
        weights = np.array(STYLE_PROBABILITIES) * (styles != self.current_style)
        self.current_style = self._style_rng.choice(styles, p=weights / weights.sum())

    def choose_track(self) -> int:
        tracks = np.flatnonzero(self._catalog.styles == self.current_style)
        weights = self._choice_weights[tracks] * ~np.isin(tracks, self.played_tracks[-20:])
        return int(self._choice_rng.choice(tracks, p=weights / weights.sum()))

    def compute_style_distance(self, track: int) -> float:
        """Return the distance of `track` from the current style."""
        reference_track = int(np.argmax(self._catalog.styles == self.current_style))
        return self._catalog.compute_distance(track, reference_track)

    def play_track(self, track: int, source: SelectionSource) -> Play:
        """Complete or skip `track`, advance the clock, and return the play."""
        catalog = self._catalog
        probability = COMPLETION_PROBABILITIES[self.compute_style_distance(track)]
        if self._is_disliked[track]:
            probability *= DISLIKE_FACTOR
        if catalog.songs[track] in catalog.songs[self.played_tracks[-REPEAT_WINDOW:]]:
            probability *= REPEAT_FACTOR
        is_completed = source is SelectionSource.LISTENER or self._skip_rng.random() < probability
        duration = catalog.tags[track].duration
        played = duration if is_completed else min(self._skip_rng.uniform(4, 30), duration / 4)
        end_reason = EndReason.FINISHED if is_completed else EndReason.SKIPPED
        play = Play(int(catalog.track_ids[track]), self.current_time, played, end_reason, source)
        self.plays.append(play)
        self.played_tracks.append(track)
        self.current_time += played
        return play

    def generate_history(self) -> None:
        """Simulate the 30 days before `START_TIME`, with 40 user-chosen tracks per day."""
        self.current_time = START_TIME - 30 * SECONDS_PER_DAY
        for day in range(-30, 0):
            self.start_day(day)
            for _ in range(40):
                self.play_track(self.choose_track(), SelectionSource.LISTENER)
