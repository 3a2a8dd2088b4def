"""The numerical promises, against independent oracles."""

import dataclasses

import mpmath
import numpy as np
import pytest
from oracle import (
    EPS,
    NORMS,
    assert_same_bits,
    awkward_case,
    distances,
    envelopes,
    first_rows,
    sines,
)
from scipy.spatial import cKDTree

from nsmfast import NSM, Result, smallest_lipschitz
from nsmfast._engine import _core, machine


@pytest.mark.parametrize("exponent", [1, 0.6])
@pytest.mark.parametrize("p", NORMS)
def test_agrees_with_numpy(p, exponent, method, random):
    for samples, inputs in [(1, 2), (33, 1), (700, 3), (300, 17)]:
        X, y, Q = sines(random, samples, inputs)
        model = NSM(X, y, 2 * inputs, p=p, exponent=exponent, noise=0.1, method=method)
        result, D = model.evaluate(Q), distances(Q, X, p, exponent)
        floor, ceiling = envelopes(X, y, Q, 2 * inputs, p, exponent, 0.1)
        np.testing.assert_allclose([result.floor, result.ceiling], [floor, ceiling], atol=1e-11)
        np.testing.assert_allclose(result.prediction, (floor + ceiling) / 2, atol=1e-11)
        np.testing.assert_array_equal(result.nearest_index, D.argmin(axis=1))
        np.testing.assert_allclose(result.nearest_distance, D.min(axis=1), rtol=1e-13)


@pytest.mark.parametrize("p", [1, 2, 3, np.inf])
@pytest.mark.parametrize("lipschitz", [2, 30, 1e6, 1e15, 1e100])
def test_the_prediction_is_exact_to_four_eps(p, lipschitz, random):
    X, y, Q = sines(random, 20, 2, 20)
    Q[:10] = (X[:10] + X[cKDTree(X).query(X[:10], 2, p=p)[1][:, 1]]) / 2  # in transitions
    result = NSM(X, y, lipschitz, p=p).evaluate(Q)
    with mpmath.workdps(150):
        for query, prediction, nearest in zip(
            Q, result.prediction, result.nearest_distance, strict=True
        ):
            gaps = [mpmath.matrix(query.tolist()) - mpmath.matrix(x.tolist()) for x in X]
            cones = [
                (v, lipschitz * mpmath.norm(g, p)) for v, g in zip(y.tolist(), gaps, strict=True)
            ]
            exact = (min(v + rise for v, rise in cones) + max(v - rise for v, rise in cones)) / 2
            assert abs(float(prediction) - exact) <= 4 * EPS * (lipschitz * nearest + abs(y).max())


def test_the_manhattan_ceiling_is_a_nearest_neighbour_in_one_more_dimension(method, random):
    X, y, Q = sines(random, 2000, 3, 300)
    lengths, rows = cKDTree(np.c_[X, (y - y.min()) / 1.5]).query(np.c_[Q, np.zeros(len(Q))], p=1)
    result = NSM(X, y, 1.5, p=1, method=method).evaluate(Q)
    np.testing.assert_allclose(result.ceiling, y.min() + 1.5 * lengths, atol=1e-13)
    np.testing.assert_array_equal(result.ceiling_index, rows)


@pytest.mark.parametrize("lipschitz", [3, 1e3, 1e17, 1e308, np.inf])
def test_a_plateau_is_its_label_to_the_bit(lipschitz, method, random):
    X, y, Q = sines(random, 500, 3, 400)
    result = NSM(X, y, lipschitz, method=method).evaluate(Q)
    flat = result.floor_index == result.ceiling_index
    assert flat.mean() > (0.2 if lipschitz == 3 else 0.99)
    np.testing.assert_array_equal(result.plateau, flat)
    np.testing.assert_array_equal(result.prediction[flat], y[result.nearest_index[flat]])


@pytest.mark.parametrize("p", [1, 2, np.inf])
@pytest.mark.parametrize("lipschitz", [0, 0.5, 1, 2, 1e17, np.inf])
def test_ties_go_by_key_distance_label_and_row(p, lipschitz, method, random):
    X, Q = random.integers(0, 5, (900, 3)), random.integers(-2, 12, (150, 3)) / 2
    D = distances(Q, X, p)
    for y in (X[:, 0] * 1.0, random.integers(0, 3, len(X)) * 1.0):
        result = NSM(X, y, lipschitz, p=p, method=method, check=False).evaluate(Q)
        np.testing.assert_array_equal(result.ceiling_index, first_rows(D, y, lipschitz))
        np.testing.assert_array_equal(result.floor_index, first_rows(D, -y, lipschitz))
        np.testing.assert_array_equal(result.nearest_index, D.argmin(axis=1))


