"""The scan beside numpy, scipy and numba."""

import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import nsmfast
from benchmarks import peers
from benchmarks.measure import Table, duration, race, require_agreement
from benchmarks.workloads import standard

CASES = [(4, 2), (32, 2), (8, 1.5), (8, 3), (4, 1), (4, np.inf)]


def batches() -> Table:
    """Time a batch for each kind of norm."""
    table = Table(
        "Scan of 10⁴ samples: speed-up over each peer",
        ["case", "a query", "numpy", "cdist", "numba", "matrix product (its error)"],
    )
    for inputs, p in CASES:
        work = standard(10_000, inputs, 1000, p)
        model = nsmfast.NSM(work.X, work.y, work.lipschitz, p=p, method="scan")
        rivals = {"numpy": peers.tuned_numpy, "cdist": peers.scipy_cdist}
        if p == 2:
            rivals |= {"numba": peers.numba_loop, "matrix product": peers.matrix_product}
        result = model.evaluate(work.Q)
        errors = [require_agreement(result, rival(work)) for rival in rivals.values()]
        ours, *theirs = race(
            partial(model.evaluate, work.Q, threads=1),
            *(partial(rival, work) for rival in rivals.values()),
            rounds=3,
        )
        case = f"d = {inputs}, p = {p:g}"
        cells = [
            table.speedup(f"{case}: {name}", seconds, ours)
            for name, seconds in zip(rivals, theirs, strict=True)
        ]
        cells = [*cells[:3], f"{cells[3]} ({errors[3]:.0e})"] if p == 2 else [*cells, "", ""]
        table.add(case, duration(ours / len(work.Q)), *cells)
    return table


def threads() -> Table:
    """Time a second thread."""
    table = Table("Two threads over one, N = 10⁴, d = 4", ["method", "speed-up"])
    work = standard(10_000, 4, 200_000)
    for method in ("scan", "auto"):
        model = nsmfast.NSM(work.X, work.y, work.lipschitz, method=method)
        one, two = race(*(partial(model.evaluate, work.Q, threads=n) for n in (1, 2)))
        table.add(method, f"{one / two:.2f}×")
    return table


def peak_rate() -> float:
    """Return the float64 multiply-adds a second of a loop that does nothing else."""
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(__file__).parent / "c/peak.c", Path(folder, "peak")
        subprocess.run(["cc", "-O3", "-march=native", source, "-o", program], check=True)
        return max(float(subprocess.check_output([program])) for _ in range(5))


def efficiency() -> Table:
    """Set the scan's work beside what the processor can do."""
    table = Table(
        "Scan of 10⁴ samples: one multiply-add for each coordinate, as a share of the peak",
        ["d", "of the float64 peak", "of the float32 peak"],
    )
    for inputs in (4, 8, 32, 128):
        work = standard(10_000, inputs, 4800)
        model = nsmfast.NSM(work.X, work.y, work.lipschitz, method="scan", check=False)
        seconds = race(partial(model.evaluate, work.Q, threads=1))[0] / len(work.Q)
        share = work.X.size / seconds / peak_rate()
        table.add(str(inputs), f"{share:.0%}", f"{share / 2:.0%}")
    return table


def outputs() -> Table:
    """Time outputs that share their distances."""
    table = Table(
        "Several outputs, N = 10⁴, d = 4: a query (and its speed-up over a model for each)",
        ["outputs", "scan", "tree"],
    )
    work = standard(10_000, 4, 10_000)
    for count in (2, 4, 16):
        y, cells = np.sin(work.X[..., np.newaxis] + np.arange(count)).sum(axis=1), []
        for method in ("scan", "tree"):
            whole, *each = (
                partial(
                    nsmfast.NSM(work.X, labels, work.lipschitz, method=method), work.Q, threads=1
                )
                for labels in (y, *y.T)
            )
            np.testing.assert_array_equal(whole().T, [call() for call in each])
            together, *apart = race(whole, *each)
            cells.append(f"{duration(together / len(work.Q))} ({sum(apart) / together:.1f}×)")
        table.add(str(count), *cells)
    return table


def tables() -> Iterator[Table]:
    """Run this suite."""
    yield batches()
    yield threads()
    yield efficiency()
    yield outputs()
