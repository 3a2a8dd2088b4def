"""Learning in the loop, judged by fresh fits and by the true plants."""

import pickle
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from oracle import rms
from plants import PLANTS, record

import nsmfast
from nsmfast import NARX, NSM, Affine, Online, fit
from nsmfast.dynamics._narx import lags_of
from nsmfast.dynamics.online._plants import records_of


def truth(X, gain=1):
    return np.sin(3 * gain * X[:, 0]) + gain * X[:, 1] ** 2


def draw(rows, seed, gain=1, noise=0.05):
    random = np.random.default_rng(seed)
    X = random.uniform(-1, 1, (rows, 2))
    return X, truth(X, gain) + noise * random.normal(size=rows)


Q = draw(2000, 99)[0]


def error(model, gain=1):
    return rms(model.predict(Q) - truth(Q, gain))


def feed(online, X, y):
    return np.array([online.update(*sample) for sample in zip(X, y, strict=True)])


def assert_unfalsified(model):
    model.replace(check=False).replace(check=True)


def width(model, *rows):
    floor, ceiling = model.bounds(*rows, measurement=True)
    return np.nanmean(ceiling - floor)


@pytest.fixture(scope="module")
def model():
    return fit(*draw(300, 0))


@pytest.fixture(scope="module")
def narx():
    return NARX.fit(*record(PLANTS["bilinear"], 400, 0.02, 0), 2, 2)


@pytest.mark.parametrize("window", [10, 100])
def test_a_forecast_that_worked_goes_on_working(narx, window):
    online = Online(narx, window=window, retune=False)
    u, y = record(PLANTS["bilinear"], 130, 0.02, 3)
    for t in range(len(u)):
        online.update(u[t], y[t])
        if t in (5, 120):
            online.retune()
        online.model.forecast(u[:5], y[:2], coverage=0.997)
    with pytest.raises(ValueError, match="cannot support"):
        online.model.forecast(u[:5], y[:2], coverage=0.999)


def test_a_coverage_gained_in_the_loop_survives_a_retune():
    online = Online(fit(*draw(40, 0)), window=40, retune=False)
    feed(online, *draw(70, 1))
    online.model.interval(Q[0], 0.99)
    online.retune()
    assert np.isfinite(online.model.interval(Q[0], 0.99)).all()


def test_a_coverage_beyond_the_window_follows_the_noise():
    random = np.random.default_rng(0)
    x = random.uniform(0, 1, 1500)
    model = fit(x, x + random.normal(0, 0.01, 1500), baseline="affine", shrink=0)
    online = Online(model, window=100, retune=False)
    feed(online, x[:300], x[:300] + random.normal(0, 0.03, 300))
    halves = [np.ptp(online.model.interval(0.5, each)) / 2 for each in (0.9, 0.999)]
    np.testing.assert_allclose(halves, 0.03 * np.array([1.645, 3.29]), rtol=0.3)


def test_grows_from_a_few_rows():
    X, y = draw(800, 1)
    online = Online(fit(X[:15], y[:15]))
    assert feed(online, X[15:], y[15:]).mean() <= 0.03
    assert error(online.model) <= 2 * error(fit(X, y))


@pytest.mark.parametrize("retune", [False, True])
def test_follows_a_change(model, retune):
    online, (X, y) = Online(model, 300, retune), draw(450, 2, gain=1.4)
    assert feed(online, X, y)[:10].sum() >= 3
    fresh, learned = fit(X[-300:], y[-300:]), online.model
    assert error(learned, 1.4) <= 2 * error(fresh, 1.4) < error(model, 1.4)
    assert_unfalsified(learned)
    X, y = draw(2000, 3, gain=1.4)
    low, high = learned.interval(X)
    assert np.mean((low <= y) & (y <= high)) >= 0.9
    assert np.mean(high - low) <= 2 * np.mean(np.diff(fresh.interval(X), axis=0))


