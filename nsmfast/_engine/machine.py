"""Choose the instruction set and the number of threads."""

import importlib
import math
import os
from pathlib import Path

from nsmfast._base.arguments import as_count
from nsmfast._engine import _core

INSTRUCTION_SETS = ("baseline", "avx2", "avx512")
TIME_PER_THREAD = 5e4  # nanoseconds; less is not worth waking a thread for


def use_instruction_set(widest: str) -> None:
    """Switch to the widest kernels that the processor runs, up to the named ones."""
    global instruction_set
    if widest not in INSTRUCTION_SETS:
        raise ValueError(f"NSMFAST_SIMD must be one of {INSTRUCTION_SETS}, not {widest!r}")
    allowed = INSTRUCTION_SETS[: INSTRUCTION_SETS.index(widest) + 1]
    instruction_set = [name for name in _core.supported_instruction_sets() if name in allowed][-1]
    _core.use_kernels(importlib.import_module(f"nsmfast._engine.kernels.{instruction_set}").kernels)


def cpu_quota(cgroup: Path = Path("/sys/fs/cgroup")) -> float:
    """Return the cores that a container allows, under either version of cgroups."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            quota, period = " ".join((cgroup / name).read_text() for name in names).split()
        except OSError:
            continue
        if quota not in ("max", "-1"):
            return math.ceil(int(quota) / int(period))
    return math.inf


def default_threads() -> int:
    """Return the cores that this process may use; OpenMP knows the affinity and its variables."""
    return int(min(_core.openmp_threads(), _quota, _most_threads))


def threads_for(requested: int | None, time: float) -> int:
    """Return how many threads a call gets that one would finish in the given nanoseconds."""
    if requested is not None:
        return min(as_count("threads", requested), _most_threads)
    if time < 2 * TIME_PER_THREAD:
        return 1
    return min(default_threads(), int(time / TIME_PER_THREAD))


def show_config() -> None:
    """Print the instruction set and the number of threads in use.

    The environment variable ``NSMFAST_SIMD`` (``baseline``, ``avx2`` or ``avx512``), read at
    import, sets the widest instruction set that may be chosen.
    """
    print(f"instruction set: {instruction_set}")
    print(f"supported here:  {', '.join(_core.supported_instruction_sets())}")
    print(f"threads:         {default_threads()}")


def _stay_on_one_thread() -> None:
    global _most_threads
    _most_threads = 1


instruction_set: str
use_instruction_set(os.environ.get("NSMFAST_SIMD") or INSTRUCTION_SETS[-1])
_quota = cpu_quota()
_most_threads = 4 * (os.cpu_count() or 1)  # OpenMP aborts the process if it cannot start a thread
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_stay_on_one_thread)  # GNU OpenMP hangs in a forked child
