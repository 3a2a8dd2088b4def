"""Dynamic models: the next output from past outputs and inputs."""

import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arguments import as_count
from nsmfast._base.arrays import Floats, Mask
from nsmfast._base.progress import Progress
from nsmfast._model import NSM, SmoothNSM, Wrapper, parts_of, plain_model, write_model
from nsmfast.dynamics._fitting import FOLDS, fit_records
from nsmfast.dynamics._forecast import Forecast, Forecaster
from nsmfast.dynamics._given import GivenLags
from nsmfast.dynamics._lags import Lags
from nsmfast.dynamics._picture import draw_forecast, draw_record
from nsmfast.dynamics._plans import read_plans
from nsmfast.dynamics._records import read_start, split_records
from nsmfast.fitting import FitOptions, FitReport, warn_of_suspects

AGAINST_DIVERGING = "give the model limits=(low, high) to keep its outputs in range"


class NARX(Wrapper):
    """A dynamic model: it predicts y(t) from earlier outputs and inputs. See `NARX.fit`.

    The data come as *records*. A record is the log of one experiment, at a fixed sampling period:
    inputs ``u``, (T,) or (T, m), and outputs ``y``, (T,) or (T, k). With no input, ``u`` is None.

    A *lag* says how many steps back a value is taken. The lagged values form a *row*, which an
    ordinary `NSM` maps to y(t). With two lags each, the row is y(t-1), y(t-2), u(t-1), u(t-2).
    With several outputs, all come at their first lag, then all at their second, and so on; the
    inputs follow in the same way.

    Call the class itself only to wrap a model of such rows that you already have.

    Parameters
    ----------
    model : NSM
        A model from a row to y(t). If it was derived from another NARX's `model`, the signals
        keep their names.
    output_lags, input_lags : int or sequence of int, or a dict or list of them
        A number n means lags 1 to n, and a sequence means just those lags. An input lag may be 0.
        To give each signal its own lags, pass a dict by name, or a list of lists.

    Examples
    --------
    >>> import numpy as np, nsmfast
    >>> from scipy.signal import lfilter
    >>> u = np.random.default_rng(0).uniform(-1, 1, 200)
    >>> y = lfilter([0, 0.5], [1, -0.8], u)  # y(t) = 0.8 y(t-1) + 0.5 u(t-1)
    >>> rows = np.c_[y[:-1], u[:-1]]
    >>> model = nsmfast.NSM(rows, y[1:], lipschitz=1)
    >>> narx = nsmfast.NARX(model, output_lags=1, input_lags=1)
    >>> print(np.allclose(narx.predict(u, y)[1:], y[1:]))
    True
    """

    __slots__ = ("_lags", "_model")

    def __init__(self, model: NSM, output_lags: Any, input_lags: Any) -> None:
        if isinstance(model, SmoothNSM):
            raise TypeError(
                "a NARX needs the model before smoothing; pass its .model. "
                "Then call the NARX's smoothed()"
            )
        _require_nsm(model)
        self._model, self._lags = model, Lags.of_model(model, output_lags, input_lags)

    @classmethod
    def _assembled(cls, model: NSM, lags: Lags) -> Self:
        narx = cls.__new__(cls)
        # Its own class: the lags are known already, and __init__ would infer them again.
        narx._model, narx._lags = model, lags  # noqa: SLF001
        return narx

    def with_model(self, model: NSM) -> Self:
        """Return a NARX with the same lags, around another model of the same rows.

        Parameters
        ----------
        model : NSM
            Usually one that was derived from `model`, as by `NSM.select`.

        Returns
        -------
        NARX

        Examples
        --------
        >>> import numpy as np, nsmfast
        >>> from scipy.signal import lfilter
        >>> u = np.random.default_rng(0).uniform(-1, 1, 200)
        >>> y = lfilter([0, 0.5], [1, -0.8], u)  # y(t) = 0.8 y(t-1) + 0.5 u(t-1)
        >>> narx = nsmfast.NARX.fit(u, y, output_lags=1, input_lags=1)
        >>> recent = narx.with_model(narx.model.select(slice(-50, None)))
        >>> recent.model.X.shape
        (50, 2)
        """
        if not isinstance(model, SmoothNSM):
            _require_nsm(model)
        self._lags.require_rows_of(model)
        return self._assembled(model, self._lags)

    @classmethod
    def from_state(cls, model: NSM, state: dict[str, Any]) -> Self:
        # For `load`: the lags come from a file, and must fit the model.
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
        """Fit a dynamic model to logged inputs and outputs.

        It works as `nsmfast.fit` does on the lagged rows. Each candidate model is judged on
        stretches of the log that it has not seen: both one step ahead, and in a *free run*, where
        it is fed its own predictions. Print ``narx.report`` to see the result.

        Parameters
        ----------
        u, y : array_like or DataFrame, or lists of them
            One record, or two lists with an array for each record. With no input, ``u`` is None.
            Steps next to a missing value, or to a gap in a time index, are left out;
            ``report.steps_left_out`` counts them.
        output_lags, input_lags : "auto", int or sequence of int, or a dict or list of them
            As for `NARX`. "auto" chooses the lags of each signal, finds dead times, and drops an
            input that has no effect. If you give ``lipschitz``, or your own ``weights`` or
            ``baseline``, those hold only for a known row, so "auto" then means lags 1 and 2.
        feedthrough : bool
            Whether "auto" may use the present input u(t) to predict y(t). Leave it off for data
            from a closed loop, where u(t) is computed from y(t): the model would learn the
            controller, and not the plant.
        folds : int
            The number of consecutive stretches that the log is cut into, to hold them out in turn.
        **options
            Any other keyword of `nsmfast.fit`.

        Returns
        -------
        NARX

        Warns
        -----
        SuspectRowsWarning
            If some steps seem to hold gross errors.

        Examples
        --------
        The fit finds a dead time of three steps.

        >>> import numpy as np, nsmfast
        >>> from scipy.signal import lfilter
        >>> u = np.random.default_rng(0).uniform(-1, 1, 200)
        >>> y = lfilter([0, 0, 0, 0.5], [1, -0.8], u)  # y(t) = 0.8 y(t-1) + 0.5 u(t-3)
        >>> narx = nsmfast.NARX.fit(u, y)
        >>> narx.output_lags, narx.input_lags
        ((1,), (3,))
        >>> print(narx.report.free_run_error < 1e-6)
        True
        """
        if unknown := sorted(options.keys() - {field.name for field in fields(FitOptions)}):
            raise TypeError(f"NARX.fit takes the keywords of nsmfast.fit, not {', '.join(unknown)}")
        given = GivenLags.of_outputs(output_lags), GivenLags.of_inputs(input_lags)
        folds = as_count("folds", folds, 2)
        model, rows = fit_records(u, y, *given, feedthrough, folds, FitOptions(**options))
        warn_of_suspects(model.report, rows.describe)
        return cls._assembled(model, rows.lags)

    @property
    def model(self) -> NSM:
        """The ordinary model that maps a row of lagged values to y(t)."""
        return self._model

    @property
    def report(self) -> FitReport | None:
        """What the fit chose and measured; None if the model was not fitted."""
        return self._model.report

    @property
    def output_lags(self) -> Any:
        """The lags of the outputs, as a tuple such as ``(1, 2)``.

        If the outputs have different lags, there is a tuple for each output. These come in a dict
        if the outputs have names, and otherwise in a tuple.
        """
        return self._lags.output_lags

    @property
    def input_lags(self) -> Any:
        """The lags of the inputs, in the form of `output_lags`."""
        return self._lags.input_lags

    @property
    def depth(self) -> int:
        """The longest lag. A free run needs this many measured outputs to start from."""
        return self._lags.depth

    def replace(self, **changes: Any) -> Self:
        """Return a NARX with the same lags and samples, and other constants.

        Parameters
        ----------
        **changes
            As for `NSM.replace`.

        Returns
        -------
        NARX

        Examples
        --------
        >>> import numpy as np, nsmfast
        >>> from scipy.signal import lfilter
        >>> u = np.random.default_rng(0).uniform(-1, 1, 200)
        >>> y = lfilter([0, 0.5], [1, -0.8], u)  # y(t) = 0.8 y(t-1) + 0.5 u(t-1)
        >>> narx = nsmfast.NARX.fit(u, y, output_lags=1, input_lags=1)
        >>> cautious = narx.replace(margin=3)
        >>> cautious.model.margin
        3.0
        """
        return self.with_model(plain_model(self).replace(**changes))

    def smoothed(self, tolerance: ArrayLike | None = None) -> Self:
        """Return a NARX whose `model` is smoothed, for a solver; see `NSM.smoothed`.

        The result can predict, bound, simulate and be saved. For `interval` and `forecast`, keep
        the original.

        Parameters
        ----------
        tolerance : float or array_like, (k,), optional
            As for `NSM.smoothed`.

        Returns
        -------
        NARX

        Examples
        --------
        >>> import numpy as np, nsmfast
        >>> from scipy.signal import lfilter
        >>> u = np.random.default_rng(0).uniform(-1, 1, 200)
        >>> y = lfilter([0, 0.5], [1, -0.8], u)  # y(t) = 0.8 y(t-1) + 0.5 u(t-1)
        >>> narx = nsmfast.NARX.fit(u, y, output_lags=1, input_lags=1)
        >>> smooth = narx.smoothed(tolerance=0.001)
        >>> print(np.nanmax(abs(smooth.predict(u, y) - narx.predict(u, y))) <= 0.001)
        True
        """
        smooth: Any = plain_model(self).smoothed(tolerance)  # it answers queries as an NSM does
        return self.with_model(smooth)

    def rows(self, u: Any, y: Any) -> Any:
        """Return the rows of lagged values that `model` takes, for the steps from `depth` on.

        Parameters
        ----------
        u, y
            One record, or lists of them.

        Returns
        -------
        ndarray, (T - depth, d), or a list of them
            A row that lacks a value or spans a gap is all NaN.

        Examples
        --------
        >>> import numpy as np, nsmfast
        >>> from scipy.signal import lfilter
        >>> u = np.random.default_rng(0).uniform(-1, 1, 200)
        >>> y = lfilter([0, 0.5], [1, -0.8], u)  # y(t) = 0.8 y(t-1) + 0.5 u(t-1)
        >>> narx = nsmfast.NARX.fit(u, y, output_lags=1, input_lags=1)
        >>> narx.model.input_names
        ('y(t-1)', 'u(t-1)')
        >>> narx.rows([10, 20, 30], [1, 2, 3]).tolist()
        [[1.0, 10.0], [2.0, 20.0]]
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
        for record in lags.read_records(pairs, listed):
            rows, known = lags.known_rows(record)
            by_record.append([_aligned(answers, known) for answers in ask(rows)])
        if not listed:
            return tuple(by_record[0])
        return tuple(list(each) for each in zip(*by_record, strict=True))

    def predict(self, u: Any, y: Any, **options: Any) -> Any:
        """Predict each y(t) one step ahead, from the measurements before it.

        Parameters
        ----------
        u, y
            One record, or lists of them.
        **options
            As for `NSM.predict`.

        Returns
        -------
        ndarray shaped as ``y``, or a list of them
            Entry t is the prediction of y(t). It is NaN where the past is too short: for the first
            `depth` steps, and just after a gap. y(t) itself is not used, and may be NaN.

        Examples
        --------
        >>> import numpy as np, nsmfast
        >>> from scipy.signal import lfilter
        >>> u = np.random.default_rng(0).uniform(-1, 1, 200)
        >>> y = lfilter([0, 0.5], [1, -0.8], u)  # y(t) = 0.8 y(t-1) + 0.5 u(t-1)
        >>> narx = nsmfast.NARX.fit(u, y, output_lags=1, input_lags=1)
        >>> narx.predict([1, 0, 0], [0.5, 0.9, np.nan]).round(2).tolist()
        [nan, 0.9, 0.72]
        """
        return self._one_step(u, y, lambda rows: [self._model.predict(rows, **options)])[0]

    def bounds(self, u: Any, y: Any, measurement: bool = False, **options: Any) -> tuple[Any, Any]:
        """Return a floor and a ceiling for each y(t), given the measurements before it.

        They hold if the model's constants are true. A fit only estimates those.

        Parameters
        ----------
        u, y
            One record, or lists of them.
        measurement, **options
            As for `NSM.bounds`.

        Returns
        -------
        floor, ceiling
            Each is shaped as the result of `predict`.

        Examples
        --------
        A measurement outside its band points to a fault.

        >>> import numpy as np, nsmfast
        >>> from scipy.signal import lfilter
        >>> u = np.random.default_rng(0).uniform(-1, 1, 200)
        >>> y = lfilter([0, 0.5], [1, -0.8], u)  # y(t) = 0.8 y(t-1) + 0.5 u(t-1)
        >>> y += np.random.default_rng(1).normal(0, 0.01, 200)
        >>> narx = nsmfast.NARX.fit(u, y, output_lags=1, input_lags=1)
        >>> y[-1] += 1
        >>> floor, ceiling = narx.bounds(u, y, measurement=True)
        >>> np.flatnonzero((y < floor) | (y > ceiling)).tolist()
        [199]
        """
        return self._one_step(u, y, partial(self._model.bounds, measurement=measurement, **options))

    def interval(self, u: Any, y: Any, coverage: float = 0.95, **options: Any) -> tuple[Any, Any]:
        """Return an interval for each measurement y(t), given the measurements before it.

        The intervals hold about the share `coverage` of new measurements, as long as the plant
        and its inputs are like those that were fitted.

        Parameters
        ----------
        u, y
            One record, or lists of them.
        coverage, **options
            As for `NSM.interval`.

        Returns
        -------
        low, high
            Each is shaped as the result of `predict`.

        Examples
        --------
        >>> import numpy as np, nsmfast
        >>> from scipy.signal import lfilter
        >>> u = np.random.default_rng(0).uniform(-1, 1, 200)
        >>> y = lfilter([0, 0.5], [1, -0.8], u)  # y(t) = 0.8 y(t-1) + 0.5 u(t-1)
        >>> y += np.random.default_rng(1).normal(0, 0.01, 200)
        >>> narx = nsmfast.NARX.fit(u, y, output_lags=1, input_lags=1)
        >>> low, high = narx.interval(u, y, coverage=0.9)
        >>> print(f"{np.mean((low <= y) & (y <= high)):.1f}")
        0.9
        """
        return self._one_step(
            u, y, partial(plain_model(self).interval, coverage=coverage, **options)
        )

    def simulate(
        self, u: ArrayLike, y_initial: ArrayLike, *, progress: bool | None = None
    ) -> Floats:
        """Simulate the response to some inputs: a free run, in which predictions are fed back.

        Parameters
        ----------
        u : array_like or DataFrame, (T,) or (T, m)
            The inputs at all T steps, those of ``y_initial`` included. If the model has no input,
            pass the number T.
        y_initial : array_like or DataFrame, (n,) or (n, k)
            The outputs at the first n steps, where `depth` <= n < T. A single step may be given as
            a number, or as (k,).
        progress : bool, optional
            As for `NSM`.

        Returns
        -------
        ndarray, (T,) or (T, k)
            It starts with ``y_initial``.

        Raises
        ------
        ValueError
            If the run diverges so far that the numbers overflow.

        Examples
        --------
        A step response.

        >>> import numpy as np, nsmfast
        >>> from scipy.signal import lfilter
        >>> u = np.random.default_rng(0).uniform(-1, 1, 200)
        >>> y = lfilter([0, 0.5], [1, -0.8], u)  # y(t) = 0.8 y(t-1) + 0.5 u(t-1)
        >>> narx = nsmfast.NARX.fit(u, y, output_lags=1, input_lags=1)
        >>> narx.simulate(np.ones(5), y_initial=[0]).round(2).tolist()
        [0.0, 0.5, 0.9, 1.22, 1.48]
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
            raise ValueError(f"the free run diverged by step {reached}; {AGAINST_DIVERGING}")
        return series, known

    def simulate_many(
        self,
        U: ArrayLike,
        y_initial: ArrayLike,
        *,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Floats:
        """Simulate many input sequences, or *plans*, from the same start, as sampling MPC does.

        Each run equals that of `simulate` exactly, but this is much quicker than a loop.

        Parameters
        ----------
        U : array_like, (B, T) or (B, T, m), or a list of DataFrames
            B plans. Each is a ``u`` of `simulate`, so it includes the steps of ``y_initial``.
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
            If some runs diverge. They are ``inf`` from that step on, so that a search for the
            least cost never picks them. The other runs are not affected.

        Examples
        --------
        Where do three constant inputs lead?

        >>> import numpy as np, nsmfast
        >>> from scipy.signal import lfilter
        >>> u = np.random.default_rng(0).uniform(-1, 1, 200)
        >>> y = lfilter([0, 0.5], [1, -0.8], u)  # y(t) = 0.8 y(t-1) + 0.5 u(t-1)
        >>> narx = nsmfast.NARX.fit(u, y, output_lags=1, input_lags=1)
        >>> plans = np.outer([0.2, 0.4, 0.6], np.ones(10))
        >>> runs = narx.simulate_many(plans, y_initial=[0])
        >>> runs[:, -1].round(2).tolist()
        [0.43, 0.87, 1.3]
        """
        lags, engine = self._lags, parts_of(self._model).engine
        series, known = read_plans(U, y_initial, lags)
        with Progress("simulating", progress) as on_progress:
            reached = engine.free_runs(series, lags.taps, known, threads, on_progress)
        if len(diverged := np.flatnonzero(reached < series.shape[1])):
            warnings.warn(
                f"{len(diverged)} of {len(series)} free runs diverged, and are inf from there on "
                f"(plan {diverged[0]} by step {reached[diverged[0]]}); {AGAINST_DIVERGING}",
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
        """Simulate as `simulate` does, and add an interval for the measurement at each step.

        The widths come from the errors of free runs that the fit made on data that it held out.
        They hold for inputs and states like those in the records. They are not bounds; for those,
        see `nsmfast.analysis.tube`.

        Parameters
        ----------
        u, y_initial, progress
            As for `simulate`.
        coverage : float
            The share of measurements that the interval should hold at any one step. A whole run
            stays inside less often.

        Returns
        -------
        Forecast
            Its ``prediction``, ``low`` and ``high`` are each shaped as the result of `simulate`.

        Raises
        ------
        ValueError
            If the model does not come from `NARX.fit`, if its records were too short for such a
            high coverage, or if the run diverges.

        Examples
        --------
        >>> import numpy as np, nsmfast
        >>> from scipy.signal import lfilter
        >>> u = np.random.default_rng(0).uniform(-1, 1, 200)
        >>> y = lfilter([0, 0.5], [1, -0.8], u)  # y(t) = 0.8 y(t-1) + 0.5 u(t-1)
        >>> y += np.random.default_rng(1).normal(0, 0.01, 200)
        >>> narx = nsmfast.NARX.fit(u, y, output_lags=1, input_lags=1)
        >>> ahead = narx.forecast(np.full(4, 0.5), y_initial=[0], coverage=0.9)
        >>> ahead.prediction.round(2).tolist()
        [0.0, 0.25, 0.45, 0.61]
        >>> print(f"{ahead.low[-1]:.2f} to {ahead.high[-1]:.2f}")
        0.59 to 0.63
        """
        forecaster = Forecaster(plain_model(self), self._lags, coverage)
        curves = forecaster.around(*self._free_run(u, y_initial, progress))
        prediction, low, high = map(self._as_outputs, curves)
        return Forecast(prediction, low, high, forecaster.horizon)

    def plot(
        self, u: Any, y: Any, *, output: Any = 0, coverage: float | None = None, ax: Any = None
    ) -> Any:
        """Draw a record, with the one-step prediction, its band and the free run.

        The arguments are those of `nsmfast.plot.narx`. Returns the matplotlib Axes.

        Examples
        --------
        >>> import numpy as np, nsmfast
        >>> from scipy.signal import lfilter
        >>> u = np.random.default_rng(0).uniform(-1, 1, 200)
        >>> y = lfilter([0, 0.5], [1, -0.8], u)  # y(t) = 0.8 y(t-1) + 0.5 u(t-1)
        >>> narx = nsmfast.NARX.fit(u, y, output_lags=1, input_lags=1)
        >>> ax = narx.plot(u, y)
        >>> [line.get_label() for line in ax.lines]
        ['measured', 'one step', 'free run']
        """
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
        """Draw a forecast with its interval, and what was measured if you give that.

        The arguments are those of `nsmfast.plot.forecast`. Returns the matplotlib Axes.

        Examples
        --------
        >>> import numpy as np, nsmfast
        >>> from scipy.signal import lfilter
        >>> u = np.random.default_rng(0).uniform(-1, 1, 200)
        >>> y = lfilter([0, 0.5], [1, -0.8], u)  # y(t) = 0.8 y(t-1) + 0.5 u(t-1)
        >>> y += np.random.default_rng(1).normal(0, 0.01, 200)
        >>> narx = nsmfast.NARX.fit(u, y, output_lags=1, input_lags=1)
        >>> ax = narx.plot_forecast(u[:15], y[:1], measured=y[:15])
        >>> [line.get_label() for line in ax.lines]
        ['forecast', 'measured']
        """
        return draw_forecast(self, self._lags, u, y_initial, measured, output, coverage, ax)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, its lags and its report to one file, which `nsmfast.load` opens.

        Examples
        --------
        >>> import numpy as np, nsmfast
        >>> from scipy.signal import lfilter
        >>> u = np.random.default_rng(0).uniform(-1, 1, 200)
        >>> y = lfilter([0, 0.5], [1, -0.8], u)  # y(t) = 0.8 y(t-1) + 0.5 u(t-1)
        >>> narx = nsmfast.NARX.fit(u, y, output_lags=1, input_lags=1)
        >>> narx.save("plant.nsm")
        >>> nsmfast.load("plant.nsm").input_lags
        (1,)
        """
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


def _require_nsm(model: object) -> None:
    if not isinstance(model, NSM):
        raise TypeError(
            f"model must be an nsmfast.NSM, such as a NARX's .model, not {type(model).__name__}"
        )


def _aligned(answers: Floats, known: Mask) -> Floats:
    """Return an answer for every step: NaN where it has no row."""
    steps = np.empty((len(known), *answers.shape[1:]))
    steps.fill(np.nan)
    steps[known] = answers
    return steps
