"""A set of states that a linear map carries exactly, with all rounding on the safe side."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nsmfast._base.arrays import EPSILON, Floats

MOST_GENERATORS = 200  # beyond one for each coordinate


def sum_error(sizes: Floats, terms: int) -> Floats:
    """Return at least the rounding of a sum of products, whose sizes add up to `sizes`."""
    return (terms + 2) * EPSILON * sizes


def centre_and_radii(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Return a box's centre, and half-sides that reach both ends. A point keeps radii of 0."""
    centre = (low + high) / 2
    return centre, np.maximum(high - centre, centre - low) * (1 + 2 * EPSILON)


@dataclass(frozen=True)
class Zonotope:
    """The points ``centre + generators @ s``, for every s with entries from −1 to 1."""

    centre: Floats  # (n,)
    generators: Floats  # (n, count)

    @classmethod
    def of_box(cls, low: Floats, high: Floats) -> Self:
        """Return one that holds a box."""
        centre, radii = centre_and_radii(low, high)
        return cls(centre, np.diag(radii)[:, radii > 0])

    @property
    def radii(self) -> Floats:
        """How far it reaches along each coordinate."""
        return _reach(self.generators)

    def box(self) -> tuple[Floats, Floats]:
        """Return the corners of a box that holds it."""
        radii = self.radii
        return np.nextafter(self.centre - radii, -np.inf), np.nextafter(self.centre + radii, np.inf)

    def mapped(self, slopes: Floats, low: Floats, high: Floats) -> Self:
        """Return one that holds ``slopes @ (x - centre) + e``, for e from `low` to `high`.

        Its first generators are the images of these, so `stacked` can join the two.
        """
        centre, radii = centre_and_radii(low, high)
        radii += sum_error(np.abs(slopes) @ self.radii + radii, len(self.centre))
        return type(self)(centre, np.hstack([slopes @ self.generators, np.diag(radii)]))

    def stacked(self, image: "Zonotope") -> Self:
        """Return the image's coordinates and then its own, less as many of the last."""
        new, size = len(image.centre), len(self.centre)
        generators = np.zeros((size, image.generators.shape[1]))
        generators[:new] = image.generators
        generators[new:, : self.generators.shape[1]] = self.generators[: size - new]
        return type(self)(np.concatenate([image.centre, self.centre[: size - new]]), generators)

    def reduced(self) -> Self:
        """Keep the generators few: a box takes the place of those that are most like one."""
        size, count = self.generators.shape
        if count <= MOST_GENERATORS + size:
            return self
        radii = self.radii
        shares = np.abs(self.generators) / np.where(radii > 0, radii, 1)[:, np.newaxis]
        by_loss = np.argsort(shares.sum(axis=0) - shares.max(axis=0))
        boxed, kept = (self.generators[:, each] for each in np.split(by_loss, [-MOST_GENERATORS]))
        return type(self)(self.centre, np.hstack([kept, np.diag(_reach(boxed))]))


def _reach(generators: Floats) -> Floats:
    total = np.abs(generators).sum(axis=1)
    return total + sum_error(total, generators.shape[1])
