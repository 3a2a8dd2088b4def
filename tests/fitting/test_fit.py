import numpy as np
import pandas as pd
import pytest
from oracle import assert_same_bits, rms

import nsmfast
from nsmfast import Affine, FalsifiedError, SuspectRowsWarning, fit


def f(X):
    return np.sin(2 * X[:, 0]) + X[:, 1] * np.abs(X[:, 1]) / 2


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(1)
    X, Q = random.uniform(-2, 2, (400, 2)), random.uniform(-2, 2, (2000, 2))
    return X, f(X) + 0.03 * random.normal(size=len(X)), Q


@pytest.fixture(scope="module")
def model(data):
    return fit(*data[:2])


@pytest.fixture(scope="module")
def usual_error(model, data):
    return rms(model(data[2]) - f(data[2]))


@pytest.fixture(scope="module")
def affine_error(data):
    """What a fit achieves without a trend, which most given settings rule out."""
    return rms(fit(*data[:2], baseline="affine")(data[2]) - f(data[2]))


def test_it_beats_least_squares_and_holds_new_measurements(model, data, usual_error, random):
    X, y, Q = data
    plane = np.linalg.lstsq(np.c_[X, np.ones(len(X))], y, rcond=None)[0]
    assert usual_error < 0.2 * rms(Q @ plane[:2] + plane[2] - f(Q))
    floor, ceiling = model.bounds(Q, measurement=True)
    measured = f(Q) + 0.03 * random.normal(size=len(Q))
    assert np.mean((floor <= measured) & (measured <= ceiling)) > 0.99
    assert model.report.error == pytest.approx(rms(model(Q) - measured), rel=0.4)
    assert model.report.width == pytest.approx(np.mean(ceiling - floor), rel=0.4)


def test_it_is_deterministic(model, data):
    again = fit(*data[:2])
    assert_same_bits(again.evaluate(data[2]), model.evaluate(data[2]))
    assert again.report == model.report


