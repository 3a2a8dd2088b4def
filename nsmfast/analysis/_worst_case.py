"""The largest half-width of the band over a box, by branch and bound."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arguments import as_count, as_domain
from nsmfast._base.arrays import Floats, Rows
from nsmfast._base.progress import OnProgress, Progress, stage_of
from nsmfast._model import NSM, box_bands, parts_of, plain_model, rise_over

USUAL_SHARE = 1e-3  # of the value itself: the default tolerance
SPLITS_AT_ONCE = 4096
PROBES = 64  # points at which a trend's slopes are tried, to choose where to cut
SPLIT_ONE_IN = 8  # open boxes at least, so that ranking them all stays a small cost


@dataclass(frozen=True, eq=False)
class WorstCase:
    """What `worst_case_error` returns. Each field has an entry for each output.

    The band's *half-width* is (ceiling − floor) / 2. Its largest value in the box lies between
    ``lower`` and ``upper``.

    Attributes
    ----------
    lower : float or ndarray, (k,)
        The half-width at ``location``.
    upper : float or ndarray, (k,)
        No point of the box has a larger one.
    location : ndarray, (d,) or (k, d)
        The worst point that was found.
    converged : bool or ndarray, (k,)
        Whether the two came within the tolerance before the search ran out of ``boxes``. They are
        valid either way.

    Examples
    --------
    >>> import nsmfast
    >>> model = nsmfast.NSM([0, 1, 3], [0, 0, 0], lipschitz=1)
    >>> worst = nsmfast.analysis.worst_case_error(model, [(0, 3)], tolerance=1e-4)
    >>> print(f"{worst.lower:.2f} to {worst.upper:.2f}", worst.location.round(2), worst.converged)
    1.00 to 1.00 [2.] True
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
    """Find how wrong the prediction can be anywhere in a box of inputs.

    It finds the largest half-width of the band, (ceiling − floor) / 2, and where that is. If
    ``lipschitz`` and ``noise`` are true bounds, the middle of the band is within ``upper`` of the
    function all over the box. If they were estimated, this is an estimate too.

    The middle of the band is the prediction, unless the model has a margin, a shrink or limits.
    Even then, the prediction is within twice ``upper``.

    Parameters
    ----------
    model : NSM
    domain : [(low, high), ...]
        A pair for each input.
    tolerance : float or array_like, (k,), optional
        How far apart ``lower`` and ``upper`` may stay. By default, 0.1% of their value.
    boxes : int
        The search cuts the box into ever smaller ones. This is the most to examine, for each
        output.
    progress : bool, optional
        As for `NSM`.

    Returns
    -------
    WorstCase

    Examples
    --------
    The band is widest in the middle of the largest gap between samples:

    >>> import nsmfast
    >>> model = nsmfast.NSM([0, 1, 3], [0, 0, 0], lipschitz=1)
    >>> worst = nsmfast.analysis.worst_case_error(model, domain=[(0, 3)])
    >>> print(f"{worst.upper:.2f} at x = {worst.location[0]:.1f}")
    1.00 at x = 2.0
    """
    model = plain_model(model)
    parts = parts_of(model)
    samples, outputs = parts.samples, parts.geometry.outputs
    box = as_domain(domain, parts.geometry.inputs, model.input_names)
    budget = as_count("boxes", boxes)
    tolerances: Any = [None] * outputs
    if tolerance is not None:
        tolerances = samples.for_outputs("tolerance", tolerance)
    with Progress("bounding", progress) as on_progress:
        found = [
            _Search(model, k).bracket(
                box, tolerances[k], budget, stage_of(on_progress, k, 1, outputs)
            )
            for k in range(outputs)
        ]
    lower, upper, location, converged = map(np.array, zip(*found, strict=True))
    return WorstCase(
        samples.per_output(lower),
        samples.per_output(upper),
        location.reshape(*samples.output_shape, -1),
        samples.per_output(converged),
    )


class _Pool:
    """The boxes that are still open. They stay in place, as copies would take gigabytes."""

    def __init__(self, inputs: int) -> None:
        self.boxes = np.empty((0, 2, inputs))
        self._free = np.empty(0, np.intp)

    def take(self, count: int) -> Rows:
        """Return that many free places."""
        if (lacking := count - len(self._free)) > 0:
            size = len(self.boxes)
            self.boxes.resize((size + lacking, *self.boxes.shape[1:]), refcheck=False)
            self.release(np.arange(size, size + lacking))
        places, self._free = np.split(self._free, [count])
        return places

    def release(self, places: Rows) -> None:
        """Free some places."""
        self._free = np.concatenate([self._free, places])


