"""The questions that the core answers about one model."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nsmfast._base.arrays import Floats, Mask, Rows
from nsmfast._base.names import Names
from nsmfast._base.progress import OnProgress, stage_of
from nsmfast._engine import _core
from nsmfast._engine.finish import WINNER_FIELDS, Finish, Winners
from nsmfast._engine.index import Index
from nsmfast._engine.machine import threads_for
from nsmfast._engine.result import Result


class Softness(NamedTuple):
    """How one output is smoothed: the unit of its soft minima, and the radius of its distance."""

    unit: float
    radius: float


class BoxBands(NamedTuple):
    """What holds all over each box, (boxes, k). The residual's band knows no limit or domain."""

    floor: Floats
    ceiling: Floats
    residual_floor: Floats
    residual_ceiling: Floats


class Engine:
    """An index with a model's constants. Points are C-ordered float64 arrays, (queries, d).

    Parameters
    ----------
    index, finish
    method : {"auto", "scan", "tree"}
    output_shape : tuple
        Of one answer: () or (k,).
    input_names : tuple or None
        By which `point` reads a frame.
    tolerance : float
        How much wider than the exact ones the bounds may be.
    like : Engine, optional
        One whose searches cost about the same, which spares trial searches.
    softness : sequence of Softness, optional
        One for each output, to answer for the smoothed model.

    Attributes
    ----------
    point : PointCalls
        Answers a few clean points at the least cost.
    query_time : float
        The expected nanoseconds for each query of a batch.
    """

    def __init__(
        self,
        index: Index,
        finish: Finish,
        method: str,
        output_shape: tuple[int, ...],
        input_names: Names | None,
        tolerance: float = 0,
        like: "Engine | None" = None,
        softness: Sequence[Softness] | None = None,
    ) -> None:
        self._space, self.finish = index.space, finish
        self._output_shape, self.tolerance = output_shape, tolerance
        self._shared = index, finish, method, output_shape, input_names  # with derived engines
        self.evaluator: _core.Evaluator = _core.Evaluator(
            index.by_metric,
            index.space.transform,
            finish.compiled(),
            not output_shape,
            index.space.largest,
            method,
            tolerance,
            like.evaluator if like else None,
        )
        self.softness = softness
        if softness is not None:
            self.evaluator = _core.SoftEvaluator(self.evaluator, method, np.array(softness))
        self.point = _core.PointCalls(self.evaluator, input_names)
        self.query_time = self.evaluator.batch_time
        self._approximate: Engine | None = None

    def within(self, tolerance: float) -> "Engine":
        """Return an engine with a tolerance. The last one is kept, as a loop asks for it again."""
        if self.softness is not None:  # it has no quicker way, and exact answers will do
            return self
        engine = self._approximate
        if engine is None or engine.tolerance != tolerance:
            engine = Engine(*self._shared, tolerance)
            self._approximate = engine
        return engine

    def softened(self, softness: Sequence[Softness]) -> "Engine":
        """Return the engine of the smoothed model."""
        return Engine(*self._shared, like=self, softness=softness)

    def evaluate(self, points: Floats, held_out: NDArray[Any] | None = None) -> Result:
        """Return everything about each point.

        `held_out` is (queries, 2): the first and the last of the rows that each does without.
        """
        shape = (len(points), *self._output_shape)
        fields: list[Any] = [np.empty(shape, kind) for kind in _core.FIELD_TYPES]
        if held_out is not None:
            held_out = np.ascontiguousarray(held_out, np.float64)
        threads = threads_for(None, len(points) * self.query_time)
        self.fill(np.ascontiguousarray(points), fields, threads, None, held_out)
        return Result(*fields)

    def fill(
        self,
        points: Floats,
        fields: Sequence[NDArray[Any]],
        threads: int,
        on_progress: OnProgress | None,
        held_out: Floats | None = None,
    ) -> None:
        """Write the first fields of the result, as many as there are arrays."""
        if held_out is None and self.evaluator.shares(len(points), threads) > 1:
            found = self.winners(points, threads, on_progress)
            self.evaluator.finisher.fill(found.table, found.baselines, found.in_domain, fields)
            return
        _core.Answering().fill(self.evaluator, points, fields, held_out, threads, on_progress)

    @property
    def winners_shape(self) -> tuple[int, int, int]:
        """The shape of one query's winners."""
        return self._space.metrics, self.evaluator.finisher.goal_count, len(WINNER_FIELDS)

    def winners(self, points: Floats, threads: int, on_progress: OnProgress | None) -> Winners:
        """Search, and stop before the finish."""
        shares = self.evaluator.shares(len(points), threads)
        found = np.empty((shares, len(points), *self.winners_shape))
        for metric in range(self._space.metrics):
            stage = stage_of(on_progress, metric, 1, self._space.metrics)
            job = _core.Gathering(self.evaluator, metric, found)
            job.fill(self._space.coordinates(points, metric), threads, stage)
        for others in found[1:]:
            _core.keep_first(found[0], others)
        baselines = self._space.baselines(points, threads)
        return Winners(found[0], baselines, self.are_in_domain(points))

    def are_in_domain(self, points: Floats) -> Mask:
        """Return whether the bounds claim anything at each point."""
        return self.evaluator.finisher.are_in_domain(points)

    def fill_gradients(
        self,
        points: Floats,
        arrays: Sequence[NDArray[Any]],
        threads: int,
        on_progress: OnProgress | None,
    ) -> None:
        """Write the prediction's gradients, (queries, k, d), into the one array."""
        _core.Answering().fill_gradients(self.evaluator, points, arrays[0], threads, on_progress)

    @property
    def box_time(self) -> float:
        """The expected nanoseconds for each box."""
        return _core.RANGE_COST * self.evaluator.point_time

    def over_boxes(
        self,
        low: Floats,
        high: Floats,
        extents: Floats,
        slopes: Floats | None,
        cones: Floats | None,
        threads: int,
        on_progress: OnProgress | None,
    ) -> BoxBands:
        """Bound the band before any smoothing, over boxes with these corners.

        `extents` says how far from the origin the samples reach along each input. With `slopes`,
        (k, d), the floor and the ceiling are less the plane ``slopes @ (x - (low + high) / 2)``.
        `cones`, (boxes, k, count, d + 1), spares the search: these samples and residuals are used.
        """
        low, high = np.ascontiguousarray(low), np.ascontiguousarray(high)
        job = _core.BoxBounds()
        table = job.of(self.evaluator, low, high, extents, slopes, cones, threads, on_progress)
        fields = len(BoxBands._fields)
        return BoxBands(*[table[:, field::fields] for field in range(fields)])

    def fill_neighbours(
        self,
        points: Floats,
        metric: int,
        distances: Floats,
        rows: Rows,
        threads: int,
        on_progress: OnProgress | None,
    ) -> None:
        """Write the distances and the rows of the nearest samples, (queries, count)."""
        _core.Neighbours(self.evaluator, metric).fill(points, distances, rows, threads, on_progress)

    def neighbours(
        self,
        points: Floats,
        metric: int,
        count: int,
        threads: int = 1,
        on_progress: OnProgress | None = None,
    ) -> tuple[Floats, Rows]:
        """Return what `fill_neighbours` writes."""
        distances, rows = np.empty((len(points), count)), np.empty((len(points), count), np.int64)
        self.fill_neighbours(points, metric, distances, rows, threads, on_progress)
        return distances, rows

    def fill_thresholds(
        self,
        points: Floats,
        residuals: Floats,
        thresholds: Floats,
        threads: int,
        on_progress: OnProgress | None,
    ) -> None:
        """Write the L from which each point is on a plateau, (queries, k), given the residuals."""
        for metric, outputs in enumerate(self._space.served):
            distances, rows = self.neighbours(points, metric, 1, threads)
            for column, output in enumerate(range(outputs.start, outputs.stop)):
                nearest = np.c_[distances, residuals[rows, output]]
                stage = stage_of(on_progress, output, 1, self._space.outputs)
                job = _core.Thresholds(self.evaluator, metric, column)
                job.fill(points, nearest, thresholds[:, output], threads, stage)

    def free_run(
        self,
        series: Floats,
        taps: Rows,
        start: int,
        held_out: Any = None,
        on_progress: OnProgress | None = None,
    ) -> int:
        """Predict the outputs, which are the first columns of a series, in place from `start` on.

        Each tap is the lag and the column of one input. `held_out` is the first and the last of the
        rows to do without. Returns the step reached: short of the end if the run diverged.
        """
        if held_out is not None:
            held_out = np.array(held_out, np.float64)
        return _core.FreeRun(self.evaluator, series, taps, held_out).fill(start, on_progress)

    def free_runs(
        self,
        series: Floats,
        taps: Rows,
        start: int,
        threads: int | None = None,
        on_progress: OnProgress | None = None,
    ) -> Rows:
        """Do as `free_run` for each of many series. From the step reached, outputs are infinite."""
        reached = np.full(len(series), series.shape[1], np.int64)
        threads = threads_for(threads, len(series) * self.query_time)
        if len(series):
            _core.FreeRuns(self.evaluator, series, taps).run(start, reached, threads, on_progress)
        return reached