def test_a_steady_plant_is_no_surprise_and_needs_no_retune(model):
    online = Online(model, 300)
    assert feed(online, *draw(1500, 4)).mean() <= 0.03
    assert online.model.report.error == model.report.error
    assert error(online.model) <= 1.5 * error(model)


def test_every_model_is_the_present_one_and_stays_so(model):
    online, (X, y), before = Online(model, 100, retune=False), draw(150, 5, gain=1.2), []
    for row, label in zip(X, y, strict=True):
        if not online.update(row, label):
            np.testing.assert_array_equal(online.model.X[-1], row)
        assert len(online.model.X) <= 100
        assert_unfalsified(online.model)
        before.append((online.model, online.model.interval(Q[:3])))
    for old, interval in before:
        np.testing.assert_array_equal(old.interval(Q[:3]), interval)


def test_memory_is_bounded(model):
    online, sizes = Online(model, 100, retune=False), []
    for seed in range(4):
        X, y = draw(500, seed)
        y[::50] += 5
        feed(online, X, y)
        sizes.append(len(pickle.dumps(online)))
    assert max(sizes) <= 1.1 * sizes[0]


@pytest.mark.parametrize("spike", [0.4, 5, 1e200])
def test_a_spike_is_flagged_and_left_out(model, spike):
    online, (X, y) = Online(model, 300, retune=False), draw(100, 6)
    y[50] += spike
    assert feed(online, X, y)[50]
    assert y[50] not in online.model.y and width(online.model, Q) <= 1.5 * width(model, Q)


def test_a_wild_input_is_left_out(model):
    online = Online(model, retune=False)
    online.update([1e6, 0], 0)
    feed(online, *draw(50, 7))
    assert error(online.model) <= 1.5 * error(model)


def test_suspects_are_kept_if_the_fit_kept_them():
    online = Online(fit(*draw(100, 0), drop_suspects=False), retune=False)
    assert online.update([0, 0], 50) and online.model.y[-1] == 50


def test_a_spike_and_its_echoes_are_left_out_of_a_narx(narx):
    online, (u, y) = Online(narx, 400), record(PLANTS["bilinear"], 100, 0.02, 6)
    spiked = y + 30 * (np.arange(100) == 50)
    assert feed(online, u, spiked)[50]
    assert width(online.model, u, y) <= 1.5 * width(narx, u, y)
    online.retune()
    assert spiked[50] not in online.model.model.X and spiked[50] not in online.model.model.y


@pytest.mark.parametrize(
    ("x", "y"),
    [([0, np.nan], 1), ([0, 0], np.inf), ([0, 0, 0], 1), ([0, 0], [1, 2]), ([1e300, 0], 1),
     ([[0, 0], [1, 1]], [1, 2]), (None, 1), (["a", "b"], 1)],
)  # fmt: skip
def test_a_bad_sample_changes_nothing(model, narx, x, y):
    static, dynamic = Online(model), Online(narx)
    feed(dynamic, [0.1] * 3, [0.2] * 3)
    for online in (static, dynamic):
        before = pickle.dumps(online)
        with pytest.raises((ValueError, TypeError)):
            online.update(x, y)
        assert pickle.dumps(online) == before


def test_an_interrupt_at_any_call_changes_nothing(model):
    online, (X, y) = Online(model, 16, retune=False), draw(1, 8)  # each update refits
    before, calls = online.model, 0

    def interrupt(frame, event, argument):
        nonlocal calls
        calls += "nsmfast" in frame.f_code.co_filename and frame.f_code.co_name != "<genexpr>"
        if calls == when:
            raise KeyboardInterrupt

    tracer = sys.gettrace()
    for when in range(1, 10**4, 7):  # noqa: B007 - `interrupt` reads it
        calls = 0
        sys.settrace(interrupt)
        try:
            online.update(X[0], y[0])
            break
        except KeyboardInterrupt:
            assert online.model is before
        finally:
            sys.settrace(tracer)
    assert when > 50 and online.model.y[-1] == y[0]


