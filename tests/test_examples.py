"""The example scripts run."""

import runpy
import sys
from pathlib import Path

import cortex_m
import numpy as np
import pytest
from exact_mpc import cartpole
from scipy import linalg, optimize

ROOT = Path(__file__).parents[1]


@pytest.fixture
def run_example(tmp_path, monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        names = runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        return capsys.readouterr().out, names

    return run


def test_demo(run_example):
    printed, _ = run_example("demo.py")
    assert "L >= 1.3409" in printed and "numpy" in printed
    assert sorted(path.name for path in Path("output").iterdir()) == [
        "figure-1.png",
        "figure-2.png",
    ]


def test_silverbox(data_folder, run_example):
    printed, _ = run_example("silverbox.py", data_folder / "silverbox/SNLS80mV.mat")
    assert "L >= 2.4418753702444813\n" in printed
    assert "L =  3: error 3.745502 mV, mean width 38.211031 mV, 100.0% inside" in printed
    assert "L =  5: error 4.908047 mV, mean width 74.963034 mV" in printed
    assert "L = 10: error 5.957025 mV, mean width 158.791015 mV" in printed


@pytest.mark.skipif(not cortex_m.available(), reason="no Arm compiler or emulator")
def test_embedded_mpc(run_example):
    _, names = run_example("embedded_mpc.py", 12_000)
    assert names["export"].flash_bytes <= 16_000 and Path("output/embedded-mpc.png").exists()
    assert abs(names["excess"]).max() <= 0.005
    assert abs(names["states"][:, -1]).max() < 1e-3 and abs(names["forces"]).max() <= 10


def test_the_exact_mpc_minimises_the_simulated_cost():
    """The oracle simulates the plant, and leaves the rest to a general least-squares solver."""
    mpc, roots = cartpole, np.sqrt([10, 1, 10, 1])
    terminal = linalg.solve_discrete_are(mpc.A, mpc.B[:, None], np.diag(roots**2), [[0.05]])

    def residuals(plan, state):
        terms = [np.sqrt(0.05) * plan]
        for u in plan:
            terms.append(roots * state)
            state = mpc.step(state, u)
            terms.append([np.sqrt(200) * max(abs(state[1]) - 1.5, 0)])
        return np.concatenate([*terms, linalg.cholesky(terminal) @ state])

    for state in np.random.default_rng(0).uniform(*np.transpose(mpc.domain), (8, 4)):
        best = optimize.least_squares(
            residuals, np.zeros(20), bounds=(-10, 10), args=(state,), ftol=1e-14, xtol=1e-14
        )
        assert mpc(state) == pytest.approx(best.x[0], abs=1e-3)


def test_pendulum_mpc(run_example):
    _, names = run_example("pendulum_mpc.py")
    assert names["costs"]["true model"] == pytest.approx(77.97, abs=0.005)
    assert names["costs"]["learned model"] == pytest.approx(77.97, rel=0.01)
    assert names["converged"]["learned model"] == 30


def test_reactor_mpc(run_example):
    _, names = run_example("reactor_mpc.py")
    fault = names["FAULT"]
    assert names["solver"].failures == 0 and Path("output/reactor-mpc.png").exists()
    for run in names["runs"].values():
        assert (run.c <= 0.62).mean() >= 0.99
        assert min(run.c[:fault].max(), run.c[-100:].max()) > 0.59
        assert fault <= run.alarms[0] < fault + 40
        assert run.errors[-160:].std() < 0.7 * run.errors[fault : fault + 160].std()
