"""Turns held-out rows into the band, the calibration of intervals, and the report's figures."""

from dataclasses import dataclass, replace

import numpy as np

from nsmfast._base.arrays import LARGEST, Floats, Mask, root_mean_square
from nsmfast._model import NSM, Calibration, parts_of
from nsmfast.fitting._band import BandSearch, Constants, least_margin
from nsmfast.fitting._calibrating import calibrate
from nsmfast.fitting._data import Data, Judge, without_own_portion
from nsmfast.fitting._folds import Plan
from nsmfast.fitting._held_out import (
    Builder,
    Split,
    can_hold_out,
    hold_out,
    plateaus,
    simpler_errors,
)
from nsmfast.fitting._options import FitOptions
from nsmfast.fitting._report import Figures, PerOutput, per_output


@dataclass(frozen=True)
class Assessment:
    """The model with its band, and what was measured. `FitReport` describes the figures."""

    model: NSM
    figures: Figures
    without_suspects: Figures | None = None
    familiar_error: PerOutput | None = None
    calibration: Calibration | None = None
    free_run_error: PerOutput | None = None


def assess(
    model: NSM,
    data: Data,
    plan: Plan,
    kept: Mask,
    options: FitOptions,
    build: Builder,
    build_familiar: Builder,
    judge: Judge | None,
) -> Assessment:
    """Give a model of the kept rows its band, going by the models that the builders make."""
    shape = data.y.shape[1:]
    if not can_hold_out(plan.portions, kept):
        if options.margin is None:
            model = model.replace(margin=least_margin(plan, kept))
        return Assessment(model, Figures.unknown(shape))
    portions, splits = [plan.portions], [hold_out(data, plan.portions, kept, build)]
    if plan.familiar_portions is not None and can_hold_out(plan.familiar_portions, kept):
        portions.append(plan.familiar_portions)
        splits.append(hold_out(data, plan.familiar_portions, kept, build_familiar))

    constants, errors = [], np.empty((len(splits), *data.labels.shape))
    inside, widths = np.empty((2, *data.labels.shape))
    for at, output in enumerate(parts_of(model).outputs):
        search = BandSearch(output, data, splits, kept, options, plan)
        band = search.best(kept)
        constants.append(search.constants(band))
        errors[..., at] = search.outcome(band).errors
        inside[:, at], widths[:, at] = _as_the_others_choose(search, splits[0], kept)
    linear, nearest = simpler_errors(data, splits[0])
    on_plateau = plateaus(data, splits[0])

    def figures(rows: Mask) -> Figures:
        return Figures(
            error=per_output(root_mean_square(errors[0, rows]), shape),
            linear_error=per_output(root_mean_square(linear[rows]), shape),
            nearest_error=per_output(root_mean_square(nearest[rows]), shape),
            coverage=per_output(inside[rows].mean(axis=0), shape),
            width=per_output(widths[rows].mean(axis=0), shape),
            plateau_share=per_output(on_plateau[rows].mean(axis=0), shape),
        )

    kept_portions, free_run_error = [each[kept] for each in portions], None
    calibration = calibrate(model, kept_portions, errors[:, kept], linear[kept], plan.pattern)
    if judge is not None:
        # Their bands are not chosen yet, and must not clip the runs.
        models = [each.replace(noise=LARGEST) for rows, each in splits[0] if kept[rows].any()]
        stand_ins = without_own_portion(models, kept_portions[0])
        free_run_error = per_output(judge.error(data[kept], stand_ins), shape)
        run_widths = judge.run_widths(data[kept], kept_portions[0], models)
        calibration = replace(calibration, run_widths=run_widths)
    return Assessment(
        _with_constants(model, constants, options),
        figures(np.ones_like(kept)),
        None if kept.all() else figures(kept),
        per_output(root_mean_square(errors[1]), shape) if len(splits) > 1 else None,
        calibration,
        free_run_error,
    )


def _as_the_others_choose(search: BandSearch, split: Split, kept: Mask) -> tuple[Floats, Floats]:
    """Return whether each row is inside the band that the other portions choose, and its width."""
    inside, widths = np.empty((2, len(kept)))
    for rows, _ in split:
        outcome = search.outcome(search.best(kept & ~rows))
        inside[rows], widths[rows] = outcome.inside[0, rows], outcome.widths[0, rows]
    return inside, widths


def _with_constants(model: NSM, constants: list[Constants], options: FitOptions) -> NSM:
    columns = zip(Constants._fields, np.transpose(constants), strict=True)
    chosen = {name: values for name, values in columns if getattr(options, name) is None}
    shape = model.y.shape[1:]
    changes = {name: per_output(values, shape) for name, values in chosen.items()}
    return model.replace(**changes, progress=False)
