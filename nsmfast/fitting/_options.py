"""What the user asks of a fit."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arguments import as_choice, as_limits, as_numbers, by_output, for_each_output
from nsmfast._base.names import Names
from nsmfast._base.tables import match_columns
from nsmfast._model import NSM, RANGES, Affine, Trend

WANTED_COVERAGE = 0.99  # of the measurement band; it is not a keyword
LEAST_SQUARES = "affine"  # among the names of what was given: the baseline, as that word
GIVEN_NAMES = (*RANGES, "weights", "baseline", LEAST_SQUARES)


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """The keywords of `fit`. A constant that is None is chosen, and so is what is "auto"."""

    lipschitz: ArrayLike | None = None
    noise: ArrayLike | None = None
    weights: ArrayLike | str | None = "auto"
    baseline: Affine | Trend | str | None = "auto"
    margin: ArrayLike | None = None
    shrink: ArrayLike | None = None
    p: float = 2
    exponent: float = 1
    limits: Any = None
    method: str = "auto"
    folds: int | ArrayLike | None = None
    drop_suspects: bool = True
    progress: bool | None = None

    @classmethod
    def of_model(cls, model: NSM) -> Self:
        """Return the options that made a fitted model, but for the folds."""
        report = model.report
        names = ("p", "exponent", "limits", "method", *(set(report.given) - {LEAST_SQUARES}))
        given = {name: getattr(model, name) for name in names}
        if LEAST_SQUARES in report.given:
            given["baseline"] = LEAST_SQUARES
        return cls(**given, drop_suspects=report.suspects_dropped, progress=False)

    @property
    def given(self) -> tuple[str, ...]:
        """The names of what the fit would otherwise choose."""
        names = [name for name in RANGES if getattr(self, name) is not None]
        if not is_auto(self.weights):
            names.append("weights")
        if not is_auto(self.baseline):
            names.append(LEAST_SQUARES if isinstance(self.baseline, str) else "baseline")
        return tuple(names)

    def checked(self, input_names: Names | None, output_names: Names | None, outputs: int) -> Self:
        """Return options with checked constants, and whatever has names in the data's order.

        The first model that is built checks the rest.
        """
        for name, words in (("weights", ("auto",)), ("baseline", ("auto", LEAST_SQUARES))):
            if isinstance(word := getattr(self, name), str):
                as_choice(name, word, words)
        given = {name: getattr(self, name) for name in (*RANGES, "limits")}
        given = by_output(given, output_names)
        for name, (low, high) in RANGES.items():
            if given[name] is not None:
                numbers = as_numbers(name, given[name], low, high)
                given[name] = for_each_output(name, numbers, outputs)
        given["limits"] = as_limits(given["limits"])
        for end in given["limits"] or ():
            for_each_output("limits", end, outputs)
        return replace(self, **given, weights=match_columns("weights", self.weights, input_names))

    @property
    def chooses_weights(self) -> bool:
        """A given L means something only in the user's own coordinates."""
        return is_auto(self.weights) and self.lipschitz is None

    @property
    def chooses_baseline(self) -> bool:
        """A given L means something only for the user's own baseline."""
        return is_auto(self.baseline) and self.lipschitz is None

    def limits_of(self, output: int) -> tuple[float, float]:
        """Return one output's limits, which are infinite if it has none."""
        low, high = self.limits or (-math.inf, math.inf)
        return _entry(low, output), _entry(high, output)

    @property
    def given_geometry(self) -> dict[str, Any]:
        """The keywords of `NSM` for the norm, and for the weights and baseline that were given."""
        return {
            "p": self.p,
            "exponent": self.exponent,
            "weights": None if is_auto(self.weights) else self.weights,
            "baseline": None if is_auto(self.baseline) else self.baseline,
        }


def of_output(constant: ArrayLike | None, output: int) -> float | None:
    """Return one output's value of a checked constant, if it was given."""
    return None if constant is None else _entry(constant, output)


def _entry(constant: ArrayLike, output: int) -> float:
    values = np.asarray(constant)
    return float(values[output] if values.ndim else values)


def is_auto(value: object) -> bool:
    """Whether this is the word, and not an array that would compare entry by entry."""
    return isinstance(value, str) and value == "auto"
