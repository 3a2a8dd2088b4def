"""Neighbours, plateaus, discrepancy and the estimate of L."""

import sys

import numpy as np
import pytest
from oracle import NORMS, awkward_case, distances, envelopes, sines
from sklearn.neighbors import KNeighborsRegressor

from nsmfast import NSM, FalsifiedError, smallest_lipschitz
from nsmfast._engine import _core
from nsmfast.analysis import discrepancy, estimate_lipschitz, plateau_threshold


@pytest.mark.parametrize("p", NORMS)
def test_neighbours_agree_with_scikit_learn(p, method, random):
    X, y, Q = sines(random, 1200, 3)
    model = NSM(X, np.c_[y, y**2], 99, p=p, method=method, weights=[1, 2, 0.5])
    for k in (1, 2, 10, 1200):
        peer = KNeighborsRegressor(k, p=p).fit(X * model.weights, model.y)
        lengths, rows = peer.kneighbors(Q * model.weights)
        np.testing.assert_allclose(model.neighbors(Q, k)[0], lengths, rtol=1e-9)
        np.testing.assert_allclose(model.predict_knn(Q, k), peer.predict(Q * model.weights))
        if k <= 10:
            np.testing.assert_array_equal(model.neighbors(Q, k)[1], rows)


@pytest.mark.parametrize("seed", range(30))
def test_neighbours_and_thresholds_on_awkward_data(seed, method):
    X, y, Q, settings = awkward_case(seed, queries=15)
    model, k = NSM(X, y, **settings, method=method), min(len(X), 2 + seed)
    gaps = (Q[:, None] - X).reshape(-1, X.shape[1])
    D = _core.distances(gaps, model.p, model.exponent).reshape(len(Q), -1)
    np.testing.assert_array_equal(model.neighbors(Q, k)[1], D.argsort(kind="stable")[:, :k])
    rise, room = (
        np.abs(y - y[D.argmin(axis=1), None]),
        (D - D.min(axis=1, keepdims=True))[..., None],
    )
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        expected = np.where(rise > 0, rise / room, 0).max(axis=1)
    np.testing.assert_allclose(plateau_threshold(model, Q), expected, rtol=1e-12)


def test_shapes_and_refusals_of_neighbours(random):
    X, y, Q = sines(random, 20, 2)
    model = NSM(X, y, 2)
    assert model.neighbors(Q[0], 3)[1].shape == (3,) and np.isscalar(model.predict_knn(Q[0]))
    assert model.neighbors(Q[:0], 3)[0].shape == (0, 3)
    for k in (0, 21, 1.5):
        for call in (model.neighbors, model.predict_knn):
            with pytest.raises((ValueError, TypeError), match="k must be"):
                call(Q, k)
    apart = NSM(X, np.c_[y, y], np.inf, weights=[[[1, 0]], [[0, 1]]])
    with pytest.raises(ValueError, match="one metric"):
        apart.neighbors(Q, 1)
    np.testing.assert_array_equal(apart.predict_knn(Q), apart.predict(Q))


def test_a_point_is_on_its_plateau_from_its_threshold_on(random):
    X, y, Q = sines(random, 500, 2, 20)
    model = NSM(X, y, 1, check=False, baseline="affine", weights=[1, 3], exponent=0.8)
    for point, threshold in zip(Q, plateau_threshold(model, Q), strict=True):
        assert model.replace(lipschitz=threshold * (1 + 1e-9)).evaluate(point).plateau
        assert not model.replace(lipschitz=threshold * (1 - 1e-9)).evaluate(point).plateau


