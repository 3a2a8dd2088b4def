"""Smoothed models."""

import pickle

import numpy as np
import pytest
from oracle import assert_same_bits, awkward_case, dressed_case, formulas, sines

import nsmfast
from nsmfast import NSM
from nsmfast._engine import machine
from nsmfast._model import parts_of


def band(model, Q):
    return np.array([model(Q), *model.bounds(Q)])


@pytest.mark.parametrize("tolerance", [None, 1.0, 1e-3, 1e-11])
@pytest.mark.parametrize("seed", range(40))
def test_the_bounds_enclose_and_the_deviation_holds(seed, tolerance):
    model, Q = dressed_case(seed, samples=[1, 70, 70, 70, 70][seed % 5], queries=200)
    Q, smooth = np.vstack([Q, model.X]), model.smoothed(tolerance)
    prediction, floor, ceiling = soft = band(smooth, Q)
    hard = band(model, Q)
    assert smooth.max_deviation <= (tolerance or np.inf)
    assert np.abs(soft - hard).max() <= smooth.max_deviation + 1e-13 * np.abs(hard).max()
    assert (floor <= hard[1]).all() and (hard[2] <= ceiling).all()
    assert (floor <= prediction).all() and (prediction <= ceiling).all()
    if tolerance == 1e-11:
        np.testing.assert_allclose(soft[:, :200], formulas(model, Q[:200]), atol=1e-10)


@pytest.mark.parametrize("lipschitz", [1e8, 1e17, 1e100])
def test_a_loose_constant_keeps_the_labels(lipschitz):
    smooth = NSM([0, 1], [0.1, 0.7], lipschitz).smoothed(1e-6)
    assert smooth(0.25) == pytest.approx(0.1, abs=1e-6) and smooth.gradient(0.25) == 0


def test_a_tiny_tolerance_does_not_overflow(random):
    X, y, Q = sines(random, 30, 2)
    model = NSM(X, y, 2, limits=(-1, 1))
    smooth = model.smoothed(1e-100)
    np.testing.assert_allclose(band(smooth, Q), band(model, Q), atol=1e-12)
    np.testing.assert_allclose(smooth.gradient(Q), model.gradient(Q), atol=1e-9)


def test_shapes_saving_and_pickling(tmp_path):
    model = NSM([[0, 0], [4, 0]], [[0, 1], [2, 1]], 1, noise=0.25)
    smooth, Q = model.smoothed([0.1, 0.2]), np.ones((3, 5, 2))
    assert smooth(Q).shape == (3, 5, 2) and smooth.gradient(Q[0, 0]).shape == (2, 2)
    assert smooth(np.empty((0, 2))).shape == (0, 2) and smooth.max_deviation == 0.2
    assert (smooth.bounds(Q, measurement=True)[1] == smooth.bounds(Q)[1] + 0.25).all()
    smooth.save(tmp_path / "file")
    for copy in (nsmfast.load(tmp_path / "file"), pickle.loads(pickle.dumps(smooth))):
        assert band(copy, Q).tobytes() == band(smooth, Q).tobytes()


def test_refusals():
    model = NSM([0, 1], [0, 1], 2)
    with pytest.raises(ValueError, match="lipschitz=inf"):
        model.replace(lipschitz=np.inf).smoothed()
    for tolerance in (0, -1, np.nan, [1, 2]):
        with pytest.raises(ValueError, match="tolerance"):
            model.smoothed(tolerance)


@pytest.mark.parametrize("seed", range(12))
def test_no_bit_depends_on_the_route_the_index_or_the_batch(seed, instruction_set):
    model, Q = dressed_case(seed, samples=900, queries=60)
    first = NSM(**parts_of(model).arguments() | {"X": model.X[:870], "y": model.y[:870]})
    grown = first.with_samples(model.X[870:], model.y[870:])
    found = [
        (each.smoothed(0.3).evaluate(Q, threads=threads), each.smoothed(0.3).gradient(Q))
        for each, threads in [
            (model.replace(method="scan"), 1),
            (model.replace(method="tree"), 2),
            (grown, 1),
        ]
    ]
    machine.use_instruction_set("baseline")
    smooth = model.smoothed(0.3)
    for result, gradient in found:
        assert_same_bits(result, smooth.evaluate(Q))
        np.testing.assert_array_equal(gradient, smooth.gradient(Q))
        np.testing.assert_array_equal(result.prediction[7], smooth(Q[7].squeeze()[()]))
        np.testing.assert_array_equal(result.nearest_index, model.evaluate(Q).nearest_index)


@pytest.mark.parametrize("seed", range(150))
def test_the_proof_holds_for_falsified_and_awkward_data(seed):
    X, y, Q, settings = awkward_case(seed, most=300)
    model = NSM(X, y, **settings, shrink=[1, 0.5][seed % 2])
    if np.isinf(model.lipschitz).any():
        model = model.replace(lipschitz=1)
    try:
        smooth = model.smoothed()
    except ValueError as error:
        assert "cannot be resolved" in str(error)
        return
    soft, hard = band(smooth, Q), band(model, Q)
    assert (soft[1] <= hard[1]).all() and (hard[2] <= soft[2]).all()
    with np.errstate(invalid="ignore"):
        moved = np.where(soft == hard, 0, np.abs(soft - hard))
    rounding = 1e-12 * (np.abs(hard).max(axis=0) + np.abs(y).max(axis=0))
    assert (moved <= smooth.deviations + rounding).all()
    assert np.isfinite(smooth.gradient(Q)).all()


def test_a_gradient_of_many_inputs(random):
    X, y, Q = sines(random, 300, 200, 3)
    smooth, move = NSM(X, y, 15).smoothed(5), 1e-6 * random.normal(size=200)
    change = (smooth(Q + move) - smooth(Q - move)) / 2
    np.testing.assert_allclose(smooth.gradient(Q) @ move, change, atol=1e-11)
