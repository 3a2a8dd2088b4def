"""Updating a fitted model, beside fitting it again."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

import nsmfast
from benchmarks.measure import Table, duration
from benchmarks.plants import PLANTS, record

WINDOW = 2000


def cases() -> Iterator[tuple[str, Any, np.ndarray, np.ndarray]]:
    """Yield a name, what fits, and two windows of samples."""
    random = np.random.default_rng(0)
    X, noise = random.uniform(-1, 1, (2 * WINDOW, 4)), 0.05 * random.normal(size=2 * WINDOW)
    yield "a plane, d = 4", nsmfast.fit, X, X @ [1, 2, 3, -1] + noise
    wave = np.sin(3 * X[:, 0]) * X[:, 1]
    yield "a wave, d = 2", nsmfast.fit, X[:, :2], wave + noise
    yield "the wave without noise", nsmfast.fit, X[:, :2], wave
    u, y = record(PLANTS["pendulum"], 2 * WINDOW, 0.02, 0)
    yield "a pendulum's NARX", lambda u, y: nsmfast.NARX.fit(u, y, 2, 2), u, y


def tables() -> Iterator[Table]:
    """Take the processor time of each update of a whole window, and of reading the model."""
    columns = ["data", "a fit", "an update", "fit ÷ update", "the slowest", "reading `model`"]
    table = Table(f"`Online` with a window of {WINDOW:,} and `retune=False`", columns)
    for name, fit, X, y in cases():
        start = time.process_time()
        model = fit(X[:WINDOW], y[:WINDOW])
        fitting = time.process_time() - start
        online, stamps = nsmfast.Online(model, WINDOW, retune=False), []
        for sample in zip(X[WINDOW:], y[WINDOW:], strict=True):
            start = time.process_time()
            online.update(*sample)
            updated = time.process_time()
            model = online.model
            stamps.append((start, updated, time.process_time()))
        updates, reads = np.diff(stamps).T
        table.add(
            name,
            duration(fitting),
            duration(updates.mean()),
            table.speedup(name, fitting, updates.mean()),
            duration(updates.max()),
            duration(reads.mean()),
        )
    yield table
