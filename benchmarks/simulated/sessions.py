"""Simulates the listening sessions of one user with one strategy, and logs the outcomes."""

from bisect import bisect
from dataclasses import dataclass, field

import numpy as np

from benchmarks.simulated.catalog import SimulatedCatalog
from benchmarks.simulated.strategies import Strategy
from benchmarks.simulated.user import REPEAT_WINDOW, SimulatedUser
from engine.history.play import EndReason, SelectionSource

MAX_CONSECUTIVE_SKIPS = 8  # After this many, the user chooses a track.
ARTIST_COOLDOWN_TRACKS = 3
SONG_COOLDOWN_SECONDS = 3 * 86_400


@dataclass
class SessionLog:
    # One value per recommendation.
    tracks: list[int] = field(default_factory=list)
    skipped: list[bool] = field(default_factory=list)
    distance: list[float] = field(default_factory=list)
    repeated: list[bool] = field(default_factory=list)
    violated_rule: list[bool] = field(default_factory=list)
    # One value per style switch: the number of recommendations before the first in the new genre.
    recovery_after_choice: list[int] = field(default_factory=list)
    recovery_after_skips: list[int] = field(default_factory=list)


class SessionRunner:
    def __init__(self, catalog: SimulatedCatalog, user: SimulatedUser, strategy: Strategy) -> None:
        self._catalog = catalog
        self._strategy = strategy
        self.user = user
        self.log = SessionLog()

    def run_day(self, day: int, recommendation_count: int, switches_style: bool) -> None:
        """Play one user-chosen track, then `recommendation_count` recommendations.

        If `switches_style`, the user's style changes halfway. On odd days the user then chooses a
        track, and on even days only skips.
        """
        first_half_count = recommendation_count // 2
        second_half_count = recommendation_count - first_half_count
        chooses_again = day % 2 == 1
        self.user.start_day(day)
        self._play_user_choice()
        self._play_recommendations(first_half_count)
        if switches_style:
            self.user.switch_style()
            if chooses_again:
                self._play_user_choice()
        self._play_recommendations(second_half_count)
        if switches_style:
            log = self.log
            is_in_genre = [distance < 1 for distance in log.distance[-second_half_count:]]
            recoveries = log.recovery_after_choice if chooses_again else log.recovery_after_skips
            recoveries.append([*is_in_genre, True].index(True))

    def _play_user_choice(self) -> None:
        self._play_track(self.user.choose_track(), SelectionSource.LISTENER)

    def _play_recommendations(self, count: int) -> None:
        log = self.log
        songs = self._catalog.songs
        for _ in range(count):
            end_reasons = [play.ended for play in self.user.plays[-MAX_CONSECUTIVE_SKIPS:]]
            if end_reasons.count(EndReason.SKIPPED) == MAX_CONSECUTIVE_SKIPS:
                self._play_user_choice()
            track = self._strategy.select_track()
            log.repeated.append(songs[track] in songs[log.tracks])
            log.tracks.append(track)
            log.distance.append(self.user.compute_style_distance(track))
            log.violated_rule.append(self._violates_rule(track))
            log.skipped.append(self._play_track(track, SelectionSource.SEGUE) is EndReason.SKIPPED)

    def _play_track(self, track: int, source: SelectionSource) -> EndReason:
        self._strategy.handle_start(track, source)
        play = self.user.play_track(track, source)
        self._strategy.handle_end(play)
        return play.ended

    def _violates_rule(self, track: int) -> bool:
        """Check exclusions and cooldowns against the ground truth, without using Segue's code."""
        catalog = self._catalog
        user = self.user
        cooldown_start = user.current_time - SONG_COOLDOWN_SECONDS
        first_recent = bisect(user.plays, cooldown_start, key=lambda play: play.started_at)
        resting_tracks = user.played_tracks[-REPEAT_WINDOW:] + [
            user.played_tracks[index]
            for index in range(first_recent, len(user.plays))
            if user.plays[index].chosen_by is SelectionSource.SEGUE
        ]
        recent_artists = catalog.artists[user.played_tracks[-ARTIST_COOLDOWN_TRACKS:]]
        recent_songs = catalog.songs[resting_tracks]
        return bool(
            catalog.is_excluded[track]
            or catalog.artists[track] in recent_artists
            or catalog.songs[track] in recent_songs
        )


def compute_perplexity(ids: np.ndarray) -> float:
    """Return the number of equally frequent values that has the same entropy as `ids`."""
    frequencies = np.unique(ids, return_counts=True)[1] / len(ids)
    return float(np.exp(-frequencies @ np.log(frequencies)))
