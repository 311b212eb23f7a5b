"""The seed tracks of a request: the latest plays, or the tracks of a playlist."""

import numpy as np

from engine.history.play import EndReason
from engine.history.types import PlayLabel
from engine.recommend.arrays import Array, Floats, Ints
from engine.recommend.data.dataset import Dataset
from engine.recommend.data.excitation import HOUR
from engine.recommend.data.interactions import SESSION_GAP_SECONDS
from engine.recommend.request import RankingRequest, Task

RECENT_PLAYS = 50
MAX_SEED_COUNT = 400  # only the end of a longer playlist is used
SESSION_DECAY = 0.35  # multiplies a play's weight for each session that has started since


class SeedContext:
    """Each array has a value for each seed, the latest first."""

    def __init__(self, dataset: Dataset, request: RankingRequest) -> None:
        self.dataset = dataset
        self.request = request
        self.at = request.at
        self.task = request.task
        self.owner = dataset.playlists.get_user_index(request.owner)
        interactions = dataset.interactions
        catalog = dataset.catalog
        request_tracks = np.asarray(request.seeds, np.int32)[::-1][:MAX_SEED_COUNT]
        # Plays logged with a wrong clock lie in the future, and are not the latest plays.
        end_index = int(np.searchsorted(interactions.timestamps, self.at + HOUR, "right"))
        history_size = RECENT_PLAYS if self.task is not Task.CONTINUE else 0
        play_indices = np.arange(end_index - 1, max(end_index - history_size, 0) - 1, -1)
        play_indices = play_indices[interactions.plays["ended"][play_indices] != EndReason.ERROR]

        def concatenate_seeds(
            request_values: Floats | Ints | float, history_values: Array
        ) -> Floats:
            return np.concatenate(
                (np.broadcast_to(request_values, len(request_tracks)), history_values)
            )

        self.tracks: Ints = np.concatenate(
            (request_tracks, interactions.plays["track"][play_indices])
        )
        self.tags = catalog.tracks[self.tracks]
        self.songs = self.tags["song"]
        self.artists = self.tags["artist"]
        self.albums = self.tags["album"]
        request_songs = self.songs[: len(request_tracks)]
        request_artists = self.artists[: len(request_tracks)]
        # The index of the previous play of each seed, and of its artist.
        self.previous_song_index = np.concatenate(
            (
                interactions.songs.last_index[request_songs],
                interactions.songs.previous_index[play_indices],
            )
        )
        self.previous_artist_index = np.concatenate(
            (
                interactions.artists.last_index[request_artists],
                interactions.artists.previous_index[play_indices],
            )
        )
        self.indices = concatenate_seeds(len(interactions), play_indices)
        self.interest = concatenate_seeds(1.0, interactions.interest[play_indices])
        self.skipped = concatenate_seeds(
            0.0, interactions.labels[play_indices] == PlayLabel.SKIPPED
        )
        self.ages = concatenate_seeds(0.0, self.at - interactions.timestamps[play_indices])
        self.idle_seconds = (
            max(self.at - float(interactions.get_end_times(np.array(end_index - 1))), 0)
            if end_index
            else np.inf
        )
        if len(request_tracks) and self.task is not Task.CONTINUE:
            in_session = self.idle_seconds <= SESSION_GAP_SECONDS
            self.idle_seconds = 0.0
        else:
            in_session = True
        self.session_age = concatenate_seeds(
            0,
            interactions.session_ids[play_indices[:1]]
            - interactions.session_ids[play_indices]
            + (not in_session),
        )

        positions = np.arange(len(self.tracks))
        session_weights = np.maximum(SESSION_DECAY**self.session_age, 0.1)
        weights = session_weights * (
            0.3 + 0.7 * concatenate_seeds(1.0, interactions.implicit_ratings[play_indices])
        )
        # The first three weightings each sum to 1 over the seeds; `skip_weights` does not.
        self.last_seed_weights: Floats = (positions == 0).astype(float)
        self.short_term_weights = _normalize_weights(weights * 0.7**positions)
        self.long_term_weights = _normalize_weights(
            weights * (0.93 if self.task is not Task.CONTINUE else 0.99) ** positions
        )
        for seed_weights in (self.short_term_weights, self.long_term_weights):
            seed_weights += request.last_seed_share * (self.last_seed_weights - seed_weights)
        self.skip_weights: Floats = 0.2 * self.skipped * session_weights * 0.8**positions

    def __len__(self) -> int:
        return len(self.tracks)


def _normalize_weights(weights: Floats) -> Floats:
    normalized: Floats = weights / np.maximum(weights.sum(), 1e-9)
    return normalized
