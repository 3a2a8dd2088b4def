"""A stirred tank reactor, its records, and MPC on a learned model of it.

The state is the concentration c, the temperature and the coolant's temperature. The input is the
coolant's set point. Only c is measured. A step takes half a minute.
"""

import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import casadi
import numpy as np

import nsmfast

STEP, NOISE, HEAT_TRANSFER = 0.5, 0.002, 7e4
LAGS, HORIZON = 3, 10
COOLEST, HOTTEST, LIMIT = 335, 371, 0.62  # of the input, and of c
PENALTY = 200  # for each unit of c above its limit; a hard limit could leave no plan at all
TRIAL = np.repeat([0.6, 0.35], 30)  # the references on which models are compared
SOLVER_OPTIONS = {"print_time": False, "ipopt": {"print_level": 0, "sb": "yes"}}


class Reactor:
    """The true plant, which starts at rest, and the log of what was applied and measured.

    ``y[t]`` is measured before ``u[t]`` is chosen, so y is one entry longer.
    """

    def __init__(self, seed: int) -> None:
        self.heat_transfer = HEAT_TRANSFER
        self._state = np.array([0.4954, 354.45, 353])
        self._random = np.random.default_rng(seed)
        self.u: list[float] = []
        self.y: list[float] = []
        self.c: list[float] = []
        self._measure()
        for _ in range(LAGS):
            self.apply(353)

    def apply(self, u: float) -> None:
        """Hold an input for one step, by two Runge–Kutta steps, and measure."""
        span = STEP / 2
        for _ in range(2):
            first = self._rates(self._state, u)
            second = self._rates(self._state + span / 2 * first, u)
            third = self._rates(self._state + span / 2 * second, u)
            fourth = self._rates(self._state + span * third, u)
            self._state = self._state + span / 6 * (first + 2 * second + 2 * third + fourth)
        self.u.append(u)
        self._measure()

    def _measure(self) -> None:
        self.c.append(self._state[0])
        self.y.append(self._state[0] + self._random.uniform(-NOISE, NOISE))

    def _rates(self, state: np.ndarray, u: float) -> np.ndarray:
        c, temperature, coolant = state.tolist()
        reaction = 6e10 * math.exp(-9750 / temperature) * c
        cooling = self.heat_transfer * (coolant - temperature) / 49500
        heating = (370 - temperature) / 15 + 1e4 * reaction / 330
        return np.array([(1 - c) / 15 - reaction, heating + cooling, (u - coolant) / 1.5])


