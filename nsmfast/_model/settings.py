"""The arguments of a model that its index does not depend on."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nsmfast._base.arguments import (
    as_choice,
    as_domain,
    as_limits,
    as_numbers,
    by_output,
    for_each_output,
)
from nsmfast._base.arrays import LARGEST, Floats
from nsmfast._engine import METHODS, Rule
from nsmfast._model.samples import Samples

RANGES = {
    "lipschitz": (0, math.inf),
    "noise": (0, LARGEST),
    "margin": (1, 1e25),  # times the largest noise, this still leaves room for sums
    "shrink": (0, 1),
}
NAMES = (*RANGES, "limits", "domain", "method", "check")


def _of_each_output(name: str) -> Any:
    return property(
        lambda settings: np.array([getattr(rule, name) for rule in settings.rules]),
        doc=f"Each output's ``{name}``, (k,).",
    )


@dataclass(frozen=True)
class Settings:
    """Each of NAMES as the model shows it, and the numbers again as a rule for each output."""

    given: Mapping[str, Any]
    rules: tuple[Rule, ...]

    @classmethod
    def checked(cls, samples: Samples, **arguments: Any) -> Self:
        """Take each of NAMES."""
        return cls._of(samples, _checked(samples, arguments))

    def changed(self, samples: Samples, **changes: Any) -> Self:
        """Return settings that differ as given."""
        return self._of(samples, {**self.given, **_checked(samples, changes)})

    @classmethod
    def _of(cls, samples: Samples, given: dict[str, Any]) -> Self:
        outputs = samples.geometry.outputs
        numbers = [(name, given[name]) for name in RANGES]
        numbers += [("limits", end) for end in given["limits"] or (-math.inf, math.inf)]
        by_setting = [
            [value] * outputs
            if isinstance(value, float)
            else for_each_output(name, value, outputs).tolist()
            for name, value in numbers
        ]
        return cls(given, tuple(map(Rule, *by_setting)))

    lipschitz = _of_each_output("lipschitz")
    noise = _of_each_output("noise")
    margin = _of_each_output("margin")
    shrink = _of_each_output("shrink")
    bound_lipschitz = _of_each_output("bound_lipschitz")
    bound_noise = _of_each_output("bound_noise")

    @property
    def limits(self) -> Floats:
        """Low and high for each output, (k, 2); infinite where there is none."""
        return np.array([(rule.low, rule.high) for rule in self.rules])

    @property
    def domain(self) -> Floats | None:
        """The box, (d, 2), outside which the bounds claim nothing."""
        return self.given["domain"]

    @property
    def method(self) -> str:
        """How samples are searched."""
        return self.given["method"]

    @property
    def check(self) -> bool:
        """Whether the data are known to allow the constants."""
        return self.given["check"]

    def are_looser_than(self, others: "Settings") -> bool:
        """Return whether data that allow the others must allow these."""
        return all(
            own.lipschitz >= other.lipschitz and own.noise >= other.noise
            for own, other in zip(self.rules, others.rules, strict=True)
        )

    def predict_as(self, others: "Settings") -> bool:
        """Return whether the same samples must give the same prediction with the others."""
        # The noise and the margin reach the prediction only where a shrink is clipped.
        return all(
            own == other
            or (own.shrink == 1 and own == other._replace(noise=own.noise, margin=own.margin))
            for own, other in zip(self.rules, others.rules, strict=True)
        )

    def require_in_domain(self, X: Floats, samples: Samples) -> None:
        """Refuse samples from where the constants claim nothing, as their cones would reach in."""
        if self.domain is None:
            return
        outside = np.argwhere((self.domain[:, 0] > X) | (self.domain[:, 1] < X))
        if len(outside) > 0:
            row, column = outside[0]
            name = samples.input_name(column)
            low, high = self.domain[column]
            raise ValueError(
                f"X has {X[row, column]} in row {row}, column {name!r}, outside the model's domain "
                f"({low:.7g}, {high:.7g}). If that input never varied in the fit, fit again with "
                "these rows; otherwise widen the domain with replace(domain=...)"
            )


def _checked(samples: Samples, arguments: dict[str, Any]) -> dict[str, Any]:
    of_outputs = {name: arguments[name] for name in arguments.keys() & {*RANGES, "limits"}}
    matched = by_output(of_outputs, samples.output_names)
    checked = {}
    for name, value in arguments.items():
        if name in RANGES:
            checked[name] = as_numbers(name, matched[name], *RANGES[name])
        elif name == "limits":
            checked[name] = as_limits(matched[name])
        elif name == "domain" and value is not None:
            inputs, names = samples.geometry.inputs, samples.input_names
            checked[name] = as_domain(value, inputs, names, any_size=True)
        elif name == "domain":
            checked[name] = None
        elif name == "method":
            checked[name] = as_choice(name, value, METHODS)
        elif isinstance(value, int | np.bool_):
            checked[name] = bool(value)
        else:
            raise TypeError(f"check must be True or False, not {value!r}")
    return checked
