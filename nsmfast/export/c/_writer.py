"""Writes a model as C: the fixed runtime, with the model's tables in it."""

import json
import math
import os
import re
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from nsmfast._base.arguments import as_choice, as_identifier
from nsmfast._base.arrays import Floats
from nsmfast._base.files import write_files
from nsmfast._base.tables import Names
from nsmfast._model import NSM, parts_of, plain_model
from nsmfast.export.c._rounding import Allowance
from nsmfast.export.c._tables import Frame, arranged, tree_depth

BANNER = (
    "/* A Nonlinear Set Membership model, exported by nsmfast. Export it again to change it. */\n"
)
# Allowances, above what gcc needs for a Cortex-M even without optimising.
CODE_BYTES, FRAME_WORDS = 6144, 160


@dataclass(frozen=True)
class CExport:
    """What `to_c` wrote, and what it costs on a 32-bit microcontroller.

    Attributes
    ----------
    header, source : Path
    method : {"scan", "tree"}
    flash_bytes : int
        The tables, and an allowance for the code. The maths library comes on top.
    stack_bytes : int
        The most that a call needs, likewise.
    most_distances : int
        The most distances, to samples and to boxes, that one call can compute.
    """

    header: Path
    source: Path
    method: str
    flash_bytes: int
    stack_bytes: int
    most_distances: int

    def __str__(self) -> str:
        return (
            f"{self.source.name} ({self.method}): at most {self.flash_bytes:,} bytes of flash, "
            f"{self.stack_bytes:,} of stack, and {self.most_distances:,} distances a call"
        )


@dataclass(frozen=True)
class Real:
    """A floating-point type of C."""

    name: str
    dtype: type[np.floating[Any]]
    suffix: str
    furthest: float  # a coordinate whose square is still far from overflowing
    beyond: float  # above every label and distance

    def rounded(self, values: Any, towards: float | None = None) -> Floats:
        """Round to the nearest number of this type, or in a given direction."""
        with np.errstate(over="ignore", under="ignore"):
            nearest = np.asarray(values, np.float64).astype(self.dtype)
            if towards is not None:
                short = nearest < values if towards > 0 else nearest > values
                nearest = np.where(short, np.nextafter(nearest, self.dtype(towards)), nearest)
        return nearest.astype(np.float64)

    def literal(self, value: float) -> str:
        """Write a number of this type exactly."""
        if math.isinf(value):
            return "-" * (value < 0) + "NSM_INFINITY"
        return re.sub(r"\.?0*p", "p", float(value).hex()) + self.suffix


REALS = {
    "float64": Real("double", np.float64, "", 1e150, 1e300),
    "float32": Real("float", np.float32, "f", 1e17, 1e36),
}


