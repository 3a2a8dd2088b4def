"""A plane that follows a model's band over a box, and proven bounds on what it leaves over."""

from typing import NamedTuple

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast._model import Parts, box_bands, rise_over
from nsmfast.analysis._zonotope import centre_and_radii, sum_error

HALVINGS = 8  # of a box, into the pieces over which the band is bounded


class Enclosure(NamedTuple):
    """All over a box, f is from `floor` to `ceiling`. Each is (k,), but for the (k, d) slopes.

    And ``f(x) - slopes @ (x - pivot)`` is from `below` to `above`.
    """

    floor: Floats
    ceiling: Floats
    slopes: Floats
    below: Floats
    above: Floats


class Encloser:
    """Encloses one model's band. Any slopes would be valid; good ones leave little over."""

    def __init__(self, parts: Parts, threads: int | None) -> None:
        self._parts, self._threads = parts, threads
        outputs = parts.outputs
        self._gains = np.array([output.baseline.gains for output in outputs])
        lengths = np.array([output.unit_distances for output in outputs])
        lipschitz = parts.settings.bound_lipschitz[:, np.newaxis]
        self._steepness = rise_over(lipschitz, lengths)  # of each output's cones, along each input
        spans = np.ptp(parts.samples.labels, axis=0)
        self._units = np.where(spans > 0, spans, 1)[:, np.newaxis]

    def over(self, low: Floats, high: Floats, pivot: Floats) -> Enclosure:
        """Try the baseline's gains and the band's own slopes, and keep each output's better."""
        secants = self._secants(low, high)
        pieces = self._pieces(low, high, secants)
        floor, ceiling = self._left_over(pieces, np.zeros_like(secants), pivot)
        by_gains = self._left_over(pieces, self._gains, pivot)
        by_secants = self._left_over(pieces, secants, pivot)
        is_better = by_secants[1] - by_secants[0] < by_gains[1] - by_gains[0]
        slopes = np.where(is_better[:, np.newaxis], secants, self._gains)
        return Enclosure(floor, ceiling, slopes, *np.where(is_better, by_secants, by_gains))

    def _secants(self, low: Floats, high: Floats) -> Floats:
        """Return the slopes of the band's middle between opposite faces, or else the gains."""
        along, centre = np.eye(len(low), dtype=bool), (low + high) / 2
        faces = np.vstack([np.where(along, low, centre), np.where(along, high, centre)])
        floor, ceiling, _, _ = box_bands(self._parts, faces, faces, threads=self._threads)
        first, last = np.split((floor + ceiling) / 2, 2)
        secants = (last - first).T / (high - low)
        return np.where(np.isfinite(secants), secants, self._gains)

    def _pieces(self, low: Floats, high: Floats, secants: Floats) -> tuple[Floats, Floats]:
        """Cut a box into a grid, finest along the inputs that loosen the bounds most."""
        sides, halvings = high - low, np.zeros(len(low), int)
        tilts, exponent = np.abs(secants - self._gains), self._parts.geometry.exponent
        for _ in range(HALVINGS if sides.any() else 0):
            effects = (rise_over(self._steepness, sides**exponent) + tilts * sides) / self._units
            axis = np.where(sides > 0, effects.sum(axis=0), -1).argmax()
            sides[axis] /= 2
            halvings[axis] += 1
        # The bits of a piece's number say where it lies along each input.
        counts, shifts = 1 << halvings, np.cumsum(halvings) - halvings
        places = (np.arange(counts.prod())[:, np.newaxis] >> shifts) % counts
        ends = np.minimum(low + (places + 1) * sides, high)
        return np.minimum(low + places * sides, high), np.where(places + 1 == counts, high, ends)

    def _left_over(
        self, pieces: tuple[Floats, Floats], slopes: Floats, pivot: Floats
    ) -> tuple[Floats, Floats]:
        floor, ceiling, _, _ = box_bands(self._parts, *pieces, slopes, self._threads)
        if not slopes.any():  # nothing is rounded, so a limit stays as it is
            return floor.min(axis=0), ceiling.max(axis=0)
        moves = centre_and_radii(*pieces)[0] - pivot
        plane = moves @ slopes.T
        sizes = np.abs(moves) @ np.abs(slopes).T + np.maximum(np.abs(floor), np.abs(ceiling))
        rounding = sum_error(sizes, len(pivot) + 2)
        return (floor - plane - rounding).min(axis=0), (ceiling - plane + rounding).max(axis=0)
