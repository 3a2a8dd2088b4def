"""The model: it owns the data and calls the core."""

import os
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arguments import as_selection
from nsmfast._base.arrays import Floats
from nsmfast._base.names import Names
from nsmfast._model.adapting import adapted
from nsmfast._model.affine import Affine
from nsmfast._model.calibration import Calibration
from nsmfast._model.intervals import UNCALIBRATED, UNCALIBRATED_FIT, Intervals
from nsmfast._model.neighbours import mean_of_nearest, nearest_samples
from nsmfast._model.pairs import require_unfalsified
from nsmfast._model.parts import Assembled, Parts, Report, parts_of
from nsmfast._model.queryable import Queryable
from nsmfast._model.samples import Samples, Segment
from nsmfast._model.settings import NAMES, Settings
from nsmfast._model.shards import ShardResult, shard_result
from nsmfast._model.smooth import SmoothNSM
from nsmfast._model.storage import write_model
from nsmfast._model.trend import Trend

DEFAULTS = {"noise": 0, "p": 2, "exponent": 1, "margin": 1, "shrink": 1}  # a repr leaves these out


def _of_settings(name: str) -> Any:
    return property(
        lambda model: parts_of(model).settings.given[name], doc=f"The argument ``{name}``."
    )


def _of_geometry(name: str) -> Any:
    return property(
        lambda model: getattr(parts_of(model).geometry, name), doc=f"The argument ``{name}``."
    )


