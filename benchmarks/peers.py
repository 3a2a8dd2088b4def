"""What a user would write instead, each as fast as we could make it.

Each returns the floor, the ceiling and the nearest row.
"""

import numba
import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.workloads import Workload

Answers = tuple[np.ndarray, np.ndarray, np.ndarray]
CACHED_DOUBLES = 1 << 15  # two work arrays of this size stay in the second-level cache


def _allocate(work: Workload) -> tuple[Answers, int]:
    count = len(work.Q)
    answers = np.empty(count), np.empty(count), np.empty(count, np.int64)
    return answers, max(1, CACHED_DOUBLES // len(work.X))


def _reduce(
    work: Workload, distances: np.ndarray, spare: np.ndarray, answers: Answers, rows: slice
) -> None:
    floor, ceiling, nearest = answers
    nearest[rows] = distances.argmin(axis=1)
    distances *= work.lipschitz
    ceiling[rows] = np.add(work.y, distances, out=spare).min(axis=1)
    floor[rows] = np.subtract(work.y, distances, out=spare).max(axis=1)


def tuned_numpy(work: Workload) -> Answers:
    """Work in cache-sized chunks, a coordinate at a time, in place."""
    answers, step = _allocate(work)
    columns, p = np.ascontiguousarray(work.X.T), work.p
    buffers = np.empty((2, step, len(work.X)))
    for start in range(0, len(work.Q), step):
        chunk = work.Q[start : start + step]
        total, spare = buffers[:, : len(chunk)]
        for j, column in enumerate(columns):
            gap = np.subtract(chunk[:, j, None], column, out=spare if j else total)
            (np.square if p == 2 else np.abs)(gap, out=gap)
            if p not in (1, 2, np.inf):
                np.power(gap, p, out=gap)
            if j:
                (np.maximum if p == np.inf else np.add)(total, gap, out=total)
        if p not in (1, np.inf):
            total **= 1 / p
        _reduce(work, total, spare, answers, slice(start, start + step))
    return answers


def scipy_cdist(work: Workload) -> Answers:
    """Take each chunk's distances from scipy."""
    answers, step = _allocate(work)
    buffers = np.empty((2, step, len(work.X)))
    name = {1: "cityblock", 2: "euclidean", np.inf: "chebyshev"}.get(work.p, "minkowski")
    options = {"p": work.p} if name == "minkowski" else {}
    for start in range(0, len(work.Q), step):
        chunk = work.Q[start : start + step]
        total, spare = buffers[:, : len(chunk)]
        cdist(chunk, work.X, name, out=total, **options)
        _reduce(work, total, spare, answers, slice(start, start + step))
    return answers


def matrix_product(work: Workload) -> Answers:
    """Expand the square, for BLAS. This loses digits near a sample or far from the origin."""
    answers, step = _allocate(work)
    step = max(step, 16)
    right = np.vstack([-2 * work.X.T, np.square(work.X).sum(axis=1), np.ones(len(work.X))])
    left = np.c_[work.Q, np.ones(len(work.Q)), np.square(work.Q).sum(axis=1)]
    buffers = np.empty((2, step, len(work.X)))
    for start in range(0, len(work.Q), step):
        chunk = left[start : start + step]
        total, spare = buffers[:, : len(chunk)]
        np.sqrt(np.abs(np.matmul(chunk, right, out=total), out=total), out=total)
        _reduce(work, total, spare, answers, slice(start, start + step))
    return answers


@numba.njit(fastmath={"reassoc", "contract", "nsz"})
def _euclidean_loop(X: np.ndarray, y: np.ndarray, Q: np.ndarray, lipschitz: float) -> Answers:
    floors, ceilings, rows = np.empty(len(Q)), np.empty(len(Q)), np.empty(len(Q), np.int64)
    for q in range(len(Q)):
        floor, ceiling, least, row = -np.inf, np.inf, np.inf, 0
        for n in range(len(X)):
            total = 0.0
            for j in range(X.shape[1]):
                total += (Q[q, j] - X[n, j]) ** 2
            if total < least:
                least, row = total, n
            rise = lipschitz * np.sqrt(total)
            floor, ceiling = max(floor, y[n] - rise), min(ceiling, y[n] + rise)
        floors[q], ceilings[q], rows[q] = floor, ceiling, row
    return floors, ceilings, rows


def numba_loop(work: Workload) -> Answers:
    """Run the plain double loop, compiled. Only for p = 2."""
    return _euclidean_loop(work.X, work.y, work.Q, work.lipschitz)


def numpy_one_point(X: np.ndarray, y: np.ndarray, lipschitz: float, point: np.ndarray) -> float:
    """Predict at one point."""
    gaps = X - point
    rise = lipschitz * np.sqrt(np.einsum("ij,ij->i", gaps, gaps))
    return 0.5 * ((y + rise).min() + (y - rise).max())
