"""Chosen settings, and the model that they make of any rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nsmfast._base.arrays import LARGEST, Floats
from nsmfast._model import NSM, PAIR_ROUNDING, PairSearch, parts_of
from nsmfast.fitting._data import Data
from nsmfast.fitting._options import FitOptions
from nsmfast.fitting.trends import Curve, baseline_of

USUAL_MARGIN = 1.5


@dataclass(frozen=True)
class Choice:
    """The settings of one output. Weights or a baseline that the user gave play no part here.

    `curve` makes the baseline of some rows: a trend learns from them, and tuned gains stay as they
    are. `parameters` counts the numbers that were tuned on held-out error.
    """

    weights: Floats | None
    curve: Callable[[Data], Curve]
    lipschitz: float
    shrink: float
    least_noise: float
    parameters: int
    is_trend: bool = False


@dataclass(frozen=True)
class Recipe:
    """What the user gave, and a choice of the rest for each output."""

    options: FitOptions
    choices: tuple[Choice, ...]

    def with_choice(self, output: int, choice: Choice) -> "Recipe":
        """Return the same, but for one output."""
        return Recipe(self.options, (*self.choices[:output], choice, *self.choices[output + 1 :]))

    def predictor(self, data: Data) -> NSM:
        """Return a model to judge predictions by. Its band is too wide to clip any."""
        if self.options.chooses_baseline and not any(choice.shrink for choice in self.choices):
            curves = [choice.curve(data) for choice in self.choices]  # and no sample matters
            baseline, limits = baseline_of(curves, data.y.shape[1:]), self.options.limits
            return NSM(
                data.X[:1], data.y[:1], 0, baseline=baseline, noise=LARGEST, shrink=0, limits=limits
            )
        model = self.draft(data) if self.options.noise is None else self.model(data)
        return model.replace(noise=LARGEST)

    def draft(self, data: Data) -> NSM:
        """Return a model with the chosen settings, which the data may contradict."""
        options, geometry = self.options, self.options.given_geometry

        def chosen(name: str) -> Any:
            values = [getattr(choice, name) for choice in self.choices]
            return np.array(values) if data.y.ndim == 2 else values[0]

        if options.chooses_weights:
            several = len(self.choices) > 1
            geometry["weights"] = chosen("weights") if several else self.choices[0].weights
        if options.chooses_baseline:
            curves = [choice.curve(data) for choice in self.choices]
            geometry["baseline"] = baseline_of(curves, data.y.shape[1:])
        return NSM(
            data.X,
            data.y,
            chosen("lipschitz") if options.lipschitz is None else options.lipschitz,
            noise=0 if options.noise is None else options.noise,
            margin=USUAL_MARGIN if options.margin is None else options.margin,
            shrink=chosen("shrink") if options.shrink is None else options.shrink,
            limits=options.limits,
            method=options.method,
            check=False,
            progress=False,
            **geometry,
        )

    def model(self, data: Data) -> NSM:
        """Return an unchecked model whose free constants are as small as the data allow."""
        model = self.draft(data)
        parts = parts_of(model)
        samples, settings = parts.samples, parts.settings
        searches = [PairSearch(samples, output) for output in range(len(self.choices))]
        if self.options.noise is None:
            least = [s.noise(L) for s, L in zip(searches, settings.lipschitz, strict=True)]
            rounding = PAIR_ROUNDING * samples.magnitudes
            floors = [choice.least_noise for choice in self.choices]
            noise = np.maximum(np.maximum(least, rounding), floors)
            return model.replace(noise=samples.per_output(noise))
        if self.options.lipschitz is None:
            least = [s.steepest(e)[0] for s, e in zip(searches, settings.noise, strict=True)]
            lipschitz = np.maximum(least, settings.lipschitz)
            return model.replace(lipschitz=samples.per_output(lipschitz))
        return model
