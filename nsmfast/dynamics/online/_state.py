"""All that a learner knows at one time, and how a row turns that into the next."""

import math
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
from nsmfast.fitting import FitOptions

# Shares of the samples. Each task costs in proportion to them, so its cost for each row is fixed.
FORGOTTEN_AT_ONCE = 1 / 64
REFIT_AFTER, REFIT_AT_THE_LATEST = 1 / 16, 1 / 3
RETUNE_AFTER, RETUNE_AFTER_A_CHANGE, RETUNE_WHILE_GAINING = 1 / 2, 1 / 4, 1 / 6
SETTLING = 2  # for so long after a change, old errors may be those of the transition
GAINING = 0.75  # an error that falls with this power of the samples is far from the noise
TERMS_SQUARED_PER_ROW = 500  # many terms are slow to refit, and so wait for more rows
FEWEST_BETWEEN_TUNINGS = 10  # rows
WATCHED_EVERY = 10  # rows


@dataclass(frozen=True)
class Tuning:
    """A fit, what refits its baseline unless the user fixed that, and the rows seen before it.

    It is gaining if it was much better than the fit before, for having more samples.
    """

    fitted: Any
    options: FitOptions
    coefficients: tuple[Coefficients, ...]
    time: int
    is_gaining: bool = False

    @classmethod
    def of(cls, fitted: Any, options: FitOptions, time: int) -> Self:
        """Take an NSM or a NARX."""
        parts = parts_of(plain_model(fitted))
        is_free = isinstance(options.baseline, str) and parts.geometry.has_baseline
        coefficients = tuple(map(Coefficients.of, parts.outputs)) if is_free else ()
        return cls(fitted, options, coefficients, time)

    def followed_by(self, model: NSM, time: int) -> Self:
        """Take the plain model of the next fit."""
        old, new = self.model.report, model.report
        growth = new.samples / old.samples
        is_gaining = growth > 1 and bool(np.any(new.error * growth**GAINING < old.error))
        return replace(self.of(self.wrapped(model), self.options, time), is_gaining=is_gaining)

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
    changed_at
        The last sign that the plant is not the one that was fitted.
    """

    plant: Plant
    window: int | None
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
        return cls(plant, window, tuning, model, errors, suspects).in_window()

    @property
    def size(self) -> int:
        """The number of samples."""
        return parts_of(self.model).samples.size

    def published(self) -> Any:
        """Return the model as the user sees it, with its intervals and its report."""
        tuning, parts, errors = self.tuning, parts_of(self.model), self.errors
        is_as_fitted = self.model is tuning.model and self.time == tuning.time
        if is_as_fitted and errors.reserve.size == errors.fitted.scores.size:
            return tuning.fitted
        report = tuning.model.report if is_as_fitted else tuning.model.report.carried_over(parts)
        return tuning.wrapped(model_of(parts, report, errors.calibration()))

    def after(self, x: Floats, y: Floats) -> tuple[Self, bool]:
        """Return the state after a row, (d,) and (k,), and whether the row was a surprise."""
        verdict, time = self.errors.verdict(self.model, x, y), self.time + 1
        is_suspect = verdict.is_suspect and self.tuning.options.drop_suspects
        model = admitting(self.model, x[np.newaxis])
        is_new_ground = model is not self.model  # where the model claimed nothing
        row = Row(x, y, verdict.spreads, time)
        suspects, rows = self.suspects.after(row, is_suspect and not is_new_ground)
        errors = self.errors
        if not (is_new_ground or self.suspects.spoil(time)):
            errors = errors.with_scores(verdict.scores, is_learned=bool(rows))
        if rows:
            X, labels, spreads, _ = map(np.array, zip(*rows, strict=True))
            shape = parts_of(model).samples.output_shape
            model = with_rows(model, X, labels.reshape(-1, *shape), self.tuning.options)
            errors = errors.with_rows(X, spreads)
        has_changed = is_new_ground or suspects.are_confirmed
        if time % WATCHED_EVERY == 0:
            has_changed = has_changed or errors.have_shifted
            if time - self.changed_at < SETTLING * self.size:
                errors = errors.settled()
        state = replace(
            self,
            model=model,
            errors=errors,
            suspects=suspects,
            time=time,
            changed_at=time if has_changed else self.changed_at,
        )
        return state.in_window(), verdict.is_surprise and not is_new_ground

    def in_window(self) -> Self:
        """Forget the oldest samples, if there are too many."""
        if self.window is None or self.size <= self.window:
            return self
        rows = slice(int(FORGOTTEN_AT_ONCE * self.window) - self.window, None)
        return replace(
            self,
            model=self.model.select(rows),
            errors=self.errors.select(rows),
            suspects=self.suspects.since(self.time - self.window),
        )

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
        model = unfalsified(samples, settings, options)
        return replace(self, model=model, refitted_at=self.time)

    @property
    def is_stale(self) -> bool:
        """Whether the samples have outgrown the last fit, or it was of a plant that has changed."""
        tuning = self.tuning
        since, tuned_size = self.time - tuning.time, parts_of(tuning.model).samples.size
        if since < FEWEST_BETWEEN_TUNINGS:
            return False
        growth = RETUNE_WHILE_GAINING if tuning.is_gaining else RETUNE_AFTER
        if self.size >= (1 + growth) * tuned_size:
            return True
        if self.changed_at > tuning.time:
            return since >= RETUNE_AFTER_A_CHANGE * self.size
        saw_the_old_plant = self.changed_at > tuning.time - tuned_size
        return saw_the_old_plant and since >= RETUNE_AFTER * self.size

    def retuned(self) -> Self:
        """Fit the samples anew."""
        options = self.tuning.options
        # Far from the noise, a lone gross error more likely marks a hard place than a spike.
        aside = self.suspects.aside if self.tuning.is_gaining else ()
        X = np.vstack([*(row.x for row in aside), self.model.X])
        labels = np.vstack([*(row.y for row in aside), self.model.y.reshape(self.size, -1)])
        try:
            model = self.plant.fit(self.model, X, labels, options)
        except FalsifiedError:
            model = self.plant.fit(self.model, X, labels, replace(options, noise=None))
        if calibration_of(model) is None:  # the samples are all alike, so the old fit knows more
            return replace(self, tuning=replace(self.tuning, time=self.time)).refitted()
        return replace(
            self,
            tuning=self.tuning.followed_by(model, self.time),
            model=model,
            errors=_errors_of(model).following(self.errors),
            suspects=self.suspects.since(self.time),
            refitted_at=self.time,
        ).in_window()


def _errors_of(model: NSM) -> Errors:
    calibration = calibration_of(model)
    assert calibration is not None, "only for a model with intervals"
    return Errors.of(model, calibration)
