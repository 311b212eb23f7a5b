"""Labeled queries, made by replaying the history and by holding out the ends of playlists."""

from collections.abc import Iterator
from typing import NamedTuple
from zlib import crc32

import numpy as np

from engine.history.interest import compute_sample_weights
from engine.history.types import PlayLabel
from engine.recommend.arrays import (
    Floats,
    Ints,
    InvertedIndex,
    count_previous_occurrences,
    create_mask,
    drop_duplicates,
    select_top_indices,
)
from engine.recommend.data.dataset import Dataset
from engine.recommend.data.excitation import DAY
from engine.recommend.data.interactions import InteractionLog
from engine.recommend.data.item_lists import PlaylistArrays, split_sessions
from engine.recommend.hawkes.model import HawkesModel
from engine.recommend.request import RankingRequest, Task
from engine.recommend.settings import CooldownSettings

MAX_TARGET_COUNT = 20
PLAYLIST_TARGET_COUNTS = (1, 1, 2, 3, 5, 8)
FOLD_COUNT = 12
TIME_RESOLUTION_SECONDS = 600
# For each task, how long after the session a positive play is still a target, and its weight.
# A play in the rest of the session adds 1.
TARGET_HORIZONS = {Task.QUEUE: (7 * DAY, 0.1), Task.DISCOVER: (28 * DAY, 2.0)}


class LabeledQuery(NamedTuple):
    """A request, the dataset as of its time, and the target songs."""

    dataset: Dataset
    request: RankingRequest
    targets: Ints
    target_weights: Floats


def _create_without_history(dataset: Dataset, playlists: PlaylistArrays) -> Dataset:
    return Dataset(
        dataset.catalog,
        InteractionLog(dataset.catalog),
        playlists,
        audio_embeddings=dataset.audio_embeddings,
        labels=dataset.labels,
    )


class HistoryReplay:
    """Replays a history in order. Its dataset never contains plays after the current index."""

    def __init__(self, full_dataset: Dataset, first_index: int) -> None:
        self._full_history = full_dataset.interactions
        # Later playlists and imported counts may contain the plays to be predicted.
        start_time = self._full_history.timestamps[first_index : first_index + 1].sum()
        playlists = full_dataset.playlists.exclude_playlists(
            full_dataset.playlists.changed_at >= start_time
        )
        self.dataset = _create_without_history(full_dataset, playlists)

    def advance_to(self, index: int, hawkes: HawkesModel | None) -> Dataset:
        interactions = self.dataset.interactions
        interactions.append_plays(
            self._full_history.plays[len(interactions) : index], self.dataset.catalog
        )
        self.dataset.hawkes = hawkes
        return self.dataset

    def get_request_time(self, index: int) -> float:
        """Return the request time for the play at `index`, rounded down.

        Some histories compute a start time as the end time minus the track's duration, so an exact
        time would leak the target.
        """
        rounded_time = (
            self._full_history.plays["started_at"][index]
            // TIME_RESOLUTION_SECONDS
            * TIME_RESOLUTION_SECONDS
        )
        return float(
            max(rounded_time, self._full_history.get_end_times(np.array(index - 1)) if index else 0)
        )


def find_target_indices(interactions: InteractionLog) -> Ints:
    """Return the indices of the positive plays, excluding immediate repeats."""
    songs = interactions.songs.ids
    return 1 + np.flatnonzero(
        (interactions.labels[1:] == PlayLabel.POSITIVE) & (songs[1:] != songs[:-1])
    )


def generate_next_queries(
    full_dataset: Dataset, indices: Ints, hawkes: HawkesModel | None
) -> Iterator[LabeledQuery]:
    """`hawkes` must have been trained on earlier plays only."""
    replay = HistoryReplay(full_dataset, indices[:1].sum())
    interactions = full_dataset.interactions
    for index in indices.tolist():
        dataset = replay.advance_to(index, hawkes)
        allowed = np.ones(dataset.catalog.song_count, bool)
        allowed[interactions.songs.ids[index - 1]] = False
        request = RankingRequest(Task.NEXT, replay.get_request_time(index), allowed=allowed)
        play = slice(index, index + 1)
        yield LabeledQuery(
            dataset,
            request,
            interactions.songs.ids[play],
            compute_sample_weights(interactions.plays["chosen_by"][play]),
        )


def sample_queue_indices(
    interactions: InteractionLog, span: range, count: int, rng: np.random.Generator
) -> Ints:
    """Return indices in `span` that follow a positive play, mostly early in a long session."""
    positives = span.start + np.flatnonzero(
        interactions.labels[span.start : span.stop] == PlayLabel.POSITIVE
    )
    session_ids = interactions.session_ids[positives]
    positions = count_previous_occurrences(session_ids)
    remaining = count_previous_occurrences(session_ids[::-1])[::-1]
    weights = (remaining >= 3) * np.sqrt(remaining.clip(max=30)) / (positions + 2)
    priorities = weights / rng.exponential(size=len(weights))
    return 1 + np.sort(positives[select_top_indices(priorities, count)])


