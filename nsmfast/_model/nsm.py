"""The model: it owns the data and calls the core."""

import math
import os
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arguments import as_count, as_number
from nsmfast._base.arrays import LARGEST, Floats
from nsmfast._base.progress import OnProgress
from nsmfast._base.tables import Names, as_more_samples, check_names
from nsmfast._engine import _core
from nsmfast._model import neighbors as _neighbors
from nsmfast._model import storage as _storage
from nsmfast._model.affine import Affine
from nsmfast._model.pairs import adapted_lipschitz, require_unfalsified
from nsmfast._model.queries import answer_queries
from nsmfast._model.result import Result
from nsmfast._model.samples import Run, Samples
from nsmfast._model.settings import Settings
from nsmfast._model.shards import ShardResult
from nsmfast._model.smooth import SmoothNSM
from nsmfast.fitting._report import FitReport

PREDICTION, BOUNDS, EVERYTHING = 1, 3, len(_core.FIELD_TYPES)  # how many fields of a Result
SAMPLE_ARGUMENTS = ("X", "y", "p", "exponent", "weights", "baseline", "origin")


def _setting(name: str) -> Any:
    return property(lambda model: model._settings.given[name], doc=f"The argument ``{name}``.")


def _measure(name: str) -> Any:
    return property(
        lambda model: getattr(model._samples.geometry, name), doc=f"The argument ``{name}``."
    )


