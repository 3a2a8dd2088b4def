"""The report says what fresh data will show, however the rows were gathered."""

import numpy as np
import pytest
from oracle import rms

from nsmfast import fit

GEARS = np.array([0, 5, 1, 7, 2, 3.0])


def bumpy(random, X):
    clean = np.sin(3 * X[:, 0]) + X[:, 1] ** 2 + np.sin(4 * X[:, 2] * X[:, 3])
    return clean + random.normal(0, 0.02, len(X))


def assert_truthful(model, Q, truth):
    floor, ceiling = model.bounds(Q, measurement=True)
    assert 0.5 < rms(model(Q) - truth) / model.report.error < 2
    assert np.mean((floor <= truth) & (truth <= ceiling)) > model.report.coverage - 0.02


@pytest.mark.parametrize(
    ("settings", "repeats", "jitter"),
    [(50, 10, 0), (50, 10, 1e-3), (120, 2, 1e-3), (30, 50, 1e-3), (60, 8, 0.02)],
)
def test_repeats_do_not_vouch_for_each_other(settings, repeats, jitter, random):
    X = np.repeat(random.uniform(-1, 1, (settings, 4)), repeats, axis=0)
    X, Q = (
        random.permutation(X + random.normal(0, jitter, X.shape)),
        random.uniform(-1, 1, (3000, 4)),
    )
    model = fit(X, bumpy(random, X))
    assert_truthful(model, Q, bumpy(random, Q))
    assert model.report.familiar_error < model.report.error / 2 and "familiar" in str(model.report)
    assert rms(model(X) - bumpy(random, X)) < 0.1


@pytest.mark.parametrize("seed", range(3))
def test_a_slow_log_is_judged_on_new_stretches(seed):
    random = np.random.default_rng(seed)
    X = np.sin(np.outer(range(2000), random.uniform(0.005, 0.02, 4)) + random.uniform(0, 6, 4))
    y = bumpy(random, X)
    model = fit(X[:1000], y[:1000])
    assert_truthful(model, X[1000:], y[1000:])
    assert model.report.familiar_error < 0.1


@pytest.mark.parametrize("key", ["input", "label"])
def test_sorting_is_no_resemblance(key, random):
    X = random.uniform(-1, 1, (300, 2))
    y = 3 * X[:, 0] + X[:, 1] ** 2
    order = np.argsort(X[:, 0] if key == "input" else y)
    assert fit(X[order], y[order]).report.familiar_error is None


def test_evenly_spaced_rows_leave_a_band_for_their_noise(random):
    x, q = np.linspace(0, 6, 100), random.uniform(0, 6, 2000)
    model = fit(x, np.sin(x) + random.normal(0, 0.02, 100))
    assert_truthful(model, q, np.sin(q) + random.normal(0, 0.02, 2000))


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("levels", [np.arange(6), np.array([0.5, 0.8, 1.7, 2, 3.1, 4])])
def test_the_model_is_right_at_the_levels_that_it_has_seen(levels, noise, random):
    gear = random.integers(0, 6, 600)
    model = fit(levels[gear], GEARS[gear] + random.normal(0, noise, 600))
    np.testing.assert_allclose(model(levels), GEARS, atol=noise + 1e-9)


def test_switches_with_two_outputs(random):
    switches = random.integers(0, 2, (200, 3))
    y = np.c_[switches.sum(axis=1) % 2, switches.prod(axis=1)]
    model = fit(switches, y)
    np.testing.assert_allclose(model(switches), y, atol=1e-9)
    assert model.report.error.max() < 1e-9


def test_a_gear_beside_a_continuous_input(random):
    gear, load = random.integers(0, 6, 3000), random.uniform(-1, 1, 3000)
    X, y = np.c_[gear, load], GEARS[gear] * load + random.normal(0, 0.05, 3000)
    model = fit(X[:600], y[:600])
    assert_truthful(model, X[600:], y[600:])
    assert model.report.error < 0.1 and model.report.stepped_inputs == (0,)


def test_a_grid_says_where_its_figures_hold():
    X = np.array([(a, b) for a in (-1, 0, 1) for b in np.linspace(0, 1, 8)])
    report = fit(X, X[:, 0] ** 3 + X[:, 1]).report
    assert report.stepped_inputs == (0, 1) and report.familiar_error is None
    assert "only at the sampled levels" in " ".join(str(report).split())


def test_an_input_that_never_moved(random):
    X = np.c_[random.uniform(0, 1, 100), np.full(100, 0.1)]
    y = X[:, 0] ** 2
    model = fit(X, y)
    assert model.report.constant_inputs == (1,) and "Never varied: input 1" in str(model.report)
    assert model([0.5, 7]) == pytest.approx(0.25, abs=0.01)
    assert model.bounds([0.5, 0.1001]) == (-np.inf, np.inf)
    assert np.diff(model.bounds(np.float32([0.5, 0.1]))) < 0.1
    assert fit(X, y, limits=(0, 1)).bounds([0.5, 7]) == (0, 1)
    assert np.isfinite(fit(X, y, lipschitz=2).bounds([0.5, 7])).all()


def test_rows_do_not_choose_the_band_that_they_are_measured_at(random):
    # Only one stretch is noisy enough to need a wide band, and the others cannot tell.
    x = random.uniform(0, 1, 500)
    y = x + random.uniform(-1, 1, 500) * np.where(np.arange(500) < 100, 0.05, 0.01)
    model = fit(x, y, folds=5, lipschitz=0, baseline="affine")
    floor, ceiling = model.bounds(x, measurement=True)
    assert ((floor <= y) & (y <= ceiling)).all() and model.report.coverage < 0.95
    assert "misses the aim of 99%" in str(model.report)