def test_names_and_several_outputs():
    X, y = draw(200, 9)
    X, y = pd.DataFrame(X, columns=["a", "b"]), pd.DataFrame({"p": y, "q": X[:, 0] - y})
    online = Online(fit(X[:100], y[:100]), 80, retune=False)
    for row in range(100, 200):
        online.update(X.iloc[row][["b", "a"]], y.iloc[row].to_dict())
    with pytest.raises((ValueError, KeyError), match="b"):
        online.update({"a": 0, "c": 0}, [0, 0])
    assert rms(online.model.predict(X) - y.to_numpy()) < 0.15
    online.retune()
    assert online.model.input_names == ("a", "b") and online.model.output_names == ("p", "q")


@pytest.mark.parametrize(
    "given",
    [{"lipschitz": 8}, {"noise": 0.3}, {"lipschitz": 8, "noise": 0.3}, {"baseline": None},
     {"baseline": Affine([1, 0]), "margin": 2, "shrink": 1}, {"weights": [2, 1], "p": 1},
     {"limits": (-9, 9), "exponent": 0.9, "method": "scan"}],
)  # fmt: skip
def test_what_was_given_stays(given, tmp_path):
    fit(*draw(40, 10), **given).save(tmp_path / "model")
    online = Online(nsmfast.load(tmp_path / "model"))
    feed(online, *draw(30, 11))
    online.model.save(tmp_path / "model")
    online = Online(nsmfast.load(tmp_path / "model"))
    online.retune()
    assert len(online.model.X) > 60
    for name, value in given.items():
        np.testing.assert_array_equal(getattr(online.model, name), value)


def test_an_affine_baseline_stays_affine_and_moves():
    online = Online(fit(*draw(60, 12), baseline="affine"), 60, retune=False)
    X = draw(100, 13)[0]
    feed(online, X, X @ [3, -2])
    np.testing.assert_allclose(online.model.predict(Q), Q @ [3, -2], atol=0.5)
    online.retune()
    np.testing.assert_allclose(online.model.baseline.gain, [3, -2])


def test_a_given_noise_yields_only_while_the_samples_contradict_it():
    online = Online(fit(*draw(40, 14), lipschitz=8, noise=0.2), 40)
    X, y = draw(120, 15)
    feed(online, X[:20], y[:20] + 20)
    assert online.model.noise > 5 and online.model.lipschitz == 8
    assert_unfalsified(online.model)
    feed(online, X[20:], y[20:] + 20)
    assert online.model.noise == 0.2


@pytest.mark.parametrize("retune", [False, True])
def test_an_input_that_never_varied_is_learned(retune):
    X, _ = draw(260, 16)
    X[:100, 1] = 0.5
    y = X @ [1, 2] + 0.01 * np.random.default_rng(0).normal(size=260)
    online = Online(fit(X[:100], y[:100]), retune=retune)
    feed(online, X[100:], y[100:])
    assert online.model.domain is None and rms(online.model.predict(Q) - Q @ [1, 2]) < 0.02


def test_a_plant_at_rest_does_no_harm(narx):
    online = Online(narx, 20)
    feed(online, np.zeros(100), np.zeros(100))
    online.retune()
    feed(online, *record(PLANTS["bilinear"], 40, 0.02, 6))
    assert_unfalsified(online.model.model)


def test_a_narx_makes_its_own_rows_and_none_across_a_gap(narx):
    online, (u, y) = Online(narx, retune=False), record(PLANTS["bilinear"], 12, 0, 6)
    feed(online, u[:6], y[:6])
    online.mark_gap()
    feed(online, u[7:], y[7:])
    rows = np.vstack(narx.rows([u[:6], u[7:]], [y[:6], y[7:]]))
    np.testing.assert_array_equal(online.model.model.X, np.vstack([narx.model.X, rows]))


