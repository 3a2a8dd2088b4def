"""Dynamic models, whose records have a step for each query."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.calls import by_hand
from benchmarks.calls.rows import FORMS, Case, Row, Size
from benchmarks.peers import numpy_one_point
from benchmarks.plants import PLANTS, record
from nsmfast import NARX, NSM

SIZES = Size(80, 3, 50), Size(5000, 3, 1500)
DEPTH = 2
PLANS, HORIZON = 128, 10
SIGNALS = dict(zip(FORMS, (np.asarray, np.ndarray.tolist, pd.Series, pl.Series), strict=True))


def narx_of(case: Case) -> NARX:
    """Take the case's three inputs for y(t-1), y(t-2) and u(t-1)."""
    return NARX(NSM(case.X, case.y, case.lipschitz, noise=case.noise), DEPTH, 1)


def lagged(u: Any, y: Any) -> np.ndarray:
    """Return the rows of a record."""
    u, y = by_hand.as_array(u), by_hand.as_array(y)
    return np.column_stack([y[1:-1], y[:-2], u[1:-1]])


def predict(case: Case, u: Any, y: Any) -> np.ndarray:
    """Predict one step ahead."""
    return np.concatenate([[np.nan] * DEPTH, by_hand.predict(case, lagged(u, y))])


def bounds(case: Case, u: Any, y: Any) -> np.ndarray:
    """Bound one step ahead."""
    return np.hstack([np.full((2, DEPTH), np.nan), by_hand.bounds(case, lagged(u, y))])


def simulate(case: Case, u: Any, start: Any) -> np.ndarray:
    """Run freely."""
    u, y = by_hand.as_array(u), np.empty(len(u))
    y[:DEPTH] = by_hand.as_array(start)
    for t in range(DEPTH, len(u)):
        row = np.array([y[t - 1], y[t - 2], u[t - 1]])
        y[t] = numpy_one_point(case.X, case.y, case.lipschitz, row)
    return y


def step_together(narx: NARX, plans: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Run many plans freely, with one batch for each step."""
    y = np.empty(plans.shape)
    y[:, :DEPTH] = start
    for t in range(DEPTH, plans.shape[1]):
        y[:, t] = narx.model.predict(np.column_stack([y[:, t - 1], y[:, t - 2], plans[:, t - 1]]))
    return y


def looking_ahead(case: Case) -> Iterator[Row]:
    """Ask what a predictive controller does at each step."""
    u, y = record(PLANTS["saturating input"], len(case.X), 0.03, 0)
    fitted, start = NARX.fit(u, y, DEPTH, 1), y[:DEPTH]
    plans = np.random.default_rng(0).uniform(-1.5, 1.5, (PLANS, DEPTH + HORIZON))
    for kind, narx in (("plain", narx_of(case)), ("fitted", fitted)):
        calls = (partial(f, narx, plans, start) for f in (NARX.simulate_many, step_together))
        yield Row(f"`NARX.simulate_many`, {PLANS} plans, {kind}", *calls, "a loop of `predict`")
    ours, theirs = (partial(f, plans[0], start) for f in (fitted.forecast, fitted.simulate))
    yield Row(f"`NARX.forecast`, {HORIZON} steps", ours, theirs, "`simulate`", agree=False)


def rows(case: Case) -> Iterator[Row]:
    """Ask about one step, and about a whole record."""
    narx = narx_of(case)
    for amount, steps in (("one step", DEPTH + 1), ("a record", len(case.Q))):
        for form, signal in SIGNALS.items():
            u, y, start = map(signal, (case.Q[:steps, 0], case.Q[:steps, 1], case.Q[:DEPTH, 1]))
            for ours, theirs, outputs in (
                (narx.predict, predict, y),
                (narx.bounds, bounds, y),
                (narx.simulate, simulate, start),
            ):
                name = f"`NARX.{ours.__name__}`, {amount}, {form}"
                yield Row(name, partial(ours, u, outputs), partial(theirs, case, u, outputs))
    yield from looking_ahead(case)
