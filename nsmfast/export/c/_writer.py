"""Writes a model's header and source, and says what they cost."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from nsmfast._base.arguments import as_choice, as_count, as_identifier
from nsmfast._base.arrays import Floats
from nsmfast._base.files import write_files
from nsmfast._engine import METHODS
from nsmfast._model import NSM, parts_of, plain_model
from nsmfast.dynamics import NARX, Lags, lags_of
from nsmfast.export._description import Description, describe
from nsmfast.export.c._check import CCheck, Original, check
from nsmfast.export.c._flash import flash_of
from nsmfast.export.c._program import Toolchain, Words
from nsmfast.export.c._reals import REALS, Real
from nsmfast.export.c._steps import step_flash, step_words
from nsmfast.export.c._tables import Layout, lay_out
from nsmfast.export.c._text import BANNER, header_text, source_text
from nsmfast.export.c._tree import tree_depth
from nsmfast.export.c._trials import given_points
from nsmfast.export.c._work import Work, measure_work, points_like_samples

SYSTEM_HEADERS = ("float", "math", "stdint")  # those that the runtime includes
SCAN_UP_TO = 32  # samples for each corner of the box; with more, "auto" takes the tree
LONG_BYTES = 4
FRAME_WORDS = 256  # an allowance, above what gcc needs for a Cortex-M even without optimising


@dataclass(frozen=True)
class CExport:
    """What `to_c` wrote, and what it costs on a 32-bit microcontroller.

    Attributes
    ----------
    header, source : Path
    method : {"scan", "tree"}
    flash_bytes : int
        The size of the tables and the code. It is a little more than gcc makes for a Cortex-M4F
        with -O2; -Os needs less. It leaves out the maths library, and any routines that stand in
        for floating-point hardware.
    stack_bytes : int
        The most that a call needs, without the maths library.
    most_distances : int
        The most distances that one call can compute, to samples and to the boxes of the search
        tree. The time of a call is roughly proportional to the distances that it computes.
    budget : int or None
        The cap that was asked for.
    work : Work
        Print it for a summary. It is measured when first read, and has ``mean_distances``, the mean
        number of distances that a call would compute with no budget; ``changed_share``, the share
        of calls whose result the budget changes; and ``prediction_change`` and ``bound_change``,
        the largest such changes.

    Examples
    --------
    >>> import nsmfast
    >>> model = nsmfast.NSM([0, 1, 2], [0, 1, 0], lipschitz=2)
    >>> export = nsmfast.export.to_c(model, "firmware", dtype="float32")
    >>> export.method, export.most_distances
    ('scan', 3)
    >>> export.flash_bytes < 2000
    True
    """

    header: Path
    source: Path
    method: str
    flash_bytes: int
    stack_bytes: int
    most_distances: int
    budget: int | None
    _measure: Callable[[], Work] = field(repr=False, compare=False)
    _original: Original = field(repr=False, compare=False)

    @cached_property
    def work(self) -> Work:
        """The mean work of a call, and what the budget changes."""
        return self._measure()

    def check(
        self,
        compiler: str | os.PathLike[str] = "cc",
        flags: Words = "-O2",
        *,
        points: ArrayLike | None = None,
        runner: Words = (),
        timeout: float = 600,
    ) -> CCheck:
        """Compile the exported files, run them, and compare their results with Python's.

        It tests the predictions, the bounds, the refusal of bad inputs, and a NARX's step
        functions. It uses the files as they now are on disk, and builds in a temporary folder.

        Parameters
        ----------
        compiler : str or path-like
            The name or the path of a compiler that takes files, ``-o`` and ``-lm`` as gcc does.
        flags : str or sequence of str
            The compiler's options. A string is split at spaces, except within quotes.
        points : array_like or DataFrame, (M, d), optional
            By default about 1,000: at, beside and between the samples, and outside their box.
        runner : str or sequence of str
            For a cross compiler: the command, such as an emulator, that runs the compiled program
            and passes on what it prints. The program's path is appended to it.
        timeout : float
            The seconds that the compiler, and then the program, may take.

        Returns
        -------
        CCheck

        Raises
        ------
        RuntimeError
            If the code does not compile, crashes, or disagrees with Python.
        FileNotFoundError
            If the compiler, the runner or a file of the export is missing.

        Examples
        --------
        >>> import nsmfast
        >>> model = nsmfast.NSM([0, 1, 2], [0, 1, 0], lipschitz=2)
        >>> export = nsmfast.export.to_c(model, "firmware", dtype="float32")
        >>> export.check("gcc", flags="-Os").largest_difference < 1e-6
        True
        """
        toolchain = Toolchain(compiler, flags, runner, timeout)
        return check(self._original, self.source, toolchain, points)

    def __str__(self) -> str:
        costs = (
            f"{self.source.name} ({self.method}): at most {self.flash_bytes:,} bytes of flash, "
            f"{self.stack_bytes:,} of stack, and {self.most_distances:,} distances a call"
        )
        return costs if self.budget is None else f"{costs}.\n{self.work}"


def to_c(
    model: NSM,
    folder: str | os.PathLike[str],
    name: str = "nsm",
    dtype: DTypeLike = "float64",
    *,
    method: str | None = None,
    budget: int | None = None,
    points: ArrayLike | None = None,
) -> CExport:
    """Write the model as C, for a microcontroller or a real-time loop.

    The files are ``<name>.h`` and ``<name>.c``, and they define ``<name>_evaluate``. The code is
    C99 that needs only the maths library. It has no heap, recursion or mutable state, and never
    computes with an infinity or a NaN. Both files are written, or neither.

    Parameters
    ----------
    model : NSM
        Or a fitted `NSMRegressor`, or a NARX. A NARX also gets ``<name>_reset``, ``<name>_predict``
        and ``<name>_push``, which keep its lagged values in a ``<name>_state``.
    folder : str or path-like
        Made if it is missing. Only files of an earlier export are overwritten.
    name : str
        The prefix of every symbol.
    dtype : {"float64", "float32"}
        float64 agrees with Python to rounding. float32 uses no double arithmetic, and widens its
        bounds so that they enclose Python's, even after the input is rounded to float32.
    method : {"scan", "tree", "auto"}, optional
        The scan visits every sample. The tree is usually far faster, but its worst case is a little
        longer. By default the model's own; "auto" takes the tree for more than 32·2^d samples.
    budget : int, optional
        Limits the time of a call, as the most distances that it may compute. The call searches the
        nearest samples first, and answers from those that it reached. So its bounds may be wider
        than Python's, but still enclose them. Twice ``work.mean_distances`` is a good start.
    points : array_like, (n, d), optional
        Inputs such as the firmware will meet, at which the result's `work` is measured. By default,
        2,000 points that are spread as the samples are.

    Returns
    -------
    CExport

    Raises
    ------
    ValueError
        If float32 has too few digits for the data.
    FileExistsError
        If a file of that name is there, and is not an export.

    Examples
    --------
    >>> import nsmfast
    >>> model = nsmfast.NSM([[0, 0], [4, 0], [0, 3]], [0, 2, 1], lipschitz=1)
    >>> export = nsmfast.export.to_c(model, "firmware", name="valve", dtype="float32")
    >>> export.header.name, export.source.name
    ('valve.h', 'valve.c')
    >>> "valve_evaluate" in export.header.read_text("ascii")
    True
    """
    lags, model, name = _lags(model), plain_model(model), as_identifier("name", name)
    if name.lower() in SYSTEM_HEADERS:
        raise ValueError(f'name must not be "{name}": its header would hide <{name.lower()}.h>')
    real, description = _real(dtype), describe(parts_of(model))
    metrics, size, width = description.points.shape
    budget = None if budget is None else _checked_budget(budget, description, method)
    too_many = budget is not None and budget < metrics * size
    method, whole_depth = _search(description, "tree" if too_many else method or model.method)
    depth, cap = whole_depth, 0
    most = metrics * (size + 2 ** (depth + 1) - 2)  # every sample, and every node but the root
    if budget is not None and budget < most:
        # Each level takes two distances, and the way down must leave one for a sample.
        depth, cap, most = min(depth, (budget // metrics - 1) // 2), budget, budget
    layout = lay_out(description, real, depth, cap)
    Q = None if points is None else given_points(points, description, layout.largest_input)
    header, source = Path(folder, f"{name}.h"), Path(folder, f"{name}.c")
    _write(
        {
            header: header_text(description, layout, real, name, lags),
            source: source_text(layout, real, name, lags),
        }
    )

    # On the stack: the input and its sizes, the point, and two winners of two numbers a channel.
    words = FRAME_WORDS + 2 * description.inputs + width + 4 * layout.channels
    words += layout.trend.stack_words + step_words(lags)
    return CExport(
        header,
        source,
        method,
        flash_bytes=flash_of(description, layout, real) + step_flash(lags),
        stack_bytes=real.bytes * words + (real.bytes + LONG_BYTES) * (depth + 1),
        most_distances=most,
        budget=budget,
        _measure=partial(_measure, model, real, layout, whole_depth, Q),
        _original=Original(model, lags, real, layout.largest_input, has_budget=cap > 0),
    )


def flash_bytes(model: NSM, dtype: DTypeLike = "float64") -> int:
    """Return the `flash_bytes` that `to_c` reports by default, without writing anything.

    It refuses what `to_c` would.
    """
    lags, model, real = _lags(model), plain_model(model), _real(dtype)
    description = describe(parts_of(model))
    _, depth = _search(description, model.method)
    return flash_of(description, lay_out(description, real, depth), real) + step_flash(lags)


def _lags(model: object) -> Lags | None:
    return lags_of(model) if isinstance(model, NARX) else None


def _real(dtype: DTypeLike) -> Real:
    label = np.dtype(dtype).name if isinstance(dtype, type | np.dtype) else dtype
    return REALS[as_choice("dtype", label, tuple(REALS))]


def _search(model: Description, method: str) -> tuple[str, int]:
    """Return "scan" or "tree", and the tree's depth."""
    _, size, width = model.points.shape
    method = as_choice("method", method, METHODS)
    if method == "auto":
        method = "tree" if size > SCAN_UP_TO * 2**width else "scan"
    return method, tree_depth(size) if method == "tree" else 0