def exhaustive_rows(X, y, Q, model):
    """The total order over all samples, with only the scalar distance taken from the package."""
    gaps = (Q[:, None] - X).reshape(-1, X.shape[1])
    D = _core.distances(gaps, model.p, model.exponent).reshape(len(Q), -1)
    with np.errstate(over="ignore"):
        rows = [
            [first_rows(D, sign * labels, model.margin * lipschitz) for sign in (1, -1)]
            for labels, lipschitz in zip(y.T, model.lipschitz, strict=True)
        ]
    return *np.transpose(rows, (1, 2, 0)), D.argmin(axis=1)


def check_same_bits_everywhere(seed, queries=60, most=3000):
    X, y, Q, settings = awkward_case(seed, queries, most)
    model = NSM(X, y, **settings, method="scan")
    expected = model.evaluate(Q, threads=1)
    ceiling, floor, nearest = exhaustive_rows(X, y, Q[:20], model)
    np.testing.assert_array_equal(expected.ceiling_index[:20], ceiling)
    np.testing.assert_array_equal(expected.floor_index[:20], floor)
    np.testing.assert_array_equal(expected.nearest_index[:20, 0], nearest)
    assert np.isfinite(expected.prediction).all()
    before = machine.instruction_set
    try:
        for threads, name in enumerate(machine.usable_instruction_sets(), 1):
            machine.use_instruction_set(name)
            for method in ("scan", "tree", "auto"):
                assert_same_bits(
                    model.replace(method=method).evaluate(Q, threads=threads), expected
                )
    finally:
        machine.use_instruction_set(before)


@pytest.mark.parametrize("seed", range(250))
def test_same_bits_on_awkward_data_for_every_method_and_instruction_set(seed):
    check_same_bits_everywhere(seed)


def rows_of(result, rows):
    return Result(*(getattr(result, field.name)[rows] for field in dataclasses.fields(result)))


@pytest.mark.parametrize(
    "settings",
    [{}, {"weights": [[1, 0.3, 0], [0, 1, 1], [2, 0, 1]], "baseline": "affine", "margin": 2}],
)
def test_same_bits_for_any_batch_order_and_threads(settings, method, random):
    X, y, Q = sines(random, 20_000, 3, 3000)
    model = NSM(X, np.c_[y, -2 * y], [3, 9], method=method, check=False, **settings)
    whole, order = model.evaluate(Q, threads=1), random.permutation(len(Q))
    assert_same_bits(model.evaluate(Q[order], threads=3), rows_of(whole, order))
    for rows in (slice(0, 1), slice(5, 8), slice(10, 77), 9):
        for threads in (None, 1, 2, 5):
            assert_same_bits(model.evaluate(Q[rows], threads=threads), rows_of(whole, rows))
    np.testing.assert_array_equal(model(Q), whole.prediction)
    np.testing.assert_array_equal(model.bounds(Q), [whole.floor, whole.ceiling])


@pytest.mark.parametrize("seed", range(120))
def test_the_tightest_constant_is_accepted_and_keeps_the_bounds_ordered(seed):
    X, y, Q, settings = awkward_case(seed, most=6000)
    metric = {name: settings[name] for name in ("p", "exponent", "noise")}
    lipschitz = smallest_lipschitz(X, y, **metric)
    if np.isinf(lipschitz).any():
        X, rows = np.unique(X, axis=0, return_index=True)
        y = y[rows]
        lipschitz = smallest_lipschitz(X, y, **metric)
    result = NSM(X, y, lipschitz, **metric).evaluate(np.r_[Q, X[:200], (X[1:] + X[:-1])[:200] / 2])
    assert (result.floor <= result.prediction).all() and (result.prediction <= result.ceiling).all()


def test_outputs_are_independent(method, random):
    X, y, Q = sines(random, 800, 3)
    labels, constants, noises = np.c_[y, X[:, 0], y**2], [2, 1, 30], [0, 0.1, 0.2]
    together = NSM(X, labels, constants, noise=noises, method=method).evaluate(Q)
    for k in range(3):
        alone = NSM(X, labels[:, k], constants[k], noise=noises[k]).evaluate(Q)
        assert_same_bits(rows_of(together, np.s_[:, k]), alone)


def test_true_constants_bound_the_function_and_its_measurements(random):
    X, y, Q = sines(random, 3000, 2, 3000)
    model = NSM(X, y + random.uniform(-0.1, 0.1, len(y)), np.sqrt(2), noise=0.1)
    truth, (floor, ceiling) = np.sin(Q).sum(axis=1), model.bounds(Q)
    assert (floor <= truth).all() and (truth <= ceiling).all()
    np.testing.assert_array_equal(model.bounds(Q, measurement=True), [floor - 0.1, ceiling + 0.1])
