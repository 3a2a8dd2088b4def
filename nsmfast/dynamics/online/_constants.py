"""Keeps a model's constants and its domain such that its samples allow them."""

from contextlib import suppress

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast._model import (
    NSM,
    FalsifiedError,
    PairSearch,
    Parts,
    Samples,
    Segment,
    Settings,
    adapted,
    model_of,
    parts_of,
)
from nsmfast.fitting import FitOptions


def with_rows(model: NSM, X: Floats, y: Floats, given: FitOptions) -> NSM:
    """Return an unfalsified model with more samples."""
    with suppress(FalsifiedError):
        return model.with_samples(X, y, progress=False)
    parts = parts_of(model)
    added = Segment.pack(parts.geometry, X, y, parts.samples.size, False)
    return unfalsified(parts.samples.extended(added, False), parts.settings, given, added)


def unfalsified(
    samples: Samples, settings: Settings, given: FitOptions, new: Segment | None = None
) -> NSM:
    """Return a model with its constants raised as far as the samples need.

    A constant that the user gave yields last: the noise, if no L will do or both were given.
    """
    if given.lipschitz is None and given.noise is None:
        with suppress(FalsifiedError):
            return model_of(Parts.of(samples, adapted(samples, new, settings, False)))
    lipschitz, noise = settings.lipschitz, settings.noise
    for output, rule in enumerate(settings.rules):
        search = PairSearch(samples, output, None, new)
        if search.allow(rule.lipschitz, rule.noise):
            continue
        steepest = search.steepest(rule.noise)[0] if given.lipschitz is None else np.inf
        if steepest < np.inf:
            lipschitz[output] = steepest
        else:
            noise[output] = search.noise(rule.lipschitz)
    raised = {"lipschitz": samples.per_output(lipschitz), "noise": samples.per_output(noise)}
    return model_of(Parts.of(samples, settings.changed(samples, **raised)))


def admitting(model: NSM, X: Floats) -> NSM:
    """Return the model with no bounds on the inputs in which some rows leave its domain."""
    if model.domain is None:
        return model
    left = ((model.domain[:, 0] > X) | (model.domain[:, 1] < X)).any(axis=0)
    if not left.any():
        return model
    domain = np.where(left[:, np.newaxis], [-np.inf, np.inf], model.domain)
    return model.replace(domain=domain if np.isfinite(domain).any() else None)
