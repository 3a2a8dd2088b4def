"""Makes a model of the networks and the samples, and finds what the flash has room for."""

import bisect
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast._model import NSM
from nsmfast.export.c import flash_bytes
from nsmfast.fitting.trends import baseline_of
from nsmfast.laws._corrections import Corrections
from nsmfast.laws._network import Network
from nsmfast.laws._problem import Problem, Solves

SLACK = 1 + 1e-6  # keeps rounding from putting a solve outside the band


def trend_of(problem: Problem, networks: Sequence[Network], rows: Solves) -> Any:
    """Return the networks as a baseline, which passes through the equilibrium."""
    curves = [network.curve(problem, output) for output, network in enumerate(networks)]
    trend = baseline_of(curves, problem.output_shape)
    if not problem.is_pinned:
        return trend
    unclipped = baseline_of(
        [replace(curve, limits=(-np.inf, np.inf)) for curve in curves], problem.output_shape
    )
    is_missed = residuals_of(problem, trend, rows)[0] != 0
    shifts = np.where(is_missed, residuals_of(problem, unclipped, rows)[0], 0)
    curves = [
        replace(curve, offset=curve.offset + shift)
        for curve, shift in zip(curves, shifts, strict=True)
    ]
    return baseline_of(curves, problem.output_shape)


def residuals_of(problem: Problem, predict: Callable[[Floats], Any], rows: Solves) -> Floats:
    """Return what a trend or a model leaves over, (n, k)."""
    return problem.limited(rows.y) - predict(rows.X).reshape(rows.y.shape)


def law_of(problem: Problem, trend: Any, rows: Solves, kept: Corrections | None) -> NSM:
    """Return the law, with a band that holds all the rows."""
    if kept is None:
        # A model needs a sample. The best fitted one centres a band of even width on the trend.
        residuals = residuals_of(problem, trend, rows)
        best = int(np.abs(residuals / problem.units).max(axis=1).argmin())
        noise = problem.shaped(np.abs(residuals[best]) * SLACK)
        law = _model(problem, trend, rows, [best], lipschitz=0, noise=noise, shrink=0)
    else:
        lipschitz = problem.shaped(kept.lipschitz * problem.units * SLACK)
        law = _model(problem, trend, rows, kept.rows, lipschitz=lipschitz, shrink=kept.shrink)
    return widened(problem, law, rows)


def _model(problem: Problem, trend: Any, rows: Solves, kept: list[int], **constants: Any) -> NSM:
    return NSM(
        rows.X[kept],
        problem.shaped(problem.limited(rows.y[kept])),
        weights=1 / problem.box.radii,
        baseline=trend,
        limits=problem.limits,
        domain=problem.box.ends,
        origin=rows.X[0] if problem.is_pinned else problem.box.centre,
        progress=False,
        **constants,
    )


def widened(problem: Problem, law: NSM, rows: Solves) -> NSM:
    """Return a law with the same predictions, whose band holds these rows too."""
    residuals = residuals_of(problem, law.baseline, rows)
    of_samples = (law.y - law.baseline(law.X)).reshape(len(law.X), -1)
    if not np.any(law.lipschitz):
        widths = np.abs(residuals - of_samples).max(axis=0) * SLACK
        return law.replace(noise=np.maximum(law.noise, problem.shaped(widths)))
    places, slopes = problem.box.placed(rows.X), np.zeros(len(problem.units))
    for place, residual in zip(problem.box.placed(law.X), of_samples, strict=True):
        distances = np.linalg.norm(places - place, axis=1, keepdims=True)
        rises = np.abs(residuals - residual) / np.where(distances > 0, distances, np.inf)
        slopes = np.maximum(slopes, rises.max(axis=0))
    margin = problem.shaped(slopes * SLACK) / law.lipschitz
    return law.replace(margin=np.maximum(law.margin, margin))


def flash_of(law: NSM) -> int | None:
    """Return the flash of the export that the budget is for; None if float32 refuses the law."""
    try:
        return flash_bytes(law, "float32")
    except ValueError:
        return None


def fits(law: NSM, flash: int | None) -> bool:
    """Return whether the budget, if there is one, holds an export of the law."""
    return flash is None or ((size := flash_of(law)) is not None and size <= flash)


def room_for_hinges(problem: Problem, rows: Solves, flash: int | None, most: int) -> int:
    """Return how many hinges each output can have."""
    if flash is None:
        return most
    width = problem.box.inputs + 1

    def needed(hinges: int) -> int:
        network = Network(np.ones(width), np.ones((hinges, width)), *np.ones((2, hinges)))
        trend = trend_of(problem, [network] * len(problem.units), rows)
        return flash_bytes(law_of(problem, trend, rows, None), "float32")

    if (least := needed(0)) > flash:
        raise ValueError(
            f"flash={flash} is too small: with its code, even an affine law takes {least:,} bytes"
        )
    return bisect.bisect_right(range(1, most + 1), flash, key=needed)


def room_for_samples(
    problem: Problem, trend: Any, rows: Solves, flash: int | None, most: int
) -> int:
    """Return how many samples fit beside the trend."""
    most = min(most, len(rows.X))
    if flash is None:
        return most

    def is_too_many(samples: int) -> bool:
        constants = {"lipschitz": 1, "shrink": 0.5, "margin": 2, "check": False}
        return not fits(_model(problem, trend, rows, list(range(samples)), **constants), flash)

    return bisect.bisect_left(range(1, most + 1), True, key=is_too_many)
