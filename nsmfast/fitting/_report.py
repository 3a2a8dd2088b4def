"""What `fit` chose and measured."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nsmfast._base.arrays import Floats, frozen, shown
from nsmfast._model import RANGES, Parts
from nsmfast.fitting._wording import MOST_LISTED, layout_of, suspects_sentence

PerOutput = Any  # a float, or a read-only array with one for each output


def per_output(values: ArrayLike, shape: tuple[int, ...]) -> PerOutput:
    """Return one value for each output, shaped as one label is."""
    return shown(frozen(np.reshape(values, shape)))


def constants_of(parts: Parts) -> dict[str, PerOutput]:
    """Return a model's constants, as its report holds them."""
    shape = parts.samples.output_shape
    return {name: per_output(getattr(parts.settings, name), shape) for name in RANGES}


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
    """What a fit chose, and how well that did on held-out rows. It is ``model.report``.

    Print it, or show it in a notebook. Each number is a float, or an array with an entry for each
    output. The errors and the coverage count every row that you passed, suspect ones too. An
    attribute that does not apply is None.

    Attributes
    ----------
    samples : int
        The number of rows that you passed.
    validation : str
        How the rows were held out, in words.
    input_names, output_names : tuple of str
    lipschitz, noise, margin, shrink
        The model's constants; see `NSM`.
    influence : ndarray, (d,) or (k, d)
        How much one standard deviation of each input adds to the distance between two points, with
        1 for the input that adds most. An input near 0 may still act through the baseline.
    error, linear_error, nearest_error
        The root mean square error on held-out rows: of this model, and for comparison, of linear
        least squares and of the nearest neighbour. For repeated measurements or a slowly moving
        log, these are the errors at new operating points, or on a new stretch of the log.
    familiar_error
        For such data only: the error on rows close to ones that the model has seen.
    free_run_error
        For a `NARX`: the root mean square error of simulations over held-out stretches.
    coverage, width
        The share of held-out rows inside ``bounds(measurement=True)``, and that band's mean width.
    plateau_share
        The share of held-out rows where one sample sets both the floor and the ceiling. Their
        midpoint is flat there, as a nearest neighbour's prediction is.
    suspect_rows : tuple of int
        The rows with an output or an input that the other rows cannot explain.
    suspects_dropped : bool
        Whether those rows were left out of the model.
    without_suspects
        If rows were left out: the three errors, ``coverage``, ``width`` and ``plateau_share``
        again, counting only the other rows.
    trend : str
        The terms of the baseline, if it is a `Trend`.
    lags : str
        The lags of a `NARX`, and how they were chosen.
    steps_left_out : int
        For a `NARX`: the steps that could not be used, because of gaps in the records.
    constant_inputs, stepped_inputs : tuple of int
        The inputs that never varied, and those that took only a few different values.
    given : tuple of str
        The names of the settings that you gave; "affine" stands for ``baseline="affine"``.
    is_carried_over : bool
        Whether `Online` has changed the model since its last fit. If so, ``samples`` and the
        constants are up to date, and everything else is from that fit.

    Examples
    --------
    >>> import numpy as np, nsmfast
    >>> random = np.random.default_rng(0)
    >>> X = random.uniform(-1, 1, (100, 2))
    >>> y = X[:, 0] ** 2 + X[:, 1] + random.normal(0, 0.01, 100)
    >>> report = nsmfast.fit(X, y).report
    >>> print(f"{report.error:.2f}, against {report.linear_error:.1f} for least squares")
    0.01, against 0.3 for least squares
    >>> print(report)  # doctest: +ELLIPSIS
    NSM fitted to 100 rows
    Constants
    ...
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
        # For `Online`: the report of a later version of the model.
        size, constants = parts.samples.size, constants_of(parts)
        return replace(self, samples=size, suspect_rows=(), is_carried_over=True, **constants)

    def as_dict(self) -> dict[str, Any]:
        """Return the attributes as plain numbers, strings, lists and dictionaries, as for JSON.

        Examples
        --------
        >>> import numpy as np, nsmfast
        >>> x = np.linspace(0, 1, 50)
        >>> figures = nsmfast.fit(x, np.sin(x)).report.as_dict()
        >>> figures["samples"], figures["suspect_rows"]
        (50, [])
        """
        return {name: _plain(value) for name, value in asdict(self).items()}

    def state(self) -> dict[str, Any]:
        # What a saved file holds: the attributes, but for those at their defaults.
        defaults = {field.name: _plain(field.default) for field in fields(self)}
        return {name: value for name, value in self.as_dict().items() if value != defaults[name]}

    def __eq__(self, other: object) -> bool:
        # As text, so that NaN equals NaN.
        return isinstance(other, FitReport) and repr(self.as_dict()) == repr(other.as_dict())

    def __hash__(self) -> int:
        return hash(repr(self.as_dict()))

    def __repr__(self) -> str:
        return layout_of(self).as_text()

    def _repr_html_(self) -> str:
        return layout_of(self).as_html()

    @property
    def kept_rows(self) -> NDArray[np.intp]:
        """For each row of ``model.X``, its number among the rows that you passed to `fit`."""
        dropped = list(self.suspect_rows) if self.suspects_dropped else []
        return np.delete(np.arange(self.samples, dtype=np.intp), dropped)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    return np.asarray(value).tolist()


class SuspectRowsWarning(UserWarning):
    """A fit found rows that the other rows cannot explain, such as a spike or a code like -9999.

    They are left out of the model, unless you pass ``drop_suspects=False``. Look at them before
    you silence this: ``model.report.suspect_rows`` lists them.

    Examples
    --------
    >>> import warnings, numpy as np, nsmfast
    >>> random = np.random.default_rng(0)
    >>> X = random.uniform(-1, 1, (100, 2))
    >>> y = X[:, 0] ** 2 + X[:, 1] + random.normal(0, 0.01, 100)
    >>> y[7] = -9999
    >>> with warnings.catch_warnings(action="ignore", category=nsmfast.SuspectRowsWarning):
    ...     model = nsmfast.fit(X, y)
    >>> model.report.suspect_rows
    (7,)
    """


def warn_of_suspects(
    report: FitReport, describe: Callable[[Sequence[int]], str] | None = None
) -> None:
    """Warn the user who called this one's caller. `describe` says where some rows lie."""
    if report.suspect_rows:
        where = f" {describe(report.suspect_rows[:MOST_LISTED])}" if describe else ""
        warnings.warn(suspects_sentence(report) + where, SuspectRowsWarning, stacklevel=3)
