"""The groups of nonlinear terms that a trend is made of."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from nsmfast._base.arrays import LARGEST, Floats, as_finite
from nsmfast._engine import (
    BUMPS_END,
    MOST_COORDINATES,
    PackedTerms,
    pack_bumps,
    pack_hinges,
    pack_monomials,
)

SMOOTH_BEND = (BUMPS_END**2 - 1) / (3 * BUMPS_END**2)  # cancels the bump's term in ρ³


class Terms(ABC):
    """``coefficients @ features(z)``, with ``z = matrix @ (x - centre)``.

    The core trusts what is checked here.
    """

    noun: ClassVar[str]  # for one term

    __dataclass_fields__: ClassVar[dict[str, Any]]  # each kind is a frozen dataclass, with these:
    centre: Floats
    matrix: Floats
    coefficients: Floats

    def __post_init__(self) -> None:
        (inputs,) = self._check("centre", None)
        rank, _ = self._check("matrix", None, inputs)
        (count,) = self._check("coefficients", None)
        if inputs == 0:
            raise ValueError(f"the {self.noun}s have no inputs")
        self._check_own(rank, count)
        with np.errstate(over="ignore", invalid="ignore"):
            sizes = [self.stretch * (1 + np.abs(self.centre).max()), self.size]
        if not all(size <= LARGEST for size in sizes):
            raise ValueError(f"the {self.noun}s' values pass ±{LARGEST:g}; rescale the data")

    def _check(self, name: str, *shape: int | None) -> tuple[int, ...]:
        """Keep a read-only copy of a field, and return its shape. None allows any length."""
        array = as_finite(f"the {self.noun}s' {name}", getattr(self, name))
        if array.ndim != len(shape) or any(
            wanted not in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
        ):
            wanted = str(shape).replace("None", "any")
            raise ValueError(f"the {self.noun}s' {name} must be {wanted}, not {array.shape}")
        vars(self)[name] = array
        return array.shape

    def _check_rank(self, rank: int) -> None:
        if rank > MOST_COORDINATES:
            raise ValueError(f"the {self.noun}s' matrix may have {MOST_COORDINATES} rows at most")

    @abstractmethod
    def _check_own(self, rank: int, count: int) -> None:
        """Check the fields of this kind."""

    @abstractmethod
    def _compiled(self) -> Any:
        """Return the core's form."""

    @property
    def _sizes(self) -> Floats:
        return np.abs(self.coefficients)

    @property
    def size(self) -> float:
        """The most that the terms' absolute values add up to at the centre."""
        return float(self._sizes.sum())

    @property
    def count(self) -> int:
        """How many terms there are."""
        return len(self.coefficients)

    @property
    def stretch(self) -> float:
        """The most by which any step of the sum magnifies an input."""
        return float(np.abs(self.matrix).sum(axis=1).max(initial=0))

    @cached_property
    def packed(self) -> PackedTerms:
        """What the engine needs."""
        return PackedTerms(self._compiled(), self.stretch)

    def features(self, X: Floats) -> Floats:
        """Return each term before its coefficient, (N, m)."""
        return self.packed.features(self._as_points(X))

    def values(self, X: Floats) -> Floats:
        """Return the sum, (N,)."""
        return self.packed.values(self._as_points(X))

    def _as_points(self, X: Floats) -> Floats:
        if X.shape[1:] != self.centre.shape:
            raise ValueError(f"X must be (N, {len(self.centre)}), not {X.shape}")
        return X

    def state(self) -> dict[str, Any]:
        """Return the keywords that build it again."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def _key(self) -> tuple[Any, ...]:
        # Adding 0 gives both zeros the same bytes.
        return self.noun, *(np.add(value, 0).tobytes() for value in self.state().values())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Terms) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(self.state().values())

    def __repr__(self) -> str:
        return f"{self.count:,} {self.noun}{'' if self.count == 1 else 's'}"


@dataclass(frozen=True, eq=False, repr=False)
class Monomials(Terms):
    """Products of three of ``s = z / (1 + z**8) ** (1 / 8)``, which levels off at ±1.

    Each row of `factors` holds three indices into s, of which -1 stands for the number 1.
    """

    noun = "monomial"

    centre: Floats
    matrix: Floats
    factors: NDArray[np.int64]
    coefficients: Floats

    def _check_own(self, rank: int, count: int) -> None:
        self._check_rank(rank)
        self._check("factors", count, 3)
        if not np.isin(self.factors, np.arange(-1, rank)).all():
            raise ValueError(f"the monomials' factors must be whole, from -1 to {rank - 1}")
        vars(self)["factors"] = self.factors.astype(np.int64)
        self.factors.setflags(write=False)

    def _compiled(self) -> Any:
        return pack_monomials(self.centre, self.matrix, self.factors, self.coefficients)


@dataclass(frozen=True, eq=False, repr=False)
class Bumps(Terms):
    """Wendland's ``max(0, 1 - r / 32) ** 32 * (1 + r + bend * r**2)``, with ``r = ‖z - point‖``."""

    noun = "bump"

    centre: Floats
    matrix: Floats
    points: Floats
    smooth: bool
    coefficients: Floats

    @property
    def bend(self) -> float:
        """With 0 a bump has two continuous derivatives, and a smooth one has four."""
        return SMOOTH_BEND if self.smooth else 0.0

    def _check_own(self, rank: int, count: int) -> None:
        self._check_rank(rank)
        self._check("points", count, rank)
        if np.ndim(self.smooth) or self.smooth not in (False, True):
            raise ValueError(f"the bumps' smooth must be True or False, not {self.smooth!r}")
        vars(self)["smooth"] = bool(self.smooth)

    @property
    def steepest(self) -> float:
        """The most by which the sum changes for each unit of distance in z."""
        return float(self._compiled().steepest())

    def _compiled(self) -> Any:
        return pack_bumps(self.centre, self.matrix, self.points, self.bend, self.coefficients)


@dataclass(frozen=True, eq=False, repr=False)
class Hinges(Terms):
    """Ramps with a round corner: ``(w + sqrt(w**2 + 1)) / 2``, with ``w = z + offsets``."""

    noun = "hinge"

    centre: Floats
    matrix: Floats
    offsets: Floats
    coefficients: Floats

    def _check_own(self, rank: int, count: int) -> None:
        self._check("matrix", count, None)
        self._check("offsets", count)

    @property
    def size(self) -> float:
        """The most that the terms' absolute values add up to at the centre."""
        return float(self._sizes @ (1 + np.abs(self.offsets)))

    @property
    def stretch(self) -> float:
        """The most by which any step of the sum magnifies an input."""
        return max(super().stretch, float(self._sizes @ np.abs(self.matrix).sum(axis=1)))

    def _compiled(self) -> Any:
        return pack_hinges(self.centre, self.matrix, self.offsets, self.coefficients)
