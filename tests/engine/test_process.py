"""Living in a process with threads, forks, signals and other libraries."""

import copy
import io
import os
import pickle
import sys
import tracemalloc

import joblib
import numpy as np
import pandas as pd
import pytest
from compiled import run
from oracle import SLOW_MODEL, assert_same_bits, run_python, seconds_to_stop, sines

from nsmfast import NSM, FalsifiedError
from nsmfast._base import progress


def test_pickle_deepcopy_and_joblib(random):
    X, y, Q = sines(random, 300, 2)
    frame = pd.DataFrame(X, columns=["a", "b"])
    model = NSM(frame, y, 0.1, p=3, weights=[1, 2], baseline="affine", limits=(-1, 1), check=False)
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert_same_bits(twin.evaluate(Q), model.evaluate(Q))
        assert (twin.input_names, twin.baseline, twin.check) == (("a", "b"), model.baseline, False)
    parts = joblib.Parallel(n_jobs=2)(joblib.delayed(model)(part) for part in np.split(Q, 2))
    np.testing.assert_array_equal(np.concatenate(parts), model(Q))


def test_the_error_pickles():
    with pytest.raises(FalsifiedError) as caught:
        NSM([0, 1], [[0, 0], [0, 2]], 1)
    assert "output 1" in str(pickle.loads(pickle.dumps(caught.value)))


@pytest.mark.skipif(os.name != "posix", reason="needs fork")
def test_a_fork_after_a_threaded_call_does_not_hang():
    run_python(
        SLOW_MODEL + "import multiprocessing\n"
        "def ask(Q): return model.predict(Q, threads=2)\n"
        "expected = ask(X[:200])\n"
        "with multiprocessing.get_context('fork').Pool(2) as pool:\n"
        "    assert (pool.map(ask, [X[:200]] * 2)[1] == expected).all()"
    )


@pytest.mark.skipif(sys.platform != "linux", reason="only GNU OpenMP hangs")
def test_a_forked_child_may_be_the_first_to_import(tmp_path):
    (tmp_path / "other.c").write_text(
        "int work(void) { int n = 0;\n"
        "#pragma omp parallel num_threads(2) reduction(+:n)\n"
        "n += 1;\nreturn n; }\n"
    )
    run("gcc", "-fopenmp", "-shared", "-fPIC", tmp_path / "other.c", "-o", tmp_path / "other.so")
    run_python(
        "import ctypes, os, signal\n"
        f"assert ctypes.CDLL({str(tmp_path / 'other.so')!r}).work() == 2\n"
        "if os.fork(): raise SystemExit(os.wait()[1] != 0)\n"
        "signal.alarm(20)" + SLOW_MODEL + "model.predict(X[:200], threads=2)"
    )


def test_a_process_that_was_not_forked_keeps_its_threads():
    code = "from nsmfast._engine import machine; print(machine.threads_for(2, 0))"
    assert run_python(code).strip() == "2"


@pytest.mark.parametrize(
    "call",
    [
        "model.predict(np.tile(X, (20, 1)), threads=1)",
        "model.predict(np.tile(X, (20, 1)), threads=2)",
        "nsmfast.smallest_lipschitz(np.tile(X, (9, 1)), np.tile(X.std(axis=1), 9))",
    ],
)
def test_ctrl_c_stops_a_long_call_and_the_model_lives_on(call):
    assert seconds_to_stop(SLOW_MODEL, call, "assert model(X[5]) == X[5, 0]", delay=0.7) < 0.5


def test_progress_is_shown_when_asked_for_and_not_off_a_terminal(capsys, random):
    X, y, Q = sines(random, 100, 2)
    model = NSM(X, y, 2)
    model(Q)
    assert capsys.readouterr().err == ""
    model(Q, progress=True)
    assert "evaluating" in capsys.readouterr().err


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.mark.parametrize(
    ("kind", "shown"), [(Terminal, True), (Notebook, True), (io.StringIO, False)]
)
def test_a_long_call_shows_a_bar_where_someone_watches(kind, shown, monkeypatch):
    monkeypatch.setattr(sys, "stderr", kind())
    with progress.Progress("working", None) as bar:
        bar(0.1)
        assert not sys.stderr.getvalue()
        monkeypatch.setattr(progress, "PATIENCE_SECONDS", -1)
        bar(0.5)
    assert ("working" in sys.stderr.getvalue()) == shown


@pytest.mark.parametrize("show", [None, True])
@pytest.mark.parametrize("closed", [False, True])
def test_a_program_needs_no_console(closed, show, monkeypatch):
    stream = Terminal()
    stream.close()
    monkeypatch.setattr(sys, "stderr", stream if closed else None)
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", -1)
    with progress.Progress("working", show) as bar:
        bar(0.5)


def test_memory_is_the_results_and_a_constant(random):
    model = NSM(*sines(random, 1000, 2)[:2], 2)
    Q = random.random((4_000_000, 2), dtype=np.float32)
    tracemalloc.start()
    answers = model(Q)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < answers.nbytes + 24e6


def test_importing_is_light_and_leaves_subnormals_alone():
    modules, half = run_python(
        "import sys, nsmfast; print(list(sys.modules)); print(sys.float_info.min / 2)"
    ).splitlines()
    assert float(half) == sys.float_info.min / 2 > 0
    assert not any(f"'{name}'" in modules for name in ("scipy", "sklearn", "matplotlib", "casadi"))
