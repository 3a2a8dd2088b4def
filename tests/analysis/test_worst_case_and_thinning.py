"""The worst case over a box, and thinning."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from oracle import distances, dressed_case, formulas, sines

from nsmfast import NARX, NSM, thin
from nsmfast.analysis import _thinning, worst_case_error
from nsmfast.analysis._worst_case import _Pool


def half_widths(model, Q):
    _, floor, ceiling = formulas(model, Q)
    return (ceiling - floor).reshape(len(Q), -1) / 2


def test_known_worst_cases():
    found = worst_case_error(NSM([0, 1, 4], [0, 0, 0], 2, noise=0.5), [(0, 4)], 1e-9)
    assert found.lower <= 3.5 <= found.upper <= found.lower + 1e-9 and found.converged
    assert found.location == pytest.approx([2.5])
    corners = NSM([[0, 0], [0, 1], [1, 0], [1, 1]], [0] * 4, 1)
    assert worst_case_error(corners, [(0, 1)] * 2).upper == pytest.approx(0.5**0.5, rel=1e-3)
    assert worst_case_error(NSM([0, 1], [1, 1], 0), [(0, 1)], boxes=9).converged
    loose = corners.replace(lipschitz=np.inf)
    assert worst_case_error(loose, [(0, 1)] * 2).lower == np.inf
    assert worst_case_error(loose.replace(limits=(-1, 3)), [(0, 1)] * 2).upper == 2


@pytest.mark.parametrize("boxes", [1, 50, 100_000])
@pytest.mark.parametrize("seed", range(30))
def test_the_bracket_is_valid_on_any_budget(seed, boxes, random):
    model, _ = dressed_case(seed, samples=30)
    inputs = model.X.shape[1]
    found = worst_case_error(model, [(-1.5, 2)] * inputs, 0.02, boxes=boxes)
    Q = random.uniform(-1.7, 2.2, (3000, inputs)).clip(-1.5, 2)
    assert (half_widths(model, Q).max(axis=0) <= found.upper + 1e-13).all()
    places = found.location.reshape(-1, inputs)
    assert ((places >= -1.5) & (places <= 2)).all()
    np.testing.assert_allclose(np.diag(half_widths(model, places)), found.lower, atol=1e-9)
    assert np.all(np.equal(np.subtract(found.upper, found.lower) <= 0.02, found.converged))
    assert boxes < 1000 or np.all(found.converged)


@pytest.mark.parametrize("seed", range(40))
def test_no_bound_widens_by_more_than_thin_says(seed):
    model, Q = dressed_case(seed, queries=500)
    options = {"samples": 1 + seed} if seed % 2 else {"tolerance": 0.02 * seed}
    small, widening = thin(model, **options)
    assert len(small.X) == options.get("samples", len(small.X))
    assert np.all(widening <= options.get("tolerance", np.inf))
    assert np.shape(widening) == model.y.shape[1:]
    Q = np.vstack([Q, model.X])
    prediction, floor, ceiling = formulas(small, Q) - formulas(model, Q)
    for moved in (-floor, ceiling):
        assert (moved >= -1e-9).all() and (moved <= widening + 1e-9).all()
    assert (np.abs(prediction) <= widening * np.where(model.shrink == 1, 0.5, 1) + 1e-9).all()
    if model.limits is None:  # the bound is attained, at a dropped sample
        np.testing.assert_allclose(np.maximum(-floor, ceiling).max(axis=0), widening, atol=1e-7)


def test_the_pool_does_not_change_the_greedy_order(random, monkeypatch):
    X, y, _ = sines(random, 400, 2)
    monkeypatch.setattr(_thinning, "POOL", 16)
    rises, kept = 2 * distances(X, X), [y.argmax()]
    while len(kept) < 60:
        ceiling, floor = (y + rises)[:, kept].min(axis=1), (y - rises)[:, kept].max(axis=1)
        kept.append(np.maximum(ceiling - y, y - floor).argmax())
    assert (X[np.sort(kept)] == thin(NSM(X, y, 2), 60)[0].X).all()


def test_thin_at_the_edges():
    frame = pd.DataFrame({"a": np.arange(9.0), "b": 0.0})
    model = NSM(frame, np.r_[1.0, np.zeros(8)], np.inf)
    small, widening = thin(model, samples=3)
    assert small.X[:, 0].tolist() == [0, 4, 8] and widening == np.inf
    assert small.input_names == ("a", "b")
    assert thin(model, samples=99)[1] == thin(model, tolerance=1)[1] == 0
    assert isinstance(thin(NARX(model, 1, 1), 2)[0], NARX)
    for options in ({}, {"samples": 0}, {"tolerance": -1}):
        with pytest.raises(ValueError, match=r"samples|tolerance"):
            thin(model, **options)


def test_many_inputs_take_little_memory(random, monkeypatch):
    model, peaks, take = NSM(*sines(random, 40, 30)[:2], 8), [], _Pool.take

    def traced_take(pool, count):
        """Recent numpy traces an array that grows in place as two arrays, for a moment."""
        peaks.append(tracemalloc.get_traced_memory()[1])
        places = take(pool, count)
        tracemalloc.reset_peak()
        return places

    monkeypatch.setattr(_Pool, "take", traced_take)
    tracemalloc.start()
    worst = worst_case_error(model, [(0, 10)] * 30, boxes=200_000)
    peak = max(*peaks, tracemalloc.get_traced_memory()[1])
    tracemalloc.stop()
    assert not worst.converged and worst.lower < worst.upper
    assert peak < 200_000 * 2 * 30 * 8 / 2  # half of what the examined boxes would take
