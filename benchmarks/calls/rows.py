"""What a row of this suite is, the data that it gets, and how it is timed."""

import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.measure import Table, duration, race
from nsmfast import NSM

ROUND_SECONDS, ROW_SECONDS, MOST_ROUNDS = 0.003, 0.2, 7
FORMS = ("array", "list", "pandas", "polars")


class Row(NamedTuple):
    """A call and its peer. With `agree`, both must return the same numbers."""

    name: str
    ours: Callable[[], Any]
    theirs: Callable[[], Any]
    peer: str = "numpy"
    agree: bool = True


class Size(NamedTuple):
    """How large a case is."""

    samples: int
    inputs: int
    queries: int

    def __str__(self) -> str:
        return f"{self.samples:,} × {self.inputs}, {self.queries:,} queries"


class Case:
    """A smooth ridge on normal inputs, unlike the standard workload, and a folder to write in."""

    def __init__(self, size: Size, folder: Path) -> None:
        random = np.random.default_rng(size)
        self.X = random.normal(size=(size.samples, size.inputs))
        self.Q = random.normal(size=(size.queries, size.inputs))
        self.names = [f"x{j}" for j in range(size.inputs)]
        self.y, self.lipschitz, self.noise = self.labels(self.X), 2.0, 0.01
        self.model = NSM(self.given(self.X, "pandas"), self.y, self.lipschitz, noise=self.noise)
        self.box = np.c_[self.X.min(axis=0), self.X.max(axis=0)]
        self.folder = folder

    @staticmethod
    def labels(points: np.ndarray) -> np.ndarray:
        """Return the function, whose slope is below 1.5."""
        return np.tanh(points.mean(axis=-1)) + 0.25 * np.cos(2 * points[..., 0])

    def given(self, points: np.ndarray, form: str) -> Any:
        """Return one point or several in one of FORMS."""
        if form == "pandas" and points.ndim == 1:
            return pd.Series(points, self.names)
        if form == "pandas":
            return pd.DataFrame(points, columns=self.names)
        if form == "polars":
            return pl.DataFrame(np.atleast_2d(points), self.names, orient="row")
        return points.tolist() if form == "list" else points


def times_of(row: Row) -> list[float]:
    """Return the seconds of our call and of the peer's, after checking that they agree."""
    ours, theirs = row.ours(), row.theirs()
    if row.agree:
        np.testing.assert_allclose(np.ravel(ours), np.ravel(theirs), 1e-6, 1e-9, err_msg=row.name)
    timers = [timeit.Timer(row.ours), timeit.Timer(row.theirs)]
    once = [timer.timeit(1) for timer in timers]
    counts = [1 + int(ROUND_SECONDS / seconds) for seconds in once]
    rounds = min(MOST_ROUNDS, int(ROW_SECONDS / sum(once)))
    best = race(*map(partial, (timer.timeit for timer in timers), counts), rounds=rounds)
    return np.minimum(once, np.divide(best, counts)).tolist()


def table_of(group: ModuleType) -> Table:
    """Time a group's rows at its small and its large size."""
    small, large = group.SIZES
    title = f"{group.__doc__.rstrip('.')} (small: {small}; large: {large})"
    table = Table(title, ["call", "peer", "small", "peer ÷ ours", "large", "peer ÷ ours"])
    cells: dict[tuple[str, str], list[str]] = {}
    for label, size in (("small", small), ("large", large)):
        with tempfile.TemporaryDirectory() as folder:
            for row in group.rows(Case(size, Path(folder))):
                ours, theirs = times_of(row)
                ratio = table.speedup(f"{row.name}, {label}", theirs, ours)
                cells.setdefault((row.name, row.peer), []).extend([duration(ours), ratio])
    for names, figures in cells.items():
        table.add(*names, *figures)
    return table
