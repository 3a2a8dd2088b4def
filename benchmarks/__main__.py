"""Run the benchmarks, print their tables and draw their ratios."""

import argparse
import importlib
import os
import platform
from pathlib import Path

# These make numpy's BLAS run a slower kernel, and are read when it loads.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)

SUITES = (
    "batches",
    "scan",
    "tree",
    "calls",
    "constants",
    "paper",
    "accuracy",
    "extrapolation",
    "online",
    "forecasts",
    "solver",
    "embedded",
)


def draw(speedups: dict[str, float], title: str, path: Path) -> None:
    """Save the speed-ups as bars."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 1.2 + 0.28 * len(speedups)), layout="constrained")
    ax = figure.subplots()
    bars = ax.barh(list(speedups), list(speedups.values()), color="#0072B2", log=True)
    ax.bar_label(bars, [f"{ratio:,.1f}×" for ratio in speedups.values()], padding=3)
    ax.axvline(1, color="black", linewidth=1)
    ax.set(title=title, xlabel="the peer's cost ÷ nsmfast's")
    ax.set_xlim(min(0.8, *speedups.values()) / 1.2, 2 * max(speedups.values()))
    ax.invert_yaxis()
    figure.savefig(path, dpi=130)


def main() -> None:
    """Run the suites named on the command line, or all of them."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="suite", help=f"any of {', '.join(SUITES)}")
    parser.add_argument("--output", type=Path, default=Path("output"), help="folder for pictures")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown)}")

    from threadpoolctl import threadpool_limits

    import nsmfast

    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    print(f"processor:       {names[0] if names else platform.processor()}")
    nsmfast.show_config()
    arguments.output.mkdir(parents=True, exist_ok=True)
    for name in arguments.suites or SUITES:
        suite, speedups = importlib.import_module(f"benchmarks.{name}"), {}
        with threadpool_limits(1):
            for table in suite.tables():
                print(f"\n{table}", flush=True)
                speedups |= table.speedups
        if speedups:
            draw(speedups, suite.__doc__.rstrip("."), arguments.output / f"benchmark-{name}.png")


if __name__ == "__main__":
    main()
