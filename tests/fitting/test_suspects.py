"""Real structure is kept, gross errors are found, and the report counts every row."""

import numpy as np
import pytest
from oracle import rms

from nsmfast import NARX, SuspectRowsWarning, fit, load

TRAIN = 500


def table(seed, inputs=4):
    random = np.random.default_rng(seed)
    return random.uniform(-1, 1, (4000, inputs)), random.normal(0, 0.02, 4000)


def smooth(X):
    return np.sin(3 * X[:, 0]) + X[:, 1] ** 2


def end_stop(X):
    return 100 * np.maximum(0, X[:, 2] - 0.93)


RARE = {
    "an end stop": end_stop,
    "two end stops": lambda X: 100 * np.maximum(0, np.abs(X[:, 0]) - 0.96),
    "a step": lambda X: 5.0 * (X[:, 3] > 0.94),
    "a corner": lambda X: 50 * np.maximum(0, X[:, 0] + X[:, 2] - 1.5),
    "a resonance": lambda X: 10 * np.exp(-(X[:, 0] ** 2 + X[:, 2] ** 2) / 0.02),
}


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("feature", RARE.values(), ids=RARE)
def test_rare_structure_is_learnt(feature, seed):
    X, noise = table(seed)
    y = X[:, 1] + feature(X) + noise
    model = fit(X[:TRAIN], y[:TRAIN])
    fresh = rms(model(X[TRAIN:]) - y[TRAIN:])
    assert len(model.X) == TRAIN
    assert fresh < 2 * model.report.error
    # Dropping the rows would leave the feature's whole variance. A jump is the hardest to place.
    assert fresh**2 < np.var(feature(X)) / 3


@pytest.mark.parametrize("step", [1, 0.0048828125])
def test_a_flickering_last_digit_is_noise(step, random):
    X, y = random.uniform(-1, 1, (1000, 2)), step * np.round(20 + random.normal(0, 0.2, 1000))
    report = fit(X, y).report
    assert not report.suspect_rows and report.error == pytest.approx(np.std(y), rel=0.3)


def test_a_rare_mode_is_kept():
    X, noise = table(2)
    mode = np.arange(len(X)) % 150 == 3
    X, y = np.c_[X, mode], X[:, 1] + 5 * mode + noise
    assert rms(fit(X[:TRAIN], y[:TRAIN])(X[TRAIN:]) - y[TRAIN:]) < 0.03


def test_rare_taps_are_kept(random):
    u, y = (random.random(3000) < 0.01) * random.uniform(1, 2, 3000), np.zeros(3000)
    for t in range(1, len(u)):
        y[t] = 0.5 * y[t - 1] + u[t - 1] ** 3
    u, y = u + random.normal(0, 0.001, 3000), y + random.normal(0, 0.01, 3000)
    narx = NARX.fit(u[:1500], y[:1500], 2, 2)
    assert rms((narx.predict(u[1500:], y[1500:]) - y[1500:])[2:]) < 0.1


MISTAKES = {  # the rows, and what their first input and their label become
    "a code in an input": ([7], -9999, None),
    "a code in several rows": ([7, 80, 81, 300], -9999, None),
    "an overload in an input": ([7], 9.9e37, None),
    "a code in the labels": ([7, 80, 81, 300], None, -9999),
    "a code in both": ([7], -9999, -9999),
    "equal spikes": ([7, 80, 90, 200], None, 6),
}


@pytest.mark.parametrize(("rows", "first_input", "label"), MISTAKES.values(), ids=MISTAKES)
def test_mistakes_are_named_and_survived(rows, first_input, label):
    X, noise = table(3)
    y = smooth(X) + noise
    if first_input is not None:
        X[rows, 0] = first_input
    if label is not None:
        y[rows] = label
    with pytest.warns(SuspectRowsWarning):
        model = fit(X[:TRAIN], y[:TRAIN])
    fresh = rms(model(X[TRAIN:]) - y[TRAIN:])
    assert model.report.suspect_rows == tuple(rows) and fresh < 0.08
    assert model.report.without_suspects.error == pytest.approx(fresh, rel=0.4)


def test_a_far_input_that_its_label_follows_is_kept():
    X, noise = table(4)
    X[7, 0] = 500
    assert len(fit(X[:TRAIN], (2 * X[:, 0] + noise)[:TRAIN]).X) == TRAIN


def test_a_spike_is_found_in_a_row_that_is_rare_in_another_output():
    X, noise = table(5)
    y, row = np.c_[smooth(X) + noise, end_stop(X) + noise], int(np.argmax(X[:TRAIN, 2] > 0.96))
    y[row, 0] = 30
    with pytest.warns(SuspectRowsWarning):
        model = fit(X[:TRAIN], y[:TRAIN])
    assert model.report.suspect_rows == (row,) and rms(model(X[TRAIN:]) - y[TRAIN:]) < 0.1


@pytest.mark.parametrize(("signal", "rows"), [(0, (99, 100)), (1, (98, 99, 100))])
def test_a_code_in_a_record(signal, rows, random):
    u, y = random.uniform(-1, 1, 1200), np.zeros(1200)
    for t in range(1, len(u)):
        y[t] = 0.7 * y[t - 1] + np.tanh(2 * u[t - 1])
    record = np.array([u, y + random.normal(0, 0.01, 1200)])[:, :600]
    record[signal, 100] = -9999
    with pytest.warns(SuspectRowsWarning, match="101, 102"):
        narx = NARX.fit(*record, 2, 2)
    assert (
        narx.report.suspect_rows == rows
        and rms(narx.simulate(u[600:], y[600:602]) - y[600:]) < 0.03
    )


def test_the_figures_count_the_dropped_rows(tmp_path):
    X, noise = table(6)
    y = smooth(X) + noise
    y[7] += 100
    with pytest.warns(SuspectRowsWarning):
        model = fit(X[:TRAIN], y[:TRAIN])
    report = model.report
    assert report.error == pytest.approx(100 / np.sqrt(TRAIN), rel=0.01)
    assert report.coverage == pytest.approx(report.without_suspects.coverage * (1 - 1 / TRAIN))
    assert "without suspects" in str(report)
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").report == report
