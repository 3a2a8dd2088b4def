"""The numbers that runtime/nsm.c reads: its tables, and the constants that shape its code."""

import warnings
from dataclasses import dataclass

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast.export._description import Description
from nsmfast.export.c._frame import Frame
from nsmfast.export.c._lean import lay_out_lean
from nsmfast.export.c._reals import Real
from nsmfast.export.c._rounding import blur, float32_allowance
from nsmfast.export.c._tree import build_tree
from nsmfast.export.c._trend import TrendLayout, lay_out_trend

MAXIMUM_NORM_FROM = 1e30  # a norm with a larger p is the maximum, to the last digit


@dataclass(frozen=True)
class Layout:
    """A model in the runtime's terms. Every number is finite, and exact in the chosen type."""

    tables: dict[str, Floats]  # each is named as in the runtime, and has two axes
    constants: dict[str, bool | int | float | str]
    largest_input: float
    channels: int  # how many pairs of winners one search keeps
    trend: TrendLayout


def lay_out(model: Description, real: Real, depth: int, budget: int = 0) -> Layout:
    """Return the layout of a model, or refuse one that the type cannot hold.

    A budget of 0 is none.
    """
    frame = Frame.of(model, always_centred=real.widened)
    metrics, size, width = frame.points.shape
    slopes = [frame.slopes]
    if (model.rules.margin != 1).any():
        slopes.append(frame.bound_slopes)
    trees = [
        build_tree(points, model.residuals[:, outputs], depth)
        for points, outputs in zip(frame.points, model.served, strict=True)
    ]
    trend = lay_out_trend(model, real)
    errors = _errors(model, frame, trend, real)  # first: it refuses what the others cannot hold
    largest_input = _largest_input(model, frame, trend, real)
    cones = _cones(model, slopes, real)
    lean = lay_out_lean(model, real.nearest(cones), real, capped=budget > 0)
    tables = {
        "rules": _rules(model, real),
        "cones": cones,
        **lean.tables,
        "origin": model.origin[np.newaxis],
        "weights": _weights(model, frame),
        "samples": np.vstack([tree.samples for tree in trees]),
        "nodes": np.vstack([tree.nodes for tree in trees]),
        **_baseline(model, real),
        **trend.tables(),
        **_domain(model, real),
        **errors,
    }
    columns = model.outputs // metrics
    constants: dict[str, bool | int | float | str] = {
        "SAMPLES": f"{size}L",
        "WIDTH": width,
        "COLUMNS": columns,
        "SLOPES": len(slopes),
        "DEPTH": depth,
        "NODES_SIZE": f"{trees[0].nodes.size}L",
        "NORM": _norm(model.p, width),
        "P": float(min(model.p, MAXIMUM_NORM_FROM)),
        "HOLDER": model.exponent != 1,
        "EXPONENT": float(model.exponent),
        "MIXED": model.mixed,
        "CENTRED": frame.centred,
        "BASELINE": model.baseline is not None,
        "DOMAIN": model.domain is not None,
        "WIDENED": real.widened,
        "BLUR": blur(model, real),
        # An input and the origin may lie on opposite sides; doubled again for room.
        "FURTHEST": float(real.down((4 * real.furthest) ** model.exponent)),
        "BEYOND": real.beyond,
        "CHECKED": bool(model.checked),
        "BUDGET": budget,
        **lean.constants,
        **trend.constants,
    }
    rounded = {name: real.nearest(table) for name, table in tables.items()}
    return Layout(rounded, constants, largest_input, columns * len(slopes), trend)


def _norm(p: float, width: int) -> str:
    if p == 1 or width == 1:
        return "NSM_SUM"
    if p == 2:
        return "NSM_EUCLIDEAN"
    return "NSM_GENERAL" if p < MAXIMUM_NORM_FROM else "NSM_MAXIMUM"


def _weights(model: Description, frame: Frame) -> Floats:
    if model.mixed:
        return frame.matrices.reshape(-1, model.inputs)
    return np.diag(frame.matrices[0])[np.newaxis]


def _rules(model: Description, real: Real) -> Floats:
    """Return an nsm_rule for each output."""
    rules = model.rules
    low, high = real.finite(rules.limits).T
    if low.max() > real.largest or high.min() < -real.largest:
        raise ValueError(f"the limits leave no value that a {real.name} export can hold")
    magnitudes = rules.margin * model.magnitudes + rules.bound_noise
    if model.checked:  # then only rounding can put the prediction outside the bounds
        magnitudes = np.full(model.outputs, real.beyond)
    limits = real.down(low), real.up(low), real.down(high), real.up(high)
    return np.column_stack([rules.bound_noise, rules.shrink, real.finite(magnitudes), *limits])


def _cones(model: Description, slopes: list[Floats], real: Real) -> Floats:
    """Return an nsm_cone for each channel of each metric."""

    def by_channel(rows: list[Floats]) -> Floats:
        return np.concatenate([row[outputs] for outputs in model.served for row in rows])

    slope = real.up(by_channel(slopes))
    top = by_channel([2 * np.abs(model.residuals).max(axis=0) + 1] * len(slopes))
    with np.errstate(divide="ignore", over="ignore"):
        longest = real.down(np.minimum(real.beyond / slope, 2 * real.beyond))
        # A gap between labels is under 2·top. The cap hides only gaps far below their rounding.
        inverse = np.minimum(1 / slope, real.beyond / (2 * top))
    return np.column_stack([np.where(np.isinf(slope), 0, slope), longest, inverse, top])


def _baseline(model: Description, real: Real) -> dict[str, Floats]:
    """Return the tables that nsm_baseline reads."""
    if model.baseline is None:
        return {}
    offsets = np.column_stack([model.baseline.at_origin, real.finite(model.baseline.limits)])
    return {"gains": model.baseline.gains, "offsets": offsets}


def _baseline_growth(model: Description) -> float:
    """Return the most by which the baseline can multiply the size of an input."""
    if model.baseline is None:
        return 0
    return float(np.abs(model.baseline.gains).sum(axis=1).max())


def _domain(model: Description, real: Real) -> dict[str, Floats]:
    """Return the ends rounded inwards: a number of this type is then inside as it is in Python."""
    if model.domain is None:
        return {}
    low, high = real.finite(model.domain).T
    low, high = real.up(low), real.down(high)
    for column in np.flatnonzero(low > high):
        warnings.warn(
            f"the domain of input {column} holds no {real.name}, so the exported bounds are always "
            'infinite or the limits; widen it with replace(domain=...), or use dtype="float64"',
            stacklevel=4,
        )
    return {"domain": np.column_stack([low, high])}


def _errors(model: Description, frame: Frame, trend: TrendLayout, real: Real) -> dict[str, Floats]:
    if not real.widened:
        return {}
    allowance = float32_allowance(model, frame, trend, real)
    return {
        "position_errors": real.up(allowance.position),
        "value_errors": real.up(allowance.value),
    }


def _largest_input(model: Description, frame: Frame, trend: TrendLayout, real: Real) -> float:
    """Return a size up to which no input can make anything overflow."""
    growth = float(np.abs(frame.matrices).sum(axis=(1, 2)).max())
    largest = 1 / max(growth / real.furthest, max(_baseline_growth(model), 1) / real.largest)
    largest = min(largest, trend.largest_input())
    if max(np.abs(model.X).max(), np.abs(model.origin).max()) > largest:
        raise ValueError(f"the columns' scales differ too much for {real.name}; rescale them")
    return largest
