import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.recommend.data.excitation import NO_DECAY, HawkesExcitation


@given(st.lists(st.lists(st.tuples(st.integers(1, 3), st.integers(0, 500)), min_size=1)))
def test_excitation_equals_the_directly_computed_sum(batches):
    excitation = HawkesExcitation({"decayed": ("one", 100), "count": ("one", NO_DECAY)})
    excitation.ensure_capacity(4)
    for batch_size in batches:
        ids, times = np.array(batch_size).T
        excitation.add_events(ids, times.astype(float), {"one": np.ones(len(ids))})
    sums = excitation.get_values(np.arange(4), 600)
    for song in range(4):
        ages = [
            600 - at
            for batch_size in batches
            for event_song, at in batch_size
            if event_song == song
        ]
        assert sums["count"][song] == len(ages)
        assert sums["decayed"][song] == pytest.approx(sum(0.5 ** (age / 100) for age in ages), 1e-4)
