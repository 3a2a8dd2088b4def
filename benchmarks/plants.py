"""Simulated nonlinear plants, for judging the fit on data that it was not designed around."""

from collections.abc import Callable

import numpy as np

from nsmfast import NARX

STEPS_AHEAD = 20  # on which a forecast is judged
Step = Callable[[float, float, float, float], float]  # from y(t−1), y(t−2), u(t−1), u(t−2)

PLANTS: dict[str, Step] = {
    "linear": lambda y, y2, u, u2: 1.2 * y - 0.5 * y2 + 0.5 * u + 0.2 * u2,
    "saturating input": lambda y, y2, u, u2: 0.9 * y - 0.2 * y2 + np.tanh(2 * u),
    "dead zone": lambda y, y2, u, u2: 0.7 * y + u - np.clip(u, -0.5, 0.5) + 0.2 * u2,
    "pendulum": lambda y, y2, u, u2: 1.8 * y - 0.8 * y2 - 0.3 * np.sin(y) + 0.12 * u,
    "hardening spring": lambda y, y2, u, u2: 1.3 * y - 0.7 * y2 - 0.4 * y * np.tanh(y**2) + 0.4 * u,
    "friction": lambda y, y2, u, u2: 1.6 * y - 0.7 * y2 - 0.1 * np.tanh(20 * (y - y2)) + 0.2 * u,
    "bilinear": lambda y, y2, u, u2: 0.5 * y + 0.25 * y * u + u + 0.1 * y2,
    "tank": lambda y, y2, u, u2: y - 0.3 * np.sqrt(max(y, 0)) + 0.25 * (u + 1.2),
    "rational": lambda y, y2, u, u2: y * y2 * (y + 2.5) / (1 + y**2 + y2**2) + u,
    "cubic input": lambda y, y2, u, u2: y / (1 + y**2) + u**3,
}


def record(step: Step, length: int, noise: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return an input and a measured output, with noise as a share of the output's spread.

    The seed also decides how long the input holds each value, and the kind of noise.
    """
    random = np.random.default_rng(seed)
    u = np.repeat(random.uniform(-1.5, 1.5, length), (1, 3, 8)[seed % 3])[:length]
    y = np.zeros(length)
    for t in range(2, length):
        y[t] = step(y[t - 1], y[t - 2], u[t - 1], u[t - 2])
    errors = random.standard_t(5, length) if seed % 2 else random.normal(size=length)
    return u, y + noise * y.std() * errors


def held_and_width(
    narx: NARX, u: np.ndarray | None, y: np.ndarray, coverage: float = 0.95
) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each step ahead, the share that is held, and the width over the error."""
    depth, held, widths, errors = narx.depth, [], [], []
    for start in range(len(y) - depth - STEPS_AHEAD + 1):
        span = slice(start, start + depth + STEPS_AHEAD)
        run = narx.forecast(
            depth + STEPS_AHEAD if u is None else u[span], y[span][:depth], coverage
        )
        held.append((run.low <= y[span]) & (y[span] <= run.high))
        widths.append(run.high - run.low)
        errors.append(run.prediction - y[span])
    error = np.sqrt(np.mean(np.square(errors), axis=0))
    return np.mean(held, axis=0)[depth:], np.mean(widths, axis=0)[depth:] / error[depth:]
