"""Context features: the kind of listening in progress, equal for all candidates.

They tell the ranker which features to rely on: transitions during an album, co-occurrence during a
shuffle.
"""

import numpy as np

from engine.recommend.data.excitation import DAY
from engine.recommend.data.interactions import SESSION_GAP_SECONDS, InteractionLog
from engine.recommend.features.seeds import RECENT_PLAYS, SeedContext

HISTORY_SIZE = 600
_POSITIONS = np.arange(RECENT_PLAYS)
_SPANS = {
    "last_seed": 1.0 * (_POSITIONS == 0),
    "short_term": 0.7**_POSITIONS,
    "long_term": 0.96**_POSITIONS,
}
_WEIGHTS = np.array(list(_SPANS.values()))


def compute_context_features(context: SeedContext) -> dict[str, float]:
    interactions = context.dataset.interactions
    item_lists = context.dataset.item_lists
    seed_count = min(len(context), RECENT_PLAYS)

    def shift_to_previous(values: np.ndarray, fill_value: int) -> np.ndarray:
        return np.append(values[1:], np.int64(fill_value))[:seed_count]

    songs = context.songs[:seed_count]
    previous_index = context.previous_song_index[:seed_count]
    artists = context.artists[:seed_count]
    albums = context.albums[:seed_count]
    was_played = previous_index >= 0
    both_played = was_played & (shift_to_previous(context.previous_song_index, -1) >= 0)
    last_play_distance = np.abs(previous_index - shift_to_previous(context.previous_song_index, -1))
    first_play_rank = interactions.first_play_rank[context.songs]
    # Whether an earlier occurrence of each seed had the same predecessor as it has now.
    occurrences = interactions.songs.get_occurrences(previous_index, 4)
    predecessors = (
        interactions.songs.ids[np.maximum(occurrences - 1, 0)] if len(interactions) else occurrences
    )
    repeated_transition = (
        (predecessors == shift_to_previous(context.songs, -1)[:, None]) & (occurrences > 0)
    ).any(1)
    columns = {
        "first_play_rate": ~was_played,
        "new_artist_rate": context.previous_artist_index[:seed_count] < 0,
        "same_artist_rate": (artists == shift_to_previous(context.artists, 0)) & (artists > 0),
        "same_album_rate": (albums == shift_to_previous(context.albums, 0)) & (albums > 0),
        "same_song_rate": songs == shift_to_previous(context.songs, 0),
        "repeated_transition_rate": repeated_transition,
        "last_play_proximity_rate": both_played & (last_play_distance <= 25),
        "first_play_proximity_rate": both_played
        & (np.abs(first_play_rank[:seed_count] - shift_to_previous(first_play_rank, -99)) <= 25),
        "repeat_distance": np.log1p(context.indices[:seed_count] - previous_index) * was_played,
        "short_repeat_rate": was_played & (context.indices[:seed_count] - previous_index <= 30),
        "play_count": np.log1p(interactions.song_excitation.get_total("play_count")[songs]),
        "playlist_count": np.log1p(item_lists.lists_by_song.sizes[songs]),
        "interest": context.interest[:seed_count],
    }
    weights = _WEIGHTS[:, :seed_count]
    means = np.array(list(columns.values()), float) @ weights.T / np.maximum(weights.sum(1), 1)
    return {
        **{
            f"context.{name}_{span}": mean
            for name, row in zip(columns, means.tolist(), strict=True)
            for span, mean in zip(_SPANS, row, strict=True)
        },
        **_compute_history_features(interactions),
        "context.time_since_last_play": np.log1p(min(context.idle_seconds, 30 * DAY) / 30),
        "context.is_session_start": context.idle_seconds > SESSION_GAP_SECONDS,
        "context.session_seed_count": np.log1p((context.session_age == 0).sum()),
        "context.artist_diversity": len(set(artists[:20].tolist())) / max(min(seed_count, 20), 1),
        "context.album_tag_coverage": (albums > 0).sum() / max(seed_count, 1),
        "context.history_length": np.log1p(min(len(interactions), 30_000)),
        "context.has_hawkes_model": context.dataset.hawkes is not None,
    }


def _compute_history_features(interactions: InteractionLog) -> dict[str, float]:
    """Return similar rates over the last `HISTORY_SIZE` plays."""
    indices = np.arange(max(len(interactions) - HISTORY_SIZE, 1), len(interactions))
    previous_index = interactions.songs.previous_index[indices]
    songs = interactions.songs.ids
    columns = {
        "context.history_first_play_rate": previous_index < 0,
        "context.history_same_artist_rate": interactions.artists.previous_index[indices]
        == indices - 1,
        "context.history_repeated_transition_rate": (previous_index > 0)
        & (songs[np.maximum(previous_index - 1, 0)] == songs[indices - 1]),
        "context.history_session_repeat_rate": (previous_index >= 0)
        & (interactions.session_ids[previous_index] == interactions.session_ids[indices]),
        "context.history_mean_interest": interactions.implicit_ratings[indices],
    }
    return {name: float(values.sum()) / (len(indices) + 5) for name, values in columns.items()}
