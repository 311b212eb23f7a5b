"""Chooses the seeds of Next up and auto-queue from the timeline and from feedback."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.recommend.arrays import Floats, Ints, Mask, select_top_indices
from engine.recommend.data.excitation import DAY, HOUR
from engine.recommend.data.interactions import SESSION_GAP_SECONDS
from engine.recommend.pipeline.context import PipelineContext
from engine.recommend.pipeline.relatedness import (
    MIN_RELATEDNESS,
    compute_relatedness,
    find_habitual,
)
from engine.recommend.pipeline.timeline import Timeline
from engine.recommend.request import RankingRequest, SeedGroup, Task
from engine.recommend.settings import SKIPS_BEFORE_RESEED

RESEED_REASON = "A change of direction"


@dataclass(frozen=True)
class SeedConfig:
    # The share of the seed weights that the seed track keeps when it is not the latest play.
    seed_track_share: float = 0.5
    # Positive plays like the seed track become secondary seeds, up to this total weight.
    max_secondary_weight: float = 2.0
    secondary_count: int = 7
    secondary_window: int = 60  # plays
    min_secondary_relatedness: float = 0.45
    # The user is shuffling if this fraction of their latest transitions join unrelated songs.
    min_shuffle_fraction: float = 0.1
    shuffle_window: int = 40
    skip_window: int = 12
    skip_expiry_seconds: float = 6 * HOUR
    # Priors for a new direction: the seed track, own choices, accepted recommendations, any song.
    reseed_priors: tuple[float, ...] = (0.25, 0.55, 0.12, 0.08)
    like_half_life_seconds: float = 60 * DAY
    like_count: int = 8


CONFIG = SeedConfig()


@dataclass(frozen=True, eq=False)
class Seeds:
    track: int = 0  # the seed track: usually the user's last own choice; 0 if there is none
    group: SeedGroup | None = (
        None  # its song and the secondary seeds; None to leave it to the model
    )
    reason: str | None = None  # announces a reseed or "More like this"

    @property
    def is_reseed(self) -> bool:
        return self.reason == RESEED_REASON


def select_seeds(context: PipelineContext, timeline: Timeline, reseed_own_skips: bool) -> Seeds:
    """With `reseed_own_skips` false, skipping through one's own tracks does not reseed."""
    track, first_index, reason = _find_seed_track(context, timeline)
    judged = first_index + np.flatnonzero(
        (timeline.is_positive | timeline.is_skipped)[first_index:]
    )
    recent = judged[-CONFIG.skip_window :]
    recent = recent[context.request.at - timeline.times[recent] < CONFIG.skip_expiry_seconds]
    has_skip_run = timeline.is_skipped[recent[-SKIPS_BEFORE_RESEED:]].sum() == SKIPS_BEFORE_RESEED
    if has_skip_run and (reseed_own_skips or not timeline.is_own[recent[-1]]):
        skipped = recent[timeline.is_skipped[recent]]
        if timeline.ended_count < len(timeline):
            # The queue is replaced again if the playing track is kept, so assume that it is not.
            skipped = np.append(skipped, timeline.ended_count)
        track = _find_new_direction(context, timeline, track, timeline.songs[skipped])
        return create_seeds(context, timeline, track, RESEED_REASON)
    # The first positive play after a reseed becomes the seed track, unless it is like the old one.
    positives = np.flatnonzero(timeline.is_positive[judged])
    accepted = judged[positives[np.diff(positives, prepend=-1) > SKIPS_BEFORE_RESEED]][-1:]
    song = context.catalog.song[[track]]
    if (
        len(accepted)
        and compute_relatedness(context.dataset, song, timeline.songs[accepted]) < MIN_RELATEDNESS
    ):
        return create_seeds(context, timeline, int(timeline.tracks[accepted[0]]))
    if track and not reason and _is_shuffling(context, timeline, first_index - 1):
        return Seeds(track)
    return create_seeds(context, timeline, track, reason)


def create_seeds(
    context: PipelineContext, timeline: Timeline, track: int, reason: str | None = None
) -> Seeds:
    """Return `track` with its secondary seeds. Their capped weight is what prevents drift."""
    song = context.catalog.song[[track]]
    if not track or not context.dataset.similarity.is_described(song).any():
        return Seeds(track, None, reason)
    songs = timeline.songs[timeline.is_positive & (timeline.songs != song)]
    songs = songs[::-1][: CONFIG.secondary_window]
    relatedness = compute_relatedness(context.dataset, song, songs)[0]
    weights = (relatedness - CONFIG.min_secondary_relatedness) * 0.98 ** np.arange(len(songs))
    indices = select_top_indices(weights, CONFIG.secondary_count)
    weights = weights[indices] / max(weights[indices].sum() / CONFIG.max_secondary_weight, 1)
    group = SeedGroup(np.append(song, songs[indices]), np.append(np.ones(1), weights))
    return Seeds(track, group, reason)


