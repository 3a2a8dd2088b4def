"""The largest half-width of the band over a box, by branch and bound."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arguments import as_count, as_domain
from nsmfast._base.arrays import EPSILON, Floats
from nsmfast._base.progress import OnProgress, Progress, part_of
from nsmfast._model.geometry import rise_over
from nsmfast._model.nsm import NSM
from nsmfast._model.unwrapping import plain_model

USUAL_SHARE = 1e-3  # of the value itself: the default tolerance
SPLITS_PER_ROUND = 4096


@dataclass(frozen=True, eq=False)
class WorstCase:
    """A bracket on the largest (ceiling − floor) / 2. Each field has an entry for each output.

    Attributes
    ----------
    lower : float or ndarray, (k,)
        The half-width at ``location``.
    upper : float or ndarray, (k,)
        No point of the box has a larger one.
    location : ndarray, (d,) or (k, d)
    converged : bool or ndarray, (k,)
        False if the budget ran out first. The bracket is valid either way.
    """

    lower: Any
    upper: Any
    location: Floats
    converged: Any


def worst_case_error(
    model: NSM,
    domain: ArrayLike,
    tolerance: ArrayLike | None = None,
    *,
    boxes: int = 2_000_000,
    progress: bool | None = None,
) -> WorstCase:
    """Bracket the largest half-width of the band over a box.

    If the model's constants are true bounds, the midpoint of the band is within ``upper`` of the
    function all over the box. If they were estimated, so is this. The midpoint is the prediction
    unless there is a margin, a shrink or limits; any prediction is within twice ``upper``.

    Parameters
    ----------
    model : NSM
    domain : [(low, high), ...]
        A pair for each input.
    tolerance : float or array_like, (k,), optional
        How wide the bracket may stay. By default, 0.1% of its value.
    boxes : int
        The budget: how many boxes to examine, for each output.
    progress : bool, optional
        As for `NSM`.

    Returns
    -------
    WorstCase
    """
    model = plain_model(model)
    samples, outputs = model._samples, model._samples.geometry.outputs
    box = as_domain(domain, samples.geometry.inputs, model.input_names)
    budget = as_count("boxes", boxes)
    tolerances: Any = [None] * outputs
    if tolerance is not None:
        tolerances = samples.for_outputs("tolerance", tolerance, math.inf)
    with Progress("bounding", progress) as report:
        found = [
            _Search(model, k).run(box, tolerances[k], budget, part_of(report, k, 1, outputs))
            for k in range(outputs)
        ]
    lower, upper, location, converged = map(np.array, zip(*found, strict=True))
    return WorstCase(
        samples.per_output(lower),
        samples.per_output(upper),
        location.reshape(*samples.output_shape, -1),
        samples.per_output(converged),
    )


class _Search:
    """Splits the boxes with the highest bounds. A box is its low and its high corner."""

    def __init__(self, model: NSM, output: int) -> None:
        self._model, self._output, self._geometry = model, output, model._samples.geometry
        self._matrix = self._geometry.matrix(self._geometry.metric_of(output))
        settings = model._settings
        self._slope, self._noise = settings.bound_lipschitz[output], settings.bound_noise[output]
        self._limits, self._gains = settings.limits[output], self._geometry.gains[output]
        self._limited = np.isfinite(self._limits).any()
        self._rounding = 16 * EPSILON * model._samples.magnitudes[:, output].sum()
        self._lower, self._location = -math.inf, np.empty(0)

    def run(
        self, domain: Floats, tolerance: float | None, budget: int, report: OnProgress | None
    ) -> tuple[float, float, Floats, bool]:
        """Return the fields of a WorstCase."""
        boxes = domain.T[np.newaxis]
        bounds, examined, settled = self._examine(boxes), 1, -math.inf
        while True:
            usual = USUAL_SHARE * abs(self._lower) + 2 * self._rounding
            slack = usual if tolerance is None else tolerance
            wanted = bounds > self._lower + slack
            settled = bounds[~wanted].max(initial=settled)
            boxes, bounds = boxes[wanted], bounds[wanted]
            count = max(SPLITS_PER_ROUND, len(boxes) // 8)
            count = min(count, len(boxes), (budget - examined) // 2)
            if count == 0:
                upper = float(bounds.max(initial=max(settled, self._lower)))
                return self._lower, upper, self._location, len(boxes) == 0
            highest, rest = np.split(np.argpartition(-bounds, count - 1), [count])
            halves = self._halves(boxes[highest])
            boxes = np.concatenate([boxes[rest], halves])
            bounds = np.concatenate([bounds[rest], self._examine(halves)])
            examined += len(halves)
            if report:
                report(examined / budget)

    def _halves(self, boxes: Floats) -> Floats:
        """Cut each box across the side that loosens its bound most."""
        sides, each = boxes[:, 1] - boxes[:, 0], np.arange(len(boxes))
        effects = self._geometry.lengths(self._matrix.T) * sides**self._geometry.exponent
        if self._limited and self._slope < math.inf:
            effects = rise_over(self._slope, effects) + np.abs(self._gains) * sides
        axis = effects.argmax(axis=1)
        halves = np.stack([boxes, boxes])
        halves[0, each, 1, axis] = halves[1, each, 0, axis] = boxes[each, :, axis].mean(axis=1)
        return halves.reshape(-1, *boxes.shape[1:])

    def _own(self, values: Any) -> Any:
        return values.reshape(len(values), -1)[:, self._output]

    def _note(self, points: Floats, floor: Floats, ceiling: Floats) -> None:
        halves = (self._own(ceiling) - self._own(floor)) / 2
        if halves.max() > self._lower:
            self._lower, self._location = float(halves.max()), points[halves.argmax()].copy()

    def _examine(self, boxes: Floats) -> Floats:
        """Try two points of each box, and return a bound on its half-width.

        All over a box, the ceiling is under the cone of the sample that sets it at the centre.
        """
        model, samples = self._model, self._model._samples
        centres = boxes.mean(axis=1)
        radii = np.maximum(boxes[:, 1] - centres, centres - boxes[:, 0])
        result = model.evaluate(centres, progress=False)
        self._note(centres, result.floor, result.ceiling)
        reach, away, ends = radii @ np.abs(self._matrix).T, np.zeros_like(centres), []
        for sign, rows in ((1, result.ceiling_index), (-1, result.floor_index)):
            rows = self._own(rows)
            gaps = (centres - samples.X[rows]) @ self._matrix.T
            rise = rise_over(self._slope, self._geometry.lengths(np.abs(gaps) + reach))
            label = sign * samples.residuals[rows, self._output]
            ends.append(label + (rise + self._noise) * (1 + 1e-12) + self._rounding)
            away += np.sign(gaps) @ self._matrix
        corners = np.where(away > 0, boxes[:, 1], boxes[:, 0])
        self._note(corners, *model.bounds(corners, progress=False))
        widths = ends[0] + ends[1]
        if self._limited:
            baseline, swing = self._own(self._geometry.baselines(centres)), radii @ abs(self._gains)
            ceiling, floor = baseline + swing + ends[0], baseline - swing - ends[1]
            clipped = np.clip(ceiling, *self._limits) - np.clip(floor, *self._limits)
            widths = np.minimum(np.maximum(widths, 0), clipped)
        return widths / 2
