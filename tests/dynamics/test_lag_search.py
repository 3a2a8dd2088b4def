"""Lags that `NARX.fit` chooses, on plants whose true lags are known."""

import numpy as np
import pandas as pd
import pytest
from oracle import rms
from scipy.signal import lfilter

from nsmfast import NARX, SuspectRowsWarning

STEPS = 500


def response(drive, delay, random, noise=0.01):
    """Return a first-order plant's noisy output."""
    return lfilter([0] * delay + [1], [1, -0.7], drive) + noise * random.normal(size=len(drive))


@pytest.fixture
def u(random):
    return random.uniform(-1, 1, STEPS)


@pytest.mark.parametrize("delay", [1, 6, 37])
def test_the_dead_time_is_found(delay, u, random):
    y = response(u, delay, random)
    narx = NARX.fit(u[:400], y[:400])
    assert min(narx.input_lags) == delay and narx.depth <= delay + 8
    assert rms((narx.simulate(u, y[: narx.depth]) - y)[400:]) < 0.02
    assert "chosen on held-out" in str(narx.report) and "feedthrough" not in str(narx.report)


def test_an_idle_input_is_dropped_and_a_purely_nonlinear_one_is_not(random):
    u = pd.DataFrame(random.uniform(-1, 1, (STEPS, 3)), columns=["idle", "heater", "fan"])
    y = response(u.heater**2, 9, random) + response(u.fan, 2, random)
    lags = NARX.fit(u, y).input_lags
    assert (lags["idle"], lags["heater"][0], lags["fan"][0]) == ((), 9, 2)


def test_an_input_that_never_varied_is_kept(u, random):
    y = response(u, 3, random)
    narx = NARX.fit(np.c_[u, np.ones(STEPS)], y)
    assert np.isinf(narx.bounds(np.c_[u, np.zeros(STEPS)], y)[1][-1])


def test_lag_0_needs_feedthrough(u, random):
    y = response(u, 0, random)
    without, through = NARX.fit(u, y), NARX.fit(u, y, feedthrough=True)
    assert 0 not in without.input_lags and "feedthrough=True" in str(without.report)
    assert 0 in through.input_lags and through.report.error < 0.02


def test_given_lags_are_kept(u, random):
    y = response(u, 5, random)
    narx = NARX.fit(u, y, output_lags=[3, 1])
    assert narx.output_lags == (3, 1) and min(narx.input_lags) == 5
    assert NARX.fit(u, y, input_lags=[5, 9]).input_lags == (5, 9)
    first, second = NARX.fit(np.c_[u, u[::-1]], y, 1, ["auto", [7]]).input_lags
    assert (first[0], second) == (5, (7,))


def test_settings_made_for_known_rows_get_two_lags(u, random):
    y = response(u, 5, random)
    for given in ({"weights": [1, 1, 2, 2]}, {"lipschitz": 50}):
        narx = NARX.fit(u[:100], y[:100], **given)
        assert narx.output_lags == narx.input_lags == (1, 2)


def test_records_with_holes(u, random):
    y = response(u, 11, random)
    y[[90, 300, 301]] = np.nan
    cuts = [200, 205]  # the second record is shorter than the dead time
    narx = NARX.fit(np.split(u, cuts), np.split(y, cuts))
    assert min(narx.input_lags) == 11 and narx.report.error < 0.02
    rows = sum(max(0, steps - narx.depth) for steps in (200, 5, 295))
    assert narx.report.steps_left_out == rows - narx.report.samples


def test_a_gross_error_does_not_hide_the_dead_time(u, random):
    y = response(u, 14, random)
    y[250] = -9999
    with pytest.warns(SuspectRowsWarning):
        assert min(NARX.fit(u, y).input_lags) == 14


def test_each_output_brings_its_own_dead_time(random):
    u = random.uniform(-1, 1, (STEPS, 2))
    y = np.c_[response(u[:, 0], 4, random), response(u[:, 1], 12, random)]
    narx = NARX.fit(u, y)
    assert [lags[0] for lags in narx.input_lags] == [4, 12]
    assert rms(narx.simulate(u, y[: narx.depth]) - y) < 0.02


def test_a_season_is_found_with_no_input(random):
    y = lfilter([1], [1, *[0] * 11, -0.9], random.normal(size=STEPS))
    assert 12 in NARX.fit(None, y).output_lags


def test_noise_gets_few_lags(random):
    narx = NARX.fit(*random.normal(size=(2, STEPS)))
    assert narx.model.X.shape[1] <= 2


@pytest.mark.parametrize("steps", [3, 12, 31, 33, 45])
def test_very_short_records(steps, u, random):
    assert NARX.fit(u[:steps], response(u[:steps], 1, random)).depth <= 4


def test_units_do_not_matter(u, random):
    y = response(np.tanh(2 * u), 4, random)
    plain, scaled = NARX.fit(u, y), NARX.fit(1e-6 * u + 1e-3, 1e8 * y)
    assert (plain.output_lags, plain.input_lags) == (scaled.output_lags, scaled.input_lags)
