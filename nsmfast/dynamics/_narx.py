"""Dynamic models: the next output from past outputs and inputs."""

import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arguments import as_count
from nsmfast._base.arrays import Floats, Mask
from nsmfast._base.progress import Progress
from nsmfast._model import (
    NSM,
    SmoothNSM,
    Wrapper,
    calibration_of,
    parts_of,
    plain_model,
    write_model,
)
from nsmfast.dynamics._forecast import STEPS, UNCALIBRATED, Forecast, half_widths
from nsmfast.dynamics._given import GivenLags
from nsmfast.dynamics._judge import FreeRunJudge
from nsmfast.dynamics._lags import Lags
from nsmfast.dynamics._picture import draw_forecast, draw_record
from nsmfast.dynamics._plans import read_plans
from nsmfast.dynamics._records import (
    Record,
    first_signals,
    naming_record,
    read_start,
    split_records,
)
from nsmfast.dynamics._runs import TrainingRows
from nsmfast.dynamics._search import chosen_lags, usual_lags
from nsmfast.fitting import FitOptions, FitReport, Source, fit_rows

FOLDS = 10


class NARX(Wrapper):
    """A model of y(t) from past outputs and from inputs. Make one with `NARX.fit`.

    A record is inputs ``u``, (T,) or (T, m), and outputs ``y``, (T,) or (T, k). With no input,
    ``u`` is None. A row of `model` holds each output at its first lag, each at its second, and
    so on, and then the inputs likewise.

    Parameters
    ----------
    model : NSM
        A model of such rows. One that derives from a NARX's `model` brings the signals' names.
    output_lags, input_lags : int or sequence of int, or a dict or list of them
        A number n means lags 1 to n. An input lag may be 0. A dict by name, or a list of lists,
        gives each signal its own.
    """

    __slots__ = ("_lags", "_model")

    def __init__(self, model: NSM, output_lags: Any, input_lags: Any) -> None:
        if isinstance(model, SmoothNSM):
            raise TypeError(
                "a NARX needs the model before smoothing; pass its .model. "
                "Then call the NARX's smoothed()"
            )
        if not isinstance(model, NSM):
            raise TypeError(
                f"model must be an nsmfast.NSM, such as a NARX's .model, not {type(model).__name__}"
            )
        self._model, self._lags = model, Lags.of_model(model, output_lags, input_lags)

    @classmethod
    def _assembled(cls, model: NSM, lags: Lags) -> Self:
        narx = cls.__new__(cls)
        # Its own class: the lags are known already, and __init__ would infer them again.
        narx._model, narx._lags = model, lags  # noqa: SLF001
        return narx

    def with_model(self, model: NSM) -> Self:
        """Return a NARX with these lags, around another model of the same rows."""
        return self._assembled(model, self._lags)

    @classmethod
    def from_state(cls, model: NSM, state: dict[str, Any]) -> Self:
        """Take lags from a file, which must fit the model."""
        return cls._assembled(model, Lags.from_state(model, state))

    @classmethod
    def fit(
        cls,
        u: Any,
        y: Any,
        output_lags: Any = "auto",
        input_lags: Any = "auto",
        *,
        feedthrough: bool = False,
        folds: int = FOLDS,
        **options: Any,
    ) -> Self:
        """Fit a model, judged both one step ahead and on free runs over held-out stretches.

        Parameters
        ----------
        u, y : array_like or DataFrame, or lists of them
            One record, or a list of arrays with one for each record. No row spans a missing
            value or a gap in a time index; ``report.steps_left_out`` counts what that costs.
            With no input, ``u`` is None.
        output_lags, input_lags : "auto", int or sequence of int, or a dict or list of them
            As for `NARX`. "auto" chooses each signal's lags, dead time included, and gives none to
            an input that has no effect. A given ``lipschitz``, ``weights`` or ``baseline`` means
            something only for rows that you know, so with it "auto" is lags up to 2.
        feedthrough : bool
            Whether "auto" takes input lag 0. Leave it off under feedback, where u(t) is computed
            from y(t): the model would learn the controller.
        folds : int
            The number of contiguous folds.
        **options
            Any other keyword of `nsmfast.fit`.

        Returns
        -------
        NARX
        """
        if unknown := sorted(options.keys() - {field.name for field in fields(FitOptions)}):
            raise TypeError(f"NARX.fit takes the keywords of nsmfast.fit, not {', '.join(unknown)}")
        of_outputs, of_inputs = GivenLags.of_outputs(output_lags), GivenLags.of_inputs(input_lags)
        pairs, listed = split_records(u, y, depth=max(of_outputs.longest, of_inputs.longest))
        with naming_record(0, listed):
            inputs, outputs, y_is_table = first_signals(*pairs[0])
        given = of_outputs.for_each(outputs) + of_inputs.for_each(inputs)
        lags = Lags.of_columns(usual_lags(given, outputs.width, feedthrough), outputs, inputs)
        records = _read_records(pairs, listed, lags)
        for number, record in enumerate(records):
            with naming_record(number, listed):
                if (steps := len(record.series)) <= lags.depth:
                    raise ValueError(f"{steps} steps are too few for a lag of {lags.depth}")
        lags_in_words = lags.in_words()
        if None in given and not _presumes_rows(FitOptions(**options)):
            free = [column for column, each in enumerate(given) if each is None]
            lags, lags_in_words = chosen_lags(records, lags, free, feedthrough)
        folds = as_count("folds", folds, 2)
        model = fit_records(lags, lags_in_words, records, y_is_table, folds, FitOptions(**options))
        return cls._assembled(model, lags)

    @property
    def model(self) -> NSM:
        """The model of the lagged rows."""
        return self._model

    @property
    def report(self) -> FitReport | None:
        """The model's report."""
        return self._model.report

    @property
    def output_lags(self) -> Any:
        """The lags of the outputs: a tuple if all share them.

        Otherwise a tuple for each output: in a dict if they have names, or else in a tuple.
        """
        return self._lags.output_lags

    @property
    def input_lags(self) -> Any:
        """The lags of the inputs, in the form of `output_lags`."""
        return self._lags.input_lags

    @property
    def depth(self) -> int:
        """The longest lag, which is how many first outputs a free run needs."""
        return self._lags.depth

    def replace(self, **changes: Any) -> Self:
        """Return a NARX with these lags and other constants; see `NSM.replace`."""
        return self.with_model(plain_model(self).replace(**changes))

    def smoothed(self, tolerance: ArrayLike | None = None) -> Self:
        """Return a NARX whose `model` is smoothed, for a solver; see `NSM.smoothed`.

        It predicts, bounds, simulates and saves. Intervals and forecasts stay with this one.
        """
        smooth: Any = plain_model(self).smoothed(tolerance)  # it answers queries as an NSM does
        return self.with_model(smooth)

    def rows(self, u: Any, y: Any) -> Any:
        """Return what `model` takes to predict each step from `depth` on.

        Parameters
        ----------
        u, y
            One record, or lists of them.

        Returns
        -------
        ndarray, (T - depth, d), or a list of them
            A row that lacks a value or spans a gap is all NaN.
        """
        rows = self._one_step(u, y, lambda known: [known])[0]
        if isinstance(rows, list):
            return [each[self.depth :] for each in rows]
        return rows[self.depth :]

    @property
    def _output_shape(self) -> tuple[int, ...]:
        return parts_of(self._model).samples.output_shape

    def _one_step(
        self, u: Any, y: Any, ask: Callable[[Floats], Sequence[Floats]]
    ) -> tuple[Any, ...]:
        """Return the answers that `ask` gives for rows, each aligned with y."""
        lags = self._lags
        pairs, listed = split_records(u, y, lags.depth, (lags.inputs.width, lags.outputs.width))
        by_record = []
        for record in _read_records(pairs, listed, lags):
            rows, known = lags.known_rows(record)
            by_record.append([_aligned(answers, known) for answers in ask(rows)])
        if not listed:
            return tuple(by_record[0])
        return tuple(list(each) for each in zip(*by_record, strict=True))

    def predict(self, u: Any, y: Any, **options: Any) -> Any:
        """Predict each y(t) from the measured past.

        Parameters
        ----------
        u, y
            One record, or lists of them.
        **options
            As for `NSM.predict`.

        Returns
        -------
        ndarray shaped as ``y``, or a list of them
            NaN until the lags are filled, at the start and after a gap. y(t) itself may be NaN.
        """
        return self._one_step(u, y, lambda rows: [self._model.predict(rows, **options)])[0]

    def bounds(self, u: Any, y: Any, measurement: bool = False, **options: Any) -> tuple[Any, Any]:
        """Bound each y(t), given the measured past.

        Parameters
        ----------
        u, y
            One record, or lists of them.
        measurement, **options
            As for `NSM.bounds`.

        Returns
        -------
        floor, ceiling
            Each as `predict` returns.
        """
        return self._one_step(u, y, partial(self._model.bounds, measurement=measurement, **options))

    def interval(self, u: Any, y: Any, coverage: float = 0.95, **options: Any) -> tuple[Any, Any]:
        """Return a calibrated interval for each measurement y(t), given the measured past.

        Parameters
        ----------
        u, y
            One record, or lists of them.
        coverage, **options
            As for `NSM.interval`.

        Returns
        -------
        low, high
            Each as `predict` returns.
        """
        return self._one_step(
            u, y, partial(plain_model(self).interval, coverage=coverage, **options)
        )

    def simulate(
        self, u: ArrayLike, y_initial: ArrayLike, *, progress: bool | None = None
    ) -> Floats:
        """Run the model on its own predictions.

        Parameters
        ----------
        u : array_like or DataFrame, (T,) or (T, m)
            With no input, the number of steps T.
        y_initial : array_like or DataFrame, (n,) or (n, k)
            The first outputs; at least `depth`, and fewer than ``u`` has steps.
            One step may come by itself.
        progress : bool, optional
            As for `NSM`.

        Returns
        -------
        ndarray, (T,) or (T, k)
            It starts with ``y_initial``.

        Raises
        ------
        ValueError
            If the run diverges out of the range of numbers that a model takes.
        """
        series, _ = self._free_run(u, y_initial, progress)
        return self._as_outputs(series).copy()

    def _as_outputs(self, series: Floats) -> Floats:
        """Return a view of the first columns, without that axis if y had none."""
        return series[..., : self._lags.outputs.width] if self._output_shape else series[..., 0]

    def _free_run(self, u: Any, y_initial: Any, progress: bool | None) -> tuple[Floats, int]:
        """Return the series of a free run, and how many of its steps were given."""
        lags = self._lags
        if lags.is_driven and (u is None or np.isscalar(u)):
            raise ValueError("this model has inputs, so u must give them at each step")
        series, known = read_start(u, y_initial, lags.inputs, lags.outputs, lags.depth)
        with Progress("simulating", progress) as on_progress:
            engine = parts_of(self._model).engine
            reached = engine.free_run(series, lags.taps, known, on_progress=on_progress)
        if reached < len(series):
            raise ValueError(f"the free run diverged by step {reached}; limits= would contain it")
        return series, known

    def simulate_many(
        self,
        U: ArrayLike,
        y_initial: ArrayLike,
        *,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Floats:
        """Run many plans from one past. Each gives the bits that `simulate` does.

        Parameters
        ----------
        U : array_like, (B, T) or (B, T, m), or a list of DataFrames
            Each plan is a ``u`` of `simulate`, so it starts with the inputs of the past steps.
        y_initial
            As for `simulate`.
        threads, progress
            As for `NSM.predict`.

        Returns
        -------
        ndarray, (B, T) or (B, T, k)

        Warns
        -----
        RuntimeWarning
            If runs diverge. Those are ``inf`` from there on, so that no search for the least cost
            picks them. The others are not affected.
        """
        lags, engine = self._lags, parts_of(self._model).engine
        series, known = read_plans(U, y_initial, lags)
        with Progress("simulating", progress) as on_progress:
            reached = engine.free_runs(series, lags.taps, known, threads, on_progress)
        if len(diverged := np.flatnonzero(reached < series.shape[1])):
            warnings.warn(
                f"{len(diverged)} of {len(series)} free runs diverged, and are inf from there on "
                f"(plan {diverged[0]} by step {reached[diverged[0]]}); limits= would contain them",
                RuntimeWarning,
                stacklevel=2,
            )
        return self._as_outputs(series).copy()

    def forecast(
        self,
        u: ArrayLike,
        y_initial: ArrayLike,
        coverage: float = 0.95,
        *,
        progress: bool | None = None,
    ) -> Forecast:
        """Return a free run, with a calibrated interval for the measurement at each step.

        The widths come from the fit's free runs over held-out stretches. They hold for inputs and
        states like those of the records, and are no bounds.

        Parameters
        ----------
        u, y_initial, progress
            As for `simulate`.
        coverage : float
            The share of measurements to hold at each step by itself, not along the whole run.

        Returns
        -------
        Forecast
            ``prediction``, ``low`` and ``high``, each as `simulate` returns, and ``horizon``.

        Raises
        ------
        ValueError
            If the model was not fitted, has too few rows for the coverage, or diverges.
        """
        parts, calibration = parts_of(self._model), calibration_of(plain_model(self))
        if calibration is None or not calibration.run_widths.size:
            raise ValueError(UNCALIBRATED)
        calibration.rank(coverage)  # refuses one that the rows cannot support
        series, known = self._free_run(u, y_initial, progress)
        table, lags = calibration.run_widths, self._lags
        half = half_widths(table, float(coverage), len(series) - known)
        if parts.settings.domain is not None:
            inside = parts.engine.are_in_domain(lags.rows(series[known - lags.depth :]))
            half = np.where(np.logical_and.accumulate(inside)[:, np.newaxis], half, np.inf)
        prediction = series[:, : lags.outputs.width].copy()
        low, high = prediction.copy(), prediction.copy()
        np.maximum(prediction[known:] - half, calibration.ends[:, 0], out=low[known:])
        np.minimum(prediction[known:] + half, calibration.ends[:, 1], out=high[known:])
        shaped = self._as_outputs
        horizon = int(STEPS[table.shape[1] - 1])
        return Forecast(shaped(prediction), shaped(low), shaped(high), horizon)

    def plot(
        self, u: Any, y: Any, *, output: Any = 0, coverage: float | None = None, ax: Any = None
    ) -> Any:
        """Draw a record with the one-step band and the free run; see `nsmfast.plot.narx`."""
        return draw_record(self, self._lags, u, y, output, coverage, ax)

    def plot_forecast(
        self,
        u: Any,
        y_initial: Any,
        measured: Any = None,
        *,
        output: Any = 0,
        coverage: float = 0.95,
        ax: Any = None,
    ) -> Any:
        """Draw a forecast with its interval; see `nsmfast.plot.forecast`."""
        return draw_forecast(self, self._lags, u, y_initial, measured, output, coverage, ax)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, its lags and its report to one file, which `nsmfast.load` opens."""
        model, lags = self._model, self._lags.state()
        if isinstance(model, SmoothNSM):
            state = {"lags": lags, "tolerances": model.deviations}
            write_model(path, model.model, "smoothed narx", state)
        else:
            write_model(path, model, "narx", lags)

    def __repr__(self) -> str:
        outputs, inputs = (
            list(lags) if isinstance(lags, tuple) else lags
            for lags in (self.output_lags, self.input_lags)
        )
        return f"<NARX: output lags {outputs}, input lags {inputs}, {self._model}>"


def lags_of(narx: NARX) -> Lags:
    """Return the layout of a NARX's rows."""
    return narx._lags  # noqa: SLF001 - the one door, as `parts_of` is for a model


def fit_records(
    lags: Lags,
    lags_in_words: str,
    records: list[Record],
    y_is_table: bool,
    folds: int,
    options: FitOptions,
) -> NSM:
    """Fit a model to the rows of checked records."""
    rows = TrainingRows(lags, records, folds)
    source = Source(
        input_names=lags.row_names(),
        output_names=lags.outputs.names,
        judge=FreeRunJudge(lags, rows),
        spoiled=rows.spoiled,
        describe=rows.describe,
        steps_left_out=rows.steps_left_out,
        lags=lags_in_words,
        calls_between=1,
    )
    labels = rows.labels if y_is_table else rows.labels[:, 0]
    return fit_rows(rows.X, labels, replace(options, folds=rows.folds), source)


def _presumes_rows(options: FitOptions) -> bool:
    """Whether a setting was given that has a meaning only for certain lags."""
    made_for_rows = (
        each is not None and not isinstance(each, str)
        for each in (options.weights, options.baseline)
    )
    return options.lipschitz is not None or any(made_for_rows)


def _aligned(answers: Floats, known: Mask) -> Floats:
    """Return an answer for every step: NaN where it has no row."""
    steps = np.empty((len(known), *answers.shape[1:]))
    steps.fill(np.nan)
    steps[known] = answers
    return steps


def _read_records(pairs: list[tuple[Any, Any]], listed: bool, lags: Lags) -> list[Record]:
    if lags.is_driven and any(u is None for u, _ in pairs):
        raise ValueError("this model has inputs, so u cannot be None")
    if not listed:
        return [Record.read(*pairs[0], lags.inputs, lags.outputs)]
    records = []
    for number, (u, y) in enumerate(pairs):
        with naming_record(number, listed):
            records.append(Record.read(u, y, lags.inputs, lags.outputs))
    return records
