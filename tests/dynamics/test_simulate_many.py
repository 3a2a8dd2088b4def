"""Batches of free runs, held to `simulate`, which takes one step and one full search at a time."""

import numpy as np
import pandas as pd
import pytest
from oracle import awkward_case, dressed_case, pick, seconds_to_stop

from nsmfast import NARX, NSM, Affine


def assert_bits_of_simulate(narx, U, start, **options):
    runs = narx.simulate_many(U, start, **options)
    expected = np.array([narx.simulate(plan, start) for plan in U])
    np.testing.assert_array_equal(runs, expected)
    assert (runs.shape, runs.tobytes()) == (expected.shape, expected.tobytes())


def as_narx(model):
    """Feed the outputs back if the row has room, and fill the rest with present inputs."""
    inputs, outputs = model.X.shape[1], model.y[0].size
    fed_back = outputs if inputs > outputs else 0
    return NARX(model, 1 if fed_back else 0, [[0]] * (inputs - fed_back)), inputs - fed_back


@pytest.mark.parametrize("seed", range(90))
def test_every_kind_of_model_gives_the_bits_of_simulate(seed):
    random = np.random.default_rng(seed)
    model, _ = dressed_case(seed, samples=pick(random, [20, 150, 600]))
    if seed % 2:  # the band now holds 0 in most places, but not in all
        noise = random.uniform(0.3, 1.2)
        model = model.replace(shrink=pick(random, [0, 0, 0.3]), noise=noise, limits=(-3, 3))
    narx, inputs = as_narx(model)
    U = random.uniform(-2, 2, (40, 6, inputs))
    U[:20, :3] = U[0, :3]
    assert_bits_of_simulate(narx, U, model.y[:1], threads=1 + seed % 4 // 2)


@pytest.mark.parametrize("seed", range(120))
def test_a_shrink_is_clipped_just_where_a_search_would_clip_it(seed):
    X, y, Q, settings = awkward_case(seed, most=600)
    random = np.random.default_rng(seed)
    settings["noise"] = np.quantile(np.abs(y), pick(random, [0.3, 0.9, 1]), axis=0)
    baseline = Affine(np.zeros((y.shape[1], X.shape[1])), np.full(y.shape[1], seed % 3 * 1e-3))
    model = NSM(X, y, **settings, shrink=pick(random, [0, 0, 0.5]), baseline=baseline)
    narx = NARX(model, 0, [[0]] * X.shape[1])
    runs = narx.simulate_many(np.stack([Q, Q], axis=1), y[:1])
    assert runs[:, 1].tobytes() == model.predict(Q).tobytes()


def doubling():
    """Return y(t) = 1000·y(t−1) + u(t−1)."""
    return NARX(NSM([[0, 0]], [0], 0, baseline=Affine([1000, 1], 0)), 1, 1)


def test_a_run_that_diverges_is_infinite_and_told_of_and_leaves_the_others():
    U = np.zeros((3, 150))
    U[1] = -1
    with pytest.warns(RuntimeWarning, match="1 of 3 free runs diverged.*plan 1 by step"):
        runs = doubling().simulate_many(U, [0])
    assert not runs[[0, 2]].any()
    assert runs[1, :3].tolist() == [0, -1, -1001]
    assert runs[1, -1] == np.inf
    assert not np.isnan(runs).any()


def test_plans_may_be_lists_or_frames_or_none_at_all(random):
    X = pd.DataFrame(random.normal(size=(50, 3)), columns=["y(t-1)", "valve(t-1)", "fan(t-1)"])
    narx = NARX(NSM(X, np.tanh(X.to_numpy().sum(axis=1)), 2), 1, 1)
    U = random.normal(size=(4, 7, 2))
    frames = [pd.DataFrame(plan[:, ::-1], columns=["fan", "valve"]) for plan in U]
    for plans in (frames, U.tolist(), np.asfortranarray(U), U.astype(np.float32)):
        assert_bits_of_simulate(narx, plans, [0.1, 0.2])
    assert narx.simulate_many(U[:0], [0.1]).shape == (0, 7)


@pytest.mark.parametrize(
    ("U", "start", "message"),
    [
        (np.zeros(5), [0], r"shape \(plans, T\), not \(5,\)"),
        (np.zeros((2, 5, 3)), [0], "U must have shape"),
        ([[0, 0, 0], [0, np.nan, 0]], [0], "U has"),
        (np.zeros((2, 5)), [np.nan], "y_initial has a gap"),
        (np.zeros((2, 1)), [0], "needs fewer"),
        ([pd.Series([0.0] * 3), pd.Series([0.0] * 4)], [0], "same number of steps"),
    ],
)
def test_bad_plans_are_refused(U, start, message):
    with pytest.raises(ValueError, match=message):
        doubling().simulate_many(U, start)


def test_a_model_without_inputs_has_no_plans():
    narx = NARX(NSM([0, 1], [0, 1], 1), 1, [])
    with pytest.raises(ValueError, match="use simulate"):
        narx.simulate_many(np.zeros((2, 5, 0)), [0])


def test_progress_is_shown_when_asked_for(capsys):
    doubling().simulate_many(np.zeros((2, 5)), [0], progress=True)
    assert "simulating" in capsys.readouterr().err


def test_ctrl_c_stops_many_short_steps():
    setup = (
        "import numpy as np, nsmfast\n"
        "X = np.random.default_rng(0).normal(size=(200_000, 2))\n"
        "narx = nsmfast.NARX(nsmfast.NSM(X, X[:, 1], 2, method='scan', check=False), 1, 1)"
    )
    assert seconds_to_stop(setup, "narx.simulate_many(X.T, [0])", delay=0.3) < 0.5
