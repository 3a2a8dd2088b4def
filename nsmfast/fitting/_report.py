"""What `fit` chose and measured."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nsmfast._base.arrays import Floats, frozen, shown
from nsmfast._model import Parts
from nsmfast.fitting._layout import Layout
from nsmfast.fitting._options import GIVEN_NAMES

WANTED_COVERAGE = 0.99
MOSTLY = 0.8  # a share on plateaus from which the model is in effect a nearest-neighbour regressor
MOST_LISTED = 12
CONSTANTS = ("lipschitz", "noise", "margin", "shrink")

PerOutput = Any  # a float, or a read-only array with one for each output


def per_output(values: ArrayLike, shape: tuple[int, ...]) -> PerOutput:
    """Return one value for each output, shaped as one label is."""
    return shown(frozen(np.reshape(values, shape)))


@dataclass(frozen=True, eq=False)
class Figures:
    """What was measured on some held-out rows. `FitReport` describes each."""

    error: PerOutput
    linear_error: PerOutput
    nearest_error: PerOutput
    coverage: PerOutput
    width: PerOutput
    plateau_share: PerOutput

    @classmethod
    def unknown(cls, shape: tuple[int, ...]) -> Self:
        """Return NaN for everything."""
        return cls(**dict.fromkeys(FIGURES, per_output(np.full(shape, np.nan), shape)))


FIGURES = tuple(field.name for field in fields(Figures))


@dataclass(frozen=True, eq=False, repr=False)
class FitReport:
    """What `fit` chose, and what it measured on held-out rows. Print it, or show it in a notebook.

    Numbers are floats, or arrays with one for each output. The figures count every row that was
    passed, suspects too. An attribute that was not measured is None.

    Attributes
    ----------
    samples : int
        The rows that were passed.
    validation : str
        How rows were held out.
    input_names, output_names : tuple of str
    lipschitz, noise, margin, shrink
        The model's.
    influence : ndarray, (d,) or (k, d)
        The weighted length of one standard deviation of each input, relative to the longest.
    error, linear_error, nearest_error
        Root mean squares: of the model, of least squares, and of the nearest neighbour among
        standardised inputs. If rows resemble each other, they are for new settings or a new
        stretch of the log.
    coverage, width
        The share of labels inside ``bounds(measurement=True)``, and that band's mean width.
    plateau_share
        The share of rows whose prediction comes from one sample.
    suspect_rows : tuple of int
        Rows with a label or an input that the other samples cannot explain.
    suspects_dropped : bool
    steps_left_out : int
        The steps of a `NARX`'s records that gave no row, because of gaps.
    free_run_error
        For a `NARX`: the root mean square error of free runs over held-out stretches.
    trend : str
        The terms of the baseline, if it is a `Trend`.
    lags : str
        A `NARX`'s lags, and how they were chosen.
    without_suspects
        If rows were dropped: the figures from ``error`` to ``plateau_share`` for the others.
    familiar_error
        If rows resemble each other: the error on rows whose like the model has seen.
    constant_inputs, stepped_inputs : tuple of int
        The inputs that never varied, and those that took only a few values.
    given : tuple of str
        The settings that were given and not chosen; "affine" stands for that baseline.
    is_carried_over : bool
        Whether `Online` has changed the model since. ``samples`` and the constants are then the
        present ones, and the rest is from its last fit.
    """

    samples: int
    validation: str
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]
    lipschitz: PerOutput
    noise: PerOutput
    margin: PerOutput
    shrink: PerOutput
    influence: Floats
    error: PerOutput
    linear_error: PerOutput
    nearest_error: PerOutput
    coverage: PerOutput
    width: PerOutput
    plateau_share: PerOutput
    suspect_rows: tuple[int, ...]
    suspects_dropped: bool
    steps_left_out: int = 0
    lags: str | None = None
    trend: str | None = None
    free_run_error: PerOutput | None = None
    without_suspects: Figures | None = None
    familiar_error: PerOutput | None = None
    constant_inputs: tuple[int, ...] | None = None
    stepped_inputs: tuple[int, ...] | None = None
    given: tuple[str, ...] = ()
    is_carried_over: bool = False

    def carried_over(self, parts: Parts) -> Self:
        """Return the report for a later version of its model."""
        shape = parts.samples.output_shape
        constants = {name: per_output(getattr(parts.settings, name), shape) for name in CONSTANTS}
        size = parts.samples.size
        return replace(self, samples=size, suspect_rows=(), is_carried_over=True, **constants)

    def as_dict(self) -> dict[str, Any]:
        """Return the attributes as plain numbers, strings, lists and dictionaries."""
        return {name: _plain(value) for name, value in asdict(self).items()}

    def state(self) -> dict[str, Any]:
        """Return what a saved file holds: the attributes, but for those at their defaults."""
        defaults = {field.name: _plain(field.default) for field in fields(self)}
        return {name: value for name, value in self.as_dict().items() if value != defaults[name]}

    @classmethod
    def from_state(cls, state: dict[str, Any], parts: Parts) -> Self:
        """Return a saved report, and refuse one that cannot be that of the model."""
        shape, inputs = parts.samples.output_shape, parts.geometry.inputs
        values = dict(state)
        for name in (*CONSTANTS, *FIGURES, *(state.keys() & {"familiar_error", "free_run_error"})):
            values[name] = _saved_numbers(name, state[name], shape)
        values["influence"] = _saved_numbers("influence", state["influence"], (*shape, inputs))
        if "without_suspects" in state:
            saved = state["without_suspects"]
            figures = {name: _saved_numbers(name, saved[name], shape) for name in FIGURES}
            values["without_suspects"] = Figures(**figures)
        for name in state.keys() & {"samples", "steps_left_out"}:
            _require(name, state[name], type(state[name]) is int)
        for name in state.keys() & {"validation", "lags", "trend"}:
            _require(name, state[name], type(state[name]) is str)
        for name in state.keys() & {"suspects_dropped", "is_carried_over"}:
            _require(name, state[name], type(state[name]) is bool)
        values["given"] = _saved_list("given", state.get("given", ()), str)
        _require("given", values["given"], set(values["given"]) <= set(GIVEN_NAMES))
        for name, count in (("input_names", inputs), ("output_names", math.prod(shape))):
            values[name] = _saved_list(name, state[name], str)
            _require(name, state[name], len(state[name]) == count)
        ends = {
            "suspect_rows": state["samples"],
            "constant_inputs": inputs,
            "stepped_inputs": inputs,
        }
        for name in state.keys() & ends.keys():
            values[name] = _saved_list(name, state[name], int)
            _require(name, state[name], all(0 <= index < ends[name] for index in state[name]))
        report = cls(**values)
        rows = parts.samples.size + len(set(report._dropped_rows))
        _require("samples", report.samples, report.samples == rows)
        return report

    def __eq__(self, other: object) -> bool:
        # As text, so that NaN equals NaN.
        return isinstance(other, FitReport) and repr(self.as_dict()) == repr(other.as_dict())

    def __hash__(self) -> int:
        return hash(repr(self.as_dict()))

    def __repr__(self) -> str:
        return self._layout().as_text()

    def _repr_html_(self) -> str:
        return self._layout().as_html()

    @property
    def _dropped_rows(self) -> list[int]:
        return list(self.suspect_rows) if self.suspects_dropped else []

    @property
    def kept_rows(self) -> NDArray[np.intp]:
        """For each row of ``model.X``, the row that was passed to `fit`."""
        return np.delete(np.arange(self.samples), self._dropped_rows)

    def suspects_sentence(self) -> str:
        """Name the suspect rows, and say what became of them."""
        if not self.suspect_rows:
            return "No suspect rows."
        rows = _listed([str(row) for row in self.suspect_rows])
        noun = "row" if len(self.suspect_rows) == 1 else "rows"
        fate = "kept, and widen the bounds"
        if self.suspects_dropped:
            fate = "left out, so the bounds miss them. If they are right, pass drop_suspects=False"
        return f"Suspect rows, which the others cannot explain: {noun} {rows}. They were {fate}."

    def _layout(self) -> Layout:
        names = [_named("output", name) for name in self.output_names]
        header = [
            f"NSM fitted to {self.samples:,} rows",
            *([""] if names == ["output 0"] else names),
        ]
        sentences = [
            *self._about_the_rows(),
            *self._about_the_inputs(),
            *self._about_the_outputs(),
            "The bounds rest on estimated constants: coverage is measured, not promised.",
        ]
        return Layout(header, self._sections(), sentences)

    def _sections(self) -> dict[str, list[list[str]]]:
        def row(name: str, values: Any, form: str = ".4g") -> list[str]:
            return [name, *(format(value, form) for value in np.atleast_1d(values))]

        def figure(title: str, name: str, form: str = ".4g") -> list[list[str]]:
            rows = [row(title, getattr(self, name), form)]
            if self.without_suspects is not None:
                rows.append(row("  without suspects", getattr(self.without_suspects, name), form))
            return rows

        influence = np.atleast_2d(self.influence).T
        largest = np.sort(np.argsort(-influence.max(axis=1), kind="stable")[:MOST_LISTED])
        weights = "Weight of each input in the distance"
        if len(largest) < len(influence):
            weights += f" (the {MOST_LISTED} largest)"
        errors = figure("this model", "error")
        if self.familiar_error is not None:
            errors.append(row("  on familiar rows", self.familiar_error))
        if self.free_run_error is not None:
            errors.append(row("  in a free run", self.free_run_error))
        return {
            "Constants": [row(name, getattr(self, name)) for name in CONSTANTS],
            weights: [
                row(_named("input", self.input_names[j]), influence[j], ".3f") for j in largest
            ],
            "Held-out error (root mean square)": [
                *errors,
                *figure("linear least squares", "linear_error"),
                *figure("nearest neighbour", "nearest_error"),
            ],
            "Held-out rows": [
                *figure("coverage of the measurement band", "coverage", ".1%"),
                *figure("its mean width", "width"),
                *figure("on plateaus (one sample decides)", "plateau_share", ".1%"),
            ],
        }

    def _about_the_rows(self) -> Iterator[str]:
        if self.is_carried_over:
            yield "The model has learned online. The held-out figures are from its last fit."
        if self.trend:
            yield f"Baseline: a trend, {self.trend}."
        if self.lags:
            yield f"Lags: {self.lags}."
        yield f"Validation: {self.validation}."
        if self.familiar_error is not None:
            yield (
                "Many rows resemble each other, as in repeated measurements or a slowly moving "
                "log. So the figures are for new operating points, or a new stretch of the log. "
                "The error on familiar rows is for points close to those in the data."
            )
        yield self.suspects_sentence()
        if self._dropped_rows and self.without_suspects is None:
            yield "The figures do not count them."
        if self.steps_left_out:
            yield f"Steps left out at gaps in the records: {self.steps_left_out:,}."

    def _about_the_inputs(self) -> Iterator[str]:
        def named(inputs: tuple[int, ...]) -> str:
            return _listed([_named("input", self.input_names[j]) for j in inputs])

        if self.constant_inputs:
            yield (
                f"Never varied: {named(self.constant_inputs)}. "
                "The data say nothing of any other value there."
            )
        if self.stepped_inputs:
            yield (
                f"Sampled at a few levels: {named(self.stepped_inputs)}. "
                "The figures hold only at the sampled levels, and not between them."
            )

    def _about_the_outputs(self) -> Iterator[str]:
        kept = self.without_suspects or self
        each = np.atleast_1d(self.plateau_share, self.shrink, kept.coverage)
        for name, share, shrink, coverage in zip(self.output_names, *each, strict=True):
            subject = "The model"
            if len(self.output_names) > 1:
                subject += f" of {_named('output', name)}"
            if shrink == 0:
                yield f"{subject} predicts with its baseline alone; the samples set its bounds."
            elif share >= MOSTLY:
                yield (
                    f"{subject} is acting as a nearest-neighbour regressor: L is so loose that "
                    f"{share:.0%} of its predictions repeat one sample."
                )
            if coverage < WANTED_COVERAGE:
                yield (
                    f"{subject} misses the aim of {WANTED_COVERAGE:.0%} coverage: its band held "
                    f"{coverage:.2%} of the held-out rows that were kept."
                )


def _named(kind: str, name: str) -> str:
    return f"{kind} {name}" if name.isdigit() else name


def _listed(words: Sequence[str]) -> str:
    more = f" and {len(words) - MOST_LISTED} more" if len(words) > MOST_LISTED else ""
    return ", ".join(words[:MOST_LISTED]) + more


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    return np.asarray(value).tolist()


def _require(name: str, value: object, is_right: bool) -> None:
    if not is_right:
        raise ValueError(f"the report's {name} cannot be {value!r}")


def _saved_numbers(name: str, value: Any, shape: tuple[int, ...]) -> PerOutput:
    array = np.asarray(value)
    _require(name, value, array.dtype == np.float64 and array.shape == shape)
    return per_output(array, shape)


def _saved_list(name: str, value: Any, kind: type) -> tuple[Any, ...]:
    is_list = isinstance(value, list | tuple)
    _require(name, value, is_list and all(type(each) is kind for each in value))
    return tuple(value)
