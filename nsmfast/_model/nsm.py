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
    """A Nonlinear Set Membership model: the tightest bounds on a function, from samples of it.

    You state how steep the unknown function f can be (``lipschitz``), and how wrong a measured
    value can be (``noise``). Each sample then confines f between two cones. The lowest upper cone
    is the *ceiling*, the highest lower cone is the *floor*, and the prediction lies half way
    between them. To have the constants chosen from the data, use `nsmfast.fit`.

    With the distance ``D = ‖W (x - x')‖ₚ ** exponent``, and the *residuals* ``r = y - b(X)`` that
    an optional baseline b leaves over::

        ceiling(x) = b(x) + min(r + noise + lipschitz * D(x, X))
        floor(x)   = b(x) + max(r - noise - lipschitz * D(x, X))

    A model never changes, and keeps its own copy of the data. It can be pickled, and shared among
    threads. Its arguments can be read as attributes, such as ``model.lipschitz``.

    Parameters
    ----------
    X : array_like or DataFrame, (N, d) or (N,)
        The inputs, a row for each sample. If its columns have names, the columns of later
        DataFrames are matched to them by name.
    y : array_like, (N,) or (N, k)
        The measured outputs, also called the labels.
    lipschitz : float or array_like, (k,)
        The Lipschitz constant L: the most that the function, less any baseline, can change for
        each unit of distance. With ``inf``, the model repeats the nearest sample.
    p : float
        The norm that measures distance, from 1 to ``inf``: 2 is the usual Euclidean one, 1 adds
        up the differences, and ``inf`` takes the largest.
    noise : float or array_like, (k,)
        The most by which any value of ``y`` can be wrong.
    exponent : float
        The Hölder exponent, above 0 and at most 1. Below 1 it allows a function that is
        infinitely steep in places, such as a square root.
    weights : array_like, optional
        W, which scales the inputs before distances are taken: a factor for each input, (d,); a
        matrix, (r, d); or a matrix for each output, (k, r, d).
    baseline : "affine", Affine or Trend, optional
        b, a first guess at the function. ``"affine"`` fits a plane by least squares. It is fitted
        once: models made from this one, as by `with_samples`, keep it.
    margin : float or array_like, (k,)
        A safety factor of at least 1. The bounds use ``margin * lipschitz`` and
        ``margin * noise``, and the prediction does not.
    shrink : float or array_like, (k,)
        From 0 to 1. Below 1, it draws the prediction towards the baseline, though never outside
        the bounds.
    limits : (low, high), optional
        What the function cannot pass. They clip the prediction and the bounds. Each is a number,
        one for each output, or None.
    domain : [(low, high), ...], optional
        The range of each input in which the constants hold. Outside it the bounds are infinite,
        or the limits. Ends may be infinite, or equal. `fit` sets it if an input never varied.
    method : {"auto", "scan", "tree"}
        How the samples are searched. It changes the speed, and never a result.
    check : bool
        Whether to refuse data that contradict ``lipschitz`` and ``noise``.
    origin : array_like, (d,), optional
        The point that is subtracted from the inputs before the weights and the baseline act. It
        only affects rounding. By default it is the first row of ``X``.
    progress : bool, optional
        Whether to show a progress bar. By default one appears on a terminal, after a second.

    Raises
    ------
    FalsifiedError
        If two samples differ by more than the constants allow.

    Examples
    --------
    Three samples of a function of two inputs, whose slope is at most 1:

    >>> import nsmfast
    >>> model = nsmfast.NSM([[0, 0], [4, 0], [0, 3]], [0, 2, 1], lipschitz=1)
    >>> print(model.predict([1.5, 0]))
    0.5
    >>> floor, ceiling = model.bounds([1.5, 0])
    >>> print(floor, ceiling)
    -0.5 1.5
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
        """The measured outputs, (N,) or (N, k)."""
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

        Its width comes from the errors that the fit made on rows which it had held out. It is wider
        where the samples are noisy or far away. It is not a bound: it holds the stated share of new
        measurements, as long as they resemble the data of the fit.

        Parameters
        ----------
        coverage : float
            The share of new measurements to hold. With n samples, it is at most n / (n + 1).
        Q, threads, progress
            As for `evaluate`.

        Returns
        -------
        low, high : ndarray, (...) or (..., k)
            They are clipped at one of the model's ``limits`` only if the fit's measurements came
            close to it, and none passed it. Outside the ``domain``, they are infinite unless they
            are clipped in that way.

        Raises
        ------
        ValueError
            If the model did not come from a fit, or has too few rows for the coverage.

        Examples
        --------
        >>> import numpy as np
        >>> import nsmfast
        >>> random = np.random.default_rng(0)
        >>> x = random.uniform(0, 3, 200)
        >>> model = nsmfast.fit(x, np.sin(x) + random.normal(0, 0.12, 200))
        >>> low, high = model.interval(1.5, coverage=0.9)
        >>> print(f"{low:.1f} to {high:.1f}")  # sin(1.5) is 1.0
        0.8 to 1.2
        """
        if self._calibration is None:
            raise ValueError(UNCALIBRATED if self._report is None else UNCALIBRATED_FIT)
        if not hasattr(self, "_intervals"):
            self._intervals = Intervals(self._parts, self._calibration)
        return self._intervals.around(self, Q, coverage, threads, progress)

    def evaluate_shard(
        self, Q: ArrayLike, *, threads: int | None = None, progress: bool | None = None
    ) -> ShardResult:
        """Search this model's samples, when they are one *shard* of a larger data set.

        Use it for data that are too large for one process: build a model of each shard, call this
        on each with the same queries, and pass the results to `nsmfast.merge_shards`.

        Parameters
        ----------
        Q, threads, progress
            As for `evaluate`.

        Returns
        -------
        ShardResult

        Examples
        --------
        >>> import nsmfast
        >>> first = nsmfast.NSM([0, 1], [0, 1], lipschitz=2)
        >>> second = nsmfast.NSM([2, 3], [0, 1], lipschitz=2)
        >>> shards = [model.evaluate_shard([0.5, 1.5]) for model in (first, second)]
        >>> print(nsmfast.merge_shards(shards).prediction)
        [0.5 0.5]
        """
        return shard_result(self._parts, Q, threads, progress)

    def smoothed(self, tolerance: ArrayLike | None = None) -> SmoothNSM[Self]:
        """Return a version of the model without kinks, for a solver that needs derivatives.

        It is twice differentiable, and its bounds enclose this model's.

        Parameters
        ----------
        tolerance : float or array_like, (k,), optional
            How far the prediction and each bound may move. A small one leaves sharp bends, which
            slow a solver. By default, kinks are rounded off on the scale of a tenth of the noise,
            kept between 1% and 10% of the residuals' standard deviation.

        Returns
        -------
        SmoothNSM

        Examples
        --------
        >>> import nsmfast
        >>> model = nsmfast.NSM([0, 1, 2], [1, 2, 1], lipschitz=2)
        >>> smooth = model.smoothed(tolerance=0.1)
        >>> print("{:.2f} {:.2f}".format(*model.bounds(0.5)))
        1.00 2.00
        >>> print("{:.2f} {:.2f}".format(*smooth.bounds(0.5)))
        0.95 2.05
        """
        return SmoothNSM(self, tolerance)

    def neighbors(
        self, Q: ArrayLike, k: int = 1, *, threads: int | None = None, progress: bool | None = None
    ) -> tuple[Any, Any]:
        """Return the k samples that are nearest to each point.

        Distances are the model's own, with its weights, norm and exponent. A model that has
        different weights for each output is refused.

        Parameters
        ----------
        k : int
        Q, threads, progress
            As for `evaluate`.

        Returns
        -------
        distances, indices : ndarray, (..., k)
            Nearest first. The indices are rows of ``X``, and a tie goes to the lowest row.

        Examples
        --------
        >>> import nsmfast
        >>> model = nsmfast.NSM([[0, 0], [4, 0], [0, 3]], [0, 2, 1], lipschitz=1)
        >>> distances, indices = model.neighbors([4, 3], k=2)
        >>> print(distances, indices)
        [3. 4.] [1 2]
        """
        answer = self._point.neighbours(Q, k, threads, progress)
        if answer is not None:
            return answer
        return nearest_samples(self._parts, Q, k, threads, progress)

    def predict_knn(
        self, Q: ArrayLike, k: int = 1, *, threads: int | None = None, progress: bool | None = None
    ) -> Any:
        """Return the mean ``y`` of the k nearest samples: plain nearest-neighbour regression.

        It uses the model's distance, and ignores its baseline and its limits.

        Parameters
        ----------
        k : int
        Q, threads, progress
            As for `evaluate`.

        Returns
        -------
        ndarray, shaped as the prediction

        Examples
        --------
        >>> import nsmfast
        >>> model = nsmfast.NSM([[0, 0], [4, 0], [0, 3]], [0, 2, 1], lipschitz=1)
        >>> print(model.predict_knn([4, 3]), model.predict_knn([4, 3], k=2))
        2.0 1.5
        """
        answer = self._point.mean_of_nearest(Q, k, self._parts.samples.y, threads, progress)
        if answer is not None:
            return answer
        return mean_of_nearest(self._parts, Q, k, threads, progress)

    def replace(self, *, progress: bool | None = None, **changes: Any) -> "NSM":
        """Return a model of the same samples with other constants. This one stays as it is.

        It is far quicker than building a new model, as the samples are not indexed again.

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
            It has no report. It keeps a fit's `interval` only if the changes cannot affect the
            prediction.

        Examples
        --------
        >>> import nsmfast
        >>> model = nsmfast.NSM([0, 1, 2], [1, 2, 1], lipschitz=2)
        >>> print(*model.bounds(0.5))
        1.0 2.0
        >>> print(*model.replace(noise=0.25).bounds(0.5))
        0.75 2.25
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
        """Return a model with more samples. This one stays as it is.

        It is far quicker than building a model of all the samples, and gives exactly the same
        results as that would with the same arguments.

        Parameters
        ----------
        X : array_like or DataFrame, (n, d), or (d,) for one sample
        y : array_like, (n,) or (n, k), or one sample's
        adapt : bool
            If the new samples contradict the constants, raise ``lipschitz`` as far as they need,
            and do not refuse them. If ``noise`` is above 0, it is raised instead where that widens
            the band less. The bounds are then estimates.
        progress : bool, optional
            As for `NSM`.

        Returns
        -------
        NSM

        Raises
        ------
        FalsifiedError
            If the new samples contradict the constants. With ``adapt``, only if the noise is 0 and
            the same input has two different outputs.

        Examples
        --------
        >>> import nsmfast
        >>> model = nsmfast.NSM([0, 1], [0, 1], lipschitz=2)
        >>> print(*model.bounds(2))
        -1.0 3.0
        >>> print(*model.with_samples(2.5, 0).bounds(2))
        -1.0 1.0

        A sample that is too steep for ``lipschitz`` is refused, unless the model may adapt:

        >>> print(model.with_samples(2, 4, adapt=True).lipschitz)
        3.0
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

        Examples
        --------
        >>> import nsmfast
        >>> model = nsmfast.NSM([0, 1, 2, 3], [0, 1, 0, -1], lipschitz=2)
        >>> print(model.select(slice(-2, None)).y)  # the latest two
        [ 0. -1.]
        >>> print(model.select(model.y >= 0).y)
        [0. 1. 0.]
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

        Examples
        --------
        >>> import nsmfast
        >>> nsmfast.NSM([0, 1, 2], [0, 1, 0], lipschitz=2).save("model.nsm")
        >>> nsmfast.load("model.nsm")
        <NSM: 3 samples, 1 -> 1, lipschitz=2>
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
