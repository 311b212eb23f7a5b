"""Orders a playlist so that neighbouring tracks are related."""

from itertools import pairwise

import numpy as np

from engine.recommend.arrays import Floats, Ints, Mask
from engine.recommend.pipeline.context import PipelineContext
from engine.recommend.pipeline.mix_seeds import compare_in_batches, resolve_known_tracks
from engine.recommend.pipeline.relatedness import MIN_RELATEDNESS
from engine.recommend.pipeline.request import Selection
from engine.recommend.pipeline.selector import select_candidates

MAX_IMPROVEMENT_PASSES = 8
MIN_IMPROVEMENT = 1e-4


def select_order(context: PipelineContext, allowed: Mask) -> list[Selection]:
    """Return all of `request.seeds`, whatever is `allowed`. The first track stays first."""
    tracks = resolve_known_tracks(context, tuple(context.request.seeds))
    if not len(tracks):
        return []
    # Consecutive movements of a work move as one block.
    works = context.get_track_groups().group_of_track[tracks]
    blocks = np.split(tracks, np.flatnonzero((np.diff(works) != 0) | (works[1:] == 0)) + 1)
    songs = context.catalog.song[[block[0] for block in blocks]]
    relatedness = compare_in_batches(context.dataset, songs, songs)
    # A repeated song, or another version of it, is no smooth transition.
    versions = context.catalog.songs["version"][songs]
    relatedness[versions[:, None] == versions] = 0
    relatedness = np.maximum(relatedness, relatedness.T)

    order: list[int] = []
    for index in select_candidates(
        len(songs), lambda step: relatedness[order[-1]] if step else np.zeros(len(songs)), (), ()
    ):
        order.append(index)
    order = _reverse_segments(relatedness, np.array(order)).tolist()

    names = context.tracks.get_tracks(tracks.tolist())
    selections = [Selection(track, 1.0, "Opens the playlist") for track in blocks[0][:1].tolist()]
    for previous, index in pairwise([0, *order]):
        score = float(relatedness[previous, index]) if index else 1.0
        for position, track in enumerate(blocks[index].tolist()):
            previous_track = names.get(selections[-1].track)
            title = previous_track.tags.title if previous_track else "the previous track"
            if position:
                selections.append(Selection(track, score, f"The movement after {title}"))
            elif index:
                link = "Close to" if score >= MIN_RELATEDNESS else "A change of direction after"
                selections.append(Selection(track, score, f"{link} {title}"))
    return selections


def _reverse_segments(relatedness: Floats, order: Ints) -> Ints:
    """Apply 2-opt: reverse any segment of `order` where that makes its two joins more related."""
    for _ in range(MAX_IMPROVEMENT_PASSES):
        previous_order = order.copy()
        for start in range(1, len(order) - 1):
            before = order[start - 1]
            gains = relatedness[before, order[start:]] - relatedness[before, order[start]]
            gains[:-1] += relatedness[order[start], order[start + 1 :]]
            gains[:-1] -= relatedness[order[start:-1], order[start + 1 :]]
            if gains.max() > MIN_IMPROVEMENT:
                stop = start + int(gains.argmax()) + 1
                order[start:stop] = order[start:stop][::-1].copy()
        if np.array_equal(order, previous_order):
            break
    return order
