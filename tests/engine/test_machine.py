"""Choosing kernels and threads, beside other libraries' OpenMP."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import threadpoolctl
from compiled import run
from oracle import SLOW_MODEL, run_python

import nsmfast
from nsmfast._engine import _core, machine


def test_only_kernels_that_were_built_are_chosen(tmp_path):
    package = Path(nsmfast.__file__).parent
    shutil.copytree(package, tmp_path / "nsmfast", ignore=shutil.ignore_patterns("avx*"))
    if (bundled := package.with_suffix(".libs")).exists():
        shutil.copytree(bundled, tmp_path / bundled.name)
    shown = run_python(
        "import nsmfast; assert nsmfast.NSM([0, 2], [0, 2], 1)(1) == 1; nsmfast.show_config()",
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
    )
    assert "instruction set: baseline\nsupported here:  baseline\n" in shown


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
        f"import {order}" + SLOW_MODEL + "before = model(X[:99], threads=2)\n"
        "sklearn.cluster.KMeans(3, n_init=1).fit(X[:2000])\n"
        "assert (model(X[:99], threads=2) == before).all()"
    )


def llvm_openmp():
    """The libomp that a Mac's build uses, or elsewhere that of clang."""
    if sys.platform == "darwin":
        return next(
            i["filepath"] for i in threadpoolctl.threadpool_info() if i["prefix"] == "libomp"
        )
    found = Path(run("clang", "-print-file-name=libomp.so.5").strip())
    if not found.exists():
        pytest.skip("clang has no libomp")
    return found


def test_a_second_libomp_does_not_end_the_process_on_a_mac(tmp_path):
    """Elsewhere the process is told that it is on a Mac. scikit-learn would hide the fault."""
    copies = [str(shutil.copy(llvm_openmp(), tmp_path / name)) for name in ("one", "two")]
    start = f"import ctypes\nfor copy in {copies}: ctypes.CDLL(copy).omp_get_max_threads()"
    clean = {name: value for name, value in os.environ.items() if not name.startswith("KMP_")}
    with pytest.raises(AssertionError, match="Error #15"):
        run_python(start, env=clean)
    on_a_mac = "import sys, numpy, narwhals; sys.platform = 'darwin'; import nsmfast\n"
    run_python(on_a_mac + start, env=clean)
