"""Some of a model is built when it is first needed, and threads may all need it at once."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from oracle import random_terms, sines

import nsmfast
from nsmfast._model import Bumps

THREADS = 4


def answers(model, Q, tolerance):
    return [
        model.interval(Q, 0.9),
        model.bounds_over(Q, Q + 0.1),
        model.bounds(Q, tolerance=tolerance),
        model.baseline(Q),
        model.predict_knn(Q, 3),
    ]


def test_threads_that_ask_a_new_model_get_what_one_thread_would(random):
    X, y, Q = sines(random, 200, 2, 50)
    trend = nsmfast.Trend(nsmfast.Affine([0, 0]), [[random_terms(random, Bumps, 2, 300)]])
    saved = pickle.dumps(nsmfast.fit(X, y, baseline=trend))
    tolerances = 0.1 * np.arange(1, THREADS + 1)  # a model keeps the engine of only the last one
    expected = [answers(pickle.loads(saved), Q, tolerance) for tolerance in tolerances]
    start = threading.Barrier(THREADS, timeout=60)

    def ask(model, tolerance):
        start.wait()
        return answers(model, Q, tolerance)

    with ThreadPoolExecutor(THREADS) as pool:
        for _ in range(10):
            found = pool.map(ask, [pickle.loads(saved)] * THREADS, tolerances)
            np.testing.assert_equal(list(found), expected)
