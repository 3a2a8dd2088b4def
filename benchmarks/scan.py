"""The scan beside numpy, scipy and numba."""

from collections.abc import Iterator
from functools import partial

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


def calls() -> Table:
    """Time one point, and a second thread."""
    table = Table("One point, and two threads", ["case", "a query", "speed-up"])
    work = standard(1000, 4, 5000)
    points = list(work.Q)
    peer = partial(peers.numpy_one_point, work.X, work.y, work.lipschitz)
    for method in ("scan", "auto"):
        predict = nsmfast.NSM(work.X, work.y, work.lipschitz, method=method).predict
        np.testing.assert_allclose(predict(work.Q), [peer(q) for q in points], atol=1e-12)
        ours, theirs = race(
            lambda predict=predict: [predict(q) for q in points], lambda: [peer(q) for q in points]
        )
        case = f"`predict` of one point, N = 1,000, d = 4, {method}, over numpy"
        table.add(
            case, duration(ours / len(points)), table.speedup(f"one point, {method}", theirs, ours)
        )
    work = standard(10_000, 4, 200_000)
    for method in ("scan", "auto"):
        model = nsmfast.NSM(work.X, work.y, work.lipschitz, method=method)
        one, two = race(*(partial(model.evaluate, work.Q, threads=n) for n in (1, 2)))
        case = f"two threads over one, N = 10⁴, d = 4, {method}"
        table.add(case, duration(two / len(work.Q)), f"{one / two:.2f}×")
    return table


def tables() -> Iterator[Table]:
    """Run this suite."""
    yield batches()
    yield calls()
