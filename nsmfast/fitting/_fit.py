"""`fit`: a model from data alone. `fit_rows` is the whole story, a step at a time."""

import itertools
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arrays import Floats, Mask, Rows, frozen
from nsmfast._base.names import Names
from nsmfast._base.progress import Progress
from nsmfast._base.tables import check_row_order, read_samples
from nsmfast._model import (
    NSM,
    Affine,
    FalsifiedError,
    Parts,
    Trend,
    model_of,
    parts_of,
    standardised,
)
from nsmfast.fitting._assessment import assess
from nsmfast.fitting._choices import Chooser
from nsmfast.fitting._data import Data, Judge
from nsmfast.fitting._folds import PORTIONS, Plan, plan_folds
from nsmfast.fitting._held_out import can_hold_out
from nsmfast.fitting._options import FitOptions
from nsmfast.fitting._recipe import Recipe
from nsmfast.fitting._report import CONSTANTS, FitReport, per_output
from nsmfast.fitting._resemblance import are_stepped
from nsmfast.fitting._selection import with_trends
from nsmfast.fitting._suspects import Screening
from nsmfast.fitting._wild_inputs import wild_rows

RETUNED_UP_TO = 4000  # rows; with more, a few dozen tuned numbers cannot flatter the error
TRIALS_PER_TUNING = 200  # roughly; only the progress bar uses it
CONSTANT_SLACK = 1.25 * 2.0**-23  # relative; a constant input still counts in float32


class SuspectRowsWarning(UserWarning):
    """`fit` found rows that the other samples cannot explain."""


def fit(
    X: ArrayLike,
    y: ArrayLike,
    *,
    lipschitz: ArrayLike | None = None,
    noise: ArrayLike | None = None,
    weights: ArrayLike | str | None = "auto",
    baseline: Affine | Trend | str | None = "auto",
    margin: ArrayLike | None = None,
    shrink: ArrayLike | None = None,
    p: float = 2,
    exponent: float = 1,
    limits: Any = None,
    method: str = "auto",
    folds: int | ArrayLike | None = None,
    drop_suspects: bool = True,
    progress: bool | None = None,
) -> NSM:
    """Return a model whose settings are chosen from the data, with a `FitReport` as ``.report``.

    The constants are estimates, so the bounds are no guarantees: the report gives the coverage
    that was measured. The same data always give the same model.

    Parameters
    ----------
    X, y
        As for `NSM`.
    lipschitz, noise, margin, shrink : optional
        Kept if given, chosen otherwise.
    weights, baseline
        Chosen if ``"auto"``: the baseline is an `Affine` or a `Trend`. Anything that `NSM`
        takes is kept, None included. A given ``lipschitz`` means something only in your own
        coordinates, so with it ``"auto"`` is None.
    p, exponent, limits, method
        As for `NSM`.
    folds : int or array_like, (N,), optional
        Which rows are held out together: a number of contiguous folds, or a label for each row.
        By default `fit` notices repeats and slow logs, and takes other rows as independent.
    drop_suspects : bool
        Whether to leave out rows with a gross error. They are warned of either way. The
        model's indices are rows of ``model.X``; ``report.kept_rows`` maps them to yours.
    progress : bool, optional
        As for `NSM`.

    Returns
    -------
    NSM

    Warns
    -----
    SuspectRowsWarning
    """
    options = FitOptions(
        lipschitz=lipschitz,
        noise=noise,
        weights=weights,
        baseline=baseline,
        margin=margin,
        shrink=shrink,
        p=p,
        exponent=exponent,
        limits=limits,
        method=method,
        folds=folds,
        drop_suspects=drop_suspects,
        progress=progress,
    )
    check_row_order("folds", folds, X)
    samples = read_samples(X, y)
    source = Source(samples.input_names, samples.output_names)
    return fit_rows(samples.X, samples.y, options, source)


@dataclass(frozen=True)
class Source:
    """What a fit knows of where its rows came from. A table has only names.

    Attributes
    ----------
    judge
        A cost of a model beyond its held-out error, such as that of its free runs.
    spoiled
        Adds, to a mask of wrong labels, the rows that have one among their inputs.
    describe
        Says where in the records some rows lie.
    steps_left_out
        The steps of the records that gave no row, because of gaps.
    lags
        Which lags make a row, in words.
    calls_between
        Those between the user's call and `fit_rows`, which a warning must skip.
    """

    input_names: Names | None
    output_names: Names | None
    judge: Judge | None = None
    spoiled: Callable[[Mask], Mask] = np.copy
    describe: Callable[[list[int]], str] | None = None
    steps_left_out: int = 0
    lags: str | None = None
    calls_between: int = 0


