"""Compares a compiled export with Python."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arrays import Floats, Mask
from nsmfast._model import NSM, parts_of
from nsmfast.dynamics import Lags
from nsmfast.export._description import Description, describe
from nsmfast.export.c._program import Kind, Toolchain
from nsmfast.export.c._reals import REALS, UNDERFLOW, Real
from nsmfast.export.c._trend import LABEL_SHARES, PAIR_UNIT, PLAIN_SHARE, lay_out_trend
from nsmfast.export.c._trials import bad_points, given_points, usual_points, walk

ROUNDINGS = 32  # how many a result may gather, in units of the last place
# The share of the labels' range that is left for the rounding of a trend's coordinates.
FOR_TRENDS = {"float": 1e-3, "double": 1e-8}
WIDENING = 10  # float32's bounds allow for the worst rounding, which is this far above the usual


@dataclass(frozen=True)
class CCheck:
    """What `CExport.check` measured on an export that passed. Print it for a summary.

    Attributes
    ----------
    points : int
        How many were tried. At all of them the bounds enclose Python's (in float64, apart from
        rounding).
    largest_difference : float
        The largest gap between a prediction and Python's.
    largest_widening : float
        The furthest that a bound lies outside Python's.
    changed : int
        How many points there were at which a ``budget`` moved a result by more than rounding.
    bad_inputs : int
        How many were tried, such as NaN. All were refused, and no result was written.
    steps : int
        How many predictions of a NARX's step functions were checked, or 0.

    Examples
    --------
    >>> import nsmfast
    >>> model = nsmfast.NSM([0, 1, 2], [0, 1, 0], lipschitz=2)
    >>> checked = nsmfast.export.to_c(model, "firmware").check("gcc", points=[0.25, 0.5])
    >>> checked.points, checked.largest_difference
    (2, 0.0)
    """

    points: int
    largest_difference: float
    largest_widening: float
    changed: int
    bad_inputs: int
    steps: int

    def __str__(self) -> str:
        lines = [
            f"passed at {self.points:,} points",
            f"predictions differ from Python's by at most {self.largest_difference:.2g}",
            f"bounds enclose Python's, and are at most {self.largest_widening:.2g} further out",
            f"{self.bad_inputs:,} bad inputs are refused",
        ]
        if self.changed:
            lines.append(f"the budget changes the results at {self.changed:,} points")
        if self.steps:
            lines.append(f"the step functions agree over {self.steps:,} steps")
        return "\n  ".join(lines)


@dataclass(frozen=True)
class Original:
    """What an export was made from."""

    model: NSM
    lags: Lags | None
    real: Real
    largest_input: float
    has_budget: bool


def check(
    original: Original, source: Path, toolchain: Toolchain, given: ArrayLike | None
) -> CCheck:
    """Run an export, and raise a RuntimeError unless it agrees with its original."""
    model, real = describe(parts_of(original.model)), original.real
    steps = walk(model, original.lags, real) if original.lags else None
    points = _points(original, model, given)
    if steps:
        points = np.vstack([points, steps.rows])
    bad = bad_points(model, original.largest_input)
    calls = [(kind, point) for kind in (Kind.EVALUATE, Kind.WITHOUT_BOUNDS) for point in points]
    calls += [(Kind.EVALUATE, point) for point in bad] + (steps.calls if steps else [])
    statuses, results = toolchain.run(source, real, calls)

    def require(holds: Mask, failure: str) -> None:
        if len(wrong := np.flatnonzero(~holds.reshape(len(holds), -1).all(axis=1))):
            raise RuntimeError(
                f"{source.name} is wrong: {failure}, in {len(wrong):,} of {len(holds):,} cases. "
                "Export it again, and compile it without options that change arithmetic"
            )

    ends = np.cumsum([len(points), len(points), len(bad)])
    full, alone, refused, stepped = np.split(results, ends)
    require(statuses[: ends[1]] == 0, "it refuses good inputs")
    require(statuses[ends[1] : ends[2]] == 1, "it accepts bad inputs")
    require(np.isnan(refused), "it writes results for bad inputs")

    answers = [original.model.predict(points), *original.model.bounds(points)]
    python = np.stack([np.reshape(each, (len(points), -1)) for each in answers], axis=1)
    difference = np.maximum(abs(full[:, 0] - python[:, 0]), abs(alone[:, 0] - python[:, 0]))
    # Equal infinities are no distance apart.
    outwards = np.subtract(full, python, out=np.zeros_like(full), where=full != python)
    widening = np.stack([-outwards[:, 1], outwards[:, 2]], axis=1)
    allowed, slack = _rounding(model, points, real), _rounding(model, points, REALS["float64"])
    require(np.isfinite(difference), "predictions are not finite")
    require(widening >= -slack[:, np.newaxis], "its bounds do not enclose Python's")
    close, tight = difference <= allowed, widening.max(axis=1) <= WIDENING * allowed
    if original.has_budget:
        low, high = np.sort(full[:, 1:], axis=1).swapaxes(0, 1)
        within = (low - allowed <= full[:, 0]) & (full[:, 0] <= high + allowed)
        require(close | within, "predictions lie outside its bounds")
    else:
        require(close, f"predictions differ from Python's by up to {difference.max():.2g}")
        require(tight, f"its bounds are up to {widening.max():.2g} wider than Python's")

    if steps:
        require(statuses[ends[2] :] == steps.statuses, "a step function returns a wrong status")
        predicts = np.array([kind == Kind.PREDICT for kind, _ in steps.calls])
        answered = predicts & (statuses[ends[2] :] == 0)
        require(np.isnan(stepped[~answered]), "a step that fails writes results")
        same = np.isclose(
            stepped[answered], full[-len(steps.rows) :], 0, _rounding_of_labels(model, real)
        )
        require(same, "the step functions do not use Python's lagged rows")
    return CCheck(
        points=len(points),
        largest_difference=float(difference.max()),
        largest_widening=max(0.0, float(widening.max())),
        changed=int(np.count_nonzero(~(close & tight).all(axis=1))),
        bad_inputs=len(bad),
        steps=len(steps.rows) if steps else 0,
    )


def _points(original: Original, model: Description, given: ArrayLike | None) -> Floats:
    """Return the points as C receives them."""
    largest = original.largest_input
    if given is None:
        return original.real.nearest(np.clip(usual_points(model), -largest / 2, largest / 2))
    return original.real.nearest(given_points(given, model, largest))


def _rounding_of_labels(model: Description, real: Real) -> Floats:
    blur = ROUNDINGS * float(np.finfo(real.dtype).eps)
    of_trend = FOR_TRENDS[real.name] * model.spreads
    return np.asarray(blur * model.magnitudes + of_trend + ROUNDINGS * UNDERFLOW)


def _rounding(model: Description, points: Floats, real: Real) -> Floats:
    """Return how far rounding may move each result, (points, k)."""
    blur = ROUNDINGS * float(np.finfo(real.dtype).eps)
    moved = blur * (np.abs(points) + np.abs(model.X).max(axis=0))
    allowed = np.tile(_rounding_of_labels(model, real), (len(points), 1))
    if model.baseline is not None:
        allowed += moved @ np.abs(model.baseline.gains).T
        if real.widened:
            sizes = np.column_stack([abs(points - model.origin), np.ones(len(points))])
            allowed += sizes @ lay_out_trend(model, real).value_errors().T
        # A trend's terms may cancel. Where that would show in float32, they are summed in pairs.
        most_plain = PLAIN_SHARE * max(LABEL_SHARES) * model.spreads
        for output, groups in enumerate(model.baseline.groups):
            size = sum(abs(terms.features(points)) @ abs(terms.coefficients) for terms in groups)
            in_pairs = ROUNDINGS * PAIR_UNIT * size
            allowed[:, output] += np.minimum(blur * size, most_plain[output] + in_pairs)
    for output, slope in enumerate(model.rules.bound_lipschitz):
        length = moved @ np.abs(model.matrices[model.metric_of(output)]).sum(axis=0)
        with np.errstate(over="ignore"):
            allowed[:, output] += slope * np.maximum(length, UNDERFLOW) ** model.exponent
    return allowed
