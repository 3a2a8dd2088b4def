"""The data that the benchmarks run on."""

from dataclasses import dataclass

import numpy as np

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
