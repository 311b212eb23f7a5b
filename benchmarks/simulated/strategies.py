"""Strategies that select the next track: Segue's auto-queue, and three shuffles as baselines."""

import numpy as np
from msgspec.structs import replace

from benchmarks.simulated.catalog import SimulatedCatalog
from benchmarks.simulated.user import REPEAT_WINDOW, SimulatedUser
from engine.engine import Engine
from engine.history.play import EndReason, Play, SelectionSource
from engine.recommend.settings import SKIPS_BEFORE_RESEED
from player_ext.state import DEFAULT_LOOKAHEAD


class Strategy:
    """Receives playback events and selects tracks, identified by their index in the catalog."""

    def __init__(self, catalog: SimulatedCatalog, user: SimulatedUser) -> None:
        self.catalog = catalog
        self.user = user

    def handle_start(self, track: int, source: SelectionSource) -> None:
        pass

    def handle_end(self, play: Play) -> None:
        pass

    def select_track(self) -> int:
        raise NotImplementedError


class Shuffle(Strategy):
    """Samples tracks by `compute_weights`, avoiding the last `REPEAT_WINDOW` played."""

    def select_track(self) -> int:
        weights = self.compute_weights()
        weights[self.user.played_tracks[-REPEAT_WINDOW:]] *= 1e-9
        return int(self.user.rng.choice(len(weights), p=weights / weights.sum()))

    def compute_weights(self) -> np.ndarray:
        return np.ones(len(self.catalog.track_ids))


class MostPlayedShuffle(Shuffle):
    """Shuffles the 200 tracks with the most completed plays."""

    def compute_weights(self) -> np.ndarray:
        is_completed = [play.ended is EndReason.FINISHED for play in self.user.plays]
        counts = np.bincount(self.user.played_tracks, is_completed, len(self.catalog.track_ids))
        return (counts >= max(np.sort(counts)[-200], 1)) + 1e-7


class SameGenreShuffle(Shuffle):
    """Shuffles the genre tag of the user's last choice or, if it has none, of its artist."""

    genre_tag = ""

    def handle_start(self, track: int, source: SelectionSource) -> None:
        catalog = self.catalog
        if source is SelectionSource.LISTENER:
            artist_tags = catalog.genre_tags[catalog.artists == catalog.artists[track]]
            self.genre_tag = catalog.genre_tags[track] or max(artist_tags) or self.genre_tag

    def compute_weights(self) -> np.ndarray:
        return 1.0 * (self.catalog.genre_tags == self.genre_tag)


class AutoQueue(Strategy):
    """Queues ahead like a real player, so the next track starts before a skip can replace it."""

    def __init__(self, catalog: SimulatedCatalog, user: SimulatedUser, engine: Engine) -> None:
        super().__init__(catalog, user)
        self._engine = engine
        self._queued_ids: list[int] = []
        self._consecutive_skips = 0
        engine.history.add_plays(user.plays)

    def handle_start(self, track: int, source: SelectionSource) -> None:
        if source is SelectionSource.LISTENER or self._consecutive_skips >= SKIPS_BEFORE_RESEED:
            self._queued_ids = []
        track_id = int(self.catalog.track_ids[track])
        self._refill_queue(Play(track_id, self.user.current_time, 0, chosen_by=source))

    def handle_end(self, play: Play) -> None:
        if self._consecutive_skips >= SKIPS_BEFORE_RESEED and play.ended is EndReason.FINISHED:
            # A real player rebuilds the queue as soon as this track passes its midpoint.
            self._queued_ids = []
            self._refill_queue(replace(play, played=0.55 * play.played, ended=EndReason.UNKNOWN))
        self._engine.history.add_plays([play])
        is_skipped = play.ended is EndReason.SKIPPED
        self._consecutive_skips = self._consecutive_skips + 1 if is_skipped else 0

    def select_track(self) -> int:
        return self.catalog.index_by_id[self._queued_ids.pop(0)]

    def _refill_queue(self, current_play: Play) -> None:
        recommendations = self._engine.recommendations.get_auto_queue(
            DEFAULT_LOOKAHEAD - len(self._queued_ids),
            at=current_play.started_at + current_play.played,
            playing=current_play,
            queued=self._queued_ids,
        )
        self._queued_ids += [recommendation.track.id for recommendation in recommendations]
