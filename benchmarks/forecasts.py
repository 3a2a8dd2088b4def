"""How often a forecast holds the measurement, and how wide it is."""

from collections.abc import Iterator

import numpy as np

from benchmarks import measured
from benchmarks.measure import Table
from benchmarks.plants import PLANTS, STEPS_AHEAD, held_and_width, record
from nsmfast import NARX

TEST_STEPS, NOISE = 5000, 0.03
SERIES = ("cascaded_tanks", "hair_dryer", "heat_exchanger", "stirred_tank", "emps")


def tables() -> Iterator[Table]:
    """Run this suite."""
    table = Table(
        f"95% forecasts from every step of a new record, at the worst of {STEPS_AHEAD} steps ahead",
        ["plant", "training steps", "held", "width ÷ error"],
    )

    def add(name: str, narx: NARX, steps: int, *test: np.ndarray) -> None:
        held, width = held_and_width(narx, *test)
        table.add(name, f"{steps:,}", f"{held.min():.1%}", f"{width.max():.1f}")

    for steps in (300, 2000):
        for seed, (name, plant) in enumerate(PLANTS.items(), steps):
            u, y = record(plant, steps + TEST_STEPS, NOISE, seed)
            add(name, NARX.fit(u[:steps], y[:steps], 2, 2), steps, u[steps:], y[steps:])
    if data := measured.folder():
        for name in SERIES:
            series = getattr(measured, name)(data)
            narx = NARX.fit(*series.train, series.output_lags, series.input_lags)
            add(name.replace("_", " "), narx, len(series.train[1]), *series.test)
    yield table
