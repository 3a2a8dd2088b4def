"""`fit` finds the trend that suits the data, and no trend where there is none."""

import numpy as np
import plants
import pytest
from oracle import rms

from nsmfast import NARX, Affine, Trend, fit

NOISE = 0.02
FUNCTIONS = {
    "cubic": lambda X: X[:, 0] ** 3 - X[:, 0] * X[:, 1] + X[:, 2],
    "waves": lambda X: np.sin(3 * X[:, 0]) * np.cos(2 * X[:, 1]),
    "end stop": lambda X: X[:, 1] + 8 * np.maximum(0, X[:, 0] + X[:, 2] - 0.8),
}


def sampled(function, random, rows=500):
    X, Q = random.uniform(-1, 1, (rows, 3)), random.uniform(-1, 1, (2000, 3))
    return X, function(X) + random.normal(0, NOISE, rows), Q


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_a_trend_comes_close_to_the_truth_and_narrows_the_band(function, random):
    X, y, Q = sampled(function, random)
    model, plain = fit(X, y), fit(X, y, baseline="affine")
    assert isinstance(model.baseline, Trend) and isinstance(plain.baseline, Affine)
    assert rms(model(Q) - function(Q)) < min(NOISE, rms(plain(Q) - function(Q)))
    assert model.report.width < plain.report.width
    assert model.report.error == pytest.approx(np.hypot(NOISE, rms(model(Q) - function(Q))), 0.3)


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_far_away_it_grows_no_faster_than_a_line_and_the_band_widens(function, random):
    X, y, Q = sampled(function, random)
    model = fit(X, y)
    slope = np.abs(np.linalg.lstsq(np.c_[X, np.ones(len(X))], y, rcond=None)[0]).sum()
    for distance in (10, 1e4, 1e100):
        assert np.abs(model(distance * Q)).max() < 2 * slope * distance + 30 * np.ptp(y)
    widths = [np.diff(model.bounds(distance * Q), axis=0).mean() for distance in (1, 5, 50)]
    assert widths[0] < widths[1] < widths[2] / 5


@pytest.mark.parametrize("seed", range(8))
def test_a_line_with_noise_gets_no_trend(seed):
    X, y, _ = sampled(lambda X: X @ [1, -2, 0.5], np.random.default_rng(seed), rows=150)
    assert isinstance(fit(X, y).baseline, Affine)


def test_labels_at_the_limits_are_saturated(random):
    X, Q = random.uniform(-1, 1, (2, 400, 3))
    gain = np.array([6, -4, 1])
    model = fit(X, np.clip(X @ gain, -1, 2), limits=(-1, 2))
    np.testing.assert_allclose(model(Q), np.clip(Q @ gain, -1, 2), atol=1e-6)

    def law(X):
        return np.clip(X @ gain + 3 * np.abs(X[:, 2]), -1, 2)

    assert rms(fit(X, law(X), limits=(-1, 2))(Q) - law(Q)) < 0.02


def test_each_output_gets_its_own_kind_in_any_units(random):
    X, y, Q = sampled(FUNCTIONS["waves"], random)
    line = X[:, 2] + random.normal(0, NOISE, len(X))
    scales, offsets = np.array([1e-9, 1, 1e7]), np.array([0, 1.7e9, 0])
    model = fit(X * scales + offsets, np.c_[1e12 * y, line])
    assert [len(groups) > 0 for groups in model.baseline.terms] == [True, False]
    errors = model(Q * scales + offsets) / [1e12, 1] - np.c_[FUNCTIONS["waves"](Q), Q[:, 2]]
    assert (rms(errors, axis=0) < NOISE).all()


def test_a_free_run_with_a_trend_is_the_plain_loop_and_is_as_reported():
    u, y = plants.record(plants.PLANTS["rational"], 1600, 0.01, 3)
    narx = NARX.fit(u[:600], y[:600], 2, 1)
    assert isinstance(narx.model.baseline, Trend) and "in a free run" in str(narx.report)
    run = list(y[:2])
    for t in range(2, len(u)):
        run.append(narx.model([run[-1], run[-2], u[t - 1]]))
    np.testing.assert_array_equal(narx.simulate(u, y[:2]), run)
    assert 0.5 < rms((run - y)[600:]) / narx.report.free_run_error < 2
    assert np.abs(narx.simulate(10 * u, y[:2])).max() < 100 * np.ptp(y)


def test_one_curve_among_hundreds_of_inputs(random):
    X, Q = random.uniform(-1, 1, (2, 150, 300))
    model = fit(X, X[:, 270] ** 2)
    assert rms(model(Q) - Q[:, 270] ** 2) < 0.05 and "Baseline: a trend" in str(model.report)
