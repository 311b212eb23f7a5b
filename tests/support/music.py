"""Synthetic audio in three acoustically distinct styles."""

import numpy as np

from tests.support.audio import SAMPLE_RATE, generate_tone


def synthesize_drone(seed, seconds=9):
    """Return a sustained chord with slow amplitude modulation."""
    rng = np.random.default_rng(seed)
    root_frequency = rng.uniform(150, 300)
    chord = sum(generate_tone(seconds, root_frequency * ratio) for ratio in (1, 1.25, 1.5, 2)) / 3
    return chord * (0.7 + generate_tone(seconds, rng.uniform(0.2, 0.5)))


def synthesize_drums(seed, seconds=9):
    """Return noise bursts at a constant tempo."""
    rng = np.random.default_rng(seed)
    seconds_since_beat = np.arange(seconds * SAMPLE_RATE) / SAMPLE_RATE % rng.uniform(0.3, 0.5)
    return rng.uniform(-0.7, 0.7, seconds * SAMPLE_RATE) * np.exp(
        -rng.uniform(20, 30) * seconds_since_beat
    )


def synthesize_plucks(seed, seconds=9):
    """Return a fast sequence of decaying square-wave notes."""
    rng = np.random.default_rng(seed)
    note_seconds = rng.uniform(0.15, 0.25)
    frequencies = 440 * 2 ** (rng.integers(0, 13, int(seconds / note_seconds) + 1) / 12)
    notes = [np.sign(generate_tone(note_seconds, frequency)) * 0.3 for frequency in frequencies]
    return np.concatenate([note * np.geomspace(1, 0.05, len(note)) for note in notes])


SYNTHESIZERS = (synthesize_drone, synthesize_drums, synthesize_plucks)
