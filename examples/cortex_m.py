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


def execute(command: list, folder: str) -> str:
    """Run a tool in a folder, and return what it prints."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    if done.returncode:
        raise RuntimeError(f"{command[0]} ended with {done.returncode}: {done.stderr}")
    return done.stdout


def build(core: str, sources: Sequence[Path], folder: str, *options: str) -> None:
    """Compile and link "program" in a folder, leaving out whatever it never uses."""
    paths = [source.resolve() for source in sources]
    includes = [f"-I{path.parent}" for path in paths]
    link = ["-nostartfiles", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections", "-lm"]
    execute([COMPILER, *flags(core), *options, *includes, *paths, *link, "-o", "program"], folder)


def flash(core: str, sources: Sequence[Path], *options: str) -> int:
    """Return the bytes of flash that nsm_evaluate takes, with all that it calls."""
    with tempfile.TemporaryDirectory() as folder:
        build(core, sources, folder, *options, "--specs=nano.specs", "-Wl,--entry=nsm_evaluate")
        code, data = execute(["arm-none-eabi-size", "program"], folder).splitlines()[1].split()[:2]
    return int(code) + int(data)


def run(core: str, sources: Sequence[Path], numbers: np.ndarray, *options: str) -> np.ndarray:
    """Run a program that reads the given numbers, and return those that it writes."""
    board = ["--specs=rdimon.specs", f"-T{BOARD}/memory.ld"]
    machine = [EMULATOR, "-M", CORES[core][0], "-nodefaults", "-display", "none", "-semihosting"]
    with tempfile.TemporaryDirectory() as folder:
        np.asarray(numbers, "<f8").tofile(Path(folder, "input"))
        build(core, [*sources, BOARD / "board.c"], folder, *options, *board)
        execute([*machine, "-icount", "shift=5", "-kernel", "program"], folder)
        return np.fromfile(Path(folder, "output"), "<f8")


def evaluate(
    core: str, sources: Sequence[Path], Q: np.ndarray, *options: str
) -> tuple[np.ndarray, np.ndarray]:
    """Return an export's prediction, floor and ceiling, (3, M, k), and each call's instructions."""
    rows = run(core, [BOARD / "evaluate.c", *sources], Q, *options).reshape(len(Q), -1)
    return rows[:, :-1].reshape(len(Q), 3, -1).swapaxes(0, 1), rows[:, -1]


def closed_loop(
    core: str, source: Path, A: np.ndarray, B: np.ndarray, starts: np.ndarray, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """Run an export on x ← A·x + B·u. Return the states, (starts, steps, d), and the inputs."""
    runs = np.column_stack([starts, np.full(len(starts), steps)])
    numbers = np.concatenate([np.column_stack([A, B]).ravel(), runs.ravel()])
    rows = run(core, [BOARD / "closed_loop.c", source], numbers).reshape(len(starts), steps, -1)
    return rows[..., :-1], rows[..., -1]
