"""With default settings, on measured data and on simulated plants."""

import measured
import numpy as np
import plants
import pytest
from oracle import rms

from nsmfast import NARX, fit
from nsmfast._engine import Engine


def scores(series):
    """Our errors one step ahead and in free run, ARX's, and the band's coverage and width."""
    narx = NARX.fit(*series.train, series.output_lags, series.input_lags)
    (u, y), given = series.test, series.given
    X, labels, Q, truth = series.table()
    plane = np.linalg.lstsq(np.c_[X, np.ones(len(X))], labels, rcond=None)[0]

    def arx(rows):
        return rows @ plane[:-1] + plane[-1]

    ours = rms(narx.predict(u, y)[given:] - truth), rms(narx.simulate(u, y[:given])[given:] - truth)
    theirs = rms(arx(Q) - truth), rms(series.free_run(arx) - truth)
    floor, ceiling = np.array(narx.bounds(u, y, measurement=True))[:, given:]
    inside = (floor <= truth) & (truth <= ceiling)
    return np.array(ours), np.array(theirs), inside.mean(), np.mean(ceiling - floor)


def test_silverbox(data_folder):
    ours, _, coverage, width = scores(measured.silverbox(data_folder))
    assert (ours <= [0.115, 0.5]).all() and coverage >= 0.995 and width <= 5


@pytest.mark.parametrize(
    ("name", "most"),
    [("emps", [0.7, 0.2]), ("cascaded_tanks", [1.03, 1.05]), ("hair_dryer", [1.03, 1.05])],
)
def test_beside_arx(name, most, data_folder):
    ours, theirs, coverage, _ = scores(getattr(measured, name)(data_folder))
    assert (ours / theirs <= most).all() and coverage >= 0.99


def test_airfoil(data_folder):
    X, y, Q, truth = measured.airfoil(data_folder)
    assert rms(fit(X, y)(Q) - truth) <= 1.75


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
