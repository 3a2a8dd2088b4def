"""Dense batches go in packets. The scan never does, so it is their witness."""

import numpy as np
import pytest
from oracle import assert_same_bits, distances, first_rows, pick, sines

from nsmfast import NSM
from nsmfast._model import parts_of


def assert_as_the_scan(model, Q):
    assert_same_bits(model.evaluate(Q), model.replace(method="scan").evaluate(Q))


@pytest.mark.parametrize("p", [1, 2, np.inf])
@pytest.mark.parametrize("samples", [1, 30, 129, 700])
@pytest.mark.parametrize("inputs", [1, 2, 4])
def test_the_rows_are_numpys(samples, inputs, p, instruction_set, random):
    X, y, Q = sines(random, samples, inputs, 1500)
    result = NSM(X, np.c_[y, X[:, 0]], [5, 1], p=p, margin=[1.5, 1]).evaluate(Q)
    D = distances(Q, X, p)
    np.testing.assert_array_equal(result.nearest_index[:, 0], D.argmin(axis=1))
    np.testing.assert_array_equal(result.ceiling_index[:, 0], first_rows(D, y, 7.5))
    np.testing.assert_array_equal(result.floor_index[:, 1], first_rows(D, -X[:, 0], 1))


@pytest.mark.parametrize("seed", range(60))
def test_ties_at_every_scale_that_float32_could_miss(seed, instruction_set):
    random = np.random.default_rng(seed)
    inputs, side = pick(random, [(1, 300), (2, 20), (3, 7)])
    X = np.indices([side] * inputs).reshape(inputs, -1).T.astype(float)
    Q = random.integers(-4, 2 * side + 4, (2000, inputs)) / 2
    Q += random.normal(size=Q.shape) * 10 ** random.uniform(-13, -3, (len(Q), 1))
    Q[::97] *= pick(random, [1, 1e4, 1e20])
    y = pick(random, [X[:, 0], X.sum(axis=1) / inputs, random.integers(0, 2, len(X))])
    y = y + random.normal(size=len(X)) * 10 ** random.uniform(-12, -4) + pick(random, [0, 1e7])
    stretch, shift = 10 ** random.uniform(-20, 20), pick(random, [0, 1e6])
    lipschitz = pick(random, [1, 1, 1 + 1e-7, 0.5, 3, 1e9, np.inf]) / stretch
    model = NSM((X + shift) * stretch, y, lipschitz, p=pick(random, [1, 2, np.inf]), check=False)
    assert_as_the_scan(model, (Q + shift) * stretch)


@pytest.mark.parametrize("held", [1, 40, 600])
def test_held_out_rows(held, instruction_set, random):
    X, y, _ = sines(random, 1200, 2)
    X, first = X[np.argsort(X[:, 0])], np.arange(1200) // held * held
    result = parts_of(NSM(X, y, 2, check=False)).engine.evaluate(X, np.c_[first, first + held - 1])
    D = np.where(first[:, None] == first, np.inf, distances(X, X))
    np.testing.assert_array_equal(result.nearest_index, D.argmin(axis=1))
    np.testing.assert_array_equal(result.ceiling_index, first_rows(D, y, 2))
    np.testing.assert_array_equal(result.floor_index, first_rows(D, -y, 2))


def test_added_samples_and_gradients(instruction_set, random):
    X, y, Q = sines(random, 4170, 2, 9000)
    model = NSM(X[:4000], y[:4000], 2, weights=[1, 2]).with_samples(X[4000:4165], y[4000:4165])
    model = model.with_samples(X[4165:], y[4165:])
    assert len(parts_of(model).samples.segments) == 3
    assert_as_the_scan(model, Q)
    np.testing.assert_array_equal(model.gradient(Q), model.replace(method="scan").gradient(Q))
