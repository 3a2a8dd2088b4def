"""How often a fitted band and an interval hold outside the range of the data."""

from collections.abc import Callable, Iterator

import numpy as np

import nsmfast
from benchmarks.measure import Table

ROWS, NOISE, SEEDS = 500, 0.05, 5
REACHES = (1, 1.25, 1.5, 2, 3)
KINDS = ("the band", 'the band with `baseline="affine"`', "the 95% interval")
FUNCTIONS = (
    lambda X: X[:, 0] + 2 * X[:, 1],
    lambda X: np.tanh(2 * X[:, 0]) + X[:, 1],
    lambda X: X[:, 1] * np.sin(3 * X[:, 0]),
    lambda X: X[:, 0] ** 2 + X[:, 0] * X[:, 1],
    lambda X: np.exp(X[:, 0]) - X[:, 1],
)


def held(function: Callable[[np.ndarray], np.ndarray], seed: int) -> np.ndarray:
    """Fit on the square ±1, and return the share inside each kind of range at each reach of x₁."""
    random = np.random.default_rng(seed)
    X, Q = random.uniform(-1, 1, (2, ROWS, 2))
    y = function(X) + random.normal(0, NOISE, ROWS)
    default, affine, shares = nsmfast.fit(X, y), nsmfast.fit(X, y, baseline="affine"), []
    for reach in REACHES:
        Q[:, 0] = np.copysign(reach, Q[:, 0])
        measured = function(Q) + random.normal(0, NOISE, ROWS)
        bands = [model.bounds(Q, measurement=True) for model in (default, affine)]
        ranges = [*bands, default.interval(Q, 0.95)]
        shares.append([np.mean((low <= measured) & (measured <= high)) for low, high in ranges])
    return np.transpose(shares)


def tables() -> Iterator[Table]:
    """Run this suite."""
    table = Table(
        "Measurements inside, by how far out x₁ is: the mean (and the worst function)",
        ["", *(f"±{reach}" for reach in REACHES)],
    )
    shares = np.mean([[held(f, seed) for f in FUNCTIONS] for seed in range(SEEDS)], axis=0)
    for kind, means, worsts in zip(KINDS, shares.mean(axis=0), shares.min(axis=0), strict=True):
        table.add(kind, *map("{:.0%} ({:.0%})".format, means, worsts))
    yield table
