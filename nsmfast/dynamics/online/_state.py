"""All that a learner knows at one time, and how a row turns that into the next."""

import math
import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast._model import (
    NSM,
    FalsifiedError,
    Samples,
    Wrapper,
    calibration_of,
    model_of,
    parts_of,
    plain_model,
)
from nsmfast.dynamics.online._coefficients import Coefficients, refitted_baseline
from nsmfast.dynamics.online._constants import admitting, unfalsified, with_rows
from nsmfast.dynamics.online._errors import Errors
from nsmfast.dynamics.online._plants import Plant
from nsmfast.dynamics.online._suspects import Row, Suspects
from nsmfast.fitting import FitOptions, SuspectRowsWarning

# Shares of the samples. Each task costs in proportion to them, so its cost for each row is fixed.
FORGOTTEN_AT_ONCE = 1 / 64
REFIT_AFTER, REFIT_AT_THE_LATEST = 1 / 16, 1 / 3
RETUNE_AFTER, RETUNE_AFTER_A_CHANGE = 1 / 2, 1 / 4
TERMS_SQUARED_PER_ROW = 500  # many terms are slow to refit, and so wait for more rows
FEWEST_BETWEEN_TUNINGS = 10  # rows
WATCHED_EVERY = 10  # rows


@dataclass(frozen=True)
class Tuning:
    """A fit, what refits its baseline unless the user fixed that, and the rows seen before it."""

    fitted: Any
    options: FitOptions
    coefficients: tuple[Coefficients, ...]
    time: int

    @classmethod
    def of(cls, fitted: Any, options: FitOptions, time: int) -> Self:
        """Take an NSM or a NARX."""
        parts = parts_of(plain_model(fitted))
        is_free = isinstance(options.baseline, str) and parts.geometry.has_baseline
        coefficients = tuple(map(Coefficients.of, parts.outputs)) if is_free else ()
        return cls(fitted, options, coefficients, time)

    def wrapped(self, model: NSM) -> Any:
        """Return a later plain model as the same kind as the fit."""
        return self.fitted.with_model(model) if isinstance(self.fitted, Wrapper) else model

    @cached_property
    def model(self) -> NSM:
        """The fit's plain model."""
        return plain_model(self.fitted)

    @cached_property
    def terms(self) -> int:
        """The most that any output has to refit."""
        counts = (sum(group.count for group in each.tuned.groups) for each in self.coefficients)
        return max(counts, default=0)


