"""A model of any size as a small symbolic function, whose numbers are a solver's parameters."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arguments import as_count, as_identifier
from nsmfast._base.arrays import EPSILON, Floats
from nsmfast._base.extras import optional
from nsmfast._model import Output, Parts, parts_of, plain_model, usual_softness
from nsmfast.export._casadi import MOST_SAMPLES
from nsmfast.export._expansion import expanded, expansion_of
from nsmfast.export._nearby import samples_near, sides
from nsmfast.export._softening import Numbers, SoftOutput, band_function, numbers_of

FINE_STEPS = 2.0**400  # rounding to steps this fine changes no value that matters
# The midpoint is smoothed more than the bounds, as the ripples that noise made cost iterations.
BLUR_OF_NOISE = 0.5
POINTS_AT_ONCE = 256  # bounds the memory of the choice


class _QuickOutput(SoftOutput):
    """The same formulas with cheaper derivatives, at the price of some of float64's range."""

    def _midpoint(self, lipschitz: Any, further: Any) -> Any:
        envelopes = self._envelopes(lipschitz, further, self.numbers["blur"])
        return sum(envelopes) / 2 + self.numbers["lift"]

    def _shift(self, value: Any) -> Any:
        return self._casadi.floor(value * FINE_STEPS) / FINE_STEPS  # a floor's derivative is 0

    def _euclidean(self, place: Any, points: Any) -> Any:
        """Multiply the squares out about the first sample, and add more than rounding can take."""
        casadi, first = self._casadi, points[0, :]
        place, points = place - first.T, points - casadi.repmat(first, points.shape[0], 1)
        safety = 1 + 4 * (place.numel() + 8) * EPSILON
        fixed = self._radius**2 + safety * casadi.sum2(points**2)
        return casadi.sqrt(
            fixed + safety * casadi.sumsqr(place) + casadi.mtimes(-2 * points, place)
        )


