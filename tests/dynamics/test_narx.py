import numpy as np
import pandas as pd
import plants
import pytest
from oracle import rms

from nsmfast import NARX, NSM, SuspectRowsWarning


@pytest.fixture(scope="module")
def record():
    return plants.record(plants.PLANTS["saturating input"], 900, 0.01, 0)


@pytest.fixture(scope="module")
def narx(record):
    return NARX.fit(record[0][:500], record[1][:500], 2, [0, 1])


def test_rows_and_alignment(narx, record):
    u, y = record
    rows = np.c_[y[1:-1], y[:-2], u[2:], u[1:-1]]
    np.testing.assert_array_equal(narx.model.X, rows[:498])
    assert narx.model.input_names == ("y(t-1)", "y(t-2)", "u(t)", "u(t-1)")
    np.testing.assert_array_equal(narx.predict(u, y), np.r_[np.nan, np.nan, narx.model(rows)])
    found = np.array(narx.bounds(u, y, measurement=True))
    np.testing.assert_array_equal(found[:, 2:], narx.model.bounds(rows, measurement=True))
    assert np.isnan(found[:, :2]).all() and np.isnan(narx.predict(u[:1], y[:1])).all()


def test_the_free_run_is_the_plain_loop(narx, record):
    u, y = record
    run = list(y[:5])
    for t in range(5, len(u)):
        run.append(narx.model([run[-1], run[-2], u[t], u[t - 1]]))
    np.testing.assert_array_equal(narx.simulate(u, y[:5]), run)
    assert rms((run - y)[500:]) < 0.05 * y.std()


def test_records_are_never_lagged_across_their_ends(record):
    u, y = (np.split(signal[:300], [120]) for signal in record)
    narx = NARX.fit(u, y, 2, 1)
    rows = [np.c_[b[1:-1], b[:-2], a[1:-1]] for a, b in zip(u, y, strict=True)]
    np.testing.assert_array_equal(narx.model.X, np.vstack(rows))
    assert [np.isnan(each).sum() for each in narx.predict(u, y)] == [2, 2]


def test_several_named_inputs_and_outputs(random):
    u, y = random.uniform(-1, 1, (400, 2)), np.zeros((400, 2))
    for t in range(1, 400):
        y[t] = 0.5 * y[t - 1, ::-1] + [np.tanh(3 * u[t - 1, 0]), u[t - 1, 1]]
    u, y = pd.DataFrame(u, columns=["valve", "pump"]), pd.DataFrame(y, columns=["level", "flow"])
    narx = NARX.fit(u[:300], y[:300], 1, 1)
    assert narx.model.input_names == ("level(t-1)", "flow(t-1)", "valve(t-1)", "pump(t-1)")
    assert rms(narx.simulate(u[["pump", "valve"]], y[:1]) - y.to_numpy()) < 0.01


def test_a_spike_is_found_with_the_rows_that_it_spoils(narx, record):
    u, y = record
    spiked = y[:500].copy()
    spiked[200] += 30
    with pytest.warns(SuspectRowsWarning, match="t = 200, 201, 202") as caught:
        cleaned = NARX.fit(u[:500], spiked, 2, [0, 1])
    assert caught[0].filename == __file__
    errors = [rms((each.predict(u, y) - y)[500:]) for each in (cleaned, narx)]
    assert errors[0] < 1.2 * errors[1]


@pytest.mark.parametrize(
    ("model", "error", "message"),
    [
        (NSM(np.eye(3), [0, 1, 2], 9), ValueError, "the model's 3 inputs"),
        (NSM(np.eye(4), np.eye(4)[:, :2], 9), ValueError, "the model has 2"),
        (np.eye(4), TypeError, "must be an nsmfast.NSM"),
    ],
)
def test_with_model_refuses_a_model_of_other_rows(narx, model, error, message):
    with pytest.raises(error, match=message):
        narx.with_model(model)


def test_the_report_prints_on_any_console(narx):
    assert str(narx.report).isascii()


def test_a_diverging_run_is_an_error():
    narx = NARX(NSM([[0, 0], [1, 0], [0, 1]], [0, 10, 0], 0, baseline="affine"), 1, 1)
    with pytest.raises(ValueError, match="diverged"):
        narx.simulate(np.zeros(1000), [1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda n, u, y: NARX.fit(u, y[1:]), "900 steps, but y has 899"),
        (lambda n, u, y: NARX.fit([u, u[:2]], [y, y[:2]]), "record 1: 2 steps"),
        (lambda n, u, y: NARX.fit(u, y, [0, 1]), "output_lags"),
        (lambda n, u, y: NARX.fit(u, y, 0, 0), "both empty"),
        (lambda n, u, y: NARX.fit(u, np.r_[y[:9], np.inf, y[10:]]), "y has .* row 9"),
        (lambda n, u, y: n.simulate(u, y[:1]), "y_initial"),
        (lambda n, u, y: n.predict(np.c_[u, u], y), "u must have shape"),
    ],
)
def test_bad_records_are_refused(call, message, narx, record):
    with pytest.raises(ValueError, match=message):
        call(narx, *record)


def test_one_initial_step_by_itself_and_signals_of_one_name(random):
    u, y = (
        pd.Series(random.normal(size=30), name="a"),
        pd.DataFrame(random.normal(size=(30, 2)), columns=["a", "b"]),
    )
    narx = NARX.fit(u, y, 1, 1, noise=pd.Series({"b": 9, "a": 8}))
    assert narx.model.input_names == (
        "y0(t-1)",
        "y1(t-1)",
        "u(t-1)",
    ) and narx.model.noise.tolist() == [8, 9]
    np.testing.assert_array_equal(narx.simulate(u, y.iloc[0, ::-1]), narx.simulate(u, y[:1]))
    single = NARX.fit(u, y.b, 1, 1)
    np.testing.assert_array_equal(single.simulate(u, 0.5), single.simulate(u, [0.5]))
