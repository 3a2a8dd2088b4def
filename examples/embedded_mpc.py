"""Replace a cart-pole's MPC solver by a law in C, and close the loop on an emulated Cortex-M4.

Usage: python embedded_mpc.py [SOLVES]. Needs the extra "examples", and the tools of cortex_m.py.
"""

import sys

import cortex_m
import numpy as np
from exact_mpc import cartpole as mpc  # mpc(state) solves for the best force
from matplotlib.figure import Figure

import nsmfast

SOLVES = int(sys.argv[1]) if len(sys.argv) > 1 else 50_000
STARTS = np.array([[1, 0, 0, 0], [-1, 0.5, 0.25, 0.5], [0.3, -1, -0.25, 0.5]])
STEPS, SECONDS = 160, 0.05

if not cortex_m.available():
    sys.exit(f"this needs {cortex_m.COMPILER} and {cortex_m.EMULATOR}")

# From the solver to a closed loop on the board.
law = nsmfast.approximate(
    mpc, mpc.domain, flash=16_000, calls=SOLVES, limits=mpc.limits, equilibrium=np.zeros(4)
)
print(law.report)
export = nsmfast.export.to_c(law, "output", dtype="float32")
print(export)
states, forces = cortex_m.closed_loop("m4", export.source, mpc.A, mpc.B, STARTS, STEPS)

# The rest compares that loop with the solver's own.
exact_states, exact_forces = mpc.closed_loop(STARTS, STEPS)
excess = mpc.cost(states, forces).sum(axis=1) / mpc.cost(exact_states, exact_forces).sum(axis=1) - 1
print(f"on the M4, from {len(STARTS)} starts, the cost is at most {excess.max():+.3%} over MPC's")
print(f"and the state ends within {abs(states[:, -1]).max():.0e} of the origin")

figure = Figure(figsize=(9, 2.9), layout="constrained")
panels, time = figure.subplots(1, 3, sharex=True), SECONDS * np.arange(STEPS)
for x, u, label, style in (
    (exact_states, exact_forces, "exact MPC", {"color": "#56B4E9", "linewidth": 4}),
    (states, forces, "the law on the M4", {"color": "black", "linewidth": 1}),
):
    for panel, values in zip(panels, (x[..., 0], x[..., 2], u), strict=True):
        panel.plot(time, values.T, **style)[0].set_label(label)
for panel, title in zip(panels, ("cart position (m)", "pole angle (rad)", "input u"), strict=True):
    panel.set(title=title, xlabel="time (s)", xlim=(0, 3))
panels[0].legend(frameon=False)
figure.savefig("output/embedded-mpc.png", dpi=100)
