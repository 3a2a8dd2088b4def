"""The data that the benchmarks run on."""

from dataclasses import dataclass

import numpy as np

from benchmarks import measured

LOOSENESS = 1.41


@dataclass(frozen=True)
class Workload:
    """Samples, queries, and a valid constant."""

    X: np.ndarray
    y: np.ndarray
    Q: np.ndarray
    lipschitz: float
    p: float = 2


def standard(
    samples: int, inputs: int, queries: int, p: float = 2, looseness: float = LOOSENESS
) -> Workload:
    """Draw a sum of sines on [0, 10]^d, whose best constant is d^(1 - 1/p)."""
    random = np.random.default_rng(0)
    X = random.uniform(0, 10, (samples, inputs))
    Q = random.uniform(0, 10, (queries, inputs))
    return Workload(X, np.sin(X).sum(axis=1), Q, looseness * inputs ** (1 - 1 / p), p)


def hard(samples: int = 100_000, queries: int = 5000) -> dict[str, Workload]:
    """Draw data that are hard for a tree, or whose shape misleads."""
    random, plain = np.random.default_rng(1), standard(samples, 4, queries)

    def sines_on(points: np.ndarray) -> Workload:
        X, Q = points[:samples], points[samples:]
        return Workload(X, np.sin(X).sum(axis=1), Q, LOOSENESS * X.shape[1] ** 0.5)

    count = samples + queries
    centres = random.uniform(0, 10, (20, 4))[random.integers(20, size=count)]
    angle = random.uniform(0, 20, count)
    curve = np.c_[np.cos(angle), np.sin(angle), angle / 2, np.cos(2 * angle)]
    gain = np.array([1, -2, 0.5, 3])
    cases = {
        "clustered": sines_on(centres + 0.05 * random.normal(size=(count, 4))),
        "on a curve": sines_on(curve),
        "beside a curve": sines_on(np.r_[curve[:samples], curve[samples:] + 0.3]),
        "linear, L = L*": Workload(plain.X, plain.X @ gain, plain.Q, float(np.linalg.norm(gain))),
        "queries far outside": Workload(plain.X, plain.y, 100 * plain.Q - 500, plain.lipschitz),
        "24 columns in a plane": sines_on(random.random((count, 2)) @ random.normal(size=(2, 24))),
        "uniform, d = 12": standard(samples, 12, queries // 5),
        "uniform, d = 24": standard(samples // 10, 24, queries // 5),
    }
    if data := measured.folder():
        X, y, Q, _ = measured.silverbox(data).table()
        cases["Silverbox, L = 3"] = Workload(X, y, Q, 3)
    return cases
