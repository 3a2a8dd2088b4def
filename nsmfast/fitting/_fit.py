"""`fit`: a model from data alone."""

import itertools
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arguments import as_count
from nsmfast._base.progress import Progress
from nsmfast._base.tables import Names
from nsmfast._model import NSM, Affine, FalsifiedError, Parts, model_of, parts_of, standardised
from nsmfast.fitting import _assessment
from nsmfast.fitting._choices import USUAL_MARGIN, Chooser, Data, Judge, Rows
from nsmfast.fitting._outliers import Mask, glaring_rows, suspect_rows
from nsmfast.fitting._report import FitReport

TRIALS_PER_TUNING = 200  # roughly; only the progress bar uses it


class SuspectRowsWarning(UserWarning):
    """`fit` found labels that the other samples cannot explain."""


def fit(
    X: ArrayLike,
    y: ArrayLike,
    *,
    lipschitz: ArrayLike | None = None,
    noise: ArrayLike | None = None,
    weights: ArrayLike | str | None = "auto",
    baseline: Affine | str | None = "auto",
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
        Chosen if ``"auto"``; anything that `NSM` takes is kept, None included. A given
        ``lipschitz`` means something only in your own coordinates, so with it ``"auto"`` is None.
    p, exponent, limits, method
        As for `NSM`.
    folds : int or array_like, (N,), optional
        Which rows are held out together. By default rows count as independent. For a time
        series, pass a number of contiguous folds, or a label for each row.
    drop_suspects : bool
        Whether to leave out labels that are grossly wrong. They are warned of either way. The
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
    options = dict(locals())
    return fit_rows(options.pop("X"), options.pop("y"), options, None)


@dataclass(frozen=True)
class Dynamics:
    """What a fit must know when its rows are the lagged steps of a series."""

    judge: Judge
    spoiled: Callable[[Mask], Mask]  # adds the rows that have a wrong label among their inputs
    describe: Callable[[list[int]], str]  # says where rows came from
    input_names: Names
    output_names: Names | None
    steps_left_out: int = 0


def fit_rows(X: Any, y: Any, options: dict[str, Any], dynamics: Dynamics | None) -> NSM:
    """Fit, with every keyword of `fit` in `options`."""
    given, free = _given(X, y, options)
    judge, spoiled = (dynamics.judge, dynamics.spoiled) if dynamics else (None, np.copy)
    data = Data(given.X, given.y, _folds(given, options["folds"]), np.arange(len(given.X)))
    tunings = 1 + _assessment.PARTS * (len(data.X) <= _assessment.RETUNED_UP_TO)
    ticks, expected = itertools.count(), TRIALS_PER_TUNING * tunings * data.labels.shape[1]
    with Progress("fitting", options["progress"]) as report:
        chooser = Chooser(given, free, judge, lambda: report(math.tanh(next(ticks) / expected)))
        aside = glaring_rows(data, spoiled)
        if aside.any():  # most are true extremes, which the tuning needs
            aside = suspect_rows(data, chooser, chooser.choose(data[~aside], rough=True), spoiled)
        choices = chooser.choose(data[~aside])
        suspects = suspect_rows(data, chooser, choices, spoiled)
        kept = ~suspects | (not options["drop_suspects"])
        if (kept == aside).any():
            choices = chooser.choose(data[kept])
        model = _checked(chooser.model(data[kept], choices), np.flatnonzero(kept))
        parts = _assessment.split(data.folds[kept], shuffle=options["folds"] is None)
        assessment = _assessment.assess(data[kept], parts, chooser, choices)
    samples = parts_of(model).samples
    if "margin" in free:
        model = model.replace(margin=samples.per_output(assessment.margin))
    named = dynamics or given
    renamed = Parts.of(
        samples.renamed(named.input_names, named.output_names), parts_of(model).settings
    )
    summary = FitReport(
        samples=len(data.X),
        validation=_validation(parts, options["folds"] is None),
        input_names=tuple(map(str, named.input_names or range(data.X.shape[1]))),
        output_names=tuple(map(str, named.output_names or range(data.labels.shape[1]))),
        suspect_rows=tuple(np.flatnonzero(suspects).tolist()),
        suspects_dropped=bool(options["drop_suspects"]),
        steps_left_out=dynamics.steps_left_out if dynamics else 0,
        influence=np.reshape(_influence(model), (*samples.output_shape, -1)),
        **{
            name: samples.per_output(getattr(parts_of(model).settings, name))
            for name in ("lipschitz", "noise", "margin", "shrink")
        },
        **{name: samples.per_output(values) for name, values in assessment.measures.items()},
    )
    model = model_of(renamed, summary)
    if suspects.any():
        where = f" {dynamics.describe(np.flatnonzero(suspects).tolist())}" if dynamics else ""
        warnings.warn(summary.suspects_sentence() + where, SuspectRowsWarning, stacklevel=3)
    return model


def _given(X: Any, y: Any, options: dict[str, Any]) -> tuple[NSM, frozenset[str]]:
    """Return a model that checks and holds the user's arguments, and the names of the free ones."""
    stand_ins = {"lipschitz": math.inf, "noise": 0, "margin": USUAL_MARGIN, "shrink": 1}
    free = {name for name in stand_ins if options[name] is None}
    arguments: dict[str, Any] = {
        name: stand_ins[name] if name in free else options[name] for name in stand_ins
    }
    for name in ("weights", "baseline"):
        automatic = isinstance(options[name], str) and options[name] == "auto"
        arguments[name] = None if automatic else options[name]
        if automatic and "lipschitz" in free:
            free.add(name)
    arguments |= {name: options[name] for name in ("p", "exponent", "limits", "method")}
    return NSM(X, y, **arguments, check=False, progress=False), frozenset(free)


def _folds(given: NSM, folds: Any) -> Rows:
    size = len(given.X)
    if folds is None:  # a copy of a row must not vouch for it
        _, first, copy_of = np.unique(np.c_[given.X, given.y], True, True, axis=0)
        return first[copy_of.ravel()]
    if np.ndim(folds) == 0:
        return np.arange(size) * min(as_count("folds", folds, 2), size) // size
    if np.shape(folds) != (size,):
        raise ValueError(f"folds must be a count, or a label for each of the {size} rows")
    try:
        return np.unique(folds, return_inverse=True)[1]
    except TypeError:
        raise TypeError("folds has a missing label, or mixes text and numbers") from None


def _checked(model: NSM, rows: Rows) -> NSM:
    try:
        return model.replace(check=True, progress=False)
    except FalsifiedError as error:
        a, b = rows[list(error.rows)].tolist()
        raise FalsifiedError((a, b), error.lipschitz, error.noise, error.output) from None


def _validation(parts: Rows, independent: bool) -> str:
    if parts.max() == 0:
        return "too few rows to hold any out"
    retuned = len(parts) <= _assessment.RETUNED_UP_TO
    return (
        f"{parts.max() + 1} {'random parts' if independent else 'parts of whole folds'}, "
        f"{'all settings' if retuned else 'the noise'} chosen anew without each"
    )


def _influence(model: NSM) -> list[Any]:
    """Return how far one standard deviation of each input goes, relative to the furthest."""
    geometry, factors = parts_of(model).geometry, standardised(model.X)[1]
    spreads = np.divide(1, factors, out=np.zeros_like(factors), where=factors > 0)
    reaches = [
        geometry.lengths((geometry.matrix(geometry.metric_of(output)) * spreads).T)
        for output in range(geometry.outputs)
    ]
    return [reach / (reach.max() or 1) for reach in reaches]
