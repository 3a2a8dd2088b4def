"""Samples, packed for searching. Nothing here depends on a model's constants."""

from collections.abc import Sequence

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast._base.progress import OnProgress, stage_of
from nsmfast._engine import _core
from nsmfast._engine.machine import threads_for
from nsmfast._engine.space import Space

PACKING_TIME = 300  # nanoseconds for each sample


class Trees:
    """One segment of the samples, in a tree for each metric."""

    def __init__(
        self, space: Space, X: Floats, residuals: Floats, first_row: int, on_progress: OnProgress
    ) -> None:
        self.by_metric = tuple(
            _core.Packed(
                space.coordinates(X, metric),
                np.ascontiguousarray(residuals[:, outputs]),
                first_row,
                space.p,
                space.exponent,
                threads_for(None, len(X) * PACKING_TIME),
                stage_of(on_progress, metric, 1, space.metrics),
            )
            for metric, outputs in enumerate(space.served)
        )

    @property
    def nbytes(self) -> int:
        """The memory that they hold."""
        return sum(tree.leaves.nbytes + tree.nodes.nbytes for tree in self.by_metric)


class Index:
    """All the segments of a model's samples."""

    def __init__(self, space: Space, segments: Sequence[Trees]) -> None:
        self.space, self.segments = space, segments
        of_each_metric = zip(*[trees.by_metric for trees in segments], strict=True)
        self.by_metric = tuple(map(_core.Index, of_each_metric))
