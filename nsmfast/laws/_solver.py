"""Calls the user's solver, counts the calls, and loses no answer."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nsmfast._base.arrays import Floats, as_real, frozen
from nsmfast._base.progress import OnProgress

BATCH = 500  # the most points that a vectorized solver gets, and so loses if it fails


class Solver:
    """Answers with (n, k) values, which are NaN all along an infeasible row.

    An answer that is already known counts as a call, so a resumed run takes the same path.
    """

    def __init__(
        self, function: Callable[..., Any], vectorized: bool, inputs: int, on_calls: OnProgress
    ) -> None:
        self._function, self._vectorized = function, vectorized
        self._inputs, self._on_calls = inputs, on_calls
        self._known: dict[bytes, Floats] = {}
        self._shape: tuple[int, ...] | None = None
        self.calls = 0

    @property
    def output_shape(self) -> tuple[int, ...]:
        """The shape of a feasible answer."""
        return self._shape or ()

    @property
    def solves(self) -> tuple[Floats, Floats]:
        """Every point that was solved, and its answer."""
        X = np.frombuffer(b"".join(self._known)).reshape(-1, self._inputs).copy()
        return X, self._answers(X)

    def remember(self, solves: Any) -> None:
        """Take the `solves` of an earlier run."""
        try:
            X, y = solves
        except (TypeError, ValueError):
            raise TypeError("solves must be the pair (X, y) that an exception carried") from None
        X, y = frozen(as_real("the X of solves", X)), as_real("the y of solves", y)
        if X.shape[1:] != (self._inputs,) or y.shape[:1] != X.shape[:1]:
            raise ValueError(
                f"solves must be X of shape (n, {self._inputs}) and n answers, "
                f"but their shapes are {X.shape} and {y.shape}"
            )
        for x, answer in zip(X, y, strict=True):
            self._keep(x, answer)

    def __call__(self, X: Floats) -> Floats:
        size = BATCH if self._vectorized else 1
        for start in range(0, len(X), size):
            batch = X[start : start + size]
            if new := [x for x in batch if x.tobytes() not in self._known]:
                self._solve(np.array(new))
            self.calls += len(batch)
            self._on_calls(self.calls)
        return self._answers(X).reshape(len(X), -1)

    def _solve(self, X: Floats) -> None:
        given = X.copy()  # a solver may write into its argument
        answers = self._function(given) if self._vectorized else self._function(given[0])
        if answers is None:
            raise TypeError("the solver returned None; return NaN where a state is infeasible")
        y = as_real("the solver's answer", answers)
        if self._vectorized and y.shape[:1] != (len(X),):
            raise ValueError(
                f"with vectorized=True the solver must answer {len(X)} points with shape "
                f"({len(X)},) or ({len(X)}, k), not {y.shape}"
            )
        for x, answer in zip(X, y if self._vectorized else [y], strict=True):
            self._keep(x, answer)

    def _keep(self, x: Floats, answer: Floats) -> None:
        if np.isnan(answer).any():
            self._known[x.tobytes()] = np.array(np.nan)
            return
        if answer.ndim > 1 or answer.size == 0 or self._shape not in (None, answer.shape):
            raise ValueError(
                "the solver must return a number, or (k,) with the same k everywhere, "
                f"but at {x} its answer has shape {answer.shape}"
            )
        if np.isinf(answer).any():
            raise ValueError(f"the solver returned {answer} at {x}; return NaN if it is infeasible")
        self._shape = answer.shape
        self._known[x.tobytes()] = answer.copy()  # a solver may use its array again

    def _answers(self, X: Floats) -> Floats:
        y = np.empty((len(X), *self.output_shape))
        for row, x in enumerate(X):
            y[row] = self._known[x.tobytes()]
        return y


def is_feasible(y: Floats) -> Any:
    """Return which of a `Solver`'s rows have an answer."""
    return ~np.isnan(y[:, 0])