@pytest.mark.parametrize("span", [(-2, 12), (3.3, 6.1), (4.01, 4.02), (20, 21)])
def test_the_closed_form_agrees_with_a_fine_grid_on_noisy_repeated_samples(span, random):
    x = random.integers(0, 20, 30) / 2
    y = np.sin(x) + random.uniform(-0.5, 0.5, 30)
    model = NSM(x, np.c_[y, x], 0, noise=9, weights=[-2], baseline="affine")
    constants = [0, 0.1, 0.5, 3, np.inf]
    exact = discrepancy(model, span, constants)
    fine = discrepancy(model, lipschitz=constants, points=np.linspace(*span, 400_001)[1::2])
    assert exact.method == "exact" and exact.l2.shape == (5, 2)
    np.testing.assert_allclose(exact.l2, fine.l2 * np.ptp(span) ** 0.5, atol=1e-4)
    np.testing.assert_allclose(exact.sup[:4], fine.sup[:4], atol=1e-3)
    np.testing.assert_allclose(exact.plateau_share[:, 0], fine.plateau_share[:, 0], atol=1e-3)


@pytest.mark.parametrize(("inputs", "name"), [(1, "grid"), (3, "grid"), (5, "sobol")])
def test_integration_agrees_with_plain_monte_carlo(inputs, name, random):
    X, y, _ = sines(random, 15, inputs)
    Q = random.uniform(0, 10, (100_000, inputs))
    error = y[distances(Q, X).argmin(axis=1)] - np.mean(envelopes(X, y, Q, 4, exponent=0.9), axis=0)
    model = NSM(X, y, 4, exponent=0.9)
    found = discrepancy(model, [(0, 10)] * inputs, evaluations=10**5)
    assert (found.method, found.lipschitz.tolist()) == (name, [4])
    assert found.l2[0] == pytest.approx(np.sqrt(np.mean(error**2) * 10**inputs), rel=0.03)
    assert discrepancy(model, points=Q).l2[0] == pytest.approx(np.sqrt(np.mean(error**2)))
    if name == "sobol":
        finer = discrepancy(model, [(0, 10)] * inputs)
        assert 0 < finer.standard_error < found.standard_error < 0.01 * found.l2
        assert abs(finer.l2 - found.l2) < 4 * found.standard_error


@pytest.mark.parametrize(
    ("domain", "message"),
    [
        ([(0, 1), (2, 2)], "empty in input 1"),
        ([(1, 0), (0, 1)], "reversed in input 0"),
        ([(0, 1)], "each of the 2 inputs"),
        ([], "each of the 2 inputs"),
        ([(0, np.inf), (0, 1)], "non-finite"),
        (None, "either a domain"),
    ],
)
def test_bad_domains_are_refused(domain, message):
    with pytest.raises(ValueError, match=message):
        discrepancy(NSM([[0, 0]], [0], 1), domain)


def test_constants_that_the_data_falsify_are_refused():
    with pytest.raises(FalsifiedError):
        discrepancy(NSM([0, 1], [0, 2], 2), (0, 1), [3, 1])


def test_a_missing_dependency_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy.stats.qmc", None)
    with pytest.raises(ImportError, match=r"nsmfast\[analysis\]"):
        discrepancy(NSM([[0] * 4], [0], 1), [(0, 1)] * 4)


@pytest.mark.parametrize("inputs", [1, 2, 3])
def test_the_estimate_is_near_a_known_constant(inputs, random):
    X, y, _ = sines(random, 5000, inputs)
    estimate, (low, high) = estimate_lipschitz(X, y, interval=True)
    assert isinstance(estimate, float) and estimate == estimate_lipschitz(X, y)
    assert smallest_lipschitz(X, y) <= low <= estimate <= high
    assert estimate == pytest.approx(np.sqrt(inputs), rel=0.05)


def test_the_estimate_on_degenerate_data():
    x = np.arange(50.0)
    np.testing.assert_allclose(estimate_lipschitz(x, np.c_[3 * x, 0 * x]), [3, 0])
    with pytest.raises(ValueError, match="20 samples"):
        estimate_lipschitz(x[:5], x[:5])
    with pytest.raises(FalsifiedError):
        estimate_lipschitz(x // 2, x)
