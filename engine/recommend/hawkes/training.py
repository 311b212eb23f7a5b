"""Fits a Hawkes model in torch, by negative sampling."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn.functional import softplus

from engine.recommend.hawkes.examples import Indices, SequenceDataset, UserHistory
from engine.recommend.hawkes.model import RECENT_PLAYS, SECONDS_PER_HOUR, HawkesModel
from engine.recommend.hawkes.options import Gate, HawkesOptions, InterestSource

INITIAL_STD = 0.1
INITIAL_DECAY = 0.1  # per hour
# At the full learning rate, the gate closes on recent plays before their vectors are trained.
GATE_RATE_MULTIPLIER = 0.05
ADAM_BETAS = (0.9, 0.999)


def fit_hawkes(histories: Sequence[UserHistory], options: HawkesOptions, seed: int) -> HawkesModel:
    """Fit a model in which user n has the history `histories[n]`."""
    trainer = HawkesTrainer(SequenceDataset(histories), options, seed)
    batches = chain.from_iterable(trainer.generate_batches() for _ in range(options.epochs))
    for plays in islice(batches, options.max_steps):
        trainer.train_batch(plays)
    return trainer.export_model()


class SparseAdamParameter:
    """A parameter whose Adam step updates only the rows last read, whatever its size."""

    def __init__(self, values: ArrayLike, rate_multiplier: float = 1.0) -> None:
        self.rate_multiplier = rate_multiplier
        self.values = torch.tensor(np.asarray(values, np.float32))
        self._mean = torch.zeros_like(self.values)
        self._square = torch.zeros_like(self.values)
        self._last_read: tuple[Tensor, Tensor] | None = None

    def read_rows(self, rows: Indices | None = None) -> Tensor:
        """Return `rows` (default: all) for the next `apply_gradient`. Call once per step."""
        rows = np.arange(len(self.values)) if rows is None else rows
        unique_rows, inverse = map(torch.from_numpy, np.unique(rows.ravel(), return_inverse=True))
        leaf = self.values.index_select(0, unique_rows).requires_grad_()
        self._last_read = unique_rows, leaf
        return torch.unflatten(leaf.index_select(0, inverse), 0, rows.shape)

    @torch.no_grad()
    def apply_gradient(self, learning_rate: float, step: int) -> None:
        if self._last_read is None or (gradient := self._last_read[1].grad) is None:
            return
        (rows, leaf) = self._last_read
        (beta1, beta2) = ADAM_BETAS
        mean = self._mean.index_select(0, rows).lerp_(gradient, 1 - beta1)
        square = self._square.index_select(0, rows).lerp_(gradient.square_(), 1 - beta2)
        self._mean.index_copy_(0, rows, mean)
        self._square.index_copy_(0, rows, square)
        step_size = (
            self.rate_multiplier * learning_rate * (1 - beta2**step) ** 0.5 / (1 - beta1**step)
        )
        self.values.index_copy_(
            0, rows, leaf.addcdiv_(mean, square.sqrt_() + 1e-8, value=-step_size)
        )


class Trainer:
    """Trains its `SparseAdamParameter` attributes to score targets above random negatives."""

    def __init__(self, dataset: SequenceDataset, options: HawkesOptions, seed: int) -> None:
        self.dataset = dataset
        self.options = options
        self.rng = np.random.default_rng(seed)
        self._step_count = 0

    def compute_scores(self, plays: Indices, candidates: Indices) -> Tensor:
        """Return plays × candidates scores. The first candidate of each play is its target."""
        raise NotImplementedError

    def compute_losses(self, scores: Tensor) -> Tensor:
        return softplus(-scores[:, 0]) + softplus(scores[:, 1:]).sum(1)

    def create_random_parameter(self, *shape: int) -> SparseAdamParameter:
        return SparseAdamParameter(self.rng.normal(0, INITIAL_STD, shape))

    def generate_batches(self) -> Iterator[Indices]:
        order = self.rng.permutation(self.dataset.targets)
        batch_size = self.options.batch_size
        return (order[start : start + batch_size] for start in range(0, len(order), batch_size))

    def train_batch(self, plays: Indices) -> None:
        dataset = self.dataset
        options = self.options
        negatives = self.rng.integers(len(dataset.songs), size=(len(plays), options.negative_count))
        scores = self.compute_scores(plays, np.column_stack((dataset.rows[plays], negatives)))
        torch.autograd.backward(
            self.compute_losses(scores) @ torch.from_numpy(dataset.weight[plays])
        )
        self._step_count += 1
        for parameter in vars(self).values():
            if isinstance(parameter, SparseAdamParameter):
                parameter.apply_gradient(options.learning_rate, self._step_count)


class HawkesTrainer(Trainer):
    def __init__(self, dataset: SequenceDataset, options: HawkesOptions, seed: int) -> None:
        super().__init__(dataset, options, seed)
        user_count = len(dataset.starts)
        dimensions = options.dimensions
        self.vectors = self.create_random_parameter(len(dataset.songs), dimensions)
        self.user_vectors = self.create_random_parameter(user_count, dimensions)
        self.log_decays = SparseAdamParameter(np.full((user_count, 1), np.log(INITIAL_DECAY)))
        # The gate starts even, with its ReLU open so that it can learn.
        self.gate_weights = SparseAdamParameter(np.zeros((2 * dimensions, 2)), GATE_RATE_MULTIPLIER)
        self.gate_bias = SparseAdamParameter(np.ones(2), GATE_RATE_MULTIPLIER)

    def compute_scores(self, plays: Indices, candidates: Indices) -> Tensor:
        recent_plays = self.dataset.get_recent_plays(plays)
        users = self.dataset.user[plays]
        all_vectors = self.vectors.read_rows(np.hstack((recent_plays.rows, candidates)))
        recent, vectors = torch.split(all_vectors, [RECENT_PLAYS, candidates.shape[1]], dim=1)
        recent = recent * torch.from_numpy(recent_plays.present)[..., None]
        user_vector = self.user_vectors.read_rows(users)
        hours = torch.from_numpy(recent_plays.ages / SECONDS_PER_HOUR)
        excitation = torch.exp(-self.log_decays.read_rows(users).exp() * hours)
        if self.options.interest_source is InterestSource.HISTORY:
            excitation = excitation * self._compute_interest_factor(recent_plays.interest)
        recent_vector = (excitation[..., None] * recent).sum(1)
        long_term, short_term = (torch.stack((user_vector, recent_vector), 1) @ vectors.mT).unbind(
            1
        )
        if self.options.interest_source is InterestSource.CANDIDATE:
            short_term = short_term * self._compute_interest_factor(
                self.dataset.get_candidate_interest(plays, candidates)
            )
        if self.options.gate is Gate.EVEN:
            return (long_term + short_term) / 2
        gate_input = torch.cat((user_vector, recent.mean(1)), 1)
        gate = torch.relu(
            gate_input @ self.gate_weights.read_rows() + self.gate_bias.read_rows()
        ).softmax(1)
        return gate[:, :1] * long_term + gate[:, 1:] * short_term

    def export_model(self) -> HawkesModel:
        return HawkesModel(
            songs=self.dataset.songs,
            vectors=self.vectors.values.numpy().copy(),
            user_vectors=self.user_vectors.values.numpy().copy(),
            decays=self.log_decays.values.exp().numpy().ravel(),
            gate_weights=self.gate_weights.values.numpy().copy(),
            gate_bias=self.gate_bias.values.numpy().copy(),
            mean_interest=self.dataset.get_final_interest(),
            interest_source=self.options.interest_source,
            gamma=self.options.gamma,
        )

    def _compute_interest_factor(self, interest: ArrayLike) -> Tensor:
        return torch.expm1(self.options.gamma * torch.as_tensor(interest))
