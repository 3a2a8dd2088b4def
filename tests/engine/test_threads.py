"""Python's own threads, with the GIL and without it."""

import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from oracle import assert_same_bits, random_terms, run_python, sines

import nsmfast
from nsmfast import NSM
from nsmfast._model import Bumps, parts_of

THREADS = 6


def test_python_threads_share_a_model(random):
    X, y, Q = sines(random, 5000, 3, 2000)
    model = NSM(X, y, 2)
    with ThreadPoolExecutor(8) as pool:
        for result in pool.map(model.evaluate, [Q] * 16):
            assert_same_bits(result, model.evaluate(Q))
        np.testing.assert_array_equal(list(pool.map(model, Q)), model(Q))


def test_the_gil_is_released(random):
    X, y, Q = sines(random, 20_000, 24, 2000)
    evaluator, answers = parts_of(NSM(X, y, 9, check=False)).engine, np.full(len(Q), np.nan)
    worker = threading.Thread(target=evaluator.fill, args=(Q, [answers], 1, None))
    worker.start()
    seen = set()
    while worker.is_alive():
        seen.add(int(np.isnan(answers).sum()))
    assert seen - {0, len(Q)}


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="this Python has a GIL")
def test_a_free_threaded_python_stays_so():
    code = (
        "import sys, nsmfast\n"
        "from nsmfast._engine import machine\n"
        "for name in machine.usable_instruction_sets(): machine.use_instruction_set(name)\n"
        "print(sys._is_gil_enabled())"
    )
    assert run_python(code).strip() == "False"


CALLS = {
    "points": lambda model, Q: [model(point) for point in Q],
    "bounds": lambda model, Q: model.bounds(Q),
    "gradient": lambda model, Q: model.gradient(Q),
    "interval": lambda model, Q: model.interval(Q),
    "neighbours": lambda model, Q: model.neighbors(Q, 3),
    "boxes": lambda model, Q: model.bounds_over(Q, Q + 0.1),
    "smoothed": lambda model, Q: model.smoothed(0.01).predict(Q),
    "more samples": lambda model, Q: model.with_samples(Q[:9], model(Q[:9])).predict(Q),
    "tolerances": lambda model, Q: [model.bounds(Q, tolerance=t) for t in (0.1, 0.2, 0.3)],
    "baseline": lambda model, Q: model.baseline(Q),
    "other settings": lambda model, Q: model.replace(margin=3).bounds(Q),
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    random = np.random.default_rng(0)
    X, y, Q = sines(random, 200, 2, 50)
    trend = nsmfast.Trend(nsmfast.Affine([0, 0]), [[random_terms(random, Bumps, 2, 300)]])
    path = tmp_path_factory.mktemp("threads") / "model.nsm"
    nsmfast.fit(X, y, baseline=trend).save(path)
    return path, Q


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_threads_make_a_models_first_call_together(call, saved):
    """Whatever a model works out only when it is first asked, they all race for."""
    path, Q = saved
    expected, start = call(nsmfast.load(path), Q), threading.Barrier(THREADS, timeout=60)

    def race(model):
        start.wait()
        return call(model, Q)

    with ThreadPoolExecutor(THREADS) as pool:
        for _ in range(10):
            for answer in pool.map(race, [nsmfast.load(path)] * THREADS):
                np.testing.assert_array_equal(answer, expected)
