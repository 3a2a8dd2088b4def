from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float64]
_Report: TypeAlias = Callable[[float], None] | None
_Arrays: TypeAlias = Sequence[NDArray[Any]]

METHODS: tuple[str, ...]
FIELD_TYPES: tuple[type[np.generic], ...]

def supported_instruction_sets() -> list[str]: ...
def use_kernels(capsule: object) -> None: ...
def openmp_threads() -> int: ...
def distances(gaps: _Floats, p: float, exponent: float) -> _Floats: ...
def distance_gradients(gaps: _Floats, p: float, exponent: float) -> _Floats: ...
def keep_first(winners: _Floats, others: _Floats) -> None: ...

class Packed:
    size: int
    leaves: _Floats
    nodes: _Floats
    def __init__(
        self,
        points: _Floats,
        labels: _Floats,
        first_row: int,
        p: float,
        exponent: float,
        threads: int,
        report: _Report,
    ) -> None: ...

class Index:
    parts: tuple[Packed, ...]
    def __init__(self, parts: tuple[Packed, ...]) -> None: ...

class Transform:
    inputs: int
    width: int
    metrics: int
    def __init__(
        self, origin: _Floats, weights: _Floats | None, planes: _Floats | None
    ) -> None: ...
    def coordinates(self, points: _Floats, metric: int) -> _Floats: ...
    def baselines(self, points: _Floats, outputs: int) -> _Floats: ...

class Finisher:
    goal_count: int
    def __init__(
        self, rules: _Floats, metrics: int, width: int, p: float, exponent: float
    ) -> None: ...
    def fill(self, winners: _Floats, baselines: _Floats, fields: _Arrays) -> None: ...

class Evaluator:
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
    def predict_point(self, query: object, /) -> Any: ...
    def one_point(self, query: object, wanted: int, /) -> Any: ...
    def fill(
        self,
        points: _Floats,
        fields: _Arrays,
        threads: int,
        report: _Report,
        hidden: _Floats | None = None,
    ) -> None: ...
    def winners(self, points: _Floats, threads: int, report: _Report) -> _Floats: ...

class Pairs:
    slack: float
    time: float
    def __init__(self, index: Index, probes: Packed, column: int) -> None: ...
    def steepest(
        self, above: float, noise: float, rounding: float, threads: int, report: _Report
    ) -> tuple[float, int, int]: ...
    def largest_excess(
        self, above: float, lipschitz: float, threads: int, report: _Report
    ) -> tuple[float, int, int]: ...

class Neighbours:
    def __init__(self, evaluator: Evaluator, metric: int) -> None: ...
    def fill(
        self,
        points: _Floats,
        distances: _Floats,
        rows: NDArray[np.int64],
        threads: int,
        report: _Report,
    ) -> None: ...

class Thresholds:
    def __init__(self, evaluator: Evaluator, metric: int, column: int) -> None: ...
    def fill(
        self, points: _Floats, nearest: _Floats, values: _Floats, threads: int, report: _Report
    ) -> None: ...

class FreeRun:
    def __init__(
        self,
        evaluator: Evaluator,
        series: _Floats,
        taps: NDArray[np.int64],
        hidden: _Floats | None = None,
    ) -> None: ...
    def fill(self, start: int, report: _Report) -> int: ...

class Gradients:
    def __init__(self, evaluator: Evaluator, metric: int, X: _Floats) -> None: ...
    def fill(self, points: _Floats, gradients: _Floats, threads: int, report: _Report) -> None: ...
