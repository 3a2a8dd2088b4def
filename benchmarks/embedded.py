"""Exported C on an emulated Cortex-M4."""

import contextlib
import io
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import nsmfast
from benchmarks.measure import Table
from examples import cortex_m
from examples.linear_mpc import DOUBLE_INTEGRATOR, LinearMPC

PEERS = Path(__file__).parent / "c"
# A mass that is pushed, and tows another on a spring: positions and speeds, in steps of 0.5 s.
TWO_MASSES = (
    [
        [0.88, 0.46, 0.12, 0.02],
        [-0.46, 0.88, 0.46, 0.12],
        [0.12, 0.02, 0.88, 0.46],
        [0.46, 0.12, -0.46, 0.88],
    ],
    [0.122, 0.48, 0.003, 0.02],
)
CASES = {
    "double integrator, 21² samples": (DOUBLE_INTEGRATOR, [6, 3], 21),
    "two masses, 11⁴ samples": (TWO_MASSES, [2, 1, 2, 1], 11),
}


def write_data(path: Path, law: nsmfast.NSM, mpc: LinearMPC) -> None:
    """Write the arrays that the peers read."""
    residuals = law.y - np.clip(law.X @ law.baseline.gain, -1, 1)
    arrays = {
        "X": law.X,
        "residuals": residuals,
        "gain": law.baseline.gain,
        "coupling": mpc.coupling,
    }
    sizes = {"SAMPLES": len(law.X), "HORIZON": len(mpc.coupling), "LIPSCHITZ": f"{law.lipschitz}f"}
    lines = [f"#define {name} {value}" for name, value in sizes.items()]
    for name, array in arrays.items():
        braces = json.dumps(array.tolist()).replace("[", "{").replace("]", "}")
        lines.append(
            f"static const float {name}{''.join(f'[{n}]' for n in array.shape)} = {braces};"
        )
    path.write_text("\n".join(lines) + "\n")


def contenders(plant: tuple, law: nsmfast.NSM, folder: Path) -> Iterator[tuple[str, list, list]]:
    """Yield each program's name, its sources, and its own options for the compiler."""
    for method in ("scan", "tree"):
        yield method, [nsmfast.export.to_c(law, folder, dtype="float32", method=method).source], []
    usual = LinearMPC(*plant, accuracy=1e-3)
    write_data(folder / "data.h", law, usual)
    yield "obvious loop", [PEERS / "obvious.c"], [f"-I{folder}", "-fno-math-errno"]
    with contextlib.redirect_stdout(io.StringIO()):
        usual.solver.codegen(str(folder / "osqp"), extension_name=None, use_float=True)
    sources = [PEERS / "solver.c", folder / "osqp/workspace.c", *folder.glob("osqp/src/*.c")]
    yield (
        "OSQP",
        sources,
        [f"-I{folder / sub}" for sub in ("", "osqp/inc/public", "osqp/inc/private")],
    )


def instructions() -> Table:
    """Count the instructions of a call at random states, in float32."""
    table = Table(
        "Instructions a call on a Cortex-M4, in float32: mean (most)",
        [
            "law",
            "scan",
            "tree",
            "obvious loop",
            "OSQP",
            "loop ÷ scan",
            "loop ÷ tree",
            "OSQP ÷ tree",
        ],
    )
    for case, (plant, reach, side) in CASES.items():
        mpc, counts = LinearMPC(*plant), {}
        law = mpc.learned(reach, side)
        Q = np.random.default_rng(0).uniform(-1, 1, (300, len(reach))) * reach
        with tempfile.TemporaryDirectory() as folder:
            for name, sources, options in contenders(plant, law, Path(folder)):
                band, counts[name] = cortex_m.evaluate("m4", sources, Q, *options)
                if name == "OSQP":
                    np.testing.assert_allclose(band[0, :, 0], [mpc(q) for q in Q], atol=0.05)
                else:
                    np.testing.assert_allclose(band[..., 0], [law(Q), *law.bounds(Q)], atol=1e-4)
        pairs = ("obvious loop", "scan"), ("obvious loop", "tree"), ("OSQP", "tree")
        table.add(
            case,
            *(f"{count.mean():,.0f} ({count.max():,.0f})" for count in counts.values()),
            *(
                table.speedup(f"{case}: {a} ÷ {b}", counts[a].mean(), counts[b].mean())
                for a, b in pairs
            ),
        )
    return table


def tables() -> Iterator[Table]:
    """Run this suite, where its tools are installed."""
    if cortex_m.available():
        yield instructions()
