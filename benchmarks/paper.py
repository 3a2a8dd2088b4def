"""Nearest neighbours, convergence, and the estimate of L."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.spatial import cKDTree

from benchmarks.measure import Table, duration, race
from benchmarks.tree import QUERIES
from benchmarks.workloads import standard
from nsmfast import NSM, analysis, smallest_lipschitz

ROWS = [(10**3, 4), (10**4, 4), (10**5, 2), (10**5, 4), (10**6, 3), (10**5, 8)]


def neighbors() -> Table:
    """Time the k nearest samples."""
    table = Table("`neighbors`: speed-up over cKDTree", ["N, d", "k = 1", "k = 10"])
    for samples, inputs in ROWS:
        work = standard(samples, inputs, QUERIES)
        model, peer = NSM(work.X, work.y, work.lipschitz, check=False), cKDTree(work.X)
        case, cells = f"{samples:,}, {inputs}", []
        for k in (1, 10):
            calls = partial(peer.query, work.Q, k), partial(model.neighbors, work.Q, k, threads=1)
            np.testing.assert_array_equal(calls[0]()[1].ravel(), calls[1]()[1].ravel())
            cells.append(table.speedup(f"N, d = {case}; k = {k}", *race(*calls, rounds=3)))
        table.add(case, *cells)
    return table


def convergence_in_numpy(X: np.ndarray, y: np.ndarray, constants: np.ndarray) -> np.ndarray:
    """Integrate a grid line at a time, in place, with the distances shared by every L."""
    ticks, squares = (np.arange(1000) + 0.5) / 100, np.zeros(len(constants))
    across = (ticks - X[:, :1]) ** 2
    rise, keys = np.empty((2, *across.shape))
    for tick in ticks:
        distances = np.sqrt(across + (tick - X[:, 1:]) ** 2)
        nearest = y[distances.argmin(axis=0)]
        for at, constant in enumerate(constants):
            np.multiply(distances, constant, out=rise)
            ceiling = np.add(y[:, None], rise, out=keys).min(axis=0)
            floor = np.subtract(y[:, None], rise, out=keys).max(axis=0)
            error = nearest - (ceiling + floor) / 2
            squares[at] += error @ error
    return np.sqrt(squares) / 100


def convergence() -> Table:
    """Time the paper's Figure 2."""
    table = Table("`discrepancy`: 29 values of L on 10⁶ points", ["threads", "time", "over numpy"])
    random = np.random.RandomState(2)
    X = np.c_[10 * random.rand(30), 10 * random.rand(30)]
    y, constants = np.cos(X[:, 0]) + np.sin(X[:, 1]), np.arange(2.0, 31)
    ours = partial(analysis.discrepancy, NSM(X, y, 2), [(0, 10)] * 2, constants)
    peer = partial(convergence_in_numpy, X, y, constants)
    np.testing.assert_allclose(ours().l2, peer())
    theirs, *times = race(peer, partial(ours, threads=1), partial(ours, threads=2), rounds=3)
    for threads, time in enumerate(times, 1):
        table.add(
            str(threads),
            duration(time),
            table.speedup(f"Figure 2, {threads} threads", theirs, time),
        )
    return table


def estimates() -> Table:
    """Measure the estimate of L on functions whose constant is known."""
    table = Table(
        "`estimate_lipschitz` over 40 draws, as a share of the true constant",
        ["function", "N", "largest slope", "estimate: median (5% to 95%)", "interval holds it"],
    )
    functions = {
        "sin x": (1, lambda X: np.sin(X[:, 0]), 1),
        "Σ sin xⱼ, d = 2": (2, lambda X: np.sin(X).sum(axis=1), 2**0.5),
        "Σ sin xⱼ, d = 4": (4, lambda X: np.sin(X).sum(axis=1), 2),
        "Σ sin xⱼ, d = 8": (8, lambda X: np.sin(X).sum(axis=1), 8**0.5),
        "Σ xⱼ², d = 2": (2, lambda X: (X**2).sum(axis=1), 20 * 2**0.5),
        "tanh 20(x − 5)": (1, lambda X: np.tanh(20 * (X[:, 0] - 5)), 20),
    }
    for name, (inputs, f, truth) in functions.items():
        for samples in (100, 10_000):
            draws = []
            for seed in range(40):
                X = np.random.default_rng(seed).uniform(0, 10, (samples, inputs))
                estimate, interval = analysis.estimate_lipschitz(X, f(X), interval=True)
                draws.append([smallest_lipschitz(X, f(X)), estimate, *interval])
            slopes, estimates, low, high = np.transpose(draws) / truth
            spread = "{:.3f} ({:.3f} to {:.3f})".format(*np.percentile(estimates, [50, 5, 95]))
            held = np.mean((low <= 1) & (high >= 1))
            table.add(name, f"{samples:,}", f"{np.median(slopes):.3f}", spread, f"{held:.0%}")
    return table


def tables() -> Iterator[Table]:
    """Run this suite."""
    yield neighbors()
    yield convergence()
    yield estimates()