def to_c(
    model: NSM,
    folder: str | os.PathLike[str],
    name: str = "nsm",
    dtype: DTypeLike = "float64",
    *,
    method: str | None = None,
) -> CExport:
    """Write ``<name>.h`` and ``<name>.c``, which define ``<name>_evaluate``.

    The code is C99 that needs only ``<math.h>``. It has no heap, recursion or mutable state.

    Parameters
    ----------
    model : NSM
    folder : str or path-like
        Made if it is missing. Only files of an earlier export are overwritten.
    name : str
        The prefix of every symbol.
    dtype : {"float64", "float32"}
        float64 agrees with Python to rounding. float32 uses no double arithmetic, and widens its
        bounds so that they enclose Python's, the rounding of the input included.
    method : {"scan", "tree", "auto"}, optional
        The scan visits every sample. The tree is usually far faster, but its worst case is a little
        longer. By default the model's own; "auto" takes the tree for more than 32·2^d samples.

    Returns
    -------
    CExport

    Raises
    ------
    ValueError
        If float32 cannot resolve the data.
    FileExistsError
        If a file of that name is there, and is not an export.
    """
    model, name = plain_model(model), as_identifier("name", name)
    if name.lower() == "math":
        raise ValueError('name must not be "math": its header would hide <math.h>')
    label = np.dtype(dtype).name if isinstance(dtype, type | np.dtype) else dtype
    real = REALS[as_choice("dtype", label, tuple(REALS))]
    frame = Frame.of(model, always_centred=real.dtype is np.float32)
    metrics, size, width = frame.points.shape
    method = as_choice("method", method or model.method, ("scan", "tree", "auto"))
    if method == "auto":
        method = "tree" if size > 32 * 2**width else "scan"
    depth = tree_depth(size) if method == "tree" else 0
    allowance = Allowance.of(model, frame) if real.dtype is np.float32 else None
    tables = _tables(model, frame, real, depth, allowance)
    macros = _macros(model, frame, real, depth, tables)
    declarations = _declarations(model, frame, real)
    texts = {
        ".h": _names_comment(model) + _filled("nsm.h", declarations, name),
        ".c": _filled("nsm.c", _definitions(macros, tables, real), name),
    }
    paths = {Path(folder, name + suffix): BANNER + text for suffix, text in texts.items()}
    for path in paths:
        if path.is_file() and not path.read_bytes().startswith(BANNER.strip().encode()):
            raise FileExistsError(f"{path} is not an export; move it, or pick another name")
    Path(folder).mkdir(parents=True, exist_ok=True)
    write_files({path: text.encode("ascii") for path, text in paths.items()})
    word, inputs = np.dtype(real.dtype).itemsize, len(model.origin)
    words = FRAME_WORDS + 2 * inputs + width + 4 * macros["COLUMNS"] * macros["SLOPES"]
    header, source = paths
    return CExport(
        header,
        source,
        method,
        flash_bytes=CODE_BYTES + word * sum(table.size for table in tables.values()),
        stack_bytes=word * words + (word + 4) * (depth + 1),
        most_distances=metrics * (size + 2 ** (depth + 1) - 2),
    )


def _tables(
    model: NSM, frame: Frame, real: Real, depth: int, allowance: Allowance | None
) -> dict[str, Floats]:
    samples, settings, geometry = (
        parts_of(model).samples,
        parts_of(model).settings,
        parts_of(model).geometry,
    )
    arrangements = [
        arranged(points, samples.residuals[:, columns], depth)
        for points, columns in zip(frame.points, geometry.columns, strict=True)
    ]
    slopes = frame.slopes[: 1 + (settings.margin != 1).any()]
    slopes = real.rounded(np.concatenate([slopes[:, c].ravel() for c in geometry.columns]), np.inf)
    with np.errstate(divide="ignore", over="ignore"):
        cones = np.c_[slopes, 1 / slopes]
    limits = [real.rounded(end, way) for end in settings.limits.T for way in (-np.inf, np.inf)]
    noise, magnitudes = settings.bound_noise, samples.magnitudes
    if model.check:  # then whatever crosses the bounds is rounding
        magnitudes = magnitudes + np.inf
    weights = np.vstack(list(frame.matrices)) if frame.mixed else np.diag(frame.matrices[0])[None]
    tables = {
        "rules": np.column_stack([noise, settings.shrink, settings.margin * magnitudes, *limits]),
        "cones": cones,
        "origin": model.origin[np.newaxis],
        "weights": weights,
        "samples": np.vstack([rows for rows, _ in arrangements]),
        "nodes": np.vstack([nodes for _, nodes in arrangements]),
    }
    if model.baseline is not None:
        tables["planes"] = np.array(
            [[*b.gains, b.at_origin, b.low, b.high] for b in geometry.output_baselines]
        )
    if allowance is not None:
        tables["position_errors"] = real.rounded(allowance.position, np.inf)
        tables["value_errors"] = real.rounded(allowance.value, np.inf)
    return {name: real.rounded(table) for name, table in tables.items()}


