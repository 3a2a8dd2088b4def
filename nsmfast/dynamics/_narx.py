"""Dynamic models: the next output from past outputs and inputs."""

import os
from collections.abc import Callable
from dataclasses import asdict, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arguments import as_count
from nsmfast._base.arrays import Floats
from nsmfast._base.progress import Progress
from nsmfast._base.tables import check_names, input_names, match_columns, output_names
from nsmfast._model import NSM, Wrapper, parts_of, write_model
from nsmfast.dynamics._lags import Lags, as_lags, as_records, as_signal
from nsmfast.dynamics._picture import draw_record
from nsmfast.dynamics._runs import Records
from nsmfast.fitting import FitOptions, FitReport, Source, fit_rows


class NARX(Wrapper):
    """A model of y(t) from past outputs and from inputs. Make one with `NARX.fit`.

    A record is inputs ``u``, (T,) or (T, m), and outputs ``y``, (T,) or (T, k). A row of
    `model` holds all outputs at each output lag, then all inputs at each input lag.

    Parameters
    ----------
    model : NSM
        A model of such rows.
    output_lags, input_lags : int or sequence of int
        A number n means lags 1 to n. An input lag may be 0.
    """

    __slots__ = ("_lags", "_model")

    def __init__(self, model: NSM, output_lags: Any, input_lags: Any) -> None:
        of_outputs, of_inputs = _checked_lags(output_lags, input_lags)
        width, outputs = model.X.shape[1], model.y[0].size
        inputs = max(1, (width - outputs * len(of_outputs)) // max(1, len(of_inputs)))
        if outputs * len(of_outputs) + inputs * len(of_inputs) != width:
            raise ValueError(f"these lags cannot make rows with the model's {width} inputs")
        self._model, self._lags = model, Lags(of_outputs, of_inputs, outputs, inputs, None, None)

    @classmethod
    def _of(cls, model: NSM, lags: Lags) -> Self:
        narx = cls.__new__(cls)
        narx._model, narx._lags = model, lags
        return narx

    def with_model(self, model: NSM) -> Self:
        """Return a NARX with these lags, around another model of the same rows."""
        return self._of(model, self._lags)

    @classmethod
    def from_state(cls, model: NSM, saved: dict[str, Any]) -> Self:
        """Take lags from a file, which must fit the model."""
        given, lags = Lags(**saved), cls(model, saved["output_lags"], saved["input_lags"])._lags
        inputs = lags.inputs if lags.input_lags else as_count("inputs", given.inputs, 1, 10**6)
        check_names("input_names", given.input_names, inputs)
        check_names("output_names", given.output_names, lags.outputs)
        return cls._of(
            model,
            replace(
                lags, inputs=inputs, input_names=given.input_names, output_names=given.output_names
            ),
        )

    @classmethod
    def fit(
        cls,
        u: Any,
        y: Any,
        output_lags: Any = 2,
        input_lags: Any = 2,
        *,
        folds: int = 10,
        **options: Any,
    ) -> Self:
        """Fit a model, judged both one step ahead and on free runs over held-out stretches.

        Parameters
        ----------
        u, y : array_like or DataFrame, or lists of them
            One record, or a list of arrays with one for each record.
        output_lags, input_lags : int or sequence of int
            A number n means lags 1 to n. An input lag may be 0.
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
        records, listed = as_records(u, y)
        u, y = records[0]
        widths = (as_signal(name, each, None, None).shape[1] for name, each in (("y", y), ("u", u)))
        lags = Lags(
            *_checked_lags(output_lags, input_lags),
            next(widths),
            next(widths),
            output_names(y),
            input_names(u) or output_names(u),
        )
        series = []
        for number, record in enumerate(records):
            try:
                series.append(lags.series(*record))
                if len(series[-1]) <= lags.depth:
                    raise ValueError(
                        f"{len(series[-1])} steps are too few for a lag of {lags.depth}"
                    )
            except (ValueError, TypeError) as error:
                raise type(error)(f"record {number}: " * listed + str(error)) from None
        rows = Records(lags, series, as_count("folds", folds, 2))
        model = fit_rows(
            rows.X,
            rows.labels if np.ndim(y) == 2 else rows.labels[:, 0],
            FitOptions(**options, folds=rows.folds),
            Source(
                lags.row_names(), lags.output_names, rows.free_run_cost, rows.spoiled, rows.describe
            ),
        )
        return cls._of(model, lags)

    @property
    def model(self) -> NSM:
        """The model of the lagged rows."""
        return self._model

    @property
    def report(self) -> FitReport | None:
        """The model's report."""
        return self._model.report

    @property
    def output_lags(self) -> tuple[int, ...]:
        """The lags of the outputs."""
        return self._lags.output_lags

    @property
    def input_lags(self) -> tuple[int, ...]:
        """The lags of the inputs."""
        return self._lags.input_lags

    def _one_step(self, u: Any, y: Any, ask: Callable[[Floats], Any], count: int) -> list[Any]:
        records, listed = as_records(u, y)
        answers = []
        for record in records:
            series = self._lags.series(*record)
            answers.append(
                np.full((count, len(series), *parts_of(self._model).samples.output_shape), np.nan)
            )
            answers[-1][:, self._lags.depth :] = ask(self._lags.rows(series))
        return [[each[at] for each in answers] if listed else answers[0][at] for at in range(count)]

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
            NaN until the lags are filled.
        """
        return self._one_step(u, y, lambda rows: self._model.predict(rows, **options), 1)[0]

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
        options["measurement"] = measurement
        floor, ceiling = self._one_step(u, y, lambda rows: self._model.bounds(rows, **options), 2)
        return floor, ceiling

    def simulate(
        self, u: ArrayLike, y_initial: ArrayLike, *, progress: bool | None = None
    ) -> Floats:
        """Run the model on its own predictions.

        Parameters
        ----------
        u : array_like or DataFrame, (T,) or (T, m)
        y_initial : array_like or DataFrame, (n,) or (n, k)
            The first outputs; at least as many as the longest lag. One step may come by itself.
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
        lags = self._lags
        if np.ndim(y_initial) == (lags.outputs > 1):  # a single step
            y_initial = np.reshape(
                match_columns("y_initial", y_initial, lags.output_names), (1, -1)
            )
        inputs, first = lags.signals(u, y_initial, "y_initial")
        if not lags.depth <= len(first) <= len(inputs):
            raise ValueError(
                f"y_initial has {len(first)} steps, but needs at least the longest lag, "
                f"{lags.depth}, and at most the {len(inputs)} of u"
            )
        series = np.hstack([np.empty((len(inputs), lags.outputs)), inputs])
        series[: len(first), : lags.outputs] = first
        with Progress("simulating", progress) as on_progress:
            engine = parts_of(self._model).engine
            reached = engine.free_run(series, lags.taps, len(first), on_progress=on_progress)
        if reached < len(series):
            raise ValueError(f"the free run diverged by step {reached}; limits= would contain it")
        return (
            series[:, : lags.outputs]
            .reshape(-1, *parts_of(self._model).samples.output_shape)
            .copy()
        )

    def plot(self, u: Any, y: Any, *, output: Any = 0, ax: Any = None) -> Any:
        """Draw a record with the one-step band and the free run; see `nsmfast.plot.narx`."""
        return draw_record(self, self._lags, u, y, output, ax)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, its lags and its report to one file, which `nsmfast.load` opens."""
        write_model(path, self._model, "narx", asdict(self._lags))

    def __repr__(self) -> str:
        lags = f"output lags {list(self.output_lags)}, input lags {list(self.input_lags)}"
        return f"<NARX: {lags}, {self._model}>"


def _checked_lags(output_lags: Any, input_lags: Any) -> tuple[tuple[int, ...], tuple[int, ...]]:
    lags = as_lags("output_lags", output_lags, 1), as_lags("input_lags", input_lags, 0)
    if not any(lags):
        raise ValueError("output_lags and input_lags are both empty; give at least one lag")
    return lags
