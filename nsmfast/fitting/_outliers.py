"""Finds the few labels that are grossly wrong."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from nsmfast._base.arrays import Floats
from nsmfast._model import NSM, parts_of, standardised
from nsmfast.fitting._choices import Choice, Chooser, Data

Mask = NDArray[np.bool_]
FEWEST_SAMPLES, NEIGHBOURS = 20, 8
GLARING, UNUSUAL = 20, 8  # deviations, in robust standard deviations
LENIENT_MARGIN = 2
LARGEST_SHARE = 0.06  # more than this is how the data are, and not a few mistakes


def _stands_out(deviations: Floats, labels: Floats, threshold: float) -> Mask:
    rounding = 1e-9 * np.quantile(np.abs(labels - np.median(labels)), 0.9)
    scale = max(np.quantile(np.abs(deviations), 0.9) / 1.645, rounding)  # 1.645 for a normal law
    return np.abs(deviations) > threshold * scale + 1e-14 * np.abs(labels)


def _deviations(points: Floats, residuals: Floats) -> Floats:
    """Return each residual less the median of its neighbourhood."""
    model = NSM(points, residuals, np.inf, check=False, progress=False)
    return residuals - np.median(
        residuals[model.neighbors(points, NEIGHBOURS + 1, progress=False)[1]], axis=1
    )


def _accompanied(data: Data, trusted: Mask) -> Mask:
    """Return the rows with others near them. A lone row may simply be the first to go there."""
    rows = trusted | (trusted.sum() < FEWEST_SAMPLES)
    weights = standardised(data.X[rows])[1]
    model = NSM(data.X[rows], data.y[rows], np.inf, weights=weights, check=False, progress=False)
    reach = model.neighbors(data.X, NEIGHBOURS, progress=False)[0][:, -1]
    return reach <= 2 * np.quantile(reach, 0.95)


def _far_out_of_range(labels: Floats) -> Mask:
    low, high = np.quantile(labels, [LARGEST_SHARE, 1 - LARGEST_SHARE], axis=0)
    return (np.abs(labels - (low + high) / 2) > GLARING * (high - low)).any(axis=1)


def glaring_rows(data: Data, spoiled: Callable[[Mask], Mask]) -> Mask:
    """Return the rows to keep out of the tuning, judged before anything is tuned."""
    found = np.zeros(len(data.X), bool)
    for labels in data.labels.T if len(found) >= FEWEST_SAMPLES else ():
        aside = np.zeros(len(found), bool)
        for _ in range(5):  # a wrong label bends the plane, and can hide a smaller one
            _, factors, resolution = standardised(data.X[~aside])
            columns = np.c_[(data.X - np.median(data.X, axis=0)) * factors, np.ones(len(labels))]
            centred = labels - np.median(labels)
            plane = np.linalg.lstsq(columns[~aside], centred[~aside], rcond=resolution)[0]
            residuals = centred - columns @ plane
            before, aside = aside, spoiled(_stands_out(residuals, labels, UNUSUAL / 2))
            if (aside == before).all() or aside.mean() > 0.5:
                break
        found |= _stands_out(_deviations(columns, residuals), labels, GLARING)
    found = spoiled(found)
    return found & (found.mean() <= 0.5)


def suspect_rows(
    data: Data, chooser: Chooser, choices: list[Choice], spoiled: Callable[[Mask], Mask]
) -> Mask:
    """Return the rows that stand out, and that a lenient model of the others cannot explain."""
    found = np.zeros(len(data.X), bool)
    if len(found) < FEWEST_SAMPLES:
        return found
    samples = parts_of(chooser.unchecked(data, choices)).samples
    for output, labels in enumerate(data.labels.T):
        points = samples.geometry.coordinates(data.X, samples.geometry.metric_of(output))
        found |= _stands_out(_deviations(points, samples.residuals[:, output]), labels, UNUSUAL)
    if found.any():
        found &= _accompanied(data, ~spoiled(found)) | _far_out_of_range(data.labels)
    aside = spoiled(found)
    if not found.any() or aside.mean() > 0.5:
        return np.zeros_like(found)
    model = chooser.model(data[~aside], choices).replace(margin=LENIENT_MARGIN, limits=None)
    # A steep but smooth tail is accepted link by link; the constants stay as they are.
    while found.any():
        rows = data[found]
        floor, ceiling = model.bounds(rows.X, measurement=True, progress=False)
        explained = ((floor <= rows.y) & (rows.y <= ceiling)).reshape(len(rows.X), -1).all(axis=1)
        if not explained.any():
            break
        model = model.with_samples(rows.X[explained], rows.y[explained], progress=False)
        found[found] = ~explained
    return spoiled(found) & (found.sum() <= max(3, LARGEST_SHARE * len(found)))
