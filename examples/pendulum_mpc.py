"""Use a learned model inside nonlinear MPC: fit a pendulum, smooth it, and hand it to IPOPT.

Needs the extra "examples".
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import casadi
import numpy as np
from matplotlib.figure import Figure

import nsmfast

STEP, HORIZON, STEPS, TARGET = 0.1, 10, 30, 1.0
REACH = np.array([2, 5, 12])  # of the angle, the speed and the torque


def true_speed(angle: Any, speed: Any, torque: Any) -> Any:
    """Return the speed one step later."""
    return speed + STEP * (-9.81 * casadi.sin(angle) - 0.3 * speed + torque)


def stage_cost(angle: Any, speed: Any, torque: Any) -> Any:
    """Return the cost of a step, from its torque and the state after it."""
    return (
        10 * (angle - TARGET) ** 2 + 0.1 * speed**2 + 0.01 * (torque - 9.81 * np.sin(TARGET)) ** 2
    )


def control(next_speed: Callable[..., Any]) -> tuple[np.ndarray, list[dict[str, Any]]]:
    """Steer the true pendulum by MPC on a model. Return the run, and IPOPT's reports."""
    start, plan = casadi.MX.sym("start", 2), casadi.MX.sym("plan", 3, HORIZON)
    (angle, speed), cost, defects = casadi.vertsplit(start), 0, []
    for stage in casadi.horzsplit(plan):
        new_angle, new_speed, torque = casadi.vertsplit(stage)
        defects += [
            new_speed - next_speed(angle, speed, torque),
            new_angle - angle - STEP * new_speed,
        ]
        angle, speed, cost = new_angle, new_speed, cost + stage_cost(new_angle, new_speed, torque)
    problem = {"x": casadi.vec(plan), "p": start, "f": cost, "g": casadi.vertcat(*defects)}
    quiet = {"print_time": False, "ipopt": {"print_level": 0, "sb": "yes"}}
    solver, limits = casadi.nlpsol("mpc", "ipopt", problem, quiet), np.tile(REACH, HORIZON)
    run, reports, guess = [(-1.0, 0.0, np.nan)], [], np.zeros(3 * HORIZON)
    for _ in range(STEPS):
        angle, speed, _ = run[-1]
        guess = solver(x0=guess, p=[angle, speed], lbx=-limits, ubx=limits, lbg=0, ubg=0)["x"]
        reports.append(solver.stats())
        speed = true_speed(angle, speed, torque := float(guess[2]))
        run.append((angle + STEP * speed, speed, torque))
    return np.array(run), reports


X = np.random.default_rng(0).uniform(-REACH, REACH, (500, 3))
smooth = nsmfast.fit(X, [true_speed(*row) for row in X]).smoothed()
learned = nsmfast.export.to_casadi(smooth)
print(smooth)

figure = Figure(figsize=(8.4, 3.1), layout="constrained")
angles, torques = figure.subplots(1, 2)
costs, converged = {}, {}
for name, model, style in (
    ("true model", true_speed, {"color": "#56B4E9", "linewidth": 4}),
    (
        "learned model",
        lambda *x: learned(casadi.vertcat(*x))[0],
        {"color": "black", "linewidth": 1},
    ),
):
    run, reports = control(model)
    costs[name] = stage_cost(*run[1:].T).sum()
    converged[name] = sum(report["return_status"] == "Solve_Succeeded" for report in reports)
    iterations = np.mean([report["iter_count"] for report in reports])
    print(
        f"{name:>13}: {converged[name]} of {STEPS} solves converge, "
        f"in {iterations:.1f} iterations each; cost {costs[name]:.2f}"
    )
    times = STEP * np.arange(STEPS + 1)
    angles.plot(times, run[:, 0], label=f"MPC on the {name}", **style)
    torques.plot(times[:-1], run[1:, 2], drawstyle="steps-post", **style)
angles.set(xlabel="time (s)", ylabel="angle (rad)")
angles.legend(frameon=False)
torques.set(xlabel="time (s)", ylabel="torque")
Path("output").mkdir(exist_ok=True)
figure.savefig("output/pendulum-mpc.png", dpi=110)