def record(steps: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return u and y of an experiment that holds random inputs for 2 to 24 steps each."""
    reactor, random = Reactor(seed), np.random.default_rng([seed, 1])
    for u in np.repeat(random.uniform(335, 372, steps), random.integers(2, 25, steps))[:steps]:
        reactor.apply(u)
    return np.array(reactor.u[-steps:]), np.array(reactor.y[-steps - 1 : -1])


def stage_cost(c: Any, reference: Any, move: Any) -> Any:
    """Return the cost of a step, from the change of its input and the c after it."""
    return 100 * (c - reference) ** 2 + 0.1 * (move / 18) ** 2


class Solver:
    """MPC by IPOPT, with multiple shooting. It is built once.

    ``predict(row, data)`` gives the next c, from a row of lagged values and `size` parameters.
    """

    def __init__(self, predict: Callable[[Any, Any], Any], size: int) -> None:
        u, c, excess, limits = (casadi.SX.sym(name, HORIZON) for name in ("u", "c", "over", "top"))
        past_u, past_y = casadi.SX.sym("past_u", LAGS - 1), casadi.SX.sym("past_y", LAGS)
        reference, data = casadi.SX.sym("reference"), casadi.SX.sym("data", size, HORIZON)
        inputs, outputs = casadi.vertcat(past_u, u), casadi.vertcat(past_y, c)
        defects = []
        for step in range(HORIZON):
            latest_first = list(reversed(range(step, step + LAGS)))
            row = casadi.vertcat(outputs[latest_first], inputs[latest_first])
            defects.append(c[step] - predict(row, data[:, step]))
        moves = casadi.diff(inputs[LAGS - 2 :])
        problem = {
            "x": casadi.vertcat(u, c, excess),
            "p": casadi.vertcat(past_u, past_y, reference, limits, casadi.vec(data)),
            "f": casadi.sum1(stage_cost(c, reference, moves) + PENALTY * excess),
            "g": casadi.vertcat(*defects, c - excess - limits),
        }
        self._solver = casadi.nlpsol("mpc", "ipopt", problem, SOLVER_OPTIONS)
        self._ranges = {
            "lbx": casadi.DM(np.repeat([COOLEST, -np.inf, 0], HORIZON)),
            "ubx": casadi.DM(np.repeat([HOTTEST, np.inf, np.inf], HORIZON)),
            "lbg": casadi.DM(np.repeat([0, -np.inf], HORIZON)),
            "ubg": 0,
        }
        self.failures = 0

    def plan(
        self, u: np.ndarray, y: np.ndarray, reference: float, limits: np.ndarray, data: np.ndarray
    ) -> np.ndarray:
        """Return the best inputs, starting from a guess: a run as `guessed_run` lays it out."""
        guess = np.concatenate([u[LAGS - 1 : -1], y[LAGS:], np.zeros(HORIZON)])
        given = np.concatenate([u[: LAGS - 1], y[:LAGS], [reference], limits, data.ravel()])
        solution = self._solver(x0=guess, p=given.tolist(), **self._ranges)["x"]
        self.failures += self._solver.stats()["return_status"] != "Solve_Succeeded"
        return solution.full()[:HORIZON, 0]


def guessed_run(reactor: Reactor, last_plan: np.ndarray) -> tuple[np.ndarray, list[float]]:
    """Return ``u`` and ``y_initial`` for a run that goes on with the last plan.

    The inputs are the past ones, the plan for the horizon, and one more that has no effect.
    """
    held = [last_plan[-1]] * 2
    return np.concatenate([reactor.u[1 - LAGS :], last_plan[1:], held]), reactor.y[-LAGS:]


class Loop(NamedTuple):
    """What a closed loop took and gave."""

    seconds: float  # the median of its steps
    failures: int
    cost: float


def closed_loop(narx: nsmfast.NARX, solver: Solver, data: Callable[..., Any]) -> Loop:
    """Steer the reactor. A step's time includes its guess, and ``data(u, y)`` along that."""
    reactor, times, cost, failed = Reactor(seed=1), [], 0.0, solver.failures
    plan, limits = np.full(HORIZON, reactor.u[-1]), np.full(HORIZON, LIMIT)
    for reference in TRIAL:
        started = time.perf_counter()  # processor time ticks only every 16 ms on Windows
        u, y_initial = guessed_run(reactor, plan)
        y = narx.simulate(u, y_initial)
        plan = solver.plan(u, y, reference, limits, data(u, y))
        times.append(time.perf_counter() - started)
        reactor.apply(plan[0])
        cost += stage_cost(reactor.c[-1], reference, reactor.u[-1] - reactor.u[-2])
    return Loop(float(np.median(times)), solver.failures - failed, cost)


def compare_with_linear(samples: int, seed: int = 0, rounds: int = 3) -> tuple[Loop, Loop]:
    """Return the quickest loop on a linear model, and on the local form of a fitted one."""
    narx = nsmfast.NARX.fit(*record(samples, seed), LAGS, LAGS)
    line = nsmfast.NSM(narx.model.X, narx.model.y, 1, baseline="affine", check=False).baseline
    arx = narx.with_model(nsmfast.NSM(narx.model.X[:1], line(narx.model.X[:1]), 0, baseline=line))
    linear = Solver(lambda row, _: casadi.dot(line.gain.copy(), row) + float(line.offset), 0)
    plant = nsmfast.export.to_casadi_local(narx)
    local = Solver(lambda row, data: plant.function(row, data)[0], plant.size)
    loops = [
        (
            closed_loop(arx, linear, lambda u, y: np.empty(0)),
            closed_loop(narx, local, lambda u, y: plant.data(narx.rows(u, y))),
        )
        for _ in range(rounds)
    ]
    return min(loop for loop, _ in loops), min(loop for _, loop in loops)