CHANGES = {
    "units and offsets": lambda X: X * [1e-9, 1e7] + [0, 1.7e9],
    "a constant column": lambda X: np.c_[X, np.full(len(X), 0.1)],
    "a repeated column": lambda X: np.c_[X, 3 * X[:, 0]],
    "irrelevant columns": lambda X: np.c_[X, np.random.default_rng(len(X)).random((len(X), 3))],
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_awkward_columns_cost_little(change, data, usual_error):
    X, y, Q = data
    assert rms(fit(change(X), y)(change(Q)) - f(Q)) < 1.2 * usual_error


def test_repeated_rows_do_not_flatter_the_report(model, data, usual_error):
    X, y, Q = data
    doubled = fit(np.r_[X, X], np.r_[y, y])
    assert rms(doubled(Q) - f(Q)) < 1.2 * usual_error
    assert doubled.report.error > 0.8 * model.report.error


def test_repeated_inputs_with_other_labels_become_noise():
    model = fit([0, 0, 1, 1, 2, 2, 3, 3], [0, 0.2, 1, 1.2, 2, 2.2, 3, 3.2])
    assert model.noise >= 0.1 - 1e-12 and model(1.5) == pytest.approx(1.6)


@pytest.mark.parametrize("count", [1, 2, 3, 5, 12])
@pytest.mark.parametrize("inputs", [1, 2, 20])
def test_very_few_samples(count, inputs, random):
    X, y = random.normal(size=(count, inputs)), random.normal(size=count)
    model = fit(X, y)
    floor, ceiling = model.bounds(X, measurement=True)
    assert (floor <= y).all() and (y <= ceiling).all()
    assert np.abs(model(random.normal(size=(50, inputs)))).max() < 50
    assert "Constants" in str(model.report)


@pytest.mark.parametrize("gain", [[0, 0], [2, -1]])
def test_exactly_affine_labels(gain, data):
    X, _, Q = data
    np.testing.assert_allclose(fit(X, X @ gain + 5)(Q), Q @ gain + 5, atol=1e-12)


def test_wrong_labels_are_named_and_do_no_harm(model, data, usual_error):
    X, y, Q = data
    y = y.copy()
    y[[7, 150, 399]] += [5, -40, 1e6]
    with pytest.warns(SuspectRowsWarning, match="7, 150, 399"):
        cleaned = fit(X, y)
    assert cleaned.report.suspect_rows == (7, 150, 399)
    np.testing.assert_array_equal(X[cleaned.report.kept_rows], cleaned.X)
    assert rms(cleaned(Q) - f(Q)) < 1.15 * usual_error
    assert cleaned.report.width < 1.5 * model.report.width
    with pytest.warns(SuspectRowsWarning, match="kept"):
        assert len(fit(X, y, drop_suspects=False).X) == len(X)


GIVEN = [
    {"lipschitz": 4},
    {"noise": 0.1},
    {"lipschitz": 4, "noise": 0.1},
    {"weights": [2, 1]},
    {"weights": None, "baseline": None},
    {"baseline": Affine([0, 1], 0.5)},
    {"margin": 3, "shrink": 0.9},
    {"p": 1, "exponent": 0.9, "limits": (-3, 3), "method": "scan"},
]


@pytest.mark.parametrize("given", GIVEN, ids=lambda given: ", ".join(given))
def test_what_is_given_is_kept(given, data, affine_error):
    X, y, Q = data
    model = fit(X, y, **given)
    for name, value in given.items():
        np.testing.assert_equal(getattr(model, name), value)
    assert model.check and rms(model(Q) - f(Q)) < 2 * affine_error


def test_given_constants_that_the_data_contradict_are_refused(data):
    with pytest.raises(FalsifiedError):
        fit(*data[:2], lipschitz=0.1, noise=0)


def test_each_output_gets_its_own_weights(data):
    X, _, Q = data
    model = fit(X, np.sin(3 * X) * [1, 1000])
    assert (rms(model(Q) - np.sin(3 * Q) * [1, 1000], axis=0) < [0.01, 10]).all()
    np.testing.assert_allclose(model.report.influence, np.eye(2), atol=0.05)


def test_folds(data):
    X, y, _ = data
    assert fit(X, y, folds=4).report == fit(X, y, folds=np.repeat(list("abcd"), 100)).report
    for folds in (1, [0, 1]):
        with pytest.raises(ValueError, match="folds"):
            fit(X, y, folds=folds)


def test_the_report_uses_names_and_escapes_them(data):
    X, y, _ = data
    report = fit(pd.DataFrame(X, columns=["<speed>", "load"]), pd.Series(y, name="torque")).report
    assert all(word in str(report) for word in ("<speed>", "torque", "linear", "not promised"))
    assert "&lt;speed&gt;" in report._repr_html_() and "<speed>" not in report._repr_html_()
    assert report.error < report.nearest_error < report.linear_error


def test_the_report_says_when_the_model_is_a_nearest_neighbour_regressor(model, data):
    assert "acting as a nearest-neighbour" in str(fit(*data[:2], lipschitz=1e6).report)
    assert "acting as" not in str(model.report)


def test_progress(data, capsys):
    fit(data[0][:20], data[1][:20], progress=True)
    assert "fitting" in capsys.readouterr().err


def test_a_plain_model_has_no_report():
    assert nsmfast.NSM([0], [0], 1).report is None


@pytest.mark.parametrize("logged", [np.float32, lambda X: X.round(5), lambda X: X.round(2)])
def test_a_column_that_repeats_another_but_for_its_digits(logged, random, tmp_path):
    celsius, valve = random.uniform([10, 0], [30, 1], (300, 2)).T
    X, y = np.c_[celsius, valve, 1.8 * celsius + 32], np.sin(celsius / 3) * valve
    model = fit(logged(X), y + 0.01 * random.normal(size=300))
    assert rms(model(X.round(1)) - y) < 0.05 and model.report.influence[1] > 0.1
    assert nsmfast.export.to_c(model, tmp_path, dtype="float32").source.exists()


@pytest.mark.parametrize("effect", [np.positive, np.abs])
def test_a_faint_direction_that_matters_is_kept(effect, random):
    position, speed = random.normal(size=(2, 600))
    X, y = np.c_[position, position + 1e-6 * speed], effect(speed)
    assert rms(fit(X[:400], y[:400])(X[400:]) - y[400:]) < 0.1


def test_a_missing_fold_is_named():
    with pytest.raises(TypeError, match="folds has a missing"):
        fit([0, 1, 2], [0, 1, 2], folds=np.array(["a", None, "b"]))


@pytest.mark.parametrize("name", ["weights", "baseline"])
def test_an_unknown_word_is_told_the_known_ones(name):
    with pytest.raises(ValueError, match=f"{name} must be one of .*'auto'"):
        fit([0, 1, 2], [0, 1, 4], **{name: "automatic"})
