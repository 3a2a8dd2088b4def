from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from nsmfast._base.arrays import Floats
from nsmfast._base.names import Names
from nsmfast._base.progress import OnProgress
from nsmfast._engine.result import Result

_Told: TypeAlias = OnProgress | None
_Arrays: TypeAlias = Sequence[NDArray[Any]]
_Rows: TypeAlias = NDArray[np.int64]

METHODS: tuple[str, ...]
FIELD_TYPES: tuple[type[np.generic], ...]
PREDICTION_ONLY: int
WITH_BOUNDS: int
EVERY_FIELD: int
NEIGHBOUR_TIME: int
MOST_COORDINATES: int
BUMPS_END: int
RANGE_COST: int

def supported_instruction_sets() -> list[str]: ...
def use_kernels(capsule: object) -> None: ...
def openmp_threads() -> int: ...
def distances(gaps: Floats, p: float, exponent: float) -> Floats: ...
def distance_gradients(gaps: Floats, p: float, exponent: float) -> Floats: ...
def read_row(row: object, names: Names | None, width: int, largest: float, /) -> Floats | None: ...
def largest_sizes(labels: Floats, baselines: Floats | None, /) -> Floats: ...
def keep_first(winners: Floats, others: Floats) -> None: ...

@disjoint_base
class Job: ...

@disjoint_base
class Batch(Job): ...

@disjoint_base
class Contest(Batch): ...

@disjoint_base
class Sorter(Job): ...

@disjoint_base
class Splitter(Job): ...

@disjoint_base
class Packer(Job): ...

@disjoint_base
class Packed:
    size: int
    leaves: Floats
    nodes: Floats
    def __init__(
        self,
        points: Floats,
        labels: Floats,
        first_row: int,
        p: float,
        exponent: float,
        threads: int,
        on_progress: _Told,
    ) -> None: ...

@disjoint_base
class Index:
    segments: tuple[Packed, ...]
    def __init__(self, segments: tuple[Packed, ...]) -> None: ...

@disjoint_base
class Terms:
    count: int
    time: float
    def __init__(
        self, centre: Floats, matrix: Floats, coefficients: Floats, term_time: float
    ) -> None: ...

@disjoint_base
class Monomials(Terms):
    def __init__(
        self, centre: Floats, matrix: Floats, factors: _Rows, coefficients: Floats
    ) -> None: ...

@disjoint_base
class Bumps(Terms):
    def __init__(
        self, centre: Floats, matrix: Floats, points: Floats, bend: float, coefficients: Floats
    ) -> None: ...
    def steepest(self) -> float: ...

@disjoint_base
class Hinges(Terms):
    def __init__(
        self, centre: Floats, matrix: Floats, offsets: Floats, coefficients: Floats
    ) -> None: ...

@disjoint_base
class Rowwise(Job): ...

@disjoint_base
class TermTable(Rowwise):
    def of(self, terms: Terms, points: Floats, of_features: bool, threads: int) -> Floats: ...

@disjoint_base
class Baselines(Rowwise):
    def of(self, transform: Transform, points: Floats, outputs: int, threads: int) -> Floats: ...

@disjoint_base
class BaselineRanges(Rowwise):
    def of(
        self, transform: Transform, centres: Floats, radii: Floats, outputs: int, threads: int
    ) -> Floats: ...

@disjoint_base
class BoxBounds(Rowwise):
    def of(
        self,
        evaluator: Evaluator,
        lows: Floats,
        highs: Floats,
        extents: Floats,
        slopes: Floats | None,
        cones: Floats | None,
        threads: int,
        on_progress: OnProgress | None,
    ) -> Floats: ...

@disjoint_base
class Transform:
    terms_time: float
    inputs: int
    width: int
    metrics: int
    def __init__(
        self,
        origin: Floats,
        weights: Floats | None,
        gains: Floats | None,
        levels: Floats | None,
        terms: tuple[tuple[Terms, ...], ...],
    ) -> None: ...
    def coordinates(self, points: Floats, metric: int) -> Floats: ...

