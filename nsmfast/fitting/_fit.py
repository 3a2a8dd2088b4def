"""`fit`: a model from data alone. `fit_rows` is the whole story, a step at a time."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arrays import Floats, Mask, Rows, frozen
from nsmfast._base.names import Names
from nsmfast._base.points import read_samples
from nsmfast._base.progress import Progress
from nsmfast._base.tables import check_row_order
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
from nsmfast.fitting._report import FitReport, constants_of, warn_of_suspects
from nsmfast.fitting._resemblance import are_stepped
from nsmfast.fitting._selection import with_trends
from nsmfast.fitting._suspects import Screening
from nsmfast.fitting._wild_inputs import wild_rows

RETUNED_UP_TO = 4000  # rows; with more, a few dozen tuned numbers cannot flatter the error
TRIALS_PER_TUNING = 200  # roughly; only the progress bar uses it
CONSTANT_SLACK = 1.25 * 2.0**-23  # relative; a constant input still counts in float32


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
    """Fit a model to a table of measurements, and choose all its settings from the data.

    Each choice is judged on *held-out* rows: rows that are set aside while a model is built, and
    that it must then predict. Print ``model.report`` to see the choices and the measured errors.
    For a dynamic system, use `NARX.fit`.

    The Lipschitz constant and the noise are estimates, so the model's bounds are not guaranteed.
    The report says how many held-out rows they held. The same data always give the same model.

    Parameters
    ----------
    X, y
        The inputs, (N, d), and the outputs, (N,) or (N, k), as for `NSM`.
    lipschitz, noise, margin, shrink : optional
        As for `NSM`. Those that you give are kept, and the others are chosen.
    weights, baseline
        ``"auto"`` chooses them; the baseline is then an `Affine` or a `Trend`. Anything else that
        `NSM` takes is kept, None included. Weights and a baseline change what ``lipschitz`` means,
        so if you give ``lipschitz``, then ``"auto"`` means None.
    p, exponent, limits, method
        As for `NSM`.
    folds : int or array_like, (N,), optional
        Which rows are held out together. A number cuts the table into so many consecutive parts.
        A label for each row, such as its experiment, keeps rows with one label together. By
        default, `fit` looks for repeated measurements and for a slowly moving log, and otherwise
        takes the rows as independent.
    drop_suspects : bool
        Whether to leave out rows that seem to hold a gross error. You are warned of them either
        way. ``report.kept_rows`` says which of your rows each row of ``model.X`` is.
    progress : bool, optional
        As for `NSM`.

    Returns
    -------
    NSM
        Its ``report`` is a `FitReport`, and it can give an `NSM.interval`.

    Warns
    -----
    SuspectRowsWarning
        If some rows seem to hold gross errors.

    Examples
    --------
    >>> import numpy as np, nsmfast
    >>> random = np.random.default_rng(0)
    >>> X = random.uniform(-1, 1, (100, 2))
    >>> y = X[:, 0] ** 2 + X[:, 1] + random.normal(0, 0.01, 100)
    >>> model = nsmfast.fit(X, y)
    >>> print(f"{model.predict([0.5, 0.25]):.2f}")
    0.50
    >>> print(f"held-out error: {model.report.error:.2f}")
    held-out error: 0.01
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
    model = fit_rows(samples.X, samples.y, options, source)
    warn_of_suspects(model.report)
    return model


@dataclass(frozen=True)
class Source:
    """What a fit knows of where its rows came from. A table has only names.

    Attributes
    ----------
    judge
        A cost of a model beyond its held-out error, such as that of its free runs.
    spoiled
        Adds, to a mask of wrong labels, the rows that have one among their inputs.
    steps_left_out
        The steps of the records that gave no row, because of gaps.
    lags
        Which lags make a row, in words.
    """

    input_names: Names | None
    output_names: Names | None
    judge: Judge | None = None
    spoiled: Callable[[Mask], Mask] = np.copy
    steps_left_out: int = 0
    lags: str | None = None


def fit_rows(X: Floats, y: Floats, options: FitOptions, source: Source) -> NSM:
    """Fit a model to checked samples. It is for the caller to warn of suspects."""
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
        **constants_of(parts),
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
