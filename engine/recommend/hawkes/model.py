"""A trained Hawkes model. Inference needs only numpy."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engine.recommend.hawkes.options import InterestSource

RECENT_PLAYS = 3
SECONDS_PER_HOUR = 3600.0
# Below any trained intensity, yet finite, so that it can be sorted, summed and sent as JSON.
UNSEEN_SCORE = -1e6

type Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class HawkesModel:
    songs: NDArray[np.int64]  # the ids seen in training, ascending
    vectors: Floats  # songs × dimensions
    user_vectors: Floats  # users × dimensions
    decays: Floats  # for each user, per hour
    gate_weights: Floats  # 2·dimensions × 2; an even gate's are all zero
    gate_bias: Floats
    mean_interest: Floats  # users × songs, at the end of training
    interest_source: InterestSource
    gamma: float

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """The keys are part of the model file format."""
        return {
            "songs": self.songs,
            "vectors": self.vectors,
            "tastes": self.user_vectors,
            "decays": self.decays,
            "gate_weights": self.gate_weights,
            "gate_bias": self.gate_bias,
            "mean_interest": self.mean_interest,
            "reading": np.asarray(self.interest_source),
            "gamma": np.asarray(self.gamma),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> Self:
        return cls(
            songs=arrays["songs"],
            vectors=arrays["vectors"],
            user_vectors=arrays["tastes"],
            decays=arrays["decays"],
            gate_weights=arrays["gate_weights"],
            gate_bias=arrays["gate_bias"],
            mean_interest=arrays["mean_interest"],
            interest_source=InterestSource(int(arrays["reading"])),
            gamma=float(arrays["gamma"]),
        )

    def compute_intensity(
        self,
        candidates: ArrayLike,
        songs: ArrayLike,
        interests: ArrayLike,
        ages: ArrayLike,
        *,
        user: int = 0,
        candidate_interest: ArrayLike | None = None,
    ) -> Floats:
        """Return a score for each candidate song, or `UNSEEN_SCORE` if it was not in training.

        `songs`, `interests` and `ages` (seconds since each play started) describe any number of
        recent plays, oldest first. With two dimensions, each row is one query. `candidate_interest`
        overrides `mean_interest` when newer means are available.
        """
        if not len(self.songs):
            return np.full(np.shape(songs)[:-1] + np.shape(candidates), UNSEEN_SCORE, np.float32)
        recent_slice = np.s_[..., -RECENT_PLAYS:]
        rows, in_vocabulary = self._find_rows(np.asarray(songs)[recent_slice])
        recent = self.vectors[rows] * in_vocabulary[..., None]
        hours = np.maximum(np.asarray(ages, np.float32)[recent_slice], 0) / SECONDS_PER_HOUR
        excitation = np.exp(-self.decays[user] * hours)
        if self.interest_source is InterestSource.HISTORY:
            excitation *= self._compute_interest_factor(np.asarray(interests)[recent_slice])
        user_vector = self.user_vectors[user]
        gate = self._compute_gate(user_vector, recent.sum(-2) / RECENT_PLAYS)
        long_term = gate[..., :1] * user_vector
        short_term = gate[..., 1:] * (excitation[..., None] * recent).sum(-2)

        rows, in_vocabulary = self._find_rows(candidates)
        vectors = self.vectors.take(rows, axis=0).T
        if self.interest_source is InterestSource.CANDIDATE:
            if candidate_interest is None:
                candidate_interest = self.mean_interest[user, rows]
            scores = long_term @ vectors + self._compute_interest_factor(candidate_interest) * (
                short_term @ vectors
            )
        else:
            scores = (long_term + short_term) @ vectors
        return np.where(in_vocabulary, scores, np.float32(UNSEEN_SCORE))

    def _find_rows(self, songs: ArrayLike) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        ids = np.asarray(songs, np.int64)
        rows = np.minimum(np.searchsorted(self.songs, ids), len(self.songs) - 1)
        return rows, self.songs[rows] == ids

    def _compute_interest_factor(self, interest: ArrayLike) -> Floats:
        factor: Floats = np.expm1(self.gamma * np.asarray(interest, np.float32))
        return factor

    def _compute_gate(self, user_vector: Floats, recent: Floats) -> Floats:
        gate_input = np.concatenate(np.broadcast_arrays(user_vector, recent), axis=-1)
        logits = np.maximum(gate_input @ self.gate_weights + self.gate_bias, 0)
        odds = np.exp(logits - logits.max(-1, keepdims=True))
        gate: Floats = odds / odds.sum(-1, keepdims=True)
        return gate
