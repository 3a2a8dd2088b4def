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

    It is a smooth curve through the data, so that the samples only have to describe what it
    leaves over. You do not build one yourself: `nsmfast.fit` and `nsmfast.approximate` do, where
    it helps, and keep it as ``model.baseline``. ``NSM(..., baseline=)`` takes one. It never
    changes, two with the same numbers are equal, and printing it says what terms it has.

    Attributes
    ----------
    affine : Affine
        The gain and the offset. Its limits clip the whole sum.
    terms : tuple
        For each output, its groups of terms: monomials (products of inputs), bumps (local hills)
        and hinges (ramps with a round corner).

    Examples
    --------
    >>> import numpy as np
    >>> import nsmfast
    >>> x = np.linspace(0, 3, 100)
    >>> trend = nsmfast.fit(x, np.sin(x)).baseline
    >>> isinstance(trend, nsmfast.Trend)
    True

    Use it under constants of your own:

    >>> model = nsmfast.NSM(x, np.sin(x), lipschitz=0.5, noise=0.1, baseline=trend)
    >>> print("{:.1f} {:.1f}".format(*model.bounds(1.5)))
    0.9 1.1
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
        """Return its value at each point.

        Parameters
        ----------
        Q : array_like, (..., d)
            A baseline has no column names, so a frame's columns count by position.
        threads : int, optional
            As for `NSM.evaluate`.

        Returns
        -------
        ndarray, (...) or (..., k)

        Examples
        --------
        >>> import numpy as np
        >>> import nsmfast
        >>> x = np.linspace(0, 3, 100)
        >>> trend = nsmfast.fit(x, np.sin(x)).baseline
        >>> print(trend([0.5, 1.5]).round(2))
        [0.48 1.  ]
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
