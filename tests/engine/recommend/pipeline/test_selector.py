from itertools import islice

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from engine.recommend.pipeline.selector import allow_only, limit_repeats, select_candidates

CANDIDATES = st.lists(
    st.tuples(st.floats(-9, 0), st.integers(0, 4), st.booleans()), min_size=1, max_size=20
)


@given(CANDIDATES, st.integers(1, 3), st.integers(0, 5))
def test_each_step_takes_the_best_candidate_under_the_feasible_constraints(rows, limit, window):
    scores, keys, is_preferred = map(np.array, zip(*rows, strict=True))
    preferred = [limit_repeats(keys, limit, window), allow_only(is_preferred)]

    order = list(select_candidates(len(rows), lambda step: scores, (), preferred))

    assert sorted(order) == list(range(len(rows)))
    for step, selected in enumerate(order):
        recent_keys = keys[order[:step]][::-1][:window].tolist()
        priorities = {
            index: (
                not keys[index] or recent_keys.count(keys[index]) < limit,
                is_preferred[index],
                scores[index],
            )
            for index in order[step:]
        }
        assert priorities[selected] == max(priorities.values())


@given(CANDIDATES)
def test_a_required_constraint_is_never_relaxed(rows):
    scores, _, is_allowed = map(np.array, zip(*rows, strict=True))

    order = select_candidates(
        len(rows), lambda step: scores, [allow_only(is_allowed)], [allow_only(~is_allowed)]
    )

    assert sorted(islice(order, len(rows))) == np.flatnonzero(is_allowed).tolist()