def _macros(
    model: NSM, frame: Frame, real: Real, depth: int, tables: dict[str, Floats]
) -> dict[str, Any]:
    metrics, size, width = frame.points.shape
    outputs = parts_of(model).geometry.outputs
    # Beyond 1e30 the norm is the maximum, to the last digit.
    norm = 1 if width == 1 else {1.0: 1, 2.0: 2}.get(model.p, 3 if model.p < 1e30 else 4)
    # A distance's relative error: the sum, and a few of pow's roundings, whose exponents are
    # rounded too, which costs up to the logarithm of the base.
    roundings = width + 8 + 8 * (norm == 3) + 200 * (model.exponent != 1)
    return {
        "INFINITY": "((nsm_real)INFINITY)",
        "MATH(function)": "function" + "##f" * bool(real.suffix),
        "SAMPLES": f"{size}L",
        "WIDTH": width,
        "COLUMNS": outputs // metrics,
        "SLOPES": len(tables["cones"]) // outputs,
        "DEPTH": depth,
        "NODES_SIZE": f"{tables['nodes'].size // metrics}L",
        "NORM": f"{norm} /* 1, 2, 3 for any other finite p, or 4 for infinity */",
        "P": model.p,
        "HOLDER": int(model.exponent != 1),
        "EXPONENT": model.exponent,
        "MIXED": int(frame.mixed),
        "CENTRED": int(frame.centred),
        "BASELINE": int("planes" in tables),
        "WIDENED": int("value_errors" in tables),
        "BLUR": roundings * float(np.finfo(real.dtype).eps),
        "BEYOND": real.beyond,
    }


def _definitions(macros: dict[str, Any], tables: dict[str, Floats], real: Real) -> str:
    lines = [
        f"#define NSM_{name} {real.literal(real.rounded(v).item()) if isinstance(v, float) else v}"
        for name, v in macros.items()
    ]
    structures = {
        "rules": ("nsm_rule", "{{{}, {}, {}, {{{}, {}}}, {{{}, {}}}}}"),
        "cones": ("nsm_cone", "{{{}, {}}}"),
    }
    for name, table in tables.items():
        kind, layout = structures.get(name, ("nsm_real", ", ".join(["{}"] * table.shape[1])))
        lines += ["", f"static const {kind} nsm_{name}[] = {{"]
        lines += [f"    {layout.format(*map(real.literal, row))}," for row in table.tolist()]
        lines.append("};")
    return "\n".join(lines)


def _declarations(model: NSM, frame: Frame, real: Real) -> str:
    """Return the header's sizes. No input up to the largest can make anything overflow."""
    gains = np.abs([b.gains for b in parts_of(model).geometry.output_baselines]).sum(axis=1).max()
    stretch = max(
        np.abs(frame.matrices).sum(axis=(1, 2)).max() / real.furthest, gains / real.beyond
    )
    largest = 1 / max(stretch, 1 / real.beyond)
    if max(np.abs(model.X).max(), np.abs(model.origin).max()) > largest:
        raise ValueError(f"the columns' scales differ too much for {real.name}; rescale them")
    return "\n".join(
        [
            f"typedef {real.name} nsm_real;",
            "",
            f"#define NSM_INPUTS {len(model.origin)}",
            f"#define NSM_OUTPUTS {parts_of(model).geometry.outputs}",
            f"#define NSM_LARGEST_INPUT {largest:.1e}{real.suffix}",
        ]
    )


def _names_comment(model: NSM) -> str:
    def listed(names: Names) -> str:
        # JSON leaves printable ASCII. Without * and ?, nothing ends a comment or is a trigraph.
        return json.dumps(list(map(str, names))).replace("*", r"\x2a").replace("?", r"\x3f")

    named = {"Inputs": model.input_names, "Outputs": model.output_names}
    return "".join(f"/* {title}: {listed(names)} */\n" for title, names in named.items() if names)


def _filled(file: str, generated: str, name: str) -> str:
    """Return a file of the runtime, with the generated part in it and under the model's name."""
    text = (resources.files("nsmfast.export.c") / "runtime" / file).read_text("ascii")
    prefixes = {"nsm": name, "NSM": name.upper()}
    text = text.replace("/* GENERATED */", generated)
    return re.sub(r"\b(nsm|NSM)(?=[_.])", lambda found: prefixes[found[0]], text)