class LocalPlant:
    """A model near a point, in a form that a solver can use. Make one with `to_casadi_local`.

    Attributes
    ----------
    function : casadi.Function
        From ``x``, (d, 1), and ``data``, (size, 1), to ``prediction``, ``floor`` and ``ceiling``,
        each (k, 1).
    size : int
        The length of ``data``.

    Examples
    --------
    Find the input at which the prediction is 0.7:

    >>> import casadi
    >>> import nsmfast
    >>> model = nsmfast.NSM([0, 1, 2], [0, 1, 0], lipschitz=2)
    >>> plant = nsmfast.export.to_casadi_local(model, samples=4)
    >>> x, data = casadi.SX.sym("x"), casadi.SX.sym("data", plant.size)
    >>> prediction, floor, ceiling = plant.function(x, data)
    >>> problem = {"x": x, "p": data, "f": (prediction - 0.7) ** 2}
    >>> quiet = {"print_time": False, "ipopt.print_level": 0, "ipopt.sb": "yes"}
    >>> solver = casadi.nlpsol("solver", "ipopt", problem, quiet)
    >>> solution = solver(x0=0.5, lbx=0, ubx=1, p=plant.data(0.5))
    >>> print(f"{float(solution['x']):.1f}")
    0.6
    """

    def __init__(self, model: Any, samples: int, name: str) -> None:
        self._parts = parts_of(plain_model(model))
        self._samples = as_count("samples", samples, 1, MOST_SAMPLES)
        name, casadi = as_identifier("name", name), optional("casadi")
        geometry = self._parts.geometry
        self._width = max(geometry.width, geometry.inputs)  # a later fit may weight more directions
        self._settled = self._settings_of(self._parts)
        x, symbols, bands = casadi.SX.sym("x", geometry.inputs), [], []
        for example in self._numbers(self._parts, self._settled, self._parts.samples.X[:1]):
            numbers = {key: casadi.SX.sym(key, *array.shape[1:]) for key, array in example.items()}
            symbols += [casadi.vec(each.T) for each in numbers.values()]  # row by row, as numpy
            soft = _QuickOutput(numbers, geometry.p, geometry.exponent, sides(self._samples))
            bands.append(soft.band(x, *expanded(numbers, x)))
        data = casadi.vertcat(*symbols)
        self.function = band_function(name, {"x": x, "data": data}, bands)
        self.size: int = data.numel()

    def data(self, x: ArrayLike, model: Any = None) -> Floats:
        """Return the numbers to pass to `function`, so that it follows the model near x.

        Parameters
        ----------
        x : array_like or DataFrame, (..., d)
            Where the solver is expected to ask, such as the rows of the last plan.
        model : NSM or NARX, optional
            A later version, as `nsmfast.Online` gives. Its samples, weights, constants and trend
            may all differ. Its inputs, outputs, ``p`` and ``exponent`` may not.

        Returns
        -------
        ndarray, (..., size)

        Examples
        --------
        >>> import nsmfast
        >>> model = nsmfast.NSM([0, 1, 2], [0, 1, 0], lipschitz=2)
        >>> plant = nsmfast.export.to_casadi_local(model, samples=4)
        >>> plant.data([0.4, 0.5, 0.6]).shape == (3, plant.size)
        True

        The same function serves a model that has learnt more since:

        >>> later = model.with_samples(0.5, 0.9)
        >>> prediction, floor, ceiling = plant.function(0.5, plant.data(0.5, later))
        >>> print(f"{float(prediction):.1f}")
        0.9
        """
        parts, settings = self._parts, self._settled
        if model is not None and (later := parts_of(plain_model(model))) is not parts:
            self._require_alike(later)
            parts, settings = later, self._settings_of(later)
        points, shape = parts.samples.read_queries(x, "x")
        data = np.empty((len(points), self.size))
        for first in range(0, len(points), POINTS_AT_ONCE):
            rows = slice(first, first + POINTS_AT_ONCE)
            outputs = self._numbers(parts, settings, np.ascontiguousarray(points[rows]))
            arrays = [array for numbers in outputs for array in numbers.values()]
            data[rows] = np.hstack([array.reshape(len(array), -1) for array in arrays])
        return data.reshape(*shape, self.size)

    def _require_alike(self, later: Parts) -> None:
        old, new = self._parts.geometry, later.geometry
        faults = [
            f"{name}={getattr(new, name):g}, not {getattr(old, name):g}"
            for name in ("inputs", "outputs", "p", "exponent")
            if getattr(new, name) != getattr(old, name)
        ]
        if new.width > self._width:
            faults.append(f"{new.width} rows of weights, not {self._width} at most")
        for kind in ("input_names", "output_names"):
            names = [getattr(parts.samples, kind) for parts in (later, self._parts)]
            if None not in names and names[0] != names[1]:
                faults.append(f"{kind}={names[0]}, not {names[1]}")
        if faults:
            raise ValueError(
                f"this model does not fit the function: it has {'; '.join(faults)}. "
                "Call to_casadi_local on it, and build a new solver"
            )

    def _settings_of(self, parts: Parts) -> list[Numbers]:
        """Return each output's numbers that are the same at every point."""
        settings = []
        for output, softness in zip(parts.outputs, usual_softness(parts), strict=True):
            numbers = numbers_of(output, softness, parts.settings.domain)
            numbers["matrix"] = self._widened(numbers["matrix"].T).T
            numbers["blur"] = max(softness.unit, BLUR_OF_NOISE * output.rule.noise)
            # A solver refuses infinite parameters.
            numbers["domain"] = np.nan_to_num(numbers["domain"])
            settings.append({key: np.asarray(value, float) for key, value in numbers.items()})
        return settings

    def _numbers(self, parts: Parts, settings: list[Numbers], points: Floats) -> list[Numbers]:
        """Return all of each output's numbers, with a first axis for the points."""

        def of_output(output: Output, same: Numbers) -> Numbers:
            places, residuals, distances = samples_near(parts, output, points, self._samples)
            lift = _lift(output.rule.lipschitz * distances, residuals, same["blur"])
            return (
                {key: array[np.newaxis].repeat(len(points), 0) for key, array in same.items()}
                | {"points": self._widened(places), "residuals": residuals, "lift": lift}
                | expansion_of(output.baseline, points)
            )

        return list(map(of_output, parts.outputs, settings))

    def _widened(self, coordinates: Floats) -> Floats:
        """Add coordinates that are always 0."""
        *shape, width = coordinates.shape
        return np.concatenate([coordinates, np.zeros((*shape, self._width - width))], axis=-1)

    def __repr__(self) -> str:
        return f"<LocalPlant: {self._samples} samples for each output, in {self.size:,} numbers>"


def _lift(rises: Floats, residuals: Floats, blur: float) -> Floats:
    """Return what gives the blurred midpoint its true value again, at each point itself."""
    below, above = sides(rises.shape[1])
    keys = np.array([(residuals - rises)[:, below], (-residuals - rises)[:, above]])
    floor, ceiling = np.log(np.exp((keys - keys.max(axis=2, keepdims=True)) / blur).sum(axis=2))
    return blur * (ceiling - floor) / 2


def to_casadi_local(model: Any, samples: int = 32, name: str = "nsm") -> LocalPlant:
    """Return a model of any size as a small, smooth CasADi function, for use in MPC.

    The function takes a point x and a vector of *data*. The data describe the model near one
    point: the samples that matter there, the baseline's value and slopes, and the constants. Make
    them parameters of your solver, and renew them with `LocalPlant.data` before each solve. The
    solver is then built only once, even if the model goes on learning.

    Whatever point the data were chosen for, the floor and the ceiling enclose the model's at
    every x. They are tight, and the prediction is close to the model's, only near that point.

    Parameters
    ----------
    model : NSM or NARX
        Not smoothed. A NARX's ``x`` is one of its `NARX.rows`.
    samples : int
        How many samples the data hold for each output. With more, the function follows the model
        further from the point, and the solver is slower.
    name : str
        That of the CasADi function.

    Returns
    -------
    LocalPlant

    Examples
    --------
    >>> import numpy as np
    >>> import nsmfast
    >>> x = np.linspace(0, 3, 10_000)
    >>> plant = nsmfast.export.to_casadi_local(nsmfast.NSM(x, np.sin(x), lipschitz=1.5))
    >>> prediction, floor, ceiling = plant.function(0.5, plant.data(0.5))
    >>> print(f"{float(prediction):.2f}")
    0.48
    """
    return LocalPlant(model, samples, name)
