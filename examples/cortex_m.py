"""Builds programs for a Cortex-M and runs them in qemu, which gives answers and instruction counts.

On Debian it needs gcc-arm-none-eabi, libnewlib-arm-none-eabi and qemu-system-arm.
"""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

BOARD = Path(__file__).resolve().parent / "board"
COMPILER, EMULATOR = "arm-none-eabi-gcc", "qemu-system-arm"
CORES = {"m4": ("mps2-an386", "fpv4-sp-d16"), "m7": ("mps2-an500", "fpv5-d16")}


def available() -> bool:
    """Return whether the compiler and the emulator are installed."""
    return bool(shutil.which(COMPILER) and shutil.which(EMULATOR))


def flags(core: str) -> list[str]:
    """Return the compiler's options for a core."""
    return [f"-mcpu=cortex-{core}", "-mthumb", "-mfloat-abi=hard", f"-mfpu={CORES[core][1]}", "-O2"]


def run(core: str, sources: Sequence[Path], numbers: np.ndarray, *options: str) -> np.ndarray:
    """Run a program that reads the given numbers, and return those that it writes."""
    paths = [source.resolve() for source in (*sources, BOARD / "board.c")]
    build = [COMPILER, *flags(core), *options, *(f"-I{path.parent}" for path in paths), *paths]
    link = ["-nostartfiles", "--specs=rdimon.specs", f"-T{BOARD}/memory.ld", "-Wl,--gc-sections"]
    machine = [EMULATOR, "-M", CORES[core][0], "-nodefaults", "-display", "none", "-semihosting"]
    with tempfile.TemporaryDirectory() as folder:
        np.asarray(numbers, "<f8").tofile(Path(folder, "input"))
        for command in (
            [*build, *link, "-lm", "-o", "program"],
            [*machine, "-icount", "shift=5", "-kernel", "program"],
        ):
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
            if done.returncode:
                raise RuntimeError(f"{command[0]} ended with {done.returncode}: {done.stderr}")
        return np.fromfile(Path(folder, "output"), "<f8")


def evaluate(
    core: str, sources: Sequence[Path], Q: np.ndarray, *options: str
) -> tuple[np.ndarray, np.ndarray]:
    """Return an export's prediction, floor and ceiling, (3, M, k), and each call's instructions."""
    rows = run(core, [BOARD / "evaluate.c", *sources], Q, *options).reshape(len(Q), -1)
    return rows[:, :-1].reshape(len(Q), 3, -1).swapaxes(0, 1), rows[:, -1]