class NSM:
    """A Nonlinear Set Membership model: the tightest bounds on a Lipschitz function.

    With the distance ``D = ‖W (x - x')‖ₚ ** exponent`` and the residuals ``r = y - b(X)``::

        ceiling(x) = b(x) + min(r + noise + lipschitz * D(x, X))
        floor(x)   = b(x) + max(r - noise - lipschitz * D(x, X))

    The prediction is their midpoint, before any margin, shrink or limits. A model is immutable,
    owns a copy of its data, shows its arguments as attributes, pickles, and may be shared among
    threads.

    Parameters
    ----------
    X : array_like or DataFrame, (N, d) or (N,)
        The inputs. Later frames are matched to a frame's column names.
    y : array_like, (N,) or (N, k)
        The labels.
    lipschitz : float or array_like, (k,)
        The constant L of ``f - b``. ``inf`` is the nearest-neighbour limit.
    p : float
        The order of the norm, from 1 to ``inf``.
    noise : float or array_like, (k,)
        A bound on the error of every label.
    exponent : float
        The Hölder exponent, above 0 and at most 1.
    weights : array_like, optional
        W: (d,) scales, an (r, d) matrix, or (k, r, d) for a matrix for each output.
    baseline : "affine" or Affine, optional
        b. ``"affine"`` is fitted by least squares, once; derived models keep it.
    margin : float or array_like, (k,)
        At least 1. The bounds use ``margin * lipschitz`` and ``margin * noise``; the prediction
        does not.
    shrink : float or array_like, (k,)
        From 0 to 1. Scales the prediction's distance from the baseline, within the bounds.
    limits : (low, high), optional
        Clips the prediction and the bounds. Each is a number, one for each output, or None.
    method : {"auto", "scan", "tree"}
        How samples are searched. It changes the time, and no bit of a result.
    check : bool
        Whether to refuse data that contradict ``lipschitz`` and ``noise``.
    origin : array_like, (d,), optional
        Inputs are centred here before the weights and the baseline act. Default: the first row.
    progress : bool, optional
        Whether to show a bar. By default one appears on a terminal, after a second.

    Raises
    ------
    FalsifiedError
        If two samples differ by more than the constants allow.

    Examples
    --------
    >>> model = NSM([[0, 0], [4, 0], [0, 3]], [0, 2, 1], lipschitz=1)
    >>> print(model.predict([1.5, 0]), *model.bounds([1.5, 0]))
    0.5 -0.5 1.5
    """

    __slots__ = ("__weakref__", "_approximate", "_evaluator", "_report", "_samples", "_settings")

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        lipschitz: ArrayLike,
        *,
        p: float = 2,
        noise: ArrayLike = 0,
        exponent: float = 1,
        weights: ArrayLike | None = None,
        baseline: Affine | str | None = None,
        margin: ArrayLike = 1,
        shrink: ArrayLike = 1,
        limits: Any = None,
        method: str = "auto",
        check: bool = True,
        origin: ArrayLike | None = None,
        progress: bool | None = None,
    ) -> None:
        samples = Samples.from_arguments(X, y, p, exponent, weights, baseline, origin, progress)
        settings = Settings.checked(
            samples.geometry.outputs,
            samples.output_names,
            lipschitz=lipschitz,
            noise=noise,
            margin=margin,
            shrink=shrink,
            limits=limits,
            method=method,
            check=check,
        )
        if check:
            require_unfalsified(samples, settings, progress)
        self._assemble(samples, settings)

    def _assemble(
        self, samples: Samples, settings: Settings, like: _core.Evaluator | None = None
    ) -> Self:
        self._samples, self._settings = samples, settings
        self._evaluator = self._make_evaluator(0, like)
        self._approximate = 0.0, self._evaluator
        self._report: FitReport | None = None
        return self

    def _make_evaluator(self, tolerance: float, like: _core.Evaluator | None) -> _core.Evaluator:
        samples, geometry = self._samples, self._samples.geometry
        rules, transform = self._settings.rules(samples.magnitudes), geometry.transform
        return _core.Evaluator(
            samples.indexes,
            transform,
            _core.Finisher(
                rules, transform.metrics, transform.width, geometry.p, geometry.exponent
            ),
            not samples.output_shape,
            geometry.largest,
            self.method,
            tolerance,
            like,
        )

    lipschitz = _setting("lipschitz")
    noise = _setting("noise")
    margin = _setting("margin")
    shrink = _setting("shrink")
    limits = _setting("limits")
    method = _setting("method")
    check = _setting("check")
    p = _measure("p")
    exponent = _measure("exponent")
    weights = _measure("weights")
    baseline = _measure("baseline")
    origin = _measure("origin")

    @property
    def X(self) -> Floats:
        """The inputs, (N, d)."""
        return self._samples.X

    @property
    def y(self) -> Floats:
        """The labels, (N,) or (N, k)."""
        return self._samples.y

    @property
    def input_names(self) -> Names | None:
        """The column names of ``X``, if it was a DataFrame."""
        return self._samples.input_names

    @property
    def output_names(self) -> Names | None:
        """The column names of ``y``, or its name, if it had any."""
        return self._samples.output_names

    @property
    def report(self) -> FitReport | None:
        """What `nsmfast.fit` chose and measured. None for any other model, derived ones too."""
        return self._report

    def predict(
        self,
        Q: ArrayLike,
        *,
        tolerance: float | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Any:
        """Return the prediction. Calling the model does the same.

        Parameters
        ----------
        Q, tolerance, threads, progress
            As for `evaluate`.

        Returns
        -------
        ndarray, (...) or (..., k)
        """
        if tolerance is None and threads is None:
            answer = self._evaluator.predict_point(Q)
            if answer is not None:
                return answer
        return self._answer(Q, PREDICTION, tolerance, threads, progress)[0]

    __call__ = predict

    def bounds(
        self,
        Q: ArrayLike,
        *,
        measurement: bool = False,
        tolerance: float | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> tuple[Any, Any]:
        """Return the floor and the ceiling.

        They hold the function everywhere if ``lipschitz`` and ``noise`` are true bounds.

        Parameters
        ----------
        measurement : bool
            Widen both by ``margin * noise``, so that they hold a new measurement.
        Q, tolerance, threads, progress
            As for `evaluate`.

        Returns
        -------
        floor, ceiling : ndarray, (...) or (..., k)
        """
        _, floor, ceiling = self._answer(Q, BOUNDS, tolerance, threads, progress)
        return self._widened(floor, ceiling) if measurement else (floor, ceiling)

    def _widened(self, floor: Any, ceiling: Any) -> tuple[Any, Any]:
        """Add the noise of a new measurement, in place."""
        noise = self._samples.per_output(self._settings.bound_noise)
        floor -= noise
        ceiling += noise
        return floor, ceiling

    def evaluate(
        self,
        Q: ArrayLike,
        *,
        tolerance: float | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Result:
        """Return the prediction, the bounds, their rows and the nearest sample, from one pass.

        Parameters
        ----------
        Q : array_like or DataFrame, (..., d)
            One point gives scalars, or (k,). With one input, only a scalar is one point.
        tolerance : float, optional
            Trades width for speed: each bound may be up to this much wider than the exact one,
            and the nearest sample up to ``tolerance / lipschitz`` further.
        threads : int, optional
            By default, the cores that the process may use; small calls stay on one.
        progress : bool, optional
            Whether to show a bar. By default one appears on a terminal, after a second.

        Returns
        -------
        Result
        """
        return Result(*self._answer(Q, EVERYTHING, tolerance, threads, progress))

    def evaluate_shard(
        self, Q: ArrayLike, *, threads: int | None = None, progress: bool | None = None
    ) -> ShardResult:
        """Answer for this model's part of the samples; `nsmfast.merge_shards` joins the parts.

        Parameters
        ----------
        Q, threads, progress
            As for `evaluate`.

        Returns
        -------
        ShardResult
        """
        return ShardResult._of(self._samples, self._settings, self._evaluator, Q, threads, progress)

    def _answer(
        self, Q: Any, wanted: int, tolerance: Any, threads: int | None, progress: bool | None
    ) -> list[Any]:
        evaluator = self._evaluator if tolerance is None else self._evaluator_within(tolerance)
        if threads is not None:
            as_count("threads", threads)
        answer = evaluator.one_point(Q, wanted)
        if answer is not None:
            return [answer] if wanted == PREDICTION else answer
        columns = [(self._samples.output_shape, kind) for kind in _core.FIELD_TYPES[:wanted]]
        return answer_queries(
            self._samples, Q, evaluator.fill, columns, evaluator.batch_time, threads, progress
        )

    def _evaluator_within(self, tolerance: Any) -> _core.Evaluator:
        last_tolerance, evaluator = self._approximate
        if not (isinstance(tolerance, float) and tolerance == last_tolerance):
            tolerance = min(as_number("tolerance", tolerance, 0, math.inf), LARGEST)
        if tolerance != last_tolerance:
            evaluator = self._make_evaluator(tolerance, None)
            self._approximate = tolerance, evaluator
        return evaluator

    def gradient(
        self, Q: ArrayLike, *, threads: int | None = None, progress: bool | None = None
    ) -> Floats:
        """Return the gradient of the prediction.

        It is finite everywhere: at a kink it is one of the slopes that meet there, and a sample's
        own cone counts as flat at that sample.

        Parameters
        ----------
        Q, threads, progress
            As for `evaluate`.

        Returns
        -------
        ndarray, (..., d) or (..., k, d)
        """
        samples, evaluator = self._samples, self._evaluator
        geometry = samples.geometry

        def fill(
            points: Floats, arrays: list[Any], threads: int, report: OnProgress | None
        ) -> None:
            gradients = arrays[0].reshape(len(points), geometry.outputs, geometry.inputs)
            for metric in range(len(geometry.columns)):
                _core.Gradients(evaluator, metric, samples.X).fill(
                    points, gradients, threads, report
                )

        columns = [((*samples.output_shape, geometry.inputs), np.float64)]
        return answer_queries(samples, Q, fill, columns, evaluator.batch_time, threads, progress)[0]

    def smoothed(self, tolerance: ArrayLike | None = None) -> SmoothNSM:
        """Return a twice-differentiable model, whose bounds enclose this one's.

        Parameters
        ----------
        tolerance : float or array_like, (k,), optional
            How far the prediction and each bound may move. A small one leaves sharp bends, which
            slow a solver. By default each kink is rounded over 1% of the residual's standard
            deviation.

        Returns
        -------
        SmoothNSM
        """
        return SmoothNSM(self, tolerance)

    def neighbors(
        self, Q: ArrayLike, k: int = 1, *, threads: int | None = None, progress: bool | None = None
    ) -> tuple[Any, Any]:
        """Return the k nearest samples in the model's metric, which all outputs must share.

        Parameters
        ----------
        k : int
        Q, threads, progress
            As for `evaluate`.

        Returns
        -------
        distances, indices : ndarray, (..., k)
            Nearest first; ties go to the lowest row. Distances include weights and exponent.
        """
        return _neighbors.neighbors(self._samples, self._evaluator, Q, k, threads, progress)

    def predict_knn(
        self, Q: ArrayLike, k: int = 1, *, threads: int | None = None, progress: bool | None = None
    ) -> Any:
        """Return the mean label of the k nearest samples: the paper's eq. 2.

        It uses the model's metric, and neither its baseline nor its limits.

        Parameters
        ----------
        k : int
        Q, threads, progress
            As for `evaluate`.

        Returns
        -------
        ndarray, shaped as the prediction
        """
        return _neighbors.mean_of_neighbors(self._samples, self._evaluator, Q, k, threads, progress)

    def replace(self, *, progress: bool | None = None, **changes: Any) -> "NSM":
        """Return a model with other constants, on the same samples and index.

        Parameters
        ----------
        **changes
            Any of ``lipschitz``, ``noise``, ``margin``, ``shrink``, ``limits``, ``method`` and
            ``check``.
        progress : bool, optional
            As for `NSM`.

        Returns
        -------
        NSM
        """
        old = self._settings
        if unknown := sorted(changes.keys() - old.given.keys()):
            raise TypeError(
                f"replace takes {', '.join(old.given)}, not {', '.join(unknown)}; build a new NSM"
            )
        new = old.changed(self.output_names, **changes)
        looser = (new.lipschitz >= old.lipschitz).all() and (new.noise >= old.noise).all()
        if new.given["check"] and not (self.check and looser):
            require_unfalsified(self._samples, new, progress)
        return NSM.__new__(NSM)._assemble(self._samples, new)

    def with_samples(
        self, X: ArrayLike, y: ArrayLike, adapt: bool = False, *, progress: bool | None = None
    ) -> "NSM":
        """Return a model with more samples, at a small cost. This one stays as it is.

        The result has the bits of a model built from all the samples with the same arguments.

        Parameters
        ----------
        X : array_like or DataFrame, (n, d), or (d,) for one sample
        y : array_like, (n,) or (n, k), or one sample's
        adapt : bool
            Raise ``lipschitz`` as far as the new samples need. Bounds are then estimates.
        progress : bool, optional
            As for `NSM`.

        Returns
        -------
        NSM

        Raises
        ------
        FalsifiedError
            If the new samples contradict the constants, or with ``adapt`` every constant.
        """
        old, settings = self._samples, self._settings
        X, y = as_more_samples(
            X, y, old.geometry.inputs, old.output_shape, old.input_names, old.output_names
        )
        if len(X) == 0:
            return self
        run = Run.pack(old.geometry, X, y, old.size, progress)
        samples = old.extended(run, progress)
        if adapt:
            lipschitz = adapted_lipschitz(samples, run, settings, progress)
            if (lipschitz > settings.lipschitz).any():
                settings = settings.changed(None, lipschitz=samples.per_output(lipschitz))
        elif self.check:
            require_unfalsified(samples, settings, progress, run)
        alike = samples.runs[0] is old.runs[0] and settings is self._settings
        return NSM.__new__(NSM)._assemble(samples, settings, self._evaluator if alike else None)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model and its report to one file, which `nsmfast.load` opens.

        Parameters
        ----------
        path : str or path-like
            Used exactly as given. If writing fails, a file that was there stays intact.
        """
        _storage.write(path, self.__getstate__())

    def _arguments(self) -> dict[str, Any]:
        """Return the keywords that would build this model again."""
        return {name: getattr(self, name) for name in (*SAMPLE_ARGUMENTS, *self._settings.given)}

    @classmethod
    def _restored(cls, state: dict[str, Any]) -> Self:
        model = cls.__new__(cls)
        model.__setstate__(state)
        return model

    def __getstate__(self) -> dict[str, Any]:
        others = ("input_names", "output_names", "report")
        return self._arguments() | {name: getattr(self, name) for name in others}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Rebuild the index. The data were checked, or not, when the model was made."""
        state = dict(state)
        samples = Samples.from_arguments(**{name: state.pop(name) for name in SAMPLE_ARGUMENTS})
        samples.input_names = state.pop("input_names")
        samples.output_names = state.pop("output_names")
        check_names("input_names", samples.input_names, samples.geometry.inputs)
        check_names("output_names", samples.output_names, samples.geometry.outputs)
        if (report := state.pop("report")) is not None:
            report._require_fit(samples.size, samples.geometry.inputs, samples.output_shape)
        self._assemble(samples, Settings.checked(samples.geometry.outputs, None, **state))
        self._report = report

    def __repr__(self) -> str:
        geometry = self._samples.geometry
        parts = [f"{self._samples.size:,} samples", f"{geometry.inputs} → {geometry.outputs}"]
        usual = {"lipschitz": -1, "noise": 0, "p": 2, "exponent": 1, "margin": 1, "shrink": 1}
        for name, default in usual.items():
            if np.any(getattr(self, name) != default):
                numbers = np.atleast_1d(getattr(self, name))
                parts.append(f"{name}={'/'.join(f'{number:.4g}' for number in numbers)}")
        parts += [n for n in ("weights", "baseline", "limits") if getattr(self, n) is not None]
        return f"<NSM: {', '.join(parts)}>"