@pytest.mark.parametrize("lags", [(2, 2), ([2], [0, 3]), ([], [1, 2])])
def test_records_are_found_again_from_their_rows(lags):
    u, y = np.random.default_rng(0).normal(size=(2, 30))
    narx = NARX(
        NSM(np.zeros((1, sum(len(np.r_[:n] if n == 2 else n) for n in lags))), [0], 1), *lags
    )
    X, labels = np.delete(narx.rows(u, y), 10, 0), np.delete(y[narx.depth :], 10)[:, np.newaxis]
    records = records_of(lags_of(narx), X, labels)
    assert len(records) == 2
    np.testing.assert_array_equal(np.vstack([lags_of(narx).rows(r.series) for r in records]), X)


def test_a_narx_with_no_input():
    y = record(PLANTS["linear"], 150, 0.02, 0)[1]
    online = Online(NARX.fit(None, y[:100], 2))
    feed(online, [None] * 50, y[100:])
    online.retune()
    assert len(online.model.model.X) > 135
    with pytest.raises(ValueError, match="no input"):
        online.update(1, 1)


def test_a_forecast_follows_the_plant(narx):
    online, plant = Online(narx, 400), PLANTS["linear"]
    surprises = feed(online, *record(plant, 600, 0.02, 6))
    assert surprises[:30].sum() >= 3 and surprises[400:].mean() <= 0.03
    learned, (u, y) = online.model, record(plant, 1000, 0.02, 12)
    assert (learned.output_lags, learned.input_lags) == ((1, 2), (1, 2))
    runs = [learned.forecast(u[t : t + 10], y[t : t + 2]) for t in range(990)]
    low, high = np.transpose([(run.low[-1], run.high[-1]) for run in runs])
    assert np.mean((low <= y[9:-1]) & (y[9:-1] <= high)) >= 0.88
    assert np.mean(high - low) < 0.3 * y.std()


def test_a_loss_of_cooling_raises_the_alarm():
    reactor = pytest.importorskip("reactor")
    online = Online(NARX.fit(*reactor.record(1000, 0), 3, 3), 1000, retune=False)
    tank, counts = reactor.Reactor(1), []
    for u in np.split(reactor.record(400, 2)[0], 2):
        for each in u:
            tank.apply(each)
        counts.append(feed(online, tank.u[-200:], tank.y[-201:-1]).sum())
        tank.heat_transfer *= 0.3
    assert counts[0] <= 6 and counts[1] >= 8


def test_a_pickle_carries_on_alike(narx):
    online, (u, y) = Online(narx, 300, retune=False), record(PLANTS["bilinear"], 100, 0.02, 6)
    feed(online, u[:50], y[:50])
    copy = pickle.loads(pickle.dumps(online))
    np.testing.assert_array_equal(feed(copy, u[50:], y[50:]), feed(online, u[50:], y[50:]))
    np.testing.assert_allclose(copy.model.interval(u, y), online.model.interval(u, y))


def test_other_models_are_told_why_not(model):
    with pytest.raises(ValueError, match=r"straight from nsmfast\.fit"):
        Online(NSM([0, 1], [0, 1], 1))
    with pytest.raises(ValueError, match="too few rows"):
        Online(fit([[0.0]], [1.0]))
    with pytest.raises(TypeError, match="smoothing"):
        Online(model.smoothed())
    with pytest.raises(ValueError, match="window"):
        Online(model, 3)


def test_one_spike_does_not_hide_the_next(model):
    online, (X, y) = Online(model, 100, retune=False), draw(100, 6)
    y[[20, 50, 80]] += [9, 6, 3]
    assert feed(online, X, y)[[20, 50, 80]].all()
    assert width(online.model, Q) <= 1.5 * width(model, Q)
    assert np.mean(np.diff(online.model.interval(Q, 0.99), axis=0)) < 1


def test_a_retune_is_quiet_without_changing_the_filters_that_all_threads_share(monkeypatch):
    X, y = draw(100, 0)
    y[7] += 50
    with pytest.warns(nsmfast.SuspectRowsWarning):
        online = Online(fit(X, y, drop_suspects=False))
    with monkeypatch.context() as patch:
        patch.setattr(warnings, "simplefilter", None)
        online.retune()
    assert online.model.report.suspect_rows == (7,)
