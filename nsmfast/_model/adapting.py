"""Raises a model's constants as far as new samples need."""

import math

import numpy as np

from nsmfast._base.arrays import Floats, Mask
from nsmfast._base.progress import Progress
from nsmfast._model.pairs import pair_searches
from nsmfast._model.parts import Parts
from nsmfast._model.samples import Samples, Segment
from nsmfast._model.settings import Settings

PROBES = 128  # points at which two bands are compared
PARTNER_RANK = 32  # a probe lies half way to this neighbour, which is past any repeats of a sample


def adapted(
    samples: Samples, new: Segment | None, settings: Settings, progress: bool | None
) -> Settings:
    """Return settings that the samples allow, given that all but the `new` ones, if any, did.

    A noise of 0 says that the labels are exact, so then only L can rise.
    """
    steeper, noisier = settings.lipschitz, settings.noise
    falsified = np.zeros(len(settings.rules), bool)
    with Progress("adapting", progress) as on_progress:
        for output, search in enumerate(pair_searches(samples, on_progress, new)):
            rule = settings.rules[output]
            if search.allow(rule.lipschitz, rule.noise):
                continue
            falsified[output] = True
            steeper[output], _ = search.steepest(rule.noise, rule.lipschitz)
            if rule.noise > 0:
                noisier[output] = search.noise(rule.lipschitz)
            elif steeper[output] == math.inf:
                raise search.error(rule.lipschitz, rule.noise)
    if not falsified.any():
        return settings

    def raised(by_noise: Mask) -> Settings:
        choices = {
            "lipschitz": np.where(by_noise, settings.lipschitz, steeper),
            "noise": np.where(by_noise, noisier, settings.noise),
        }
        changes = {
            name: samples.per_output(values)
            for name, values in choices.items()
            if (values != getattr(settings, name)).any()
        }
        return settings.changed(samples, **changes)

    by_noise = falsified & (settings.noise > 0)
    if by_noise.any():
        with_slope, with_noise = (
            Parts.of(samples, raised(choice).changed(samples, limits=None))
            for choice in (np.zeros_like(by_noise), by_noise)
        )
        probes = _points_between_samples(with_noise)
        narrower = _mean_width(with_noise, probes) < _mean_width(with_slope, probes)
        by_noise &= narrower | (steeper == math.inf)
    return raised(by_noise)


def _points_between_samples(parts: Parts) -> Floats:
    X, rank = parts.samples.X, min(PARTNER_RANK, parts.samples.size)
    starts = np.ascontiguousarray(X[:: math.ceil(len(X) / PROBES)])
    _, rows = parts.engine.neighbours(starts, 0, rank)
    return (starts + X[rows[:, -1]]) / 2


def _mean_width(parts: Parts, points: Floats) -> Floats:
    """Return that of each output's measurement band."""
    result = parts.engine.evaluate(points)
    with np.errstate(over="ignore"):
        return (result.ceiling - result.floor).mean(axis=0) + 2 * parts.settings.bound_noise
