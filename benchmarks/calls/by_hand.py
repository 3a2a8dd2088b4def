"""The obvious numpy and scipy for a case's model."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.calls.rows import Case
from benchmarks.peers import CACHED_DOUBLES


def as_array(data: Any) -> np.ndarray:
    """Convert any form, by its quickest way."""
    return data.to_numpy() if hasattr(data, "to_numpy") else np.asarray(data)


def cones(X: np.ndarray, y: np.ndarray, lipschitz: float, Q: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the floor and the ceiling without noise, in chunks that fit the cache."""
    Q, step = as_array(Q).reshape(-1, X.shape[1]), max(1, CACHED_DOUBLES // len(X))
    if len(Q) > step:
        chunks = [cones(X, y, lipschitz, Q[at : at + step]) for at in range(0, len(Q), step)]
        return tuple(np.concatenate(chunks, axis=1))
    rise = lipschitz * cdist(Q, X)
    return (y - rise).max(axis=1), (y + rise).min(axis=1)


def bounds(case: Case, Q: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the floor and the ceiling."""
    floor, ceiling = cones(case.X, case.y, case.lipschitz, Q)
    return floor - case.noise, ceiling + case.noise


def predict(case: Case, Q: Any) -> np.ndarray:
    """Return the midpoint."""
    floor, ceiling = cones(case.X, case.y, case.lipschitz, Q)
    return (floor + ceiling) / 2


def gradient(case: Case, Q: np.ndarray) -> np.ndarray:
    """Return the slopes of the two winning cones, averaged."""
    Q = np.atleast_2d(Q)
    rise = case.lipschitz * cdist(Q, case.X)
    above, below = Q - case.X[(case.y + rise).argmin(1)], Q - case.X[(case.y - rise).argmax(1)]
    above /= np.linalg.norm(above, axis=1, keepdims=True)
    below /= np.linalg.norm(below, axis=1, keepdims=True)
    return case.lipschitz / 2 * (above - below)


def excess(case: Case, X: np.ndarray, y: np.ndarray) -> float:
    """Return how far some samples' labels lie outside the cones of the case's."""
    floor, ceiling = cones(case.X, case.y, case.lipschitz, X)
    return max((floor - y).max(), (y - ceiling).max())
