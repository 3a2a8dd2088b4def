"""A nonlinear baseline."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._model.affine import Affine, about_origin
from nsmfast._model.baseline import Evaluation
from nsmfast._model.terms import Terms


@dataclass(frozen=True, init=False, repr=False)
class Trend:
    """A nonlinear baseline: ``clip(gain @ x + offset + terms(x), *limits)`` for each output.

    `nsmfast.fit` makes one, as ``model.baseline``, and ``NSM(..., baseline=)`` takes one. It is
    immutable and equal by value, and its repr says what terms it has.

    Attributes
    ----------
    affine : Affine
        The gain and the offset. Its limits clip the whole sum.
    terms : tuple
        For each output, its groups of monomials, bumps and hinges.
    """

    affine: Affine
    terms: tuple[tuple[Terms, ...], ...]

    def __init__(self, affine: Affine, terms: Iterable[Iterable[Terms]]) -> None:
        vars(self).update(affine=affine, terms=tuple(map(tuple, terms)))
        groups = [group for of_output in self.terms for group in of_output]
        if not (isinstance(affine, Affine) and all(isinstance(each, Terms) for each in groups)):
            raise TypeError("a Trend is made of an Affine and groups of terms; fit makes one")
        inputs, outputs = affine.gain.shape[-1], len(self.terms)
        if any(len(group.centre) != inputs for group in groups):
            raise ValueError(f"the trend's terms must have {inputs} inputs, as its gain has")
        if outputs == 0 or affine.output_shape not in ((), (outputs,)):
            raise ValueError(f"the trend needs terms for each output, but has them for {outputs}")

    def __call__(self, Q: ArrayLike, *, threads: int | None = None) -> Any:
        """Return its values.

        Parameters
        ----------
        Q : array_like, (..., d)
            A baseline has no column names, so a frame's columns count by position.
        threads : int, optional
            As for `NSM.evaluate`.

        Returns
        -------
        ndarray, (...) or (..., k)
        """
        return self._evaluation(Q, threads)

    @cached_property
    def _evaluation(self) -> Evaluation:
        shape = (len(self.terms),) if len(self.terms) > 1 else self.affine.output_shape
        origin = np.zeros(self.affine.gain.shape[-1])
        return Evaluation(about_origin(self.affine, self.terms, origin), shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return Trend, (self.affine, self.terms)

    @property
    def summary(self) -> str:
        """Each output's terms, in words."""
        sums = "; ".join(" + ".join(["affine", *map(repr, groups)]) for groups in self.terms)
        return sums if self.affine.limits is None else f"{sums}, clipped"

    def __repr__(self) -> str:
        return f"<Trend: {self.affine.gain.shape[-1]} -> {len(self.terms)}, {self.summary}>"
