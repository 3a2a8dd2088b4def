"""The tree as the samples grow, on hard data, and with a tolerance."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree

from benchmarks import peers
from benchmarks.measure import Table, duration, race, require_agreement
from benchmarks.workloads import Workload, hard, standard
from nsmfast import NSM

QUERIES = 20_000


def _model(work: Workload, method: str = "auto") -> NSM:
    """Build a model, and check its first answers against numpy."""
    model = NSM(work.X, work.y, work.lipschitz, method=method, check=False)
    require_agreement(model.evaluate(work.Q), peers.tuned_numpy(replace(work, Q=work.Q[:20])))
    return model


def growth() -> Table:
    """Time building and asking as the samples grow."""
    table = Table(
        "Growth at d = 4",
        ["N", "one point: median", "99.9%", "build", "÷ cKDTree's", "with the check"],
    )
    for samples in 10 ** np.arange(3, 8):
        work = standard(samples, 4, QUERIES)
        build = partial(NSM, work.X, work.y, work.lipschitz)
        rounds = 3 if samples < 10**7 else 1
        unchecked, checked, theirs = race(
            partial(build, check=False), build, partial(cKDTree, work.X), rounds=rounds
        )
        model, times = _model(work), []
        for point in work.Q:
            started = time.perf_counter()
            model.predict(point)
            times.append(time.perf_counter() - started)
        spans = (*np.percentile(times, [50, 99.9]), unchecked)
        table.add(
            f"{samples:,}", *map(duration, spans), f"{unchecked / theirs:.2f}", duration(checked)
        )
    return table


def hard_data() -> Table:
    """Time each method where the choice is not obvious."""
    table = Table(
        "Hard data: a query by each method",
        ["data", "scan", "tree", "auto ÷ the better", "the same, one point", "auto ÷ pykdtree's"],
    )
    for name, work in hard().items():
        models = [_model(work, method) for method in ("scan", "tree", "auto")]
        *ours, theirs = race(
            *(partial(model.evaluate, work.Q, threads=1) for model in models),
            partial(KDTree(work.X).query, work.Q),
            rounds=3,
        )
        points = list(work.Q[:300])
        alone = race(*(lambda m=model, points=points: list(map(m, points)) for model in models))
        ratios = (ours[2] / min(ours[:2]), alone[2] / min(alone[:2]), ours[2] / theirs)
        each = (duration(seconds / len(work.Q)) for seconds in ours[:2])
        table.add(name, *each, *(f"{ratio:.2f}" for ratio in ratios))
    return table


def tolerances() -> Table:
    """Time approximate search, and measure what it costs in width."""
    shares = (0.1, 0.25, 0.5)
    table = Table(
        "Tolerance, as a share of the mean width, N = 10⁵: speed-up (and the width that was added)",
        ["d", "exact query", *(f"{share:.0%}" for share in shares)],
    )
    for inputs in (8, 16):
        work = standard(10**5, inputs, 2000)
        bounds = partial(_model(work).bounds, work.Q, threads=1)
        width = np.diff(bounds(), axis=0).mean()
        calls = [partial(bounds, tolerance=share * width) for share in shares]
        exact, *rough = race(bounds, *calls, rounds=3)
        added = [np.diff(call(), axis=0).mean() / width - 1 for call in calls]
        cells = (
            f"{exact / each:.1f}× ({more:.1%})" for each, more in zip(rough, added, strict=True)
        )
        table.add(str(inputs), duration(exact / len(work.Q)), *cells)
    return table


def tables() -> Iterator[Table]:
    """Run this suite."""
    yield growth()
    yield hard_data()
    yield tolerances()
