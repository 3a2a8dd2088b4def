"""Replace an MPC solver on a microcontroller: learn its law, certify it, export it, and run it.

Needs the extra "examples". The closed loop runs on an emulated Cortex-M4; see
cortex_m.py for its tools.
"""

import sys
import timeit
from pathlib import Path

import cortex_m
import numpy as np
from linear_mpc import DOUBLE_INTEGRATOR, LinearMPC
from matplotlib.figure import Figure

import nsmfast

REACH, STEPS = np.array([6, 3]), 40
STARTS = np.array([[5, 0], [-5, 2], [-4, -1.2], [2.3, 1.7], [0.7, -2.6]])
OUTPUT = Path("output")

mpc = LinearMPC(*DOUBLE_INTEGRATOR)
law = mpc.learned(REACH, side=21)
print(f"{len(law.X)} solves give {law}")
slope = nsmfast.smallest_lipschitz(law.X, law.y, baseline=law.baseline)
print(f"the grid alone would suggest L = {slope:.2f}, and a certificate is only as good as its L")

# Without its limits the prediction is the band's midpoint, and clipping can only bring it closer.
certified = nsmfast.analysis.worst_case_error(law.replace(limits=None), np.c_[-REACH, REACH]).upper
states = np.random.default_rng(0).uniform(-REACH, REACH, (5000, 2))
observed = np.abs(law(states) - [mpc(state) for state in states]).max()
print(f"largest error in u: {observed:.3f} observed at {len(states):,} random states")
print(
    f"                    {certified:.3f} certified, if the estimated L = {law.lipschitz:.2f} holds"
)

usual = LinearMPC(*DOUBLE_INTEGRATOR, accuracy=1e-3)  # OSQP's default
ours, theirs = (
    1e6 * min(timeit.repeat(lambda f=f: [f(x) for x in states], number=1, repeat=3)) / len(states)
    for f in (law, usual)
)
print(f"a call from Python: {ours:.2f} µs, beside {theirs:.1f} µs for a solve by OSQP")

if not cortex_m.available():
    sys.exit(f"the rest needs {cortex_m.COMPILER} and {cortex_m.EMULATOR}")
for method in ("scan", "tree"):
    export = nsmfast.export.to_c(law, OUTPUT, dtype="float32", method=method)
    counts = cortex_m.evaluate("m4", [export.source], states[:500])[1]
    print(
        f"{export}\n    on the M4: {counts.mean():,.0f} instructions, at most {counts.max():,.0f}"
    )

numbers = np.r_[np.c_[mpc.A, mpc.B].ravel(), np.c_[STARTS, np.full(len(STARTS), STEPS)].ravel()]
program = [cortex_m.BOARD / "closed_loop.c", export.source]
board = cortex_m.run("m4", program, numbers).reshape(len(STARTS), STEPS, 3)  # x₁, x₂ and u
exact = np.empty_like(board)
for run, state in zip(exact, STARTS, strict=True):
    for step in run:
        step[:] = *state, mpc(state)
        state = mpc.A @ state + mpc.B * step[2]
excess = np.square(board).sum(axis=(1, 2)) / np.square(exact).sum(axis=(1, 2)) - 1
print(f"closed loop on the M4, from {len(STARTS)} starts:")
print(f"    cost at most {excess.max():+.3%} over exact MPC's")
print(f"    ends within {np.abs(board[:, -1, :2]).max():.0e} of the origin")
print(f"    largest |u| = {np.abs(board[..., 2]).max():g}")

figure = Figure(figsize=(8.4, 3.3), layout="constrained")
plane, inputs = figure.subplots(1, 2)
plane.plot(*law.X.T, ".", color="0.8", markersize=3)
for runs, label, style in (
    (exact, "exact MPC", {"color": "#56B4E9", "linewidth": 4}),
    (board, "exported law on the M4", {"color": "black", "linewidth": 1}),
):
    plane.plot(runs[..., 0].T, runs[..., 1].T, **style)
    inputs.plot(runs[0, :21, 2], drawstyle="steps-post", label=label, **style)
plane.plot(*STARTS.T, "o", color="black", markersize=4)
plane.set(xlabel="position", ylabel="velocity", title="Five runs over the grid of samples")
inputs.set(
    xlabel="step", ylabel="input u", title="From position 5, at rest", xticks=range(0, 21, 5)
)
inputs.legend(frameon=False, loc="lower right")
figure.savefig(OUTPUT / "embedded-mpc.png", dpi=110)
