"""An exported control law on an emulated Cortex-M4, beside exact solvers and a network."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import nsmfast
from benchmarks import controllers
from benchmarks.controllers import Program
from benchmarks.measure import Table
from examples import cortex_m
from examples.exact_mpc import ExactMPC, cartpole, two_masses

CASES = {"Cart-pole": cartpole, "Two masses": two_masses}
STATES = 10_000
OSQP_STATES = 1_000  # emulating it at them all would take minutes
WIDE_DOMAIN = [(-3, 3), (-3, 3), (-0.7, 0.7), (-3, 3)]  # about as far as the cart-pole swings
STARTS, STEPS = 200, 160


def contenders(mpc: ExactMPC, folder: Path, daqp: Path) -> Iterator[tuple[str, Program]]:
    """Yield each controller's name and program."""
    law = nsmfast.approximate(mpc, mpc.domain, flash=16_000, limits=mpc.limits)
    source = nsmfast.export.to_c(law, folder / "law", dtype="float32").source
    yield "nsmfast", Program([source], ["-DPREDICTION_ONLY"])
    yield "nsmfast, with bounds", Program([source])
    yield "24 × 24 network", controllers.network(mpc, folder / "network")
    yield "DAQP", controllers.daqp(mpc, folder / "daqp", daqp)
    yield "OSQP", controllers.generated_osqp(mpc, folder / "osqp")


def compare(case: str, mpc: ExactMPC, programs: dict[str, Program]) -> Table:
    """Run each program at the same random states, in float32."""
    table = Table(
        f"{case} on a Cortex-M4, for |u| ≤ {mpc.limits[1]}",
        ["", "flash, bytes", "instructions: fewest", "mean", "most", "RMS error", "largest error"],
    )
    states, most = controllers.random_states(mpc, STATES, seed=2024), {}
    exact = np.array([mpc(state) for state in states])
    for name, program in programs.items():
        tried = slice(OSQP_STATES if name == "OSQP" else STATES)
        band, counts = cortex_m.evaluate("m4", program.sources, states[tried], *program.options)
        errors, most[name] = band[0, :, 0] - exact[tried], counts.max()
        flash = cortex_m.flash("m4", program.sources, *program.options)
        table.add(
            name,
            *(f"{number:,.0f}" for number in (flash, counts.min(), counts.mean(), counts.max())),
            *(f"{error:.2g}" for error in (np.sqrt(np.mean(errors**2)), abs(errors).max())),
        )
    for peer in ("24 × 24 network", "DAQP", "OSQP"):
        table.speedup(f"{case}: worst call of {peer}", most[peer], most["nsmfast"])
    return table


def closed_loops(folder: Path) -> Table:
    """Run the cart-pole's law on the board, from random starts of which many leave its domain."""
    table = Table(
        "The cart-pole's closed-loop cost over exact MPC's",
        ["the law's domain", "runs", "count", "over 0.5%", "in total", "worst"],
    )
    mpc, starts = cartpole, controllers.random_states(cartpole, STARTS, seed=5)
    states, inputs = mpc.closed_loop(starts, STEPS)
    exact = mpc.cost(states, inputs).sum(axis=1)
    stays = (abs(states) <= np.max(mpc.domain, axis=1)).all(axis=(1, 2))
    for name, domain in (("that of the starts", mpc.domain), ("wider", WIDE_DOMAIN)):
        law = nsmfast.approximate(
            mpc, domain, flash=16_000, limits=mpc.limits, equilibrium=np.zeros(4)
        )
        source = nsmfast.export.to_c(law, folder, dtype="float32").source
        costs = mpc.cost(*cortex_m.closed_loop("m4", source, mpc.A, mpc.B, starts, STEPS)).sum(
            axis=1
        )
        for label, runs in (("stay in the starts' box", stays), ("swing out of it", ~stays)):
            excess, total = costs[runs] / exact[runs] - 1, costs[runs].sum() / exact[runs].sum() - 1
            counts = len(excess), np.sum(excess > 0.005)
            table.add(name, label, *map(str, counts), f"{total:.3%}", f"{excess.max():.3%}")
    return table


def tables() -> Iterator[Table]:
    """Run this suite, where its tools are installed."""
    if not cortex_m.available():
        return
    with tempfile.TemporaryDirectory() as folder:
        daqp = controllers.fetch_daqp(Path(folder))
        for case, mpc in CASES.items():
            yield compare(case, mpc, dict(contenders(mpc, Path(folder, case), daqp)))
        yield closed_loops(Path(folder))
