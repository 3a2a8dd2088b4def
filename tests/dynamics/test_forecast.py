"""Forecasts, held to what the plants go on to do."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from plants import PLANTS, held_and_width, record

import nsmfast
from nsmfast import NARX, NSM, plot


def first_order(random, pole, steps, start=0.0, feedback=0.0):
    """Return a record of y(t) = pole·y(t−1) + u(t−1), with a disturbance and a noisy sensor."""
    u, y = random.uniform(-1, 1, steps), np.full(steps, start)
    for t in range(1, steps):
        u[t - 1] -= feedback * y[t - 1]
        y[t] = pole * y[t - 1] + u[t - 1] + 0.02 * random.normal()
    return u, y + 0.005 * random.normal(size=steps)


@pytest.fixture(scope="module")
def fitted():
    u, y = record(PLANTS["saturating input"], 4000, 0.03, 1)
    return NARX.fit(u[:800], y[:800], 2, 2), u[800:], y[800:]


@pytest.mark.parametrize(("seed", "name"), list(enumerate(PLANTS, 100))[::2])
def test_each_step_is_held_without_waste(seed, name):
    u, y = record(PLANTS[name], 5000, 0.03, seed)
    held, width = held_and_width(NARX.fit(u[:1500], y[:1500], 2, 2), u[1500:], y[1500:])
    assert held.min() >= 0.91
    assert width.max() <= 5.5


@pytest.mark.parametrize("coverage", [0.5, 0.8, 0.99])
def test_other_coverages_are_held(fitted, coverage):
    held, _ = held_and_width(*fitted, coverage)
    assert coverage - 0.03 < held.mean() < coverage + 0.08


def test_it_is_aligned_as_simulate_and_a_short_one_starts_a_long_one(fitted):
    narx, u, y = fitted
    long, short = narx.forecast(u, y[:5]), narx.forecast(u[:15], y[:5])
    np.testing.assert_array_equal(long.prediction, narx.simulate(u, y[:5]))
    for name in ("prediction", "low", "high"):
        np.testing.assert_array_equal(getattr(short, name), getattr(long, name)[:15])
        np.testing.assert_array_equal(getattr(short, name)[:5], y[:5])
    assert (long.low < long.prediction)[5:].all()


def test_a_stable_plant_keeps_a_useful_width_past_the_horizon(fitted):
    narx, u, y = fitted
    forecast = narx.forecast(u[:1000], y[:2])
    assert 20 < forecast.horizon < 100
    assert np.mean((forecast.low <= y[:1000]) & (y[:1000] <= forecast.high)) > 0.93
    width = forecast.high - forecast.low
    assert width[-1] < 3 * width[20]


@pytest.mark.parametrize("pole", [0.99, 1, 1.01, 1.1])
@pytest.mark.parametrize("seed", range(3))
def test_slow_integrating_and_unstable_plants_are_held_past_the_horizon(pole, seed):
    random = np.random.default_rng(seed)
    narx = NARX.fit(*first_order(random, pole, 600, feedback=0.2), 1, 1, baseline="affine")
    held = []
    for _ in range(60):
        u, y = first_order(random, pole, 400, feedback=0.2)
        forecast = narx.forecast(u, y[:1])
        held.append((forecast.low <= y) & (y <= forecast.high))
    assert forecast.horizon < 100
    assert np.mean(held, axis=0)[100:].min() >= 0.88


def test_each_output_has_its_own_width_and_several_records_serve(random):
    def logged(steps):
        u, y = first_order(random, 0.7, steps)
        return pd.DataFrame({"valve": u}), pd.DataFrame({"a": y, "b": random.normal(y, 0.3)})

    narx = NARX.fit(*map(list, zip(*map(logged, (400, 60, 500)), strict=True)), 1, 1)
    u, y = logged(2500)
    held, width = held_and_width(narx, u.to_numpy(), y.to_numpy())
    assert held.shape == (20, 2)
    assert held.min() >= 0.91
    assert width.max() <= 5.5
    by_name = narx.forecast(u[:9], y[["b", "a"]][:1])
    np.testing.assert_array_equal(by_name.low[0], y.iloc[0])


def test_with_no_input_it_takes_a_number_of_steps(random):
    _, y = first_order(random, 0.8, 4000)
    held, width = held_and_width(NARX.fit(None, y[:1000], 1), None, y[1000:])
    assert held.min() >= 0.91
    assert width.max() <= 5.5


def test_it_stops_at_limits_that_the_measurements_keep(random):
    u, y = first_order(random, 0.5, 500)
    y = y.clip(0)
    forecast = NARX.fit(u, y, 1, 1, limits=(0, None)).forecast(u[:50], y[:1])
    assert forecast.low.min() == 0
    assert (forecast.high > forecast.prediction)[1:].all()


def test_it_claims_nothing_once_an_input_that_never_varied_has_moved(random):
    u, y = first_order(random, 0.5, 300)
    u = np.c_[u, np.ones(300)]
    narx = NARX.fit(u, y, 1, 1)
    u[5, 1] = 2
    high = narx.forecast(u[:12], y[:1]).high
    assert np.isinf(high).tolist() == [False] * 6 + [True] * 6


@pytest.mark.parametrize("steps", [6, 12, 41])
def test_a_short_record_names_the_highest_coverage_that_it_supports(random, steps):
    u, y = first_order(random, 0.5, 200)
    narx = NARX.fit(u[:steps], y[:steps], 1, 1)
    with pytest.raises(ValueError, match="the highest that they can is") as refusal:
        narx.forecast(u, y[:1], 0.99)
    forecast = narx.forecast(u, y[:1], float(str(refusal.value).split()[-1]))
    assert (forecast.low < forecast.high)[1:].all()
    with pytest.raises(ValueError, match="between 0 and 1"):
        narx.forecast(u, y[:1], 95)


def test_it_survives_a_file_and_a_pickle(fitted, tmp_path):
    narx, u, y = fitted
    narx.save(tmp_path / "plant")
    rebuilt = NARX(narx.model, 2, 2)
    for copy in (nsmfast.load(tmp_path / "plant"), pickle.loads(pickle.dumps(narx)), rebuilt):
        np.testing.assert_array_equal(copy.forecast(u, y[:2]).high, narx.forecast(u, y[:2]).high)


def test_a_model_without_a_calibration_says_why(fitted):
    narx, u, y = fitted
    X, labels = narx.model.X[:100], narx.model.y[:100]
    for model in (NSM(X, labels, np.inf), nsmfast.fit(X, labels), narx.model.replace(shrink=0.77)):
        with pytest.raises(ValueError, match=r"no forecast.*NARX.fit"):
            NARX(model, 2, 2).forecast(u, y[:2])


def test_the_picture_shows_the_forecast_and_where_its_calibration_ends(fitted):
    narx, u, y = fitted
    forecast = narx.forecast(u[:150], y[:2], 0.8)
    ax = plot.forecast(narx, u[:150], y[:2], y[:150], coverage=0.8, ax=Figure().subplots())
    lines = {line.get_label(): line for line in ax.lines}
    np.testing.assert_array_equal(lines["forecast"].get_ydata(), forecast.prediction[1:])
    np.testing.assert_array_equal(lines["measured"].get_ydata(), y[:150])
    assert lines["calibrated up to here"].get_xdata()[0] == 1 + forecast.horizon
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == forecast.high.max()