class _Search:
    """Splits the boxes with the highest bounds. A box is its low and its high corner."""

    def __init__(self, model: NSM, output: int) -> None:
        parts = parts_of(model)
        self._model, self._output, self._geometry = model, parts.output(output), parts.geometry
        self._matrix = self._output.matrix
        self._steepness = np.abs(self._output.baseline.gains)
        self._lower, self._location = -math.inf, np.empty(0)

    def bracket(
        self, domain: Floats, tolerance: float | None, budget: int, on_progress: OnProgress | None
    ) -> tuple[float, float, Floats, bool]:
        """Return the fields of a WorstCase."""
        if (beyond := self._point_beyond_the_model(domain)) is not None:
            self._note(beyond, *self._model.bounds(beyond))
            return self._lower, self._lower, self._location, True
        if self._output.baseline.groups:
            self._steepness = self._steepness_of_trend(domain)
        pool = _Pool(len(domain))
        places = pool.take(1)
        pool.boxes[places] = domain.T
        bounds, examined, closed = self._examine(pool.boxes[places]), 1, -math.inf
        while True:
            usual = USUAL_SHARE * abs(self._lower) + 2 * self._output.rounding.absolute
            enough = self._lower + (usual if tolerance is None else tolerance)
            splits_left = (budget - examined) // 2
            is_open = bounds > enough
            if splits_left < len(bounds):  # the budget can reach only the highest
                is_open[np.argpartition(-bounds, splits_left)[splits_left:]] = False
            closed = bounds[~is_open].max(initial=closed)
            pool.release(places[~is_open])
            places, bounds = places[is_open], bounds[is_open]
            if len(places) == 0:
                upper = float(max(closed, self._lower))
                return self._lower, upper, self._location, bool(upper <= enough)
            count = min(max(SPLITS_AT_ONCE, len(places) // SPLIT_ONE_IN), len(places))
            highest, rest = np.split(np.argpartition(-bounds, count - 1), [count])
            halves = np.stack([places[highest], pool.take(count)])
            places = np.concatenate([places[rest], halves.ravel()])
            bounds = np.concatenate([bounds[rest], self._split(pool.boxes, halves).ravel()])
            examined += 2 * count
            if on_progress:
                on_progress(examined / budget)

    def _steepness_of_trend(self, domain: Floats) -> Floats:
        """Return the trend's steepest slope along each input, among a few points of the box."""
        points = np.random.default_rng(0).uniform(domain[:, 0], domain[:, 1], (PROBES, len(domain)))
        slopes = np.zeros(len(domain))
        for axis in np.flatnonzero(domain[:, 1] > domain[:, 0]):
            radii = np.zeros(len(domain))
            radii[axis] = np.ptp(domain[axis]) / PROBES
            least, greatest = map(self._output.of, self._geometry.baseline_ranges(points, radii))
            slopes[axis] = (greatest - least).max() * PROBES / (2 * np.ptp(domain[axis]))
        return slopes

    def _point_beyond_the_model(self, box: Floats) -> Floats | None:
        """Return a corner outside the model's own domain, where the band is as wide as can be."""
        if (own := self._model.domain) is None:
            return None
        below, above = box[:, 0] < own[:, 0], box[:, 1] > own[:, 1]
        return np.where(above, box[:, 1], box[:, 0])[np.newaxis] if (below | above).any() else None

    def _split(self, boxes: Floats, places: Rows) -> Floats:
        """Halve the boxes in the first row of places into both rows, and return their bounds."""
        bounds = np.empty(places.shape)
        for start in range(0, places.shape[1], SPLITS_AT_ONCE):
            some = slice(start, start + SPLITS_AT_ONCE)
            halves = self._halves(boxes[places[0, some]])
            boxes[places[:, some].ravel()] = halves
            bounds[:, some] = self._examine(halves).reshape(2, -1)
        return bounds

    def _halves(self, boxes: Floats) -> Floats:
        """Cut each box across the side that loosens its bound most."""
        sides, each = boxes[:, 1] - boxes[:, 0], np.arange(len(boxes))
        effects = self._output.unit_distances * sides**self._geometry.exponent
        slope = self._output.rule.bound_lipschitz
        if self._output.is_limited and slope < math.inf:
            effects = rise_over(slope, effects) + self._steepness * sides
        axis = effects.argmax(axis=1)
        below, above = boxes.copy(), boxes.copy()
        below[each, 1, axis] = above[each, 0, axis] = boxes[each, :, axis].mean(axis=1)
        return np.concatenate([below, above])

    def _note(self, points: Floats, floor: Floats, ceiling: Floats) -> None:
        halves = (self._output.of(ceiling) - self._output.of(floor)) / 2
        if halves.max() > self._lower:
            self._lower, self._location = float(halves.max()), points[halves.argmax()].copy()

    def _examine(self, boxes: Floats) -> Floats:
        """Try two points of each box, and return a bound on its half-width."""
        model, output = self._model, self._output
        centres = boxes.mean(axis=1)
        result = model.evaluate(centres, progress=False)
        self._note(centres, result.floor, result.ceiling)
        away = np.zeros_like(centres)  # from the samples that set the bounds at the centre
        for rows in (result.ceiling_index, result.floor_index):
            away += np.sign((centres - model.X[output.of(rows)]) @ self._matrix.T) @ self._matrix
        corners = np.where(away > 0, boxes[:, 1], boxes[:, 0])
        self._note(corners, *model.bounds(corners, progress=False))
        # On the small boxes that are most of the work, a search would find these cones again.
        rows = np.stack([result.ceiling_index, result.floor_index], -1).reshape(len(boxes), -1, 2)
        bands = box_bands(parts_of(model), boxes[:, 0], boxes[:, 1], rows=rows)
        # The baseline moves the floor and the ceiling together, so it matters only at a limit.
        widths = output.of(bands.residual_ceiling - bands.residual_floor)
        if output.is_limited:
            widths = np.minimum(np.maximum(widths, 0), output.of(bands.ceiling - bands.floor))
        return widths / 2
