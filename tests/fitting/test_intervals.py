"""Intervals hold their share of fresh measurements, here as well as there."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import plants
import pytest
from matplotlib.figure import Figure

from nsmfast import NARX, NSM, fit, load, plot, thin
from nsmfast.sklearn import NSMRegressor

pytestmark = pytest.mark.filterwarnings("ignore::nsmfast.SuspectRowsWarning")


def uneven(random, rows):
    """The first input sets the value, and the second only the noise."""
    X = random.uniform(-1, 1, (rows, 2))
    return X, np.sin(3 * X[:, 0]) + random.normal(0, 0.17 + 0.15 * X[:, 1])


def inside(ends, truth):
    return (ends[0] <= truth) & (truth <= ends[1])


def width(model, Q):
    low, high = model.interval(Q)
    return high - low


@pytest.fixture(scope="module")
def data():
    return uneven(np.random.default_rng(0), 1200)


@pytest.fixture(scope="module")
def model(data):
    return fit(*data)


@pytest.mark.parametrize(("coverage", "slack"), [(0.5, 0.06), (0.9, 0.025), (0.99, 0.01)])
def test_it_holds_its_share(coverage, slack, model):
    Q, truth = uneven(np.random.default_rng(1), 10_000)
    assert inside(model.interval(Q, coverage), truth).mean() == pytest.approx(coverage, abs=slack)


def test_it_follows_noise_that_the_prediction_ignores(model):
    Q, truth = uneven(np.random.default_rng(1), 10_000)
    quiet, noisy = Q[:, 1] < -0.6, Q[:, 1] > 0.6
    assert width(model, Q[noisy]).mean() > 3 * width(model, Q[quiet]).mean()
    assert all(inside(model.interval(Q[rows]), truth[rows]).mean() > 0.9 for rows in (quiet, noisy))


@pytest.mark.parametrize("far", [[6, 0], [0, -6]])
def test_it_widens_away_from_the_data(far, model):
    assert width(model, far) > 2 * width(model, [0, 0])


def test_few_rows_hold_their_share_on_average(random):
    Q, truth = uneven(random, 1000)
    shares = [inside(fit(*uneven(random, 30)).interval(Q, 0.9), truth).mean() for _ in range(12)]
    assert 0.87 < np.mean(shares) < 0.97


def test_familiar_rows_and_new_sweeps_are_both_served(random):
    def sweeps():
        settings = random.choice(np.linspace(-1, 1, 12), (60, 3))
        X = np.c_[np.tile(np.linspace(-1, 1, 16), 60), np.repeat(settings, 16, axis=0)]
        y = np.sin(3 * X[:, 0]) + X[:, 1] ** 2 + np.sin(4 * X[:, 2] * X[:, 3])
        return X, y + random.normal(0, 0.05, len(X))

    (X, y), (Q, truth), aside = sweeps(), sweeps(), random.random(960) < 0.25
    model = fit(X[~aside], y[~aside])
    assert inside(model.interval(X[aside]), y[aside]).mean() > 0.9
    assert inside(model.interval(Q), truth).mean() > 0.88
    assert width(model, X[aside]).mean() < 0.7 * width(model, Q).mean()


def test_a_coverage_that_the_rows_cannot_support(random):
    model = fit(*uneven(random, 19))
    assert np.isfinite(model.interval([0, 0], 0.95)).all()
    for coverage in (0.951, 1):
        with pytest.raises(ValueError, match=r"highest that they can is 0\.95$"):
            model.interval([0, 0], coverage)
    for coverage in (0, 95, -0.5, np.nan, "high"):
        with pytest.raises((ValueError, TypeError), match="coverage"):
            model.interval([0, 0], coverage)


def test_shapes_names_and_several_outputs(data):
    X, y = pd.DataFrame(data[0][:400], columns=["a", "b"]), data[1][:400]
    model, Q = fit(X, np.c_[y, 1000 * y]), data[0][400:]
    ends = np.array(model.interval(Q, threads=2, progress=False))
    assert (np.abs(inside(ends, data[1][400:, None] * [1, 1000]).mean(axis=0) - 0.95) < 0.04).all()
    np.testing.assert_array_equal(model.interval(Q[3]), ends[:, 3])
    np.testing.assert_array_equal(model.interval(Q.reshape(8, 100, 2)), ends.reshape(2, 8, 100, 2))
    np.testing.assert_array_equal(
        model.interval(pd.DataFrame(Q, columns=X.columns)[["b", "a"]]), ends
    )
    assert model.interval(Q[:0])[0].shape == (0, 2)


def test_one_point_has_the_bits_of_a_batch(model, data):
    Q = 2 * data[0][:50]
    np.testing.assert_array_equal([model.interval(x) for x in Q], np.transpose(model.interval(Q)))


def test_it_stops_at_a_limit_only_if_measurements_do(random):
    x, noise = random.uniform(-1, 1, 400), random.normal(0, 0.1, 400)
    saturated = fit(x, np.maximum(x + noise, 0), limits=(0, None))
    noisy = fit(x, np.maximum(x, 0) + noise, limits=(0, None))
    assert saturated.interval(-0.5)[0] == 0 and noisy.interval(-0.5)[0] < -0.1


@pytest.mark.parametrize("outputs", [(), (2,)])
def test_it_is_infinite_outside_the_domain(outputs, random):
    model = fit(np.c_[random.random(50), np.ones(50)], random.normal(size=(50, *outputs)))
    within, outside = width(model, [[0.5, 1], [0.5, 2]])
    assert np.isfinite(within).all() and np.isinf(outside).all()
    assert np.shape(width(model, [0.5, 2])) == outputs


@pytest.mark.parametrize("label", [0, 7])
def test_labels_without_any_error(label):
    ends = fit(np.arange(30), np.full(30, label)).interval(3.5)
    np.testing.assert_allclose(ends, label, atol=1e-12)


def test_it_survives_what_leaves_the_prediction_alone(model, data, tmp_path):
    model.save(tmp_path / "model")
    twins = (
        load(tmp_path / "model"),
        pickle.loads(pickle.dumps(model)),
        model.replace(method="scan"),
    )
    for twin in twins:
        np.testing.assert_array_equal(twin.interval(2 * data[0]), model.interval(2 * data[0]))
    plain = fit(data[0][:50], data[1][:50], shrink=1)
    assert plain.replace(margin=4).interval([0, 0]) == plain.interval([0, 0])


def test_a_file_with_another_models_calibration_is_refused(model, tmp_path):
    model.save(tmp_path / "model")
    with np.load(tmp_path / "model") as file:
        members = dict(file) | {"calibration_spreads": np.ones((1, 7))}
    np.savez(tmp_path / "mixed.npz", **members)
    with pytest.raises(ValueError, match="spreads"):
        load(tmp_path / "mixed.npz")


def test_other_models_say_why_they_have_none(model):
    for other in (
        NSM([[0, 0]], [0], 1),
        model.replace(lipschitz=2 * model.lipschitz),
        model.with_samples(model.X[0], model.y[0]),
        thin(model, 1000)[0],
    ):
        with pytest.raises(ValueError, match="held-out errors of nsmfast"):
            other.interval([0, 0])
    with pytest.raises(ValueError, match="too few rows"):
        fit([0], [0]).interval(0)
    with pytest.raises(ValueError, match=r"saved by nsmfast 0\.1"):
        load(Path(__file__).parents[1] / "saved/version-1.nsm").model.interval([0, 0, 0])


def test_a_narx_has_one_for_each_step():
    u, y = plants.record(plants.PLANTS["pendulum"], 3000, 0.02, 0)
    narx = NARX.fit(u[:600], y[:600], 2, 2)
    ends = np.array(narx.interval(u[600:], y[600:], coverage=0.8))
    assert np.isnan(ends[:, :2]).all()
    assert inside(ends[:, 2:], y[602:]).mean() == pytest.approx(0.8, abs=0.05)
    ax = plot.narx(narx, u[600:], y[600:], coverage=0.8, ax=Figure().subplots())
    assert ax.collections[0].get_label() == "one-step 80% interval"
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == np.nanmax(ends)


def test_the_estimator_and_the_plot_offer_it(data):
    X, y = data[0][:100, :1], data[1][:100]
    estimator = NSMRegressor().fit(X, y)
    np.testing.assert_array_equal(estimator.interval(X, 0.9), fit(X, y).interval(X, 0.9))
    ax = plot.band(estimator, coverage=0.9, ax=Figure().subplots())
    x, drawn = ax.collections[0].get_paths()[0].vertices.T
    assert ax.collections[0].get_label() == "90% interval"
    assert (drawn == estimator.model_.interval(x, 0.9)).any(axis=0).all()
