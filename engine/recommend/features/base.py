"""The interface of a feature group."""

from typing import Protocol

import numpy as np

from engine.recommend.arrays import Array, Floats, Ints
from engine.recommend.features.seeds import SeedContext

# Values by feature name. Model files match weights to features by these names, so changing one
# requires the same change in `resources/ranker.npz`.
type Columns = dict[str, Array]


class FeatureGroup(Protocol):
    def __init__(self, context: SeedContext) -> None: ...

    def generate_candidates(self) -> list[Ints]:
        """Return lists of candidate songs, each best first."""

    def compute_features(self, songs: Ints) -> Columns:
        """Return each feature's value for each of `songs`.

        A value must not depend on the other songs. The names and their order must depend only on
        the task.
        """


def log_scale(values: Array, scale: float) -> Floats:
    """Return `log1p(values / scale)`; `scale` is about the smallest significant value."""
    scaled: Floats = np.log1p(values * (1 / scale))
    return scaled
