"""A step of MPC in IPOPT, beside a linear model's."""

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import casadi
import numpy as np

import nsmfast
from benchmarks.measure import Table, duration
from examples import reactor as tank

REFERENCES = np.repeat([0.6, 0.35], 30)


class Loop(NamedTuple):
    """What a closed loop took and gave."""

    seconds: float  # the median of its steps
    failures: int
    cost: float


def closed_loop(narx: nsmfast.NARX, solver: tank.Solver, data: Callable[..., Any]) -> Loop:
    """Steer the reactor. A step's time includes its guess, and ``data(u, y)`` along that."""
    reactor, times, cost, failed = tank.Reactor(seed=1), [], 0.0, solver.failures
    plan, limits = np.full(tank.HORIZON, reactor.u[-1]), np.full(tank.HORIZON, tank.LIMIT)
    for reference in REFERENCES:
        started = time.perf_counter()
        u, y_initial = tank.guessed_run(reactor, plan)
        y = narx.simulate(u, y_initial)
        plan = solver.plan(u, y, reference, limits, data(u, y))
        times.append(time.perf_counter() - started)
        reactor.apply(plan[0])
        cost += tank.stage_cost(reactor.c[-1], reference, reactor.u[-1] - reactor.u[-2])
    return Loop(float(np.median(times)), solver.failures - failed, cost)


def compare(samples: int, seed: int = 0, rounds: int = 3) -> tuple[Loop, Loop]:
    """Return the quickest loop on a linear model, and on the local form of a fitted one."""
    narx = nsmfast.NARX.fit(*tank.record(samples, seed), tank.LAGS, tank.LAGS)
    line = nsmfast.NSM(narx.model.X, narx.model.y, 1, baseline="affine", check=False).baseline
    arx = narx.with_model(nsmfast.NSM(narx.model.X[:1], line(narx.model.X[:1]), 0, baseline=line))
    linear = tank.Solver(lambda row, _: casadi.dot(line.gain.copy(), row) + float(line.offset), 0)
    plant = nsmfast.export.to_casadi_local(narx)
    local = tank.Solver(lambda row, data: plant.function(row, data)[0], plant.size)
    loops = [
        (
            closed_loop(arx, linear, lambda u, y: np.empty(0)),
            closed_loop(narx, local, lambda u, y: plant.data(narx.rows(u, y))),
        )
        for _ in range(rounds)
    ]
    return min(loop for loop, _ in loops), min(loop for _, loop in loops)


def tables() -> Iterator[Table]:
    """Yield the table."""
    columns = ["samples", "linear step", "local step", "ratio", "failed solves", "cost ÷ linear's"]
    table = Table("MPC of the reactor", columns)
    for samples in (2000, 50_000):
        linear, local = compare(samples)
        table.add(
            f"{samples:,}",
            duration(linear.seconds),
            duration(local.seconds),
            f"{local.seconds / linear.seconds:.1f}×",
            f"{local.failures} of {len(REFERENCES)}",
            f"{local.cost / linear.cost:.3f}",
        )
    yield table
