"""Hyperparameters that the paper leaves open. The defaults are measured in docs/papers.md."""

from dataclasses import dataclass
from enum import IntEnum


class InterestSource(IntEnum):
    """The source of the interest level M. The values are stored in model files."""

    OFF = 0  # no interest factor, which is MHPE-a
    HISTORY = 1  # that of the recent play
    CANDIDATE = 2  # the user's mean for the candidate, over earlier plays


class Gate(IntEnum):
    """How the long-term and short-term terms are weighted."""

    EVEN = 0
    ATTENTION = 1


@dataclass(frozen=True)
class HawkesOptions:
    interest_source: InterestSource = InterestSource.CANDIDATE
    gate: Gate = Gate.EVEN
    dimensions: int = 64
    gamma: float = 1.0
    negative_count: int = 5
    batch_size: int = 512
    # The paper trains for 50 epochs at 0.001. Local training must finish in seconds.
    learning_rate: float = 0.007
    epochs: int = 50
    max_steps: int = 600
