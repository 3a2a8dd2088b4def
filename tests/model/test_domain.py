"""Outside its domain, a model's bounds claim nothing."""

import numpy as np
import pytest
from oracle import assert_same_bits, dressed_case

import nsmfast
from nsmfast import NSM
from nsmfast.analysis import worst_case_error

HELD = [(-np.inf, np.inf), (5, 5)]


@pytest.mark.parametrize("seed", range(15))
def test_only_the_bounds_change_and_only_outside(seed):
    free, Q = dressed_case(seed)
    model, inside = free.replace(domain=[(-2, 2)] * Q.shape[1]), (np.abs(Q) <= 2).all(axis=1)
    assert 0 < inside.sum() < len(Q)
    assert_same_bits(model.evaluate(Q[inside]), free.evaluate(Q[inside]))
    np.testing.assert_array_equal(model(Q), free(Q))
    for bound, limit in zip(model.bounds(Q[~inside]), free.limits or HELD[0], strict=True):
        assert (bound == limit).all()
    assert_same_bits(nsmfast.merge_shards([model.evaluate_shard(Q)]), model.evaluate(Q))


def test_an_input_that_is_held_at_one_value():
    model = NSM([[0, 5], [4, 5]], [0, 2], 1, weights=[1, 0], domain=HELD)
    assert model.bounds([1.5, 5.0]) == (-0.5, 1.5) and model([1.5, 6.0]) == 0.5
    assert model.bounds([1.5, 6.0]) == model.smoothed().bounds([1.5, 6.0]) == (-np.inf, np.inf)
    assert nsmfast.thin(model, 1)[0].bounds([1.5, 6.0]) == (-np.inf, np.inf)
    assert worst_case_error(model, [(0, 4), (5, 6)]).upper == np.inf
    assert worst_case_error(model.replace(limits=(0, 3)), [(0, 4), (4, 5)]).lower == 1.5
    assert model.with_samples([2, 5], 1)([2, 5]) == 1
    with pytest.raises(ValueError, match=r"row 0, column 1, outside the model's domain.*fit again"):
        model.with_samples([2, 6], 1)


@pytest.mark.parametrize(
    "domain", [[(0, 1)], [(1, 0), (5, 5)], [(np.nan, 9), (5, 5)], [(1, 9)] * 2]
)
def test_a_domain_must_be_a_box_around_the_samples(domain):
    with pytest.raises(ValueError, match="domain"):
        NSM([[0, 5], [4, 5]], [0, 2], 1, domain=domain)
