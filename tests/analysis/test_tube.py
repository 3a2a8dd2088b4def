"""Tubes hold true plants, and the most extreme ones that the constants allow."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from oracle import NORMS, formulas, pick, random_trend

from nsmfast import NARX, NSM, Affine, smallest_lipschitz
from nsmfast.analysis import _zonotope, tube

RUNS = 24


def pendulum(X):
    angle, speed, torque = np.transpose(X)
    speed = speed + 0.1 * (-9.81 * np.sin(angle) - 0.3 * speed + torque)
    return np.stack([angle + 0.1 * speed, speed], axis=-1)


def pendulum_model(random):
    """Within ±2, the slope of the speed by the angle is within 0.703 of −0.294."""
    X, shares = random.uniform([-2, -5, -12], [2, 5, 12], (500, 3)), np.array([0.1, 1])
    y = pendulum(X) + random.uniform(-0.005, 0.005, (500, 1)) * shares
    baseline = Affine(np.outer(shares, [-0.294, 0.97, 0.1]) + np.outer([1, 0], [1, 0, 0]))
    return NSM(X, y, 0.703 * shares, noise=0.005 * shares, weights=[1, 0, 0], baseline=baseline)


def extreme(random, low, high):
    """Run 0 takes the low end, run 1 the high end, and the others either."""
    is_high = random.random(low.shape) < 0.5
    is_high[0], is_high[1] = False, True
    return np.where(is_high, high, low)


def any_model(random, inputs, outputs):
    X = random.uniform(-2, 2, (150, inputs))
    gain = random.normal(size=(outputs, inputs)) / (1 + inputs)
    y = X @ gain.T + 0.1 * np.sin(X @ random.normal(size=(inputs, outputs)))
    baselines = [None, "affine", Affine(gain), Affine(gain, 0, (-0.3, 0.4))]
    weights = [None, random.random(inputs), random.normal(size=(outputs, inputs, inputs))]
    measure = {
        "p": pick(random, NORMS),
        "exponent": pick(random, [1, 1, 0.7]),
        "noise": pick(random, [0, 0.02]),
        "weights": pick(random, weights),
        "baseline": pick(random, [*baselines, random_trend(random, inputs, outputs)]),
    }
    rules = {"margin": pick(random, [1, 1.2]), "limits": pick(random, [None, (-0.5, 0.6)])}
    return NSM(X, y, 1.05 * smallest_lipschitz(X, y, **measure), **measure, **rules)


def assert_holds(found, step, values):
    assert (found.low[step] <= values).all() and (values <= found.high[step]).all(), step


def test_the_pendulum_stays_in_a_narrow_tube(random):
    model, halves = pendulum_model(random), []
    for _ in range(15):
        state, torques = random.uniform([-0.7, -1], [0.7, 1]), random.uniform(-3, 3, 20)
        found = tube(model, state, torques)
        assert found.low.shape == (21, 2) and found.blown_up_at is None
        assert (found.low[0] == state).all() and (found.high[0] == state).all()
        for step, torque in enumerate(torques, 1):
            state = pendulum([*state, torque])
            assert_holds(found, step, state)
        halves.append((found.high[-1, 0] - found.low[-1, 0]) / 2)
    assert np.median(halves) <= 0.05


@pytest.mark.parametrize("seed", range(60))
def test_extreme_plants_stay_inside(seed, monkeypatch):
    monkeypatch.setattr(_zonotope, "MOST_GENERATORS", 6)
    random = np.random.default_rng(seed)
    k, m = random.integers(1, 4), random.integers(0, 3)
    model = any_model(random, k + m, k)
    low, inputs = random.uniform(-0.5, 0.5, k), random.uniform(-1, 1, (12, m))
    high = low + pick(random, [0, 0.01, 0.5])
    found = tube(model, (low, high), inputs)
    states = extreme(random, np.tile(low, (RUNS, 1)), high)
    for step, u in enumerate(inputs, 1):
        _, floor, ceiling = formulas(model, np.c_[states, np.tile(u, (RUNS, 1))])
        states = extreme(random, floor, ceiling)
        assert_holds(found, step, states)


@pytest.mark.parametrize("seed", range(40))
def test_extreme_measurements_stay_inside(seed):
    random = np.random.default_rng(seed)
    k, lags = random.integers(1, 3), pick(random, [[1], [1, 2], [1, 3], []])
    model = any_model(random, k * len(lags) + 2, k)
    narx, u = NARX(model, lags, [0, 2]), random.uniform(-1, 1, 14)
    y = np.zeros((RUNS, len(u), k))
    y[:, :4] = random.uniform(-0.5, 0.5, (4, k))
    found = tube(narx, y[0, :4], u)
    assert found.low.shape == narx.simulate(u, y[0, :4]).shape
    assert (found.low[:4] == y[0, :4]).all() and (found.high[:4] == y[0, :4]).all()
    noise = model.margin * model.noise
    for t in range(4, len(u)):
        rows = np.hstack([*(y[:, t - lag] for lag in lags), np.tile(u[[t, t - 2]], (RUNS, 1))])
        _, floor, ceiling = formulas(model, rows)
        y[:, t] = extreme(random, floor - noise, ceiling + noise)
        assert_holds(found, t, y[:, t])


def test_a_long_rotation_is_carried_exactly_with_its_rounding():
    gain = np.array([[0.8, -0.6], [0.6, 0.8]])
    X = np.array([[0.0, 0], [1, 0], [0, 1]])
    model = NSM(X, X @ gain.T, 0, baseline=Affine(gain), check=False)
    found, exact = tube(model, [0.3, 0.7], 300), np.vectorize(Fraction)
    state = exact([0.3, 0.7])
    for step in range(1, 301):
        state = exact(gain) @ state
        assert_holds(found, step, state)
    assert (found.high - found.low).max() < 1e-10


def test_a_tube_says_from_where_it_is_blown_up():
    model = NSM([[0, 0], [1, 1], [1, 0]], [0, 1, 0.5], 4)
    found = tube(model, 0.3, np.zeros(900))
    at = found.blown_up_at
    assert 1 < at < 10 and f"blown up from step {at}" in repr(found)
    assert np.isfinite([found.low[:at], found.high[:at]]).all()
    assert (found.low[at:] == -np.inf).all() and (found.high[at:] == np.inf).all()
    limited = tube(model.replace(limits=(-2, 3)), 0.3, np.zeros(9))
    assert limited.blown_up_at == 2
    assert (limited.low[2:] == -2).all() and (limited.high[2:] == 3).all()
    for lipschitz in (1e300, np.inf):
        found = tube(model.replace(lipschitz=lipschitz, limits=(0, None)), 0.3, np.zeros(4))
        assert found.blown_up_at == 1
        assert (found.low[1:] == 0).all() and (found.high[1:] == np.inf).all()


def test_a_tube_ends_where_it_leaves_the_domain():
    X = [[0, 1], [5, 1]]
    model = NSM(X, [1, 6], 0, baseline=Affine([1, 1]), domain=[(0, 5.5), (1, 1)])
    found = tube(model, 0, np.ones(9))
    assert found.blown_up_at == 7 and found.high[6] == pytest.approx([6])


def test_names_and_mistakes(random):
    plain = pendulum_model(random)
    settings = {name: getattr(plain, name) for name in ("noise", "weights", "baseline")}
    X = pd.DataFrame(plain.X, columns=["angle", "speed", "torque"])
    model, torques = NSM(X, plain.y, plain.lipschitz, **settings), np.ones(3)
    start = pd.Series({"speed": 1, "angle": 0})
    named = tube(model, (start, start + 0.1), pd.DataFrame({"other": 0, "torque": torques}))
    np.testing.assert_array_equal(named.low, tube(plain, [[0, 1], [0.1, 1.1]], torques).low)
    for start, inputs, message in (
        ([0, 0, 0, 0], torques, "a state of 2 numbers"),
        (([1, 0], [0, 0]), torques, "above its high"),
        ([0, np.nan], torques, "start"),
        ([0, 0], [1, np.inf], "inputs"),
        ([0, 0], np.ones((1, 3)), "transpose"),
        ([0, 0], 5, r"shape \(T, 1\)"),
    ):
        with pytest.raises(ValueError, match=message):
            tube(model, start, inputs)
    with pytest.raises(ValueError, match="to the next state"):
        tube(NSM([0, 1], [[0, 0], [1, 1]], 1), [0, 0], 3)
