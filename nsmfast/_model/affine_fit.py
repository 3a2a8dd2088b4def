"""Fits an affine baseline, whatever the columns' units and offsets."""

import numpy as np

from nsmfast._base.arrays import EPSILON, Floats
from nsmfast._model.affine import Affine

FLICKER = 16 * EPSILON  # relative; a constant that was computed in different ways varies this much
SMALLEST_SPREAD = 1e-290  # its reciprocal must not overflow
RESOLUTIONS = 1e-11, 1e-3  # what least squares can resolve, and what is too large to call rounding


def standardised(X: Floats) -> tuple[Floats, Floats, float]:
    """Return the columns with mean 0 and variance 1, the factors that did it, and their resolution.

    A column that varies only by rounding gets the factor 0. The resolution is the share of the
    spread below which a direction holds nothing but rounding.
    """
    centred = X - X[0]
    centred -= centred.mean(axis=0)
    reach, size = np.abs(centred).max(axis=0), np.abs(X).max(axis=0)
    varies = reach > np.maximum(FLICKER * size, SMALLEST_SPREAD)
    spread = reach[varies] * (centred[:, varies] / reach[varies]).std(axis=0)
    factors = np.zeros(X.shape[1])
    factors[varies] = 1 / spread
    resolution = np.clip(2 * EPSILON * (size * factors).max(), *RESOLUTIONS)
    return centred * factors, factors, float(resolution)


def least_squares(X: Floats, y: Floats) -> Affine:
    """Return the baseline with the least squared error."""
    columns, factors, resolution = standardised(X)
    gain = np.linalg.lstsq(columns, y - y.mean(axis=0), rcond=resolution)[0].T * factors
    return Affine(gain, (y - (X - X[0]) @ gain.T).mean(axis=0) - gain @ X[0])
