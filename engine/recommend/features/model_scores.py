"""The scores of the two models from the papers."""

from typing import cast

import numpy as np

from engine.recommend.arrays import Floats, Ints, select_top_indices
from engine.recommend.features.base import Columns, log_scale
from engine.recommend.features.seeds import SeedContext
from engine.recommend.hawkes.model import RECENT_PLAYS, UNSEEN_SCORE, HawkesModel
from engine.recommend.random_walk import NodeType
from engine.recommend.request import Task

WALK_SEED_COUNT = 10  # of the latest plays


def compute_seed_intensity(model: HawkesModel, context: SeedContext, songs: Ints) -> Floats:
    recent = (
        seeds[:RECENT_PLAYS][::-1] for seeds in (context.songs, context.interest, context.ages)
    )
    return model.compute_intensity(songs, *recent)


def get_walk_seeds(context: SeedContext) -> Ints:
    if context.task is Task.CONTINUE:
        return context.songs
    return cast(Ints, context.songs[context.skipped == 0][:WALK_SEED_COUNT])


class HawkesFeatures:
    def __init__(self, context: SeedContext) -> None:
        self._context = context

    def generate_candidates(self) -> list[Ints]:
        return []

    def compute_features(self, songs: Ints) -> Columns:
        model = self._context.dataset.hawkes
        scores = (
            compute_seed_intensity(model, self._context, songs)
            if model
            else np.full(len(songs), UNSEEN_SCORE)
        )
        in_vocabulary = scores > UNSEEN_SCORE
        return {
            "hawkes.in_vocabulary": in_vocabulary,
            "hawkes.intensity": np.arcsinh(scores) * in_vocabulary,
        }


class RandomWalkFeatures:
    """Each walk is normalized by its initial mass, so that seed lists of any length compare."""

    def __init__(self, context: SeedContext) -> None:
        graph = context.dataset.item_lists.get_graph("segue")
        seeds = get_walk_seeds(context)
        initial_mass = graph.get_initial_mass(
            seeds, context.owner, jaccard=context.task is Task.CONTINUE
        )
        from_seeds = graph.propagate_mass(
            {NodeType.TRACK: initial_mass[NodeType.TRACK] / max(len(seeds), 1)}
        )
        self._mass = {"random_walk.seeds_2_steps": graph.run_walk(from_seeds, 1)}
        if context.task is Task.CONTINUE:
            playlist_mass = initial_mass[NodeType.PLAYLIST] ** 2
            self._mass |= {
                "random_walk.seeds_4_steps": graph.run_walk(from_seeds, 3),
                "random_walk.similar_playlists_3_steps": graph.run_walk(
                    {NodeType.PLAYLIST: playlist_mass / np.maximum(playlist_mass.sum(), 1e-9)}, 3
                ),
                "random_walk.owner_4_steps": graph.walk_from_user(context.owner, 4),
            }

    def generate_candidates(self) -> list[Ints]:
        return [
            select_top_indices(mass, 80 if len(self._mass) == 1 else 250)
            for mass in self._mass.values()
        ]

    def compute_features(self, songs: Ints) -> Columns:
        return {name: log_scale(mass[songs], 2e-5) for name, mass in self._mass.items()}
