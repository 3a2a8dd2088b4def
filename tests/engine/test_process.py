"""Living in a process with threads, forks, signals and other libraries."""

import copy
import io
import os
import pickle
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import pytest
import threadpoolctl
from compiled import run
from oracle import assert_same_bits, run_python, sines

import nsmfast
from nsmfast import NSM, FalsifiedError
from nsmfast._base import progress
from nsmfast._engine import _core, machine
from nsmfast._model import parts_of

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")
SETUP = """
import numpy as np, nsmfast
X = np.random.default_rng(0).random((20_000, 24))
model = nsmfast.NSM(X, X[:, 0], 2, check=False)
"""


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


@posix_only
def test_a_fork_after_a_threaded_call_does_not_hang():
    run_python(
        SETUP + "import multiprocessing\n"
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
        "signal.alarm(20)" + SETUP + "model.predict(X[:200], threads=2)"
    )


def test_a_process_that_was_not_forked_keeps_its_threads():
    code = "from nsmfast._engine import machine; print(machine.threads_for(2, 0))"
    assert run_python(code).strip() == "2"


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


@posix_only
@pytest.mark.parametrize(
    "call",
    [
        "model.predict(np.tile(X, (20, 1)), threads=1)",
        "model.predict(np.tile(X, (20, 1)), threads=2)",
        "nsmfast.smallest_lipschitz(np.tile(X, (9, 1)), np.tile(X.std(axis=1), 9))",
    ],
)
def test_ctrl_c_stops_a_long_call_and_the_model_lives_on(call):
    delay = run_python(
        SETUP + "import signal, time\n"
        "signal.signal(signal.SIGALRM, signal.default_int_handler)\n"
        "signal.setitimer(signal.ITIMER_REAL, 0.7); due = time.monotonic() + 0.7\n"
        f"try: {call}\n"
        "except KeyboardInterrupt: print(time.monotonic() - due)\n"
        "assert model(X[5]) == X[5, 0]"
    )
    assert float(delay) < 0.5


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


@pytest.mark.parametrize("name", machine.usable_instruction_sets())
def test_the_environment_limits_the_instruction_set_and_the_threads(name):
    environment = os.environ | {"NSMFAST_SIMD": name, "OMP_NUM_THREADS": "1"}
    shown = run_python("import nsmfast; nsmfast.show_config()", env=environment)
    assert f"instruction set: {name}\n" in shown and shown.split()[-1] == "1"


def test_an_unknown_instruction_set_is_refused():
    with pytest.raises(ValueError, match="NSMFAST_SIMD"):
        machine.use_instruction_set("sse9")


def test_threadpoolctl_is_respected(capsys):
    with threadpoolctl.threadpool_limits(1):
        nsmfast.show_config()
    assert capsys.readouterr().out.split()[-1] == "1"


def version_1(group, quota):
    return {f"{group}/cpu.cfs_quota_us": f"{quota}\n", f"{group}/cpu.cfs_period_us": "100\n"}


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "max 100000\n"}, np.inf),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, np.inf),
        ({}, np.inf),
        *(({"cpu.max": text}, np.inf) for text in ("", "1", "a b", "1 0", "0 1", "1 2 3")),
        ({"own": "0::/a/b\n", "a/b/cpu.max": "300 100", "c/cpu.max": "100 100"}, 3),
        ({"own": "0::/a/b\n", "a/b/cpu.max": "300 100", "a/cpu.max": "200 100"}, 2),
        ({"own": "nonsense\n0::/hidden\n", "cpu.max": "200 100"}, 2),
        ({"own": "3:cpu,cpuacct:/a/b\n"} | version_1("cpu/a/b", 400), 4),
        ({"own": "3:cpuset:/a\n2:cpu:/b\n"} | version_1("cpu/a", 400), np.inf),
    ],
)
def test_a_container_quota_is_respected(files, cores, tmp_path, monkeypatch):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert machine.cpu_quota(tmp_path, tmp_path / "own") == cores
    monkeypatch.setattr(machine, "_quota", cores)
    assert machine.threads_for(None, 1e12) == min(cores, _core.openmp_threads())


@pytest.mark.parametrize("order", ["nsmfast, sklearn.cluster", "sklearn.cluster, nsmfast"])
def test_another_openmp_runtime(order):
    run_python(
        f"import {order}" + SETUP + "before = model(X[:99], threads=2)\n"
        "sklearn.cluster.KMeans(3, n_init=1).fit(X[:2000])\n"
        "assert (model(X[:99], threads=2) == before).all()"
    )


def test_importing_is_light_and_leaves_subnormals_alone():
    modules, half = run_python(
        "import sys, nsmfast; print(list(sys.modules)); print(sys.float_info.min / 2)"
    ).splitlines()
    assert float(half) == sys.float_info.min / 2 > 0
    assert not any(f"'{name}'" in modules for name in ("scipy", "sklearn", "matplotlib", "casadi"))
