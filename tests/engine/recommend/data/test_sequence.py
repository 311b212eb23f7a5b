import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from engine.recommend.data.sequence import OccurrenceIndex


@given(st.lists(st.lists(st.integers(1, 5), min_size=1), min_size=1))
def test_occurrences_are_independent_of_batch_boundaries(batches):
    occurrence_index = OccurrenceIndex()
    occurrence_index.ensure_capacity(6)
    for batch_size in batches:
        occurrence_index.append_ids(np.array(batch_size))
    ids = [song for batch_size in batches for song in batch_size]
    for song, row in enumerate(
        occurrence_index.get_occurrences(occurrence_index.last_index, 4).tolist()
    ):
        indices = [n for n in reversed(range(len(ids))) if ids[n] == song]
        assert row == [*indices, -1, -1, -1, -1][:4]