def generate_queue_queries(
    full_dataset: Dataset, indices: Ints, hawkes: HawkesModel | None
) -> Iterator[LabeledQuery]:
    """Yield a `Task.QUEUE` and a `Task.DISCOVER` query for the moment before each of `indices`.

    As in serving, the first excludes songs within the default cooldown and the second excludes
    played songs. Skipped songs are not targets, so they are among the hard negatives.
    """
    replay = HistoryReplay(full_dataset, indices[:1].sum())
    interactions = full_dataset.interactions
    songs = interactions.songs.ids
    target_weights = compute_sample_weights(interactions.plays["chosen_by"])
    target_weights *= interactions.labels == PlayLabel.POSITIVE
    for index in indices.tolist():
        dataset = replay.advance_to(index, hawkes)
        song_count = dataset.catalog.song_count
        at = replay.get_request_time(index)
        session_end = np.searchsorted(
            interactions.session_ids, interactions.session_ids[index], "right"
        )
        recent_songs = songs[max(index - CooldownSettings().song_tracks, 0) : index]
        for task, allowed in (
            (Task.QUEUE, ~create_mask(recent_songs, song_count)),
            (Task.DISCOVER, dataset.interactions.songs.last_index < 0),
        ):
            seconds, horizon_weight = TARGET_HORIZONS[task]
            horizon_end = np.searchsorted(interactions.timestamps, at + seconds)
            weights = np.zeros((2, song_count))
            for row, end in zip(weights, (session_end, horizon_end), strict=True):
                np.maximum.at(row, songs[index:end], target_weights[index:end])
            song_weights = weights[0] + horizon_weight * weights[1]
            targets = np.flatnonzero(song_weights)
            request = RankingRequest(task, at, allowed=allowed)
            yield LabeledQuery(dataset, request, targets, song_weights[targets])


def generate_session_queries(
    full_dataset: Dataset,
    span: range,
    count: int,
    hawkes: HawkesModel | None,
    rng: np.random.Generator,
) -> Iterator[LabeledQuery]:
    """Yield parts of sessions as playlists to continue, each as of the start of its session."""
    replay = HistoryReplay(full_dataset, span.start)
    interactions = full_dataset.interactions
    session_ids, indices = split_sessions(interactions, span.start, span.stop)
    indices_by_session = InvertedIndex(session_ids, indices, session_ids.max(initial=-1) + 1)
    # A long session yields more queries, but sublinearly, because they are correlated.
    sampling_weights = np.where(indices_by_session.sizes >= 6, np.sqrt(indices_by_session.sizes), 0)
    count = min(count, int(sampling_weights.sum()))
    sampled_sessions = (
        np.sort(
            rng.choice(len(sampling_weights), count, p=sampling_weights / sampling_weights.sum())
        )
        if count
        else indices[:0]
    )
    for position, session_id in enumerate(sampled_sessions):
        play_indices = indices_by_session[session_id]
        # The first query from a session starts at its first play.
        offset = (
            rng.integers(len(play_indices) - 5)
            if session_id in sampled_sessions[position - 1 : position]
            else 0
        )
        seed_count = rng.integers(1, min(len(play_indices) - offset - 2, 12))
        seeds, target_indices = np.split(
            play_indices[offset:][: seed_count + MAX_TARGET_COUNT], [seed_count]
        )
        request = RankingRequest(
            Task.CONTINUE,
            replay.get_request_time(play_indices[0]),
            interactions.plays["track"][seeds].tolist(),
        )
        target_weights = compute_sample_weights(
            interactions.plays["chosen_by"][target_indices]
        ) / np.sqrt(len(target_indices) * MAX_TARGET_COUNT)
        yield LabeledQuery(
            replay.advance_to(play_indices[0], hawkes),
            request,
            interactions.songs.ids[target_indices],
            target_weights,
        )


def generate_playlist_queries(
    full_dataset: Dataset, count: int, rng: np.random.Generator
) -> Iterator[LabeledQuery]:
    """Yield stored playlists with their last tracks as targets.

    Each playlist is removed from the dataset of its own query.
    """
    playlists = full_dataset.playlists
    catalog = full_dataset.catalog
    tracks_by_playlist = InvertedIndex(playlists.playlist, playlists.track, len(playlists.owner))
    owners = {user: name for name, user in playlists.users.items()}
    # The order is arbitrary but stable, so that every training run holds out the same playlists.
    usable = np.flatnonzero(tracks_by_playlist.sizes >= 3)
    prefix_hashes = [
        crc32(tracks_by_playlist[playlist][:3].tobytes()) for playlist in usable.tolist()
    ]
    usable = usable[np.argsort(prefix_hashes)]
    at = float(full_dataset.interactions.timestamps[-1:].sum())
    made_from_playlists = len(np.unique(playlists.track)) > len(catalog.tracks) / 2
    for fold in np.array_split(usable, FOLD_COUNT):
        if not len(fold):
            continue
        other_playlists = playlists.exclude_playlists(
            np.isin(np.arange(len(playlists.owner)), fold)
        )
        # Plays of a playlist would leak its end.
        dataset = _create_without_history(full_dataset, other_playlists)
        # If the library was built from its playlists, a song in no other playlist is present only
        # because it is the target. Such targets would teach the ranker to prefer unlisted songs.
        is_valid_target = (dataset.item_lists.lists_by_song.sizes > 0) | (not made_from_playlists)
        query_count = min(-(-count // FOLD_COUNT), 3 * len(fold))
        for playlist in fold[np.arange(query_count) * len(fold) // query_count]:
            tracks = drop_duplicates(tracks_by_playlist[playlist])
            target_count = min(int(rng.choice(PLAYLIST_TARGET_COUNTS)), len(tracks) // 2)
            seeds = tracks[: -target_count or None].tolist()
            targets = catalog.song[tracks[-target_count:]]
            if target_count and is_valid_target[targets].any():
                owner = owners.get(playlists.owner[playlist])
                target_weights = is_valid_target[targets] / np.sqrt(
                    target_count * np.arange(1, target_count + 1)
                )
                yield LabeledQuery(
                    dataset,
                    RankingRequest(Task.CONTINUE, at, seeds, owner=owner),
                    targets,
                    target_weights,
                )
