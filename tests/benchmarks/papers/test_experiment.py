import numpy as np
import pytest

from benchmarks.papers.experiment import Experiment


def test_interrupted_experiment_resumes_from_cached_results(tmp_path):
    def raise_interrupt():
        raise KeyboardInterrupt

    experiment = Experiment(tmp_path, tmp_path)
    experiment.load_or_compute("set/first", lambda: np.array([1]))
    with pytest.raises(KeyboardInterrupt):
        experiment.load_or_compute("set/second", raise_interrupt)
    assert experiment.load_or_compute("set/first", raise_interrupt) == [1]
    assert experiment.load_or_compute("set/second", lambda: np.array([2])) == [2]
    filtered = Experiment(tmp_path, tmp_path, quick=True, name_pattern="second")
    assert filtered.load_or_compute("set/first", raise_interrupt) is None
