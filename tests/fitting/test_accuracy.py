"""With default settings, on measured data and on simulated plants."""

import measured
import numpy as np
import plants
import pytest
from oracle import rms

from nsmfast import NARX, fit, thin
from nsmfast._engine import Engine


def errors(narx, series):
    """One step ahead and in free run."""
    (u, y), given = series.test, series.given
    runs = narx.predict(u, y), narx.simulate(u, y[:given])
    return np.array([rms((run - y)[given:]) for run in runs])


def band(narx, series):
    """The share of measurements inside it, and its mean width."""
    (u, y), given = series.test, series.given
    floor, ceiling = np.array(narx.bounds(u, y, measurement=True))[:, given:]
    return np.mean((floor <= y[given:]) & (y[given:] <= ceiling)), np.mean(ceiling - floor)


def with_given_lags(series):
    return NARX.fit(*series.train, series.output_lags, series.input_lags)


def with_chosen_lags(series):
    return NARX.fit(*series.train, feedthrough=series.feedthrough)


def scores(series):
    """Our errors with the given lags, ARX's, and the band's coverage and width."""
    narx = with_given_lags(series)
    X, labels, Q, truth = series.table()
    plane = np.linalg.lstsq(np.c_[X, np.ones(len(X))], labels, rcond=None)[0]

    def arx(rows):
        return rows @ plane[:-1] + plane[-1]

    theirs = rms(arx(Q) - truth), rms(series.free_run(arx) - truth)
    return errors(narx, series), np.array(theirs), *band(narx, series)


def test_silverbox(data_folder):
    ours, _, coverage, width = scores(measured.silverbox(data_folder))
    assert (ours <= [0.09, 0.35]).all() and coverage >= 0.995 and width <= 1.5


def test_silverbox_with_chosen_lags(data_folder):
    series, arrow = measured.silverbox(data_folder), measured.silverbox_arrow(data_folder)
    narx = with_chosen_lags(series)
    assert errors(narx, series)[1] <= 0.28 and errors(narx, arrow)[1] <= 0.55
    assert band(narx, series)[0] >= 0.995


@pytest.mark.parametrize(
    ("name", "most"),
    [("emps", [0.7, 0.2]), ("cascaded_tanks", [1.03, 1.05]), ("hair_dryer", [1.03, 1.05])],
)
def test_beside_arx(name, most, data_folder):
    ours, theirs, coverage, _ = scores(getattr(measured, name)(data_folder))
    assert (ours / theirs <= most).all() and coverage >= 0.99


def test_heat_exchanger_with_chosen_lags(data_folder):
    series = measured.heat_exchanger(data_folder)
    narx = with_chosen_lags(series)
    assert errors(narx, series)[1] <= 0.19 and band(narx, series)[0] >= 0.985


def test_the_band_of_the_tanks_with_chosen_lags(data_folder):
    series = measured.cascaded_tanks(data_folder)
    assert band(with_chosen_lags(series), series)[0] >= 0.985


def test_the_band_of_two_outputs_without_noise(data_folder):
    series = measured.stirred_tank(data_folder)
    assert band(with_given_lags(series), series)[0] >= 0.985


@pytest.mark.filterwarnings("ignore::nsmfast.SuspectRowsWarning")  # the power plant has a few
@pytest.mark.parametrize(
    ("name", "most"), [("airfoil", 1.45), ("concrete", 4.3), ("power_plant", 2.95)]
)
def test_tables(name, most, data_folder):
    X, y, Q, truth = getattr(measured, name)(data_folder)
    assert rms(fit(X, y)(Q) - truth) <= most


def test_a_law_that_is_saturated_nearly_everywhere(data_folder):
    states, law, Q, truth = measured.reactor_law(data_folder, seed=3)
    small, _ = thin(fit(states, law, limits=measured.REACTOR_LIMITS), 400)
    assert np.mean(np.abs(small(Q) - truth) > measured.REACTOR_TOLERANCE) <= 0.01


def test_short_records_of_simulated_plants():
    ratios = []
    for seed, step in enumerate(plants.PLANTS.values(), 100):
        u, y = plants.record(step, 1150, 0.05, seed)
        series = measured.Series((u[:150], y[:150]), (u[150:], y[150:]), [1, 2], [1, 2], 2, "")
        ours, theirs, coverage, _ = scores(series)
        ratios.append(ours[0] / theirs[0])
        assert coverage >= 0.9
    assert max(ratios) <= 1.1 and np.mean(ratios) <= 0.95


def test_diverging_trial_models_are_given_up(data_folder, monkeypatch):
    """Far from the data all samples tie, and each step of a free run searches every one."""
    record, furthest = np.loadtxt(data_folder / "stirred-tank/cstr.dat")[:1000], []
    free_run = Engine.free_run

    def watched(engine, series, *arguments):
        reached = free_run(engine, series, *arguments)
        furthest.append(np.abs(series[np.isfinite(series)]).max())
        return reached

    monkeypatch.setattr(Engine, "free_run", watched)
    NARX.fit(record[:, 1], record[:, 2:], 2, 2)
    assert 1e3 < max(furthest) < 1e12