class NSM(Queryable):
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
    baseline : "affine", Affine or Trend, optional
        b. ``"affine"`` is fitted by least squares, once; derived models keep it.
    margin : float or array_like, (k,)
        At least 1. The bounds use ``margin * lipschitz`` and ``margin * noise``; the prediction
        does not.
    shrink : float or array_like, (k,)
        From 0 to 1. Scales the prediction's distance from the baseline, within the bounds.
    limits : (low, high), optional
        Clips the prediction and the bounds. Each is a number, one for each output, or None.
    domain : [(low, high), ...], optional
        Where the constants hold; ends may be infinite, or equal. Outside it the bounds are
        infinite, or the limits. `fit` sets it for an input that never varied.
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
    >>> import nsmfast
    >>> model = nsmfast.NSM([[0, 0], [4, 0], [0, 3]], [0, 2, 1], lipschitz=1)
    >>> print(model.predict([1.5, 0]), *model.bounds([1.5, 0]))
    0.5 -0.5 1.5
    """

    __slots__ = ("_intervals",)

    _intervals: Intervals  # made by the first call of `interval`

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
        baseline: Affine | Trend | str | None = None,
        margin: ArrayLike = 1,
        shrink: ArrayLike = 1,
        limits: Any = None,
        domain: ArrayLike | None = None,
        method: str = "auto",
        check: bool = True,
        origin: ArrayLike | None = None,
        progress: bool | None = None,
    ) -> None:
        unchecked = isinstance(check, int | np.bool_) and not check  # Settings refuses the rest
        samples = Samples.from_arguments(
            X, y, p, exponent, weights, baseline, origin, progress, any_shape=unchecked
        )
        settings = Settings.checked(
            samples,
            lipschitz=lipschitz,
            noise=noise,
            margin=margin,
            shrink=shrink,
            limits=limits,
            domain=domain,
            method=method,
            check=check,
        )
        settings.require_in_domain(samples.X, samples)
        if check:
            require_unfalsified(samples, settings, progress)
        super().__init__(Parts.of(samples, settings), None)

    lipschitz = _of_settings("lipschitz")
    noise = _of_settings("noise")
    margin = _of_settings("margin")
    shrink = _of_settings("shrink")
    limits = _of_settings("limits")
    domain = _of_settings("domain")
    method = _of_settings("method")
    check = _of_settings("check")
    p = _of_geometry("p")
    exponent = _of_geometry("exponent")
    weights = _of_geometry("weights")
    baseline = _of_geometry("baseline")
    origin = _of_geometry("origin")

    @property
    def X(self) -> Floats:
        """The inputs, (N, d)."""
        return self._parts.samples.X

    @property
    def y(self) -> Floats:
        """The labels, (N,) or (N, k)."""
        return self._parts.samples.y

    @property
    def input_names(self) -> Names | None:
        """The column names of ``X``, if it was a DataFrame."""
        return self._parts.samples.input_names

    @property
    def output_names(self) -> Names | None:
        """The column names of ``y``, or its name, if it had any."""
        return self._parts.samples.output_names

    def interval(
        self,
        Q: ArrayLike,
        coverage: float = 0.95,
        *,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> tuple[Any, Any]:
        """Return an interval for a new measurement. Only a model from `fit` has one.

        It is calibrated on held-out errors, and is wider where the data are noisy or far away.
        It is no bound: it holds its share of measurements that resemble the held-out rows.

        Parameters
        ----------
        coverage : float
            That share. With n samples, it can be at most n / (n + 1).
        Q, threads, progress
            As for `evaluate`.

        Returns
        -------
        low, high : ndarray, (...) or (..., k)
            They stop at a limit only if the labels did. Outside the ``domain``, nothing else
            stops them.

        Raises
        ------
        ValueError
            If the model has no calibration, or too few rows for the coverage.
        """
        if self._calibration is None:
            raise ValueError(UNCALIBRATED if self._report is None else UNCALIBRATED_FIT)
        if not hasattr(self, "_intervals"):
            self._intervals = Intervals(self._parts, self._calibration)
        return self._intervals.around(self, Q, coverage, threads, progress)

    def evaluate_shard(
        self, Q: ArrayLike, *, threads: int | None = None, progress: bool | None = None
    ) -> ShardResult:
        """Answer for this model's share of the samples; `nsmfast.merge_shards` joins the shards.

        Parameters
        ----------
        Q, threads, progress
            As for `evaluate`.

        Returns
        -------
        ShardResult
        """
        return shard_result(self._parts, Q, threads, progress)

    def smoothed(self, tolerance: ArrayLike | None = None) -> SmoothNSM[Self]:
        """Return a twice-differentiable model, whose bounds enclose this one's.

        Parameters
        ----------
        tolerance : float or array_like, (k,), optional
            How far the prediction and each bound may move. A small one leaves sharp bends, which
            slow a solver. By default each kink is rounded over a tenth of the noise, but
            over 1% to 10% of the residual's standard deviation.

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
        answer = self._point.neighbours(Q, k, threads, progress)
        if answer is not None:
            return answer
        return nearest_samples(self._parts, Q, k, threads, progress)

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
        answer = self._point.mean_of_nearest(Q, k, self._parts.samples.y, threads, progress)
        if answer is not None:
            return answer
        return mean_of_nearest(self._parts, Q, k, threads, progress)

    def replace(self, *, progress: bool | None = None, **changes: Any) -> "NSM":
        """Return a model with other constants, on the same samples and index.

        Parameters
        ----------
        **changes
            Any of ``lipschitz``, ``noise``, ``margin``, ``shrink``, ``limits``, ``domain``,
            ``method`` and ``check``.
        progress : bool, optional
            As for `NSM`.

        Returns
        -------
        NSM
            It has no report. It keeps its `interval` if the prediction cannot have changed.
        """
        if unknown := sorted(changes.keys() - NAMES):
            raise TypeError(
                f"replace takes {', '.join(NAMES)}, not {', '.join(unknown)}; build a new NSM"
            )
        samples, old = self._parts.samples, self._parts.settings
        new = old.changed(samples, **changes)
        if "domain" in changes:
            new.require_in_domain(samples.X, samples)
        if new.check and not (old.check and new.are_looser_than(old)):
            require_unfalsified(samples, new, progress)
        calibration = self._calibration if new.predict_as(old) else None
        return model_of(Parts.of(samples, new), None, calibration)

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
            Raise ``lipschitz`` as far as the new samples need; or the noise instead, if it is
            above 0 and that widens the measurement band less. Bounds are then estimates.
        progress : bool, optional
            As for `NSM`.

        Returns
        -------
        NSM

        Raises
        ------
        FalsifiedError
            If the new samples contradict the constants, or with ``adapt`` and no noise, every L.
        """
        old, settings = self._parts.samples, self._parts.settings
        X, y = old.read_more(X, y)
        if len(X) == 0:
            return self
        settings.require_in_domain(X, old)
        added = Segment.pack(old.geometry, X, y, old.size, progress)
        samples = old.extended(added, progress)
        if adapt:
            settings = adapted(samples, added, settings, progress)
        elif settings.check:
            require_unfalsified(samples, settings, progress, added)
        alike = samples.segments[0] is old.segments[0] and settings is self._parts.settings
        return model_of(Parts.of(samples, settings, self._parts.engine if alike else None))

    def select(self, rows: ArrayLike | slice) -> "NSM":
        """Return a model of some of the samples, with the same constants, weights and baseline.

        Parameters
        ----------
        rows : array_like or slice
            Indices, in the order wanted; a slice; or a mask with an entry for each sample.

        Returns
        -------
        NSM
        """
        samples = self._parts.samples
        chosen = samples.selected(as_selection("rows", rows, samples.size))
        return model_of(Parts.of(chosen, self._parts.settings))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model and its report to one file, which `nsmfast.load` opens.

        Parameters
        ----------
        path : str or path-like
            Used exactly as given. If writing fails, a file that was there stays intact.
        """
        write_model(path, self)

    def __reduce__(self) -> tuple[Any, ...]:
        return model_of, (self._parts, self._report, self._calibration)

    def __repr__(self) -> str:
        samples, geometry = self._parts.samples, self._parts.geometry
        words = [f"{samples.size:,} samples", f"{geometry.inputs} -> {geometry.outputs}"]
        for name in ("lipschitz", *DEFAULTS):
            numbers = np.atleast_1d(getattr(self, name))
            if name not in DEFAULTS or (numbers != DEFAULTS[name]).any():
                words.append(f"{name}={'/'.join(f'{number:.4g}' for number in numbers)}")
        extras = ("weights", "baseline", "limits", "domain")
        words += [name for name in extras if getattr(self, name) is not None]
        return f"<NSM: {', '.join(words)}>"


def model_of(
    parts: Parts, report: Report | None = None, calibration: Calibration | None = None
) -> NSM:
    """Return the model that is made of these parts."""
    model = NSM.__new__(NSM)
    Assembled.__init__(model, parts, report, calibration)
    return model
