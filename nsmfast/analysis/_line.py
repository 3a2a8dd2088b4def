"""The discrepancy of a model with one input, in closed form."""

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast._model import NSM


def exact_sums(model: NSM, scale: float, low: float, high: float) -> Floats:
    """Return the mean of e², the largest |e| and the share on plateaus, from low to high.

    `model` is a residual model whose distance is `scale` times the gap between two inputs.
    """
    x, rows = np.unique(model.X, return_index=True)
    at_samples, slope = model.evaluate(x), model.lipschitz * scale

    # Stretches between neighbours, and one beyond each end.
    left, right = np.r_[0, 0 : len(x)], np.r_[0 : len(x), len(x) - 1]
    start, end = np.maximum(np.r_[low, x], low), np.minimum(np.r_[x, high], high)
    left, right, start, end = (
        array[start < end, np.newaxis] for array in (left, right, start, end)
    )
    middle = (x[left] + x[right]) / 2

    # Against the rise s = slope·(x − middle), each envelope has one kink in a stretch, and the
    # nearest label one jump. So e is linear on four pieces, however narrow a loose L makes them.
    ceiling, floor = at_samples.ceiling, at_samples.floor
    peak, trough = (ceiling[right] - ceiling[left]) / 2, (floor[left] - floor[right]) / 2
    level = (at_samples.prediction[left] + at_samples.prediction[right]) / 2
    far = np.abs(peak) + np.abs(trough) + np.finfo(float).tiny
    rises = np.sort(np.hstack([-far, peak, trough, 0 * far, far]), axis=1)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        offsets = np.where(rises == 0, 0, rises / slope)
        offsets[:, 0], offsets[:, -1] = -np.inf, np.inf
        offsets = np.clip(offsets, start - middle, end - middle)
        first, last = (np.nan_to_num(slope * (edge - middle)) for edge in (start, end))
    on_the_left = rises[:, 1:] <= 0
    reached = np.where(on_the_left, start < middle, end > middle)
    rises = np.clip(np.clip(rises, first, last), -far, far)
    prediction = level + (np.abs(rises - trough) - np.abs(rises - peak)) / 2
    nearest = model.y[rows[np.where(on_the_left, left, right)]]
    before, after = nearest - prediction[:, :-1], nearest - prediction[:, 1:]

    widths = np.diff(offsets) / (high - low)
    flat = model.evaluate(
        (middle + (offsets[:, 1:] + offsets[:, :-1]) / 2)[..., np.newaxis]
    ).plateau
    squares = np.where(flat & (before == after), 0, before**2 + before * after + after**2) / 3
    largest = np.maximum(np.abs(before), np.abs(after))[reached].max()
    return np.array([(widths * squares).sum(), largest, widths[flat].sum()])
