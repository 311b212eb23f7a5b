"""All evaluated methods except Segue."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from benchmarks.papers.experiment import SEED
from benchmarks.papers.next_track.comparators import Rdr, Shan, create_transition_scorer
from benchmarks.papers.next_track.embeddings import (
    EmbeddingModel,
    FullLeakDataset,
    Hawkes,
    TargetLeakDataset,
    train_scorer,
)
from benchmarks.papers.next_track.split import Split
from engine.recommend.arrays import Floats, Ints
from engine.recommend.hawkes.examples import SequenceDataset
from engine.recommend.hawkes.options import Gate, HawkesOptions, InterestSource

DIMENSIONS = (16, 32, 64)
# The paper's settings, except for the schedule: the decaying learning rates of these 6 epochs sum
# to those of its 50 epochs at 0.001.
PAPER_OPTIONS = HawkesOptions(
    gate=Gate.ATTENTION, negative_count=5, batch_size=512, learning_rate=0.015, epochs=6
)
QUICK_EPOCHS = 2
_MODELS = (
    ("SHAN", Shan, InterestSource.OFF, SequenceDataset),
    ("RDR", Rdr, InterestSource.OFF, SequenceDataset),
    ("MHPE-a", Hawkes, InterestSource.OFF, SequenceDataset),
    ("Interest-aware, history", Hawkes, InterestSource.HISTORY, SequenceDataset),
    ("Interest-aware, candidate", Hawkes, InterestSource.CANDIDATE, SequenceDataset),
)
# Evaluated only at the largest dimension.
_LEAKING_MODELS = (
    ("Leaking to the target", Hawkes, InterestSource.CANDIDATE, TargetLeakDataset),
    ("Leaking to all", Hawkes, InterestSource.CANDIDATE, FullLeakDataset),
)

type Method = Callable[[Split, Ints], Floats]  # Returns the rank of each given test play.


def generate_methods(quick: bool) -> Iterator[tuple[str, Method]]:
    all_dimensions = DIMENSIONS[:1] if quick else DIMENSIONS
    max_dimensions = all_dimensions[-1]
    base_options = replace(PAPER_OPTIONS, epochs=QUICK_EPOCHS) if quick else PAPER_OPTIONS
    for dimensions in all_dimensions:
        models = _MODELS + _LEAKING_MODELS if dimensions == max_dimensions else _MODELS
        for name, model_class, interest_source, dataset_class in models:
            options = replace(base_options, dimensions=dimensions, interest_source=interest_source)
            method = partial(_evaluate_embedding, model_class, dataset_class, options)
            yield f"{name}, D = {dimensions}", method
    even_gate_options = replace(
        base_options,
        dimensions=max_dimensions,
        gate=Gate.EVEN,
        interest_source=InterestSource.CANDIDATE,
    )
    name = f"Interest-aware, candidate, even gate, D = {max_dimensions}"
    yield name, partial(_evaluate_embedding, Hawkes, SequenceDataset, even_gate_options)
    for scope, pooled in (("own", False), ("pooled", True)):
        for mode, live in (("frozen", False), ("live", True)):
            yield f"Transitions, {scope}, {mode}", partial(_evaluate_transitions, live, pooled)


def _evaluate_embedding(
    model_class: type[EmbeddingModel],
    dataset_class: type[SequenceDataset],
    options: HawkesOptions,
    split: Split,
    plays: Ints,
) -> Floats:
    model = model_class(dataset_class(split.histories), options, SEED)
    return split.compute_ranks(train_scorer(model, split), plays)


def _evaluate_transitions(live: bool, pooled: bool, split: Split, plays: Ints) -> Floats:
    return split.compute_ranks(create_transition_scorer(split.dataset, live, pooled), plays)
