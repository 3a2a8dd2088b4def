"""Reads public data sets from a folder. docs/performance.md names their sources."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.io import loadmat

# Of the reactor of Hertneck et al.: where its law saturates, and the error that they ask for.
REACTOR_LIMITS, REACTOR_TOLERANCE = (0.030867, 2.020667), 0.0051


@dataclass(frozen=True)
class Series:
    """Records (u, y) to train and test on, with the usual lags."""

    train: tuple[np.ndarray, np.ndarray]
    test: tuple[np.ndarray, np.ndarray]
    output_lags: list[int]
    input_lags: list[int]
    given: int  # the first test rows, which start a free run and are not scored
    unit: str
    feedthrough: bool = False  # whether chosen lags may include u(t)

    def rows(self, record: tuple[np.ndarray, np.ndarray], first: int) -> tuple[np.ndarray, ...]:
        """Return the lagged rows and their labels, from the given time on."""
        u, y = record
        times = np.arange(first, len(y))
        columns = [y[times - lag] for lag in self.output_lags]
        return np.column_stack(columns + [u[times - lag] for lag in self.input_lags]), y[times]

    def table(self) -> tuple[np.ndarray, ...]:
        """Return X and y to train on, then X and y to test on."""
        first = max(self.output_lags + self.input_lags)
        return *self.rows(self.train, first), *self.rows(self.test, self.given)

    def free_run(self, predict: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Run a regressor of the lagged rows on its own predictions, over the scored steps."""
        u, run = self.test[0], self.test[1].copy()
        for t in range(self.given, len(run)):
            run[t] = predict(self.rows((u, run[: t + 1]), t)[0])[0]
        return run[self.given :]


def folder() -> Path | None:
    """Return the folder that NSMFAST_DATA names, if it is set."""
    return Path(os.environ["NSMFAST_DATA"]) if "NSMFAST_DATA" in os.environ else None


def silverbox(data: Path) -> Series:
    """Read an electronic Duffing oscillator (Wigren and Schoukens)."""
    file = loadmat(data / "silverbox/SNLS80mV.mat")
    u, y = 1000 * file["V1"].ravel(), 1000 * file["V2"].ravel()
    train, test = slice(40650, 105712), slice(105712, 127400)
    records = (u[train], y[train]), (u[test], y[test])
    return Series(*records, [1, 2], [0, 1, 2], 50, "mV", feedthrough=True)


def silverbox_arrow(data: Path) -> Series:
    """Read the same, with a test record whose amplitude grows past that of the training."""
    file, usual = loadmat(data / "silverbox/SNLS80mV.mat"), silverbox(data)
    return replace(usual, test=tuple(1000 * file[name].ravel()[100:40575] for name in ("V1", "V2")))


def emps(data: Path) -> Series:
    """Read a positioning stage with friction (Janot, Gautier and Brunot)."""
    files = [loadmat(data / f"emps/{name}.mat") for name in ("DATA_EMPS", "DATA_EMPS_PULSES")]
    train, test = ((file["vir"].ravel(), 1000 * file["qm"].ravel()) for file in files)
    return Series(train, test, [1, 2], [1, 2], 20, "mm")


def cascaded_tanks(data: Path) -> Series:
    """Read two water tanks that overflow (Schoukens, Mattsson, Wigren and Noël)."""
    path = data / "cascaded-tanks/dataBenchmark.csv"
    u_train, u_test, y_train, y_test = np.loadtxt(
        path, delimiter=",", skiprows=1, usecols=range(4)
    ).T
    return Series((u_train, y_train), (u_test, y_test), [1, 2, 3], [1, 2, 3], 50, "V")


def hair_dryer(data: Path) -> Series:
    """Read a heated air flow (the DaISy collection, KU Leuven)."""
    train, test = np.split(np.loadtxt(data / "hair-dryer/dryer.dat"), 2)
    return Series(tuple(train.T), tuple(test.T), [1, 2, 3], [2, 3, 4, 5], 5, "")


def heat_exchanger(data: Path) -> Series:
    """Read a liquid that steam heats (the DaISy collection, KU Leuven)."""
    train, test = np.split(np.loadtxt(data / "heat-exchanger/exchanger.dat")[:, 1:], [3000])
    return Series(tuple(train.T), tuple(test.T), [1, 2], [1, 2], 20, "", feedthrough=True)


def stirred_tank(data: Path) -> Series:
    """Read a simulated reactor with two outputs (the DaISy collection, KU Leuven)."""
    parts = np.split(np.loadtxt(data / "stirred-tank/cstr.dat"), [5000])
    train, test = ((part[:, 1], part[:, 2:]) for part in parts)
    return Series(train, test, [1, 2], [1, 2], 20, "")


def airfoil(data: Path) -> tuple[np.ndarray, ...]:
    """Read wind-tunnel noise (NASA): X and y to train on, then X and y to test on."""
    table = np.loadtxt(data / "airfoil/airfoil_self_noise.dat", skiprows=1)
    test = np.arange(len(table)) % 5 == 4
    return table[~test, :-1], table[~test, -1], table[test, :-1], table[test, -1]


def concrete(data: Path) -> tuple[np.ndarray, ...]:
    """Read the strength of concrete (the UCI repository), split as `airfoil` is."""
    return _shuffled_split(np.loadtxt(data / "concrete/data.txt"))


def power_plant(data: Path) -> tuple[np.ndarray, ...]:
    """Read a power plant's output (the UCI repository), split as `airfoil` is."""
    return _shuffled_split(np.loadtxt(data / "power-plant/data.txt"))


def _shuffled_split(table: np.ndarray) -> tuple[np.ndarray, ...]:
    train, test = np.split(
        np.random.default_rng(0).permutation(len(table)), [int(0.8 * len(table))]
    )
    return table[train, :-1], table[train, -1], table[test, :-1], table[test, -1]


def reactor_law(data: Path, seed: int) -> tuple[np.ndarray, ...]:
    """Return an MPC law at its feasible states, of which a random 10,000 are for the test."""
    table = loadmat(data / "reactor-law/dict_values_RMPC_python.mat")
    feasible = table["infeasible_points"].ravel() == 0
    states, law = table["X_evaluation"][feasible], table["fX_evaluation"].ravel()[feasible]
    test, train = np.split(np.random.default_rng(seed).permutation(len(law)), [10_000])
    return states[train], law[train], states[test], law[test]