@dataclass(frozen=True)
class State:
    """A learner at one time. Times count the rows that it has been shown.

    Attributes
    ----------
    model
        The samples, the trend and the constants, with no report or calibration.
    given
        The names of what the user gave to the first fit.
    changed_at
        The last sign that the plant is not the one that was fitted.
    """

    plant: Plant
    window: int | None
    given: tuple[str, ...]
    tuning: Tuning
    model: NSM
    errors: Errors
    suspects: Suspects
    time: int = 0
    refitted_at: int = 0
    changed_at: float = -math.inf

    @classmethod
    def of(cls, fitted: Any, plant: Plant, window: int | None) -> Self:
        """Start from a fitted NSM or NARX."""
        model = plain_model(fitted)
        tuning = Tuning.of(fitted, FitOptions.of_model(model), 0)
        errors, suspects = _errors_of(model), Suspects(plant.echo)
        state = cls(plant, window, model.report.given, tuning, model, errors, suspects)
        return state._with_latest(window) if window and state.size > window else state

    @property
    def size(self) -> int:
        """The number of samples."""
        return parts_of(self.model).samples.size

    def published(self) -> Any:
        """Return the model as the user sees it, with its intervals and its report."""
        tuning, parts = self.tuning, parts_of(self.model)
        if self.model is tuning.model and self.time == tuning.time:
            return tuning.fitted
        report = tuning.model.report.carried_over(parts)
        return tuning.wrapped(model_of(parts, report, self.errors.calibration()))

    def after(self, x: Floats, y: Floats) -> tuple[Self, bool]:
        """Return the state after a row, (d,) and (k,), and whether the row was a surprise."""
        verdict, time = self.errors.verdict(self.model, x, y), self.time + 1
        is_suspect = verdict.is_suspect and self.tuning.options.drop_suspects
        model = admitting(self.model, x[np.newaxis])
        is_new_ground = model is not self.model  # where the model claimed nothing
        errors = self.errors
        if not (is_new_ground or self.suspects.spoil(time)):
            errors = errors.with_scores(verdict.scores)
        row = Row(x, y, verdict.spreads, time)
        suspects, rows = self.suspects.after(row, is_suspect and not is_new_ground)
        if rows:
            X, labels, spreads, _ = map(np.array, zip(*rows, strict=True))
            shape = parts_of(model).samples.output_shape
            model = with_rows(model, X, labels.reshape(-1, *shape), self.given)
            errors = errors.with_rows(X, spreads)
        has_changed = is_new_ground or suspects.are_confirmed
        has_changed = has_changed or (time % WATCHED_EVERY == 0 and errors.have_shifted)
        state = replace(
            self,
            model=model,
            errors=errors,
            suspects=suspects,
            time=time,
            changed_at=time if has_changed else self.changed_at,
        )
        if self.window and state.size > self.window:
            state = state._with_latest(self.window - int(FORGOTTEN_AT_ONCE * self.window))
        return state, verdict.is_surprise and not is_new_ground

    def _with_latest(self, count: int) -> Self:
        rows = slice(-count, None)
        return replace(self, model=self.model.select(rows), errors=self.errors.select(rows))

    @property
    def is_due_for_a_refit(self) -> bool:
        """Whether enough rows have come to pay for one."""
        wait = max(REFIT_AFTER * self.size, self.tuning.terms**2 / TERMS_SQUARED_PER_ROW)
        return self.time - self.refitted_at >= min(wait, REFIT_AT_THE_LATEST * self.size)

    def refitted(self) -> Self:
        """Move the trend, and let the constants fall back towards the fit's."""
        model, tuned = self.model, self.tuning.model
        samples = parts_of(model).samples
        if self.tuning.coefficients:
            baseline = refitted_baseline(self.tuning.coefficients, model)
            geometry = model.p, model.exponent, model.weights, baseline, model.origin
            samples = Samples.from_arguments(
                model.X, model.y, *geometry, progress=False, any_shape=True
            ).renamed(model.input_names, model.output_names)
        options = self.tuning.options
        settings = parts_of(model).settings.changed(
            samples,
            lipschitz=tuned.lipschitz,
            noise=tuned.noise if options.noise is None else options.noise,
        )
        model = unfalsified(samples, settings, self.given)
        return replace(self, model=model, refitted_at=self.time)

    @property
    def is_stale(self) -> bool:
        """Whether the samples have outgrown the last fit, or it was of a plant that has changed."""
        tuning = self.tuning
        since, tuned_size = self.time - tuning.time, parts_of(tuning.model).samples.size
        if since < FEWEST_BETWEEN_TUNINGS:
            return False
        if self.size >= (1 + RETUNE_AFTER) * tuned_size:
            return True
        if self.changed_at > tuning.time:
            return since >= RETUNE_AFTER_A_CHANGE * self.size
        saw_the_old_plant = self.changed_at > tuning.time - tuned_size
        return saw_the_old_plant and since >= RETUNE_AFTER * self.size

    def retuned(self) -> Self:
        """Fit the samples anew."""
        options = self.tuning.options
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", SuspectRowsWarning)  # `update` has flagged them
            try:
                model = self.plant.fit(self.model, options)
            except FalsifiedError:
                model = self.plant.fit(self.model, replace(options, noise=None))
        if calibration_of(model) is None:  # the samples are all alike, so the old fit knows more
            return replace(self, tuning=replace(self.tuning, time=self.time)).refitted()
        tuning = Tuning.of(self.tuning.wrapped(model), options, self.time)
        errors = _errors_of(model)
        return replace(self, tuning=tuning, model=model, errors=errors, refitted_at=self.time)


def _errors_of(model: NSM) -> Errors:
    calibration = calibration_of(model)
    assert calibration is not None, "only for a model with intervals"
    return Errors.of(model, calibration)
