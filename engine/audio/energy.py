"""How energetic a recording sounds, from its stored features."""

import numpy as np
from numpy.typing import NDArray

# Slices of the vector that `compute_features` returns.
_LEVEL_CHANGES = slice(8, 16)
_SLOW_MODULATION = slice(32, 34)  # about 0.6 to 1 Hz
_BEAT_MODULATION = slice(34, 38)  # about 1.7 to 7 Hz
_UPPER_OCTAVES = slice(49, 52)  # 800 to 7,200 Hz

# The mean and the standard deviation of loudness, onset density and tempo on real recordings. They
# are constants, so that a library of calm music has no energetic tracks.
_MEANS = np.array([4.6, -0.82, -1.12], np.float32)
_DEVIATIONS = np.array([1.0, 0.28, 0.67], np.float32)
_MIDDLE_ENERGY = 3.0
_ENERGY_PER_DEVIATION = 1.7


def compute_energy(features: NDArray[np.float16]) -> NDArray[np.float32]:
    """Return values from 1 (calm) to 5 (energetic). `features` has shape [track, half, feature].

    The features do not depend on the volume, so loudness is the share of the power in the octaves
    that sound loudest. Tempo is the strength of modulation at beat rates over that of slow swells.
    """

    def average_features(columns: slice) -> NDArray[np.float32]:
        return np.asarray(features[:, :, columns].mean(axis=(1, 2), dtype=np.float32))

    loudness = average_features(_UPPER_OCTAVES)
    onset_density = average_features(_LEVEL_CHANGES)
    tempo = average_features(_BEAT_MODULATION) - average_features(_SLOW_MODULATION)
    deviations = (np.column_stack((loudness, onset_density, tempo)) - _MEANS) / _DEVIATIONS
    energy = _MIDDLE_ENERGY + _ENERGY_PER_DEVIATION * deviations.clip(-3, 3).mean(axis=1)
    return np.asarray(energy.clip(1, 5), np.float32)