def fit_rows(X: Floats, y: Floats, options: FitOptions, source: Source) -> NSM:
    """Fit a model to checked samples."""
    labels = y.reshape(len(y), -1)
    options = options.checked(source.input_names, source.output_names, labels.shape[1])
    wild = wild_rows(X, labels)
    plan = plan_folds(X, y, options.folds, ~wild)
    data = Data(X, y, plan.folds, plan.measurements, np.arange(len(X)))
    retunes = len(data) <= RETUNED_UP_TO

    tunings = 1 + PORTIONS if retunes else 1
    trials, expected = itertools.count(), TRIALS_PER_TUNING * tunings * labels.shape[1]
    with Progress("fitting", options.progress) as show:
        chooser = Chooser(
            options, plan.pattern, source.judge, lambda: show(math.tanh(next(trials) / expected))
        )
        recipe, suspects, kept = _tuned_and_screened(data, wild, chooser, source)
        splits = [
            each[kept] for each in (plan.portions, plan.familiar_portions) if each is not None
        ]
        recipe = with_trends(recipe, data[kept], splits, plan.pattern, source.judge, chooser.tick)
        model = _checked(recipe.model(data[kept]), data.rows[kept])

        def rebuilt(train: Data) -> NSM:
            return (chooser.again(recipe, train) if retunes else recipe).model(train)

        assessment = assess(model, data, plan, kept, options, rebuilt, recipe.model, source.judge)

    constant = standardised(model.X)[1] == 0
    model = assessment.model
    if constant.any() and options.lipschitz is None:
        model = model.replace(domain=_domain(model.X, constant))
    parts = parts_of(model)
    report = FitReport(
        samples=len(data),
        validation=_validation(plan, kept, retunes),
        input_names=tuple(map(str, source.input_names or range(X.shape[1]))),
        output_names=tuple(map(str, source.output_names or range(labels.shape[1]))),
        **{name: per_output(getattr(parts.settings, name), y.shape[1:]) for name in CONSTANTS},
        influence=_influence(model),
        **vars(assessment.figures),
        suspect_rows=_indices(suspects),
        suspects_dropped=bool(options.drop_suspects),
        steps_left_out=source.steps_left_out,
        lags=source.lags,
        given=options.given,
        trend=model.baseline.summary if isinstance(model.baseline, Trend) else None,
        without_suspects=assessment.without_suspects,
        free_run_error=assessment.free_run_error,
        familiar_error=assessment.familiar_error,
        constant_inputs=_indices(constant),
        stepped_inputs=_indices(are_stepped(model.X) & ~constant),
    )
    if suspects.any():
        where = f" {source.describe(list(report.suspect_rows))}" if source.describe else ""
        warnings.warn(
            report.suspects_sentence() + where,
            SuspectRowsWarning,
            stacklevel=3 + source.calls_between,
        )
    named = parts.samples.renamed(source.input_names, source.output_names)
    return model_of(Parts.of(named, parts.settings), report, assessment.calibration)


def _tuned_and_screened(
    data: Data, wild: Mask, chooser: Chooser, source: Source
) -> tuple[Recipe, Mask, Mask]:
    """Return the settings, the suspect rows and the kept rows.

    A gross error spoils the tuning, and only tuned settings can confirm one. So they take turns.
    """
    screening = Screening(data, wild, source.spoiled)
    aside = screening.glaring
    if (aside != screening.stray).any():  # most are true extremes, which the tuning needs
        aside = screening.stray | screening.suspects(chooser.choose(data[~aside], rough=True))
    recipe = chooser.choose(data[~aside])
    suspects = screening.suspects(recipe)
    dropped = suspects if chooser.options.drop_suspects else np.zeros_like(suspects)
    if (dropped != aside).any():
        recipe = chooser.choose(data[~dropped])
    return recipe, suspects, ~dropped


def _checked(model: NSM, rows: Rows) -> NSM:
    """Refuse given constants that the data contradict, and name the rows as the user would."""
    try:
        return model.replace(check=True, progress=False)
    except FalsifiedError as error:
        a, b = rows[list(error.rows)].tolist()
        raise FalsifiedError((a, b), error.lipschitz, error.noise, error.output) from None


def _domain(X: Floats, constant: Mask) -> Floats:
    """Return the box that holds the constant inputs at their values, and leaves the rest free."""
    slack = np.where(constant, CONSTANT_SLACK * np.abs(X[0]), np.inf)
    return np.c_[X.min(axis=0) - slack, X.max(axis=0) + slack]


def _validation(plan: Plan, kept: Mask, retunes: bool) -> str:
    if not can_hold_out(plan.portions, kept):
        return "too few rows to hold any out"
    anew = "the baseline and the tuning" if retunes else "any trend and the noise"
    held_out = f"{plan.portions.max() + 1} {plan.description}"
    return f"{held_out} were held out in turn, with {anew} fitted again each time"


def _influence(model: NSM) -> Floats:
    """Return how far one standard deviation of each input goes, relative to the furthest."""
    geometry, factors = parts_of(model).geometry, standardised(model.X)[1]
    spreads = np.divide(1, factors, out=np.zeros_like(factors), where=factors > 0)
    reaches = [
        geometry.lengths((geometry.matrix(geometry.metric_of(output)) * spreads).T)
        for output in range(geometry.outputs)
    ]
    shares = [reach / (reach.max() or 1) for reach in reaches]
    return frozen(np.reshape(shares, (*model.y.shape[1:], -1)))


def _indices(mask: Mask) -> tuple[int, ...]:
    return tuple(np.flatnonzero(mask).tolist())
