"""Records with gaps, in odd orders and in lists."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from nsmfast import NARX

STEPS = 120
CLOCK = pd.date_range("2025-03-01", periods=STEPS, freq="s")


@pytest.fixture(scope="module")
def log():
    u, y = np.random.default_rng(5).uniform(-1, 1, (STEPS, 2)), np.zeros(STEPS)
    for t in range(1, STEPS):
        y[t] = 0.6 * y[t - 1] + u[t - 1, 0] - 0.3 * u[t - 1, 1]
    return pd.DataFrame({"valve": u[:, 0], "pump": u[:, 1], "level": y})


def signals(log):
    return log[["valve", "pump"]], log.level


@pytest.fixture(scope="module")
def narx(log):
    return NARX.fit(*signals(log), 1, 1)


def unknown_steps(narx, log):
    return np.flatnonzero(np.isnan(narx.predict(*signals(log)))).tolist()


INDEXES = {
    "numbers": pd.RangeIndex(STEPS),
    "seconds": pd.Index(0.1 * np.arange(STEPS)),
    "stamps": CLOCK.tz_localize("UTC"),
    "text": CLOCK.astype(str),
    "durations": CLOCK - CLOCK[0],
    "periods": pd.period_range("2001-01", periods=STEPS, freq="M"),
    "jitter": pd.Index(np.arange(STEPS) + np.random.default_rng(1).uniform(-0.2, 0.2, STEPS)),
    "runs": pd.MultiIndex.from_product([["first"], CLOCK]),
}


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_gaps_and_direction_are_read_from_any_clock(index, narx, log):
    log = log.set_axis(index)
    assert unknown_steps(narx, log) == [0]
    assert unknown_steps(narx, log.drop(index[[30, 70, 71]])) == [0, 30, 69]
    with pytest.raises(ValueError, match="runs backwards"):
        narx.predict(*signals(log[::-1]))


def test_a_late_stamp_is_no_gap_but_a_restart_is(narx, log):
    late = np.arange(STEPS, dtype=float)
    late[50] += 0.7
    assert unknown_steps(narx, log.set_axis(late)) == [0]
    assert unknown_steps(narx, log.set_axis(np.arange(STEPS) % 60)) == [0, 60]


def test_no_training_row_spans_a_gap(narx, log):
    holed = log.assign(level=log.level.mask(log.index.isin([40, 90])))
    rows = np.delete(narx.model.X, [39, 40, 89, 90], axis=0)
    for record, left_out in ((holed, 4), (holed.convert_dtypes(), 4), (holed.dropna(), 2)):
        fitted = NARX.fit(*signals(record), 1, 1)
        assert_array_equal(fitted.model.X, rows)
        assert fitted.report.steps_left_out == left_out
    assert unknown_steps(narx, holed) == [0, 41, 91]


def test_a_list_is_steps_or_records_or_refused(narx, log):
    u, y = (each.to_numpy() for each in signals(log))
    assert_array_equal(narx.predict(list(u), list(y[:, None])), narx.predict(u, y))
    records = NARX.fit(u[:, 0].reshape(6, 20).tolist(), y.reshape(6, 20).tolist(), 1, 1)
    assert records.model.X.shape == (6 * 19, 2)
    with pytest.raises(ValueError, match="120 steps of 2 signals, or 120 records of 2 steps"):
        NARX.fit(list(u), list(u), 1, 1)


def test_a_rebuilt_narx_matches_by_name(narx, log):
    rebuilt = NARX(narx.model.replace(), 1, 1)
    assert_array_equal(rebuilt.predict(log[["pump", "valve"]], log), narx.predict(*signals(log)))
    with pytest.raises(TypeError, match="before smoothing"):
        NARX(narx.model.smoothed(0.1), 1, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda n, u, y: n.predict(u, u.valve), "named 'valve'"),
        (lambda n, u, y: n.predict(u, y[::-1]), "different orders"),
        (lambda n, u, y: n.simulate(u, y), "only the first"),
        (lambda n, u, y: n.simulate(u.drop(index=9), y[:1]), "gap .* step 9"),
        (lambda n, u, y: NARX.fit(u.values.T, u.values.T), "u.T and y.T"),
        (lambda n, u, y: NARX.fit(u.values.T, y), "transpose"),
        (lambda n, u, y: NARX.fit(u, y.mask(y.index % 2 == 0)), "interpolate"),
        (lambda n, u, y: NARX.fit(*signals(u.join(y).sample(frac=1, random_state=0))), "oldest"),
    ],
)
def test_slips_are_refused(call, message, narx, log):
    with pytest.raises(ValueError, match=message):
        call(narx, *signals(log))
