"""Choose the instruction set and the number of threads."""

import importlib.util
import math
import os
import sys
from pathlib import Path, PurePosixPath

from nsmfast._base.arguments import as_count
from nsmfast._engine import _core

INSTRUCTION_SETS = ("baseline", "avx2", "avx512")
KERNELS = "nsmfast._engine.kernels"
TIME_PER_THREAD = 5e4  # nanoseconds; less is not worth waking a thread for
FORKED_WITHOUT_EXEC = 0x40  # among the flags that Linux keeps for a process


def usable_instruction_sets() -> list[str]:
    """Return those that the processor runs and whose kernels were built, the narrowest first."""
    supported = _core.supported_instruction_sets()
    return [name for name in supported if importlib.util.find_spec(f"{KERNELS}.{name}")]


def use_instruction_set(widest: str) -> None:
    """Switch to the widest usable kernels, up to the named ones."""
    global instruction_set
    if widest not in INSTRUCTION_SETS:
        raise ValueError(f"NSMFAST_SIMD must be one of {INSTRUCTION_SETS}, not {widest!r}")
    allowed = INSTRUCTION_SETS[: INSTRUCTION_SETS.index(widest) + 1]
    instruction_set = [name for name in usable_instruction_sets() if name in allowed][-1]
    _core.use_kernels(importlib.import_module(f"{KERNELS}.{instruction_set}").kernels)


def _read(path: Path) -> str:
    """Return what the system says in a file, or nothing where it has no such file."""
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def cpu_quota(
    root: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")
) -> float:
    """Return the fewest cores that this process's cgroup, or any above it, allows."""
    groups = [PurePosixPath()]
    for line in _read(membership).splitlines():
        controllers, _, name = line.partition(":")[2].partition(":")
        if not controllers or "cpu" in controllers.split(","):  # version 2 lists none
            own = PurePosixPath(name.lstrip("/"))
            groups += [own, *own.parents]
    quotas = [_cores(root / group, "cpu.max") for group in groups]
    version_1 = ("cpu.cfs_quota_us", "cpu.cfs_period_us")
    return min(quotas + [_cores(root / "cpu" / group, *version_1) for group in groups])


def _cores(group: Path, *files: str) -> float:
    """Return one cgroup's quota, from the files that hold its time and its period."""
    try:
        time, period = map(int, " ".join(_read(group / file) for file in files).split())
    except ValueError:  # "max", or nothing that can be read
        return math.inf
    return math.ceil(time / period) if time > 0 and period > 0 else math.inf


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

    Examples
    --------
    >>> import nsmfast
    >>> nsmfast.show_config()  # doctest: +ELLIPSIS
    instruction set: ...
    supported here:  baseline...
    threads:         ...
    """
    print(f"instruction set: {instruction_set}")
    print(f"supported here:  {', '.join(usable_instruction_sets())}")
    print(f"threads:         {default_threads()}")


def _is_forked() -> bool:
    """Return whether Linux says that this process is a copy of its parent."""
    after_name = _read(Path("/proc/self/stat")).rpartition(")")[2]
    if not after_name:
        return False
    _state, _parent, _group, _session, _terminal, _leader, flags, *_ = after_name.split()
    return bool(int(flags) & FORKED_WITHOUT_EXEC)


def _stay_on_one_thread() -> None:
    global _most_threads
    _most_threads = 1


# PyTorch and scikit-learn each bring their own libomp to a Mac. Without this, which scikit-learn
# sets too, the second copy to start ends the process.
if sys.platform == "darwin":
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "True")

instruction_set: str
use_instruction_set(os.environ.get("NSMFAST_SIMD") or INSTRUCTION_SETS[-1])
_quota = cpu_quota() if sys.platform == "linux" else math.inf
_most_threads = 4 * (os.cpu_count() or 1)  # OpenMP aborts the process if it cannot start a thread
# GNU OpenMP hangs in a forked child if any library of the parent's had used it.
if sys.platform == "linux" and _is_forked():
    _stay_on_one_thread()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_stay_on_one_thread)