def _checked_budget(budget: int, model: Description, method: str | None) -> int:
    metrics, size, _ = model.points.shape
    if isinstance(budget, bool):
        raise TypeError(f"budget must be a number of distances, not {budget}")
    budget = as_count("budget", budget)
    if budget < metrics:
        raise ValueError(f"budget must be at least {metrics}: each output has a search of its own")
    if method is not None:
        as_choice("method", method, METHODS)
    if method == "scan" and budget < metrics * size:
        raise ValueError(
            f"a scan computes all {metrics * size:,} distances, which is over the budget of "
            f'{budget:,}; leave out method="scan", so that the nearest samples come first'
        )
    return budget


def _measure(model: NSM, real: Real, layout: Layout, whole_depth: int, Q: Floats | None) -> Work:
    description = describe(parts_of(model))
    Q = points_like_samples(description) if Q is None else Q
    baseline = np.zeros(len(Q)) if model.baseline is None else model.baseline(Q)
    whole = lay_out(description, real, whole_depth) if layout.constants["BUDGET"] else layout
    return measure_work(description, whole, layout, Q, baseline.reshape(len(Q), -1))


def _write(texts: dict[Path, str]) -> None:
    for path in texts:
        if path.is_file() and not path.read_bytes().startswith(BANNER.encode()):
            raise FileExistsError(f"{path} is not an export; move it, or pick another name")
        path.parent.mkdir(parents=True, exist_ok=True)
    write_files({path: text.encode("ascii") for path, text in texts.items()})
