"""Learning MPC of a reactor: push against a limit, notice a fault, and learn the plant again.

It runs once with IPOPT and once by sampling. Needs the extra "examples".
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from reactor import (
    COOLEST,
    HORIZON,
    HOTTEST,
    LAGS,
    LIMIT,
    PENALTY,
    STEP,
    Reactor,
    Solver,
    guessed_run,
    record,
    stage_cost,
)

import nsmfast

STEPS, WINDOW, COVERAGE = 800, 200, 0.99
FAULT, HEAT_LEFT = STEPS // 2, 0.3  # the step at which the heat transfer drops, and to what share
REFERENCES = np.resize(np.repeat([0.45, 0.65], [30, 50]), STEPS)  # 0.65 is beyond the limit
ALARM_MISSES, ALARM_STEPS = 5, 10  # so many missed forecasts within so many steps
PLANS, ROUNDS = 128, 4

# From the model, a guessed run's u and y, the reference and each step's limit, to the best inputs.
Planner = Callable[[nsmfast.NARX, np.ndarray, np.ndarray, float, np.ndarray], np.ndarray]


class Run(NamedTuple):
    """Each step of a closed loop."""

    c: np.ndarray
    tightened: np.ndarray  # the limit at the horizon's end
    errors: np.ndarray  # of the prediction a horizon ahead
    alarms: list[int]  # the steps at which one was raised


def check_forecast(model: nsmfast.NARX, reactor: Reactor) -> tuple[float, bool]:
    """Forecast the latest measurement from a horizon ago. Return its error, and if it missed."""
    steps = min(LAGS + HORIZON, len(reactor.y))
    u, y = [*reactor.u[1 - steps :], reactor.u[-1]], reactor.y[-steps:]  # the last u has no effect
    past = model.forecast(u, y[:LAGS], COVERAGE)
    return y[-1] - past.prediction[-1], not past.low[-1] <= y[-1] <= past.high[-1]


def control(narx: nsmfast.NARX, planner: Planner) -> Run:
    """Steer the true reactor, and learn from it at every step."""
    reactor, online = Reactor(seed=1), nsmfast.Online(narx, window=WINDOW, retune=False)
    plan, misses, alarms, log = np.full(HORIZON, reactor.u[-1]), [], [], []
    for step, reference in enumerate(REFERENCES):
        if step == FAULT:
            reactor.heat_transfer *= HEAT_LEFT
        model, (u, y_initial) = online.model, guessed_run(reactor, plan)
        ahead = model.forecast(u, y_initial, COVERAGE)
        limits = LIMIT - (ahead.high - ahead.prediction)[LAGS:]
        plan = planner(model, u, ahead.prediction, reference, limits)
        online.update(plan[0], reactor.y[-1])
        reactor.apply(plan[0])

        error, missed = check_forecast(model, reactor)
        misses.append(missed)
        is_relearning = bool(alarms) and step <= alarms[-1] + WINDOW
        if is_relearning and step == alarms[-1] + WINDOW:
            online.retune()  # the window now holds only the changed plant
        if not is_relearning and sum(misses[-ALARM_STEPS:]) >= ALARM_MISSES:
            alarms.append(step)
        log.append((reactor.c[-1], limits[-1], error))
    return Run(*np.transpose(log), alarms)


def by_ipopt(
    model: nsmfast.NARX, u: np.ndarray, y: np.ndarray, reference: float, limits: np.ndarray
) -> np.ndarray:
    """Hand the one solver the present model's data, along the guessed run."""
    return solver.plan(u, y, reference, limits, plant.data(model.rows(u, y), model=model))


def by_sampling(
    model: nsmfast.NARX, u: np.ndarray, y: np.ndarray, reference: float, limits: np.ndarray
) -> np.ndarray:
    """Simulate random plans about the guess, and close in on the best of them."""
    U, future = np.tile(u, (PLANS, 1)), slice(LAGS - 1, -1)
    best, spread = u[future], (HOTTEST - COOLEST) / 4
    for _ in range(ROUNDS):
        walks = random.normal(size=(PLANS, HORIZON)).cumsum(axis=1)
        walks[0] = 0  # the best plan so far stays in the race
        U[:, future] = np.clip(best + spread * walks, COOLEST, HOTTEST)
        c = model.simulate_many(U, y[:LAGS])[:, LAGS:]
        moves = np.diff(U[:, LAGS - 2 : -1])
        costs = stage_cost(c, reference, moves) + PENALTY * np.maximum(c - limits, 0)
        best, spread = U[costs.sum(axis=1).argmin(), future].copy(), spread / 3
    return best


narx = nsmfast.NARX.fit(*record(2000, seed=0), LAGS, LAGS)
plant = nsmfast.export.to_casadi_local(narx)
solver = Solver(lambda row, data: plant.function(row, data)[0], plant.size)
random = np.random.default_rng(0)
runs = {"IPOPT": control(narx, by_ipopt), "sampling": control(narx, by_sampling)}

figure = Figure(figsize=(8.4, 5), layout="constrained")
times, axes = STEP * np.arange(STEPS), figure.subplots(2, sharex=True)
for ax, (name, run) in zip(axes, runs.items(), strict=True):
    print(
        f"{name:>8}: c keeps its limit on {np.mean(run.c <= LIMIT):.1%} of the steps; "
        f"the fault is at step {FAULT}, and alarms at {run.alarms}"
    )
    before, after, relearned = (
        run.errors[first : first + 160].std() for first in (FAULT - 160, FAULT, STEPS - 160)
    )
    print(f"{'':>10}forecasts err by {before:.4f}, then {after:.4f}, and at last {relearned:.4f}")
    ax.plot(times, REFERENCES, color="0.7", linewidth=1, label="reference")
    ax.axhline(LIMIT, color="#D55E00", linewidth=1, label="limit")
    ax.plot(times, run.tightened, color="#E69F00", linewidth=1, label="tightened")
    ax.plot(times, run.c, color="#0072B2", label="true c")
    ax.axvline(STEP * FAULT, color="black", linestyle=":", label="fault")
    for alarm in run.alarms:
        ax.axvspan(STEP * alarm, STEP * (alarm + WINDOW), color="0.93", label="alarm to retune")
    ax.set(ylabel=f"c, by {name}", xlim=(0, STEP * STEPS))
print(f"{solver.failures} of IPOPT's {STEPS} solves failed")
axes[-1].set(xlabel="time (min)")
figure.legend(
    *axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=6, frameon=False
)
Path("output").mkdir(exist_ok=True)
figure.savefig("output/reactor-mpc.png", dpi=110)
