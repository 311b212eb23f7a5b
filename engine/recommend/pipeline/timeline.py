"""The plays that precede a recommendation: logged, private, playing and queued."""

from collections.abc import Sequence

import numpy as np

from engine.history.interest import compute_interest, label_plays
from engine.history.play import EndReason, Play, SelectionSource
from engine.history.types import PlayLabel
from engine.recommend.arrays import Array, Floats, Ints, Mask
from engine.recommend.data.excitation import DAY, HOUR
from engine.recommend.data.interactions import PLAY_DTYPE, drop_early_stops
from engine.recommend.pipeline.context import PipelineContext

MIN_LOGGED_PLAYS = 1500  # more are read if a cooldown covers more


class Timeline:
    """Each array runs from the oldest play to the latest."""

    def __init__(self, context: PipelineContext) -> None:
        request = context.request
        interactions = context.dataset.interactions
        # Plays logged with a wrong clock lie in the future.
        period = request.at - context.settings.cooldowns.song_days * DAY, request.at + HOUR
        start, stop = np.searchsorted(interactions.timestamps, period, "right").tolist()
        min_count = max(MIN_LOGGED_PLAYS, context.settings.cooldowns.song_tracks)
        span = slice(max(min(start, stop - min_count), 0), stop)
        unlogged = drop_early_stops(_convert_plays(context, request.unlogged), context.catalog)
        pending = _convert_plays(context, request.pending)
        pending["played"] = np.nan_to_num(pending["played"])
        added = np.concatenate((unlogged, pending))
        durations = context.catalog.tracks["duration"][added["track"]]
        interest = compute_interest(added["played"], durations, added["ended"])
        plays = np.concatenate((interactions.plays[span], added))
        labels = np.append(
            interactions.labels[span], label_plays(interest, added["played"], added["ended"])
        )
        # Private plays from before the latest logged play are merged in by time.
        logged_times = interactions.timestamps[span]
        earlier_times = unlogged["started_at"][unlogged["started_at"] < logged_times.max(initial=0)]
        self.logged_count = len(logged_times) + len(earlier_times)
        if len(earlier_times):
            order = np.argsort(np.append(logged_times, earlier_times), kind="stable")
            plays[: self.logged_count] = plays[order]
            labels[: self.logged_count] = labels[order]

        self.total_count: int = span.start + len(plays)  # with the plays before the timeline
        self.ended_count = len(plays) - len(pending)
        self.tracks: Ints = plays["track"]
        self.songs: Ints = context.catalog.song[self.tracks]
        self.times: Floats = plays["started_at"]
        self.is_own: Mask = plays["chosen_by"] != SelectionSource.SEGUE
        self.is_positive: Mask = labels == PlayLabel.POSITIVE
        self.is_failed: Mask = plays["ended"] == EndReason.ERROR
        # Rapid skips are neutral about each track, but do count against the current direction.
        is_left = (plays["ended"] == EndReason.SKIPPED) | (plays["ended"] == EndReason.UNKNOWN)
        self.is_skipped: Mask = is_left & ~self.is_positive
        self.is_skipped[self.ended_count :] = False

    def __len__(self) -> int:
        return len(self.tracks)

    def get_unlogged_seeds(self, own_only: bool = False) -> list[int]:
        """Return the tracks after the logged plays that the model should treat as played."""
        is_seed = ~(self.is_skipped | self.is_failed)
        if own_only:
            is_seed &= self.is_own | self.is_positive
        return list(self.tracks[self.logged_count :][is_seed[self.logged_count :]].tolist())


def _convert_plays(context: PipelineContext, plays: Sequence[Play]) -> Array:
    tracks = context.resolve_tracks(play.track_id for play in plays).tolist()
    rows = [
        (0, play.started_at, track, play.played, play.ended, play.chosen_by)
        for track, play in zip(tracks, plays, strict=True)
        if track
    ]
    return np.array(rows, PLAY_DTYPE)
