"""Constants from data, and learning online."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks import measured
from benchmarks.measure import Table, duration, race
from benchmarks.workloads import standard
from nsmfast import NSM, smallest_lipschitz


def all_pairs(X: np.ndarray, y: np.ndarray) -> float:
    """Return the largest slope, meeting each pair once, in cache-sized blocks."""
    largest = 0.0
    for i in range(0, len(X), 64):
        for j in range(i, len(X), 1024):
            rise = np.abs(np.subtract.outer(y[i : i + 64], y[j : j + 1024]))
            with np.errstate(invalid="ignore"):
                rise /= cdist(X[i : i + 64], X[j : j + 1024])
            largest = np.fmax.reduce(rise, axis=None, initial=largest)
    return largest


def slopes() -> Table:
    """Time the search for the steepest pair."""
    table = Table("`smallest_lipschitz`, index included", ["data", "time", "over all pairs"])
    work = standard(30_000, 4, 0)
    cases = {
        "sines, N = 30,000, d = 4": (work.X, work.y),
        "exactly linear, N = 30,000, d = 4": (work.X, work.X @ [1, -2, 0.5, 3]),
    }
    if data := measured.folder():
        cases["Silverbox"] = measured.silverbox(data).table()[:2]
    for name, (X, y) in cases.items():
        np.testing.assert_allclose(smallest_lipschitz(X, y), all_pairs(X, y), rtol=1e-13)
        (ours,) = race(partial(smallest_lipschitz, X, y))
        (theirs,) = race(partial(all_pairs, X, y), rounds=1)
        table.add(name, duration(ours), table.speedup(name, theirs, ours))
    return table


def online() -> Table:
    """Time adding samples one by one, for long enough to include a full merge."""
    table = Table(
        "Adding 5,000 samples to 10⁵ one at a time, d = 4, checked",
        ["a sample", "a rebuild ÷ that", "queries ÷ a fresh model's, at worst"],
    )
    start, work = 10**5, standard(105_000, 4, 20_000)
    build = partial(NSM, work.X[:start], work.y[:start], work.lipschitz)
    first, stages = build(), []

    def grow() -> None:
        model = first
        stages.clear()
        for row in range(start, len(work.X)):
            model = model.with_samples(work.X[row], work.y[row])
            if row % 701 == 0:
                stages.append(model)

    growing, rebuild = race(grow, build, rounds=3)
    slowdowns = []
    for model in stages:
        fresh = NSM(model.X, model.y, work.lipschitz)
        np.testing.assert_array_equal(model(work.Q), fresh(work.Q))
        slowdowns.append(np.divide(*race(*(partial(m.evaluate, work.Q) for m in (model, fresh)))))
    each = growing / (len(work.X) - start)
    table.add(
        duration(each), table.speedup("adding a sample", rebuild, each), f"{max(slowdowns):.2f}"
    )
    return table


def tables() -> Iterator[Table]:
    """Run this suite."""
    yield slopes()
    yield online()
