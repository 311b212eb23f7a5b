"""Fits the ranker's weights in torch."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from engine.recommend.arrays import Ints
from engine.recommend.ranker.network import Weights, compute_scores
from engine.recommend.ranker.sampling import TrainingBatch

_FROZEN_WEIGHTS = ("signal_mean", "signal_scale", "mood_mean", "mood_scale")
# The content weights are set by hand on a larger scale than the network's, so they need a higher
# learning rate.
CONTENT_RATE_MULTIPLIER = 10


@dataclass(frozen=True)
class TrainingSchedule:
    epochs: int
    learning_rate: float
    batch_size: int = 64
    weight_decay: float = 0.0


def fit_ranker(
    initial_weights: Weights,
    examples: TrainingBatch,
    schedule: TrainingSchedule,
    rng: np.random.Generator,
) -> Weights:
    weights = {name: torch.tensor(values) for name, values in initial_weights.items()}
    trainable = [weights[name].requires_grad_() for name in weights if name not in _FROZEN_WEIGHTS]
    network = [tensor for tensor in trainable if tensor is not weights["library"]]
    optimizer = torch.optim.AdamW(network, weight_decay=schedule.weight_decay, fused=True)
    optimizer.add_param_group({"params": [weights["library"]], "weight_decay": 0})
    example_count = len(examples.context)
    batches = [
        rows
        for _ in range(schedule.epochs)
        for rows in np.array_split(
            rng.permutation(example_count), -(-example_count // schedule.batch_size)
        )
    ]
    for step, rows in enumerate(batches):
        progress = (step + 0.5) / len(batches)
        for group, multiplier in zip(
            optimizer.param_groups, (1, CONTENT_RATE_MULTIPLIER), strict=True
        ):
            group["lr"] = schedule.learning_rate * multiplier * min(progress * 20, 1 - progress)
        optimizer.zero_grad()
        torch.autograd.backward(_compute_batch_loss(weights, examples, rows) / schedule.batch_size)
        optimizer.step()
    return {name: tensor.detach().numpy() for name, tensor in weights.items()}


@torch.no_grad()
def compute_mean_loss(weights: Weights, examples: TrainingBatch) -> float:
    tensors = {name: torch.tensor(values) for name, values in weights.items()}
    batches = np.array_split(np.arange(len(examples.context)), len(examples.context) // 64 + 1)
    total = sum(float(_compute_batch_loss(tensors, examples, rows)) for rows in batches)
    return total / float(examples.target_weights.sum(dtype=float))


def _compute_batch_loss(weights: dict[str, Tensor], examples: TrainingBatch, rows: Ints) -> Tensor:
    """Return the softmax loss over all candidates, estimated from the sampled ones."""
    features, content, context, target_weights, log_sampling_weights = (
        torch.from_numpy(column[rows]).float() for column in examples
    )
    scores: Tensor = compute_scores(weights, features, content, context)
    return (
        target_weights * ((scores + log_sampling_weights).logsumexp(-1, keepdim=True) - scores)
    ).sum()
