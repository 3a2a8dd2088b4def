"""Turns held-out rows into a margin and the figures of the report."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arrays import Floats, Mask, Rows
from nsmfast.fitting._data import Data, Pattern
from nsmfast.fitting._folds import Plan
from nsmfast.fitting._held_out import Builder, HeldOut, can_hold_out, held_out_errors, hold_out
from nsmfast.fitting._recipe import USUAL_MARGIN
from nsmfast.fitting._report import WANTED_COVERAGE, Figures, per_output

MARGINS = (USUAL_MARGIN, 2.0, 3.0, 5.0)


@dataclass(frozen=True)
class Assessment:
    """The margin, and figures for all rows and for the kept ones, if any were dropped."""

    margin: ArrayLike
    figures: Figures
    without_suspects: Figures | None


def assess(
    data: Data, plan: Plan, kept: Mask, build: Builder, margin: ArrayLike | None
) -> Assessment:
    """Measure the models that `build` makes, and choose a margin unless one is given."""
    shape, outputs = data.y.shape[1:], np.arange(data.labels.shape[1])
    if margin is None and plan.pattern is Pattern.LOG:
        # A few stretches cannot vouch for the next: one may be unlike all the others.
        margin = per_output(np.full(shape, MARGINS[-1]), shape)
    margins = MARGINS if margin is None else [margin]
    if not can_hold_out(plan.portions, kept):
        return Assessment(margins[0], Figures.unknown(shape), None)
    held_out = hold_out(data, plan.portions, kept, build, margins)
    if margin is None:
        margin = per_output(np.take(MARGINS, _least_margin(held_out, kept)), shape)

    # Each portion is measured at the margin that the other portions would choose.
    inside, widths = np.empty((2, *data.labels.shape))
    for portion in np.unique(plan.portions):
        test = plan.portions == portion
        chosen = _least_margin(held_out, kept & ~test)
        inside[test] = held_out.inside[chosen, :, outputs].T[test]
        widths[test] = held_out.widths[chosen, :, outputs].T[test]

    def figures(rows: Mask) -> Figures:
        return Figures(
            error=per_output(_root_mean_square(held_out.errors[rows]), shape),
            linear_error=per_output(_root_mean_square(held_out.linear_errors[rows]), shape),
            nearest_error=per_output(_root_mean_square(held_out.nearest_errors[rows]), shape),
            coverage=per_output(inside[rows].mean(axis=0), shape),
            width=per_output(widths[rows].mean(axis=0), shape),
            plateau_share=per_output(held_out.on_plateau[rows].mean(axis=0), shape),
        )

    return Assessment(margin, figures(np.ones_like(kept)), None if kept.all() else figures(kept))


def familiar_error(data: Data, plan: Plan, kept: Mask, build: Builder) -> float | Floats | None:
    """Return the error on rows whose like the model has seen, if rows resemble each other."""
    if plan.familiar_portions is None or not can_hold_out(plan.familiar_portions, kept):
        return None
    errors = held_out_errors(data, plan.familiar_portions, kept, build)
    return per_output(_root_mean_square(errors), data.y.shape[1:])


def _least_margin(held_out: HeldOut, rows: Mask) -> Rows:
    """Return each output's first margin that holds enough of the rows, or as many as any does."""
    coverage = held_out.inside[:, rows].mean(axis=1)
    return np.argmax(coverage >= np.minimum(WANTED_COVERAGE, coverage[-1]), axis=0)


def _root_mean_square(errors: Floats) -> Floats:
    return np.hypot.reduce(errors, axis=0, initial=0) / np.sqrt(len(errors))
