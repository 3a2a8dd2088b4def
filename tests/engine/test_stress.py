"""Many calls and large sizes. Those marked `stress` run with `pytest -m stress`."""

import contextlib
import sys

import numpy as np
import pytest
from oracle import run_python, sines
from test_promises import check_same_bits_everywhere

import nsmfast
from nsmfast import NSM
from nsmfast._engine import Engine, Finish, Index, Rule, Space, Trees

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def status(field):
    """A size in bytes from the kernel's account of this process."""
    with open("/proc/self/status") as file:
        return 1024 * int(next(line for line in file if line.startswith(field)).split()[1])


@pytest.mark.stress
@pytest.mark.parametrize("seed", range(1000, 2000))
def test_a_million_queries_have_the_same_bits_everywhere(seed):
    check_same_bits_everywhere(seed, queries=1000, most=20_000)


@linux_only
@pytest.mark.parametrize("calls", [40_000, pytest.param(1_000_000, marks=pytest.mark.stress)])
def test_calls_leak_nothing(calls, random):
    X, y, Q = sines(random, 40, 2, 9)
    model = NSM(X, np.c_[y, y], 9, weights=[1, 2], baseline="affine", margin=2)
    narx = nsmfast.NARX(NSM(X, y, 9), 1, 1)
    jobs = [
        lambda: model(Q[0]),
        lambda: model.evaluate([1.0, 2.0]),
        lambda: model.evaluate(Q, threads=2),
        lambda: model.bounds(Q, tolerance=random.random()),
        lambda: model.gradient(Q),
        lambda: model.neighbors(Q, 3),
        lambda: narx.simulate(y, [0]),
        lambda: model.with_samples(Q[0], [9, 9], adapt=True),
        lambda: NSM(X, y, 0),
        lambda: model([1.0, np.nan]),
        lambda: model(np.ones(3)),
        lambda: model(np.zeros(2, "M8[s]")),
    ]

    def sizes_after(count):
        for call in range(count):
            with contextlib.suppress(ValueError, TypeError):
                jobs[call % len(jobs)]()
        return np.array([status("VmRSS"), sys.getallocatedblocks(), sys.getrefcount(Q)])

    before = sizes_after(10_000)
    assert (sizes_after(calls) - before <= [1e6, 1500, 0]).all()


@linux_only
def test_running_out_of_memory_raises_and_the_model_lives_on():
    printed = run_python(
        """
import resource, numpy as np, nsmfast
X = np.random.default_rng(0).random((400_000, 4)); y = X[:, 0].copy()
model = nsmfast.NSM(X, y, 2); expected = model(X[:999], threads=2)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
calls = [lambda: nsmfast.NSM(X, y, 2), lambda: model.evaluate(X), lambda: model.neighbors(X, 9)]
for room in range(0, 120, 8):
    resource.setrlimit(resource.RLIMIT_AS, (used + room * 2**20, resource.RLIM_INFINITY))
    for call in calls:
        try: call(); print("done")
        except MemoryError: print("refused")
assert (model(X[:999]) == expected).all()
"""
    )
    assert set(printed.split()) == {"done", "refused"}


def test_results_too_large_for_any_machine_are_refused_at_once():
    model = NSM([[0, 0]], [0], 1)
    with pytest.raises(MemoryError):
        model(np.broadcast_to(0.0, (10**15, 2)))
    with pytest.raises(MemoryError):
        NSM(np.broadcast_to(0.0, (10**15, 2)), np.broadcast_to(0.0, 10**15), 1)


@linux_only
@pytest.mark.stress
def test_ten_million_samples_and_queries_take_only_the_memory_of_the_job():
    printed = run_python(
        """
import resource, numpy as np, nsmfast
random = np.random.default_rng(0)
X, Q = random.uniform(0, 10, (2, 10**7, 4)); y = np.sin(X[:, 0]) + np.sin(X[:, 3])
peak = lambda: 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
before = peak()
result = nsmfast.NSM(X, y, 2).evaluate(Q)
print((peak() - before - sum(a.nbytes for a in vars(result).values())) / (X.nbytes + y.nbytes))
truth = np.sin(Q[:, 0]) + np.sin(Q[:, 3])
assert (result.floor <= truth).all() and (truth <= result.ceiling).all()
assert result.ceiling[-1] == (y + 2 * np.sqrt(((X - Q[-1]) ** 2).sum(axis=1))).min()
""",
        timeout=900,
    )
    assert float(printed) < 3


@linux_only
@pytest.mark.stress
def test_an_index_of_more_than_two_billion_numbers():
    """The inputs are untouched pages, so only the index needs memory: 19 GB."""
    with open("/proc/meminfo") as file:
        if int(next(line for line in file if "MemAvailable" in line).split()[1]) < 20.5 * 2**20:
            pytest.skip("needs 21 GB of free memory")
    points = np.zeros((2**21 + 99, 1024))
    points[-1, -1] = 3
    space, labels = Space(points[0], None, 2, 1, 1, None), points[:, -1:].copy()
    index = Index(space, [Trees(space, points, labels, 0, None)])
    assert index.segments[0].by_metric[0].leaves.size > 2**31
    finish = Finish([Rule(1, 0, 1, 0, -9, 9)], np.array([3.0]), None, 1, 1024, 2, 1)
    for method in ("scan", "tree"):
        result = Engine(index, finish, method, (), None).evaluate(points[-1:])
        assert (result.floor, result.ceiling, result.nearest_index) == (3, 3, len(points) - 1)