def build_ranking_request(
    context: PipelineContext, timeline: Timeline, seeds: Seeds, count: int, allowed: Mask
) -> RankingRequest:
    request = context.request
    is_queue = request.task is Task.QUEUE
    tracks = timeline.get_unlogged_seeds(own_only=is_queue)
    latest_tracks: Sequence[int] = tracks or timeline.tracks[: timeline.logged_count][-1:].tolist()
    # Next up follows whatever is playing, unless the direction has just been changed.
    repeats_seed = bool(seeds.track) and seeds.track not in latest_tracks[-1:]
    repeats_seed &= is_queue or bool(seeds.reason)
    likes = context.feedback.likes
    likes = likes[likes["given_at"] <= request.at + HOUR][-CONFIG.like_count :]
    like_weights = 0.5 ** (abs(request.at - likes["given_at"]) / CONFIG.like_half_life_seconds)
    return RankingRequest(
        request.task,
        request.at,
        [*tracks, seeds.track] if repeats_seed else tracks,
        count,
        allowed=allowed,
        seed_groups=[seeds.group] if seeds.group else (),
        last_seed_share=CONFIG.seed_track_share * repeats_seed,
        liked_songs=SeedGroup(context.catalog.song[likes["track"]], like_weights)
        if len(likes)
        else None,
    )


def measure_relatedness(context: PipelineContext, seeds: Seeds, songs: Ints) -> Floats:
    """Return each song's relatedness to the seed track or, if higher, its mean over the seeds.

    A habitual companion of the seeds counts as fully related, unless the direction just changed.
    """
    if not seeds.group:
        return np.ones(len(songs))
    relatedness = compute_relatedness(context.dataset, seeds.group.songs, songs)
    mean = seeds.group.weights @ relatedness / seeds.group.weights.sum()
    is_habitual = find_habitual(context.dataset, seeds.group.songs, songs) & (not seeds.reason)
    return np.maximum(np.maximum(relatedness[0], mean), is_habitual)


def _find_seed_track(context: PipelineContext, timeline: Timeline) -> tuple[int, int, str | None]:
    """Return the seed track, the index of the first play after it, and a reason to announce."""
    is_usable = ~(timeline.is_skipped | timeline.is_failed)
    is_usable &= ~context.categories.is_spoken[timeline.tracks]
    choices = np.flatnonzero(is_usable & timeline.is_own)[-1:]
    likes = context.feedback.likes
    likes = likes[likes["given_at"] >= timeline.times[choices].max(initial=-np.inf)]
    likes = likes[likes["given_at"] <= context.request.at + HOUR]
    if len(likes):
        track_id = int(likes["track"][-1])
        track = context.tracks.get_tracks([track_id]).get(track_id)
        reason = f"You asked for more like {track.tags.title if track else 'this'}"
        return track_id, int((timeline.times <= likes["given_at"][-1]).sum()), reason
    if not len(choices):
        choices = np.flatnonzero(is_usable & timeline.is_positive)[:1]
    if len(choices):
        return int(timeline.tracks[choices[0]]), int(choices[0]) + 1, None
    # A recommendation that has only just started does not cancel the skips before it.
    return int(timeline.tracks[is_usable][:1].sum()), 0, None


def _is_shuffling(context: PipelineContext, timeline: Timeline, seed_index: int) -> bool:
    """Return whether the seed track is one of a run of own choices that habitually mix styles."""
    if seed_index < 1 or not timeline.is_own[seed_index - 1 : seed_index + 1].all():
        return False
    similarity = context.dataset.similarity
    if timeline.times[seed_index] - timeline.times[seed_index - 1] > SESSION_GAP_SECONDS:
        return False
    songs = timeline.songs[timeline.is_own & timeline.is_positive][-CONFIG.shuffle_window :]
    songs = songs[similarity.is_described(songs)]
    unrelated_count = (
        similarity.compare_songs(songs[:-1], songs[1:]).diagonal() < MIN_RELATEDNESS
    ).sum()
    return bool(unrelated_count > CONFIG.min_shuffle_fraction * CONFIG.shuffle_window)


def _find_new_direction(
    context: PipelineContext, timeline: Timeline, track: int, skipped_songs: Ints
) -> int:
    """Return the track that best represents the user's tastes, given that none suited the skips."""
    catalog = context.catalog
    rng = context.create_rng()
    own_songs = timeline.songs[timeline.is_own & timeline.is_positive][-1000:]
    sources = (
        catalog.song[[track]],
        np.append(own_songs, context.dataset.ratings.top_songs),
        timeline.songs[~timeline.is_own & timeline.is_positive],
        catalog.shuffled_songs[:1000],
    )
    samples = [rng.permutation(songs[context.pool.songs[songs]])[:50] for songs in sources]
    songs = np.concatenate(samples)
    if not len(songs):
        return track
    sizes = np.array(list(map(len, samples)))
    priors = np.repeat(np.array(CONFIG.reseed_priors) / sizes.clip(1), sizes)
    # A song like a skipped one keeps a tenth of its likelihood. Older skips count less.
    relatedness = compute_relatedness(context.dataset, skipped_songs, songs)
    resemblance = (2 * (relatedness / MIN_RELATEDNESS - 1)).clip(0, 1)
    skip_weights = 0.85 ** np.arange(len(skipped_songs))[::-1]
    likelihoods: Floats = np.exp(skip_weights @ np.log(1 - 0.9 * resemblance))
    support = (priors * likelihoods) @ compute_relatedness(context.dataset, songs, songs)
    return int(catalog.main_copy[songs[np.argmax(support * likelihoods)]])
