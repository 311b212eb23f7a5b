"""Simple methods to compare with. Each returns a score for every song."""

import numpy as np

from engine.history.types import PlayLabel
from engine.recommend.arrays import Floats, Ints, select_top_indices
from engine.recommend.data.dataset import Dataset
from engine.recommend.data.excitation import DAY, HOUR
from engine.recommend.data.item_lists import split_sessions

NEAREST_SESSION_COUNT = 100
SESSION_DECAY_SECONDS = 60 * DAY
POSITION_DECAY = 15


def score_recency(dataset: Dataset, at: float, seeds: Ints) -> Floats:
    """ACT-R's base-level activation: each positive play decays as a power of its age."""
    plays = dataset.interactions
    activations = (abs(at - plays.timestamps) + HOUR) ** -0.5 * (plays.labels == PlayLabel.POSITIVE)
    return np.bincount(plays.songs.ids, activations, dataset.catalog.song_count)


def score_transitions(dataset: Dataset, at: float, seeds: Ints) -> Floats:
    """How often each song followed the last one, with ties broken by recency."""
    songs = dataset.interactions.songs.ids
    counts = np.bincount(songs[1:][songs[:-1] == songs[-1]], minlength=dataset.catalog.song_count)
    recency = score_recency(dataset, at, seeds)
    return counts + recency / (1 + recency.max())


def score_nearest_sessions(dataset: Dataset, at: float, seeds: Ints) -> Floats:
    """Session nearest neighbours with time and position decay, after STAN (Garg et al., 2019)."""
    plays = dataset.interactions
    session_ids, indices = split_sessions(plays, 0, len(plays))
    songs = plays.songs.ids[indices]
    matches = np.flatnonzero(np.isin(songs, seeds))
    sizes = np.bincount(session_ids)
    last_match = np.zeros(len(sizes), int)
    last_match[session_ids[matches]] = matches
    ages = abs(at - plays.timestamps[indices[last_match]])
    similarities = np.bincount(session_ids[matches], minlength=len(sizes)) / np.sqrt(sizes)
    similarities *= np.exp(-ages / SESSION_DECAY_SECONDS)
    nearest = np.zeros(len(sizes))
    top = select_top_indices(similarities, NEAREST_SESSION_COUNT)
    nearest[top] = similarities[top]
    distances = abs(np.arange(len(songs)) - last_match[session_ids])
    votes = nearest[session_ids] * np.exp(-distances / POSITION_DECAY)
    scores = np.bincount(songs, votes, dataset.catalog.song_count)
    return scores + 1e-9 * score_recency(dataset, at, seeds)


def score_unplayed_by_artist(dataset: Dataset, at: float, seeds: Ints) -> Floats:
    """Each unplayed song scores its artist's recency."""
    artists = dataset.catalog.artist
    recency = np.bincount(artists, score_recency(dataset, at, seeds))[artists]
    return recency * (dataset.interactions.songs.last_index < 0)