@disjoint_base
class Finisher:
    goal_count: int
    def __init__(
        self,
        rules: Floats,
        domain: Floats | None,
        metrics: int,
        width: int,
        p: float,
        exponent: float,
    ) -> None: ...
    def are_in_domain(self, points: Floats) -> NDArray[np.bool_]: ...
    def fill(
        self, winners: Floats, baselines: Floats, in_domain: NDArray[np.bool_], fields: _Arrays
    ) -> None: ...

@disjoint_base
class Evaluator:
    indexes: tuple[Index, ...]
    finisher: Finisher
    batch_time: float
    point_time: float
    def __init__(
        self,
        indexes: tuple[Index, ...],
        transform: Transform,
        finisher: Finisher,
        single_output: bool,
        largest_query: float,
        method: str,
        tolerance: float,
        like: Evaluator | None,
    ) -> None: ...
    def shares(self, queries: int, threads: int) -> int: ...

@disjoint_base
class SoftEvaluator(Evaluator):
    def __init__(self, plain: Evaluator, method: str, softness: Floats) -> None: ...

@disjoint_base
class Answering(Contest):
    def fill(
        self,
        evaluator: Evaluator,
        queries: Floats,
        fields: _Arrays,
        held_out: Floats | None,
        threads: int,
        on_progress: _Told,
    ) -> None: ...
    def fill_gradients(
        self,
        evaluator: Evaluator,
        queries: Floats,
        gradients: Floats,
        threads: int,
        on_progress: _Told,
    ) -> None: ...

@disjoint_base
class Gathering(Contest):
    def __init__(self, evaluator: Evaluator, metric: int, found: Floats) -> None: ...
    def fill(self, coordinates: Floats, threads: int, on_progress: _Told) -> None: ...

@disjoint_base
class PointCalls:
    def __init__(self, evaluator: Evaluator, names: Names | None) -> None: ...
    def predict(self, query: object, threads: object, progress: object, /) -> Any: ...
    def bounds(
        self, query: object, measurement: bool, threads: object, progress: object, /
    ) -> tuple[Any, Any] | None: ...
    def evaluate(self, query: object, threads: object, progress: object, /) -> Result | None: ...
    def gradient(self, query: object, threads: object, progress: object, /) -> Floats | None: ...
    def neighbours(
        self, query: object, k: object, threads: object, progress: object, /
    ) -> tuple[Floats, _Rows] | None: ...
    def mean_of_nearest(
        self, query: object, k: object, labels: Floats, threads: object, progress: object, /
    ) -> Any: ...

@disjoint_base
class Pairs(Job):
    slack: float
    time: float
    def __init__(self, index: Index, probes: Packed, column: int) -> None: ...
    def steepest(
        self, above: float, noise: float, rounding: float, threads: int, on_progress: _Told
    ) -> tuple[float, int, int]: ...
    def largest_excess(
        self, above: float, lipschitz: float, threads: int, on_progress: _Told
    ) -> tuple[float, int, int]: ...

@disjoint_base
class Neighbours(Batch):
    def __init__(self, evaluator: Evaluator, metric: int) -> None: ...
    def fill(
        self, points: Floats, distances: Floats, rows: _Rows, threads: int, on_progress: _Told
    ) -> None: ...

@disjoint_base
class Thresholds(Batch):
    def __init__(self, evaluator: Evaluator, metric: int, column: int) -> None: ...
    def fill(
        self, points: Floats, nearest: Floats, values: Floats, threads: int, on_progress: _Told
    ) -> None: ...

@disjoint_base
class FreeRun(Job):
    def __init__(
        self, evaluator: Evaluator, series: Floats, taps: _Rows, held_out: Floats | None = None
    ) -> None: ...
    def fill(self, start: int, on_progress: _Told) -> int: ...

@disjoint_base
class BaselineAlone(Job):
    def __init__(self, evaluator: Evaluator, metric: int) -> None: ...

@disjoint_base
class WithoutMargin(Contest):
    def __init__(self, evaluator: Evaluator) -> None: ...

@disjoint_base
class FreeRuns(Answering):
    def __init__(self, evaluator: Evaluator, series: Floats, taps: _Rows) -> None: ...
    def run(self, start: int, reached: _Rows, threads: int, on_progress: _Told) -> None: ...
