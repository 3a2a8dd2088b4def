"""Lags that differ by signal, and models with no input."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from nsmfast import NARX, load

BY_NAME = {"fan": 1, "door": 0, "valve": [3, 4]}


@pytest.fixture(scope="module")
def record():
    u, y = np.random.default_rng(0).uniform(-1, 1, (90, 3)), np.zeros(90)
    for t in range(4, 90):
        y[t] = 0.6 * y[t - 1] + u[t - 3, 0] - 0.5 * u[t - 1, 2]
    return pd.DataFrame(u, columns=["valve", "door", "fan"]), pd.Series(y, name="heat")


@pytest.fixture(scope="module")
def narx(record):
    return NARX.fit(*record, 2, BY_NAME)


@pytest.fixture(scope="module")
def wave():
    return np.sin(0.3 * np.arange(80))


@pytest.fixture(scope="module")
def undriven(wave):
    return NARX.fit(None, wave, 2)


def test_each_signal_has_its_own_lags(narx, record):
    u, y = (each.to_numpy() for each in record)
    rows = np.c_[y[3:-1], y[2:-2], u[1:-3, 0], u[3:-1, 2], u[:-4, 0]]
    assert_array_equal(narx.model.X, rows)
    assert_array_equal(narx.rows(*record), rows)
    assert narx.model.input_names[2:] == ("valve(t-3)", "fan(t-1)", "valve(t-4)")
    assert (narx.depth, narx.output_lags) == (4, (1, 2))
    assert narx.input_lags == {"valve": (3, 4), "door": (), "fan": (1,)}
    assert "Lags: heat 1-2; valve 3-4; door none; fan 1." in str(narx.report)
    np.testing.assert_allclose(narx.simulate(u, y[:4]), y, atol=1e-6)
    listed = NARX.fit(u, y, [[1, 2]], [[3, 4], [], 1])
    assert_array_equal(listed.model.X, rows)
    assert listed.input_lags == ((3, 4), (), (1,))


def test_rows_keep_their_places_at_a_hole(narx, record):
    u, y = record
    (rows,) = narx.rows([u], [y.mask(y.index == 10)])
    assert (np.flatnonzero(np.isnan(rows).any(axis=1)) + narx.depth).tolist() == [11, 12]


def test_such_lags_survive_saving_and_rebuilding(narx, record, tmp_path):
    u, y = record
    narx.save(tmp_path / "narx")
    twins = [load(tmp_path / "narx"), pickle.loads(pickle.dumps(narx)), narx.replace(margin=7)]
    twins += [NARX(narx.model, 2, BY_NAME), NARX(narx.model, narx.output_lags, narx.input_lags)]
    for twin in twins:
        assert twin.input_lags == narx.input_lags
        assert_array_equal(twin.predict(u.iloc[:, ::-1], y), narx.predict(u, y))
    assert twins[0].report == narx.report and twins[2].model.margin == 7


def test_a_model_with_no_input(undriven, wave, tmp_path):
    undriven.save(tmp_path / "narx")
    for twin in (undriven, load(tmp_path / "narx"), NARX(undriven.model, 2, undriven.input_lags)):
        np.testing.assert_allclose(twin.predict(None, wave)[2:], wave[2:], atol=1e-6)
        np.testing.assert_allclose(twin.simulate(80, wave[:2]), wave, atol=1e-5)
    assert [len(each) for each in undriven.predict(None, [wave, wave[:9]])] == [80, 9]
    assert len(NARX.fit(None, [wave, wave[:40]], 2).model.X) == 78 + 38


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda n, u, y: NARX.fit(u, y, 1, {"valve": 1}), "0 for a signal that has no lags"),
        (lambda n, u, y: NARX.fit(u, y, 1, [[1], [2]]), "lags for 2 signals, but there are 3"),
        (lambda n, u, y: NARX(n.model, 2, BY_NAME | {"valve": 2}), "make the rows"),
        (lambda n, u, y: NARX(n.model, 2, "auto"), "only NARX.fit"),
        (lambda n, u, y: n.predict(None, y), "has inputs"),
        (lambda n, u, y: n.simulate(50, y[:4]), "has inputs"),
        (lambda n, u, y: n.simulate(u, y[:2]), "narx.depth"),
        (lambda n, u, y: NARX.fit(None, y, 1).predict(u, y), "no input"),
    ],
)
def test_slips_with_lags_are_refused(call, message, narx, record):
    with pytest.raises(ValueError, match=message):
        call(narx, *record)
