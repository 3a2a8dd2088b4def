"""Timing, agreement, and the tables that the benchmarks return."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

import nsmfast


def race(*calls: Callable[[], object], rounds: int = 5) -> list[float]:
    """Return the best time of each call. They take turns, so that drift hits all alike."""
    best = [np.inf] * len(calls)
    for _ in range(rounds):
        for at, call in enumerate(calls):
            started = time.perf_counter()
            call()
            best[at] = min(best[at], time.perf_counter() - started)
    return best


def require_agreement(result: nsmfast.Result, answers: tuple[np.ndarray, ...]) -> float:
    """Stop unless a peer agrees on the first queries; return its largest error in a bound."""
    floor, ceiling, nearest = answers
    ours = np.array([result.floor[: len(floor)], result.ceiling[: len(floor)]])
    np.testing.assert_allclose([floor, ceiling], ours, rtol=1e-9, atol=1e-9)
    np.testing.assert_array_equal(nearest, result.nearest_index[: len(floor)])
    return float(np.abs([floor, ceiling] - ours).max())


def duration(seconds: float) -> str:
    """Write a time in a fitting unit."""
    units = (1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")
    scale, unit = next((pair for pair in units if seconds >= pair[0]), units[-1])
    return f"{float(f'{seconds / scale:.3g}'):g} {unit}"


@dataclass
class Table:
    """A titled table, with the speed-ups in it that are worth drawing."""

    title: str
    columns: list[str]
    rows: list[list[str]] = field(default_factory=list)
    speedups: dict[str, float] = field(default_factory=dict)

    def add(self, *cells: str) -> None:
        """Append a row."""
        self.rows.append(list(cells))

    def speedup(self, label: str, theirs: float, ours: float) -> str:
        """Note a ratio for the picture, and return it as a cell."""
        self.speedups[label] = theirs / ours
        return f"{theirs / ours:,.1f}×"

    def __str__(self) -> str:
        lines = [self.columns, ["---"] * len(self.columns), *self.rows]
        return f"### {self.title}\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines)
