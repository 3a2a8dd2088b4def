"""Dense and sparse batches, beside searches for the nearest neighbour alone."""

from collections.abc import Iterator
from functools import partial

import faiss
import numpy as np
import pynanoflann
from pykdtree.kdtree import KDTree
from scipy.stats import gmean

from benchmarks import peers
from benchmarks.measure import Table, duration, race, require_agreement
from benchmarks.workloads import standard
from nsmfast import NSM

# Samples, inputs and queries.
DENSE = [
    (30, 1, 10**5),
    (30, 2, 300),
    (30, 2, 10**5),
    (30, 4, 10**5),
    (100, 3, 1000),
    (441, 2, 10**5),
    (1000, 1, 10**5),
    (1000, 3, 10**5),
    (1000, 4, 20_000),
    (10**4, 2, 200_000),
    (10**4, 4, 10**5),
]
SPARSE = [
    (samples, inputs, 20_000)
    for samples, each in {10**4: (2, 4, 8), 10**5: (2, 4, 6, 8), 10**6: (2, 3, 8)}.items()
    for inputs in each
]


def beside_trees(title: str, cases: list[tuple[int, int, int]]) -> Table:
    """Time all three answers against a k-d tree's one."""
    table = Table(
        f"{title}: our time for all three answers ÷ the peer's for the nearest neighbour",
        ["N, d; queries", "a query", "pykdtree", "pynanoflann", "at L*", "at 10·L*"],
    )
    ratios = []
    for samples, inputs, queries in cases:
        work = standard(samples, inputs, queries)
        model = NSM(work.X, work.y, work.lipschitz, check=False)
        tight, loose = (model.replace(lipschitz=factor * inputs**0.5) for factor in (1, 10))
        nanoflann = pynanoflann.KDTree(n_neighbors=1)
        nanoflann.fit(work.X)
        rivals = partial(KDTree(work.X).query, work.Q), partial(nanoflann.kneighbors, work.Q)
        for rival in rivals:
            np.testing.assert_array_equal(model.evaluate(work.Q).nearest_index, rival()[1].ravel())
        ours, at_tight, at_loose, *theirs = race(
            *(partial(each.evaluate, work.Q, threads=1) for each in (model, tight, loose)),
            *rivals,
            rounds=3 if samples * inputs > 10**5 else 15,
        )
        ratios.append([*(ours / np.array(theirs)), at_tight / theirs[0], at_loose / theirs[0]])
        case = f"{samples:,}, {inputs}; {queries:,}"
        table.speedups[f"{case}: pykdtree"] = theirs[0] / ours
        table.add(case, duration(ours / queries), *(f"{ratio:.2f}" for ratio in ratios[-1]))
    table.add("geometric mean", "", *(f"{ratio:.2f}" for ratio in gmean(ratios)))
    return table


def beside_loops() -> Table:
    """Time the sizes at which a tree is not the best peer."""
    table = Table("Beside loops: our time ÷ the peer's", ["case", "a query", "peer", "ratio"])
    work = standard(30, 2, 10**5)
    evaluate = partial(NSM(work.X, work.y, work.lipschitz).evaluate, work.Q, threads=1)
    require_agreement(evaluate(), peers.numba_loop(work))
    ours, theirs = race(evaluate, partial(peers.numba_loop, work), rounds=15)
    each = duration(ours / len(work.Q))
    table.add("the paper's size: 30, 2; 100,000", each, "a numba loop", f"{ours / theirs:.2f}")
    for inputs in (32, 128):
        work = standard(10**4, inputs, 4800)
        model, index = NSM(work.X, work.y, work.lipschitz, check=False), faiss.IndexFlatL2(inputs)
        index.add(work.X.astype(np.float32))
        evaluate = partial(model.evaluate, work.Q, threads=1)
        search = partial(index.search, work.Q.astype(np.float32), 1)
        same = np.mean(evaluate().nearest_index == search()[1].ravel())
        np.testing.assert_array_less(0.999, same)  # it works in float32
        ours, theirs = race(evaluate, search)
        case, each = f"10,000, {inputs}; 4,800", duration(ours / len(work.Q))
        table.add(case, each, "faiss's flat index, nearest only", f"{ours / theirs:.2f}")
    return table


def tables() -> Iterator[Table]:
    """Run this suite."""
    yield beside_trees("Dense batches", DENSE)
    yield beside_trees("Sparse batches", SPARSE)
    yield beside_loops()
