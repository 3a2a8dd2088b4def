"""From data in the user's units to tuned settings in the user's units, and to a model."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nsmfast._base.arrays import Floats
from nsmfast._model import NSM, ROUNDING, Affine, PairSearch, parts_of, standardised
from nsmfast.fitting._tuning import Design, Problem, Tuner

Rows = NDArray[np.intp]
Judge = Callable[[NSM, "Data"], float]  # a further cost of a model of those samples
USUAL_MARGIN = 1.5
# The best of several noisy verdicts flatters itself, so the baseline alone gets a head start.
BENEFIT_OF_THE_DOUBT = 0.2
FAINT, SIGNIFICANT = 1e-3, 4  # a share of the widest direction, and standard errors


@dataclass(frozen=True)
class Choice:
    """The settings of one output. Weights or a baseline that the user gave are None here."""

    weights: Floats | None
    gain: Floats | None
    offset: float
    lipschitz: float
    shrink: float


@dataclass(frozen=True)
class Data:
    """Samples, the fold that each is held out with, and its row among all that were given."""

    X: Floats
    y: Floats
    folds: Rows
    rows: Rows

    def __getitem__(self, rows: Any) -> "Data":
        return Data(self.X[rows], self.y[rows], self.folds[rows], self.rows[rows])

    @property
    def labels(self) -> Floats:
        """Always (N, k)."""
        return self.y.reshape(len(self.y), -1)


@dataclass(frozen=True)
class Chooser:
    """Fills in the settings that are `free`. The model `given` holds the others."""

    given: NSM
    free: frozenset[str]
    judge: Judge | None
    tick: Callable[[], None]

    def choose(self, data: Data, rough: bool = False) -> list[Choice]:
        """Return the best settings for each output."""
        data = data[np.argsort(data.folds, kind="stable")]
        options = [self._options(data, output, rough) for output in range(data.labels.shape[1])]
        if self.judge is None or rough:
            return [min(each, key=lambda option: option[0])[1] for each in options]
        chosen = [each[0][1] for each in options]
        for output, each in enumerate(options):
            costs = []
            for cost, chosen[output] in each:
                self.tick()
                model = self.unchecked(data, chosen).replace(noise=np.ptp(data.labels, axis=0))
                costs.append(cost + self.judge(model, data))
            costs[0] -= BENEFIT_OF_THE_DOUBT
            chosen[output] = each[int(np.argmin(costs))][1]
        return chosen

    def _options(self, data: Data, output: int, rough: bool) -> list[tuple[float, Choice]]:
        scaling = Scaling(self, data, output)
        designs = Tuner(scaling.problem, self.tick).designs(rough)
        if self.judge is not None and "shrink" in self.free and len(designs) > 1:
            # The error is a parabola in the shrink, so half of it keeps 3/4 of the gain.
            cost, best = min(designs, key=lambda option: option[0])
            halved = math.log(0.75 * math.exp(cost) + 0.25 * math.exp(designs[0][0]))
            designs.append((halved, replace(best, shrink=best.shrink / 2)))
        return [(cost, scaling.choice(design)) for cost, design in designs]

    def fixed(self, name: str, output: int) -> float | None:
        """Return an output's constant, if the user gave it."""
        return (
            None
            if name in self.free
            else float(getattr(parts_of(self.given).settings, name)[output])
        )

    def unchecked(self, data: Data, choices: list[Choice]) -> NSM:
        def each(name: str) -> Any:
            return parts_of(self.given).samples.per_output(
                [getattr(choice, name) for choice in choices]
            )

        arguments = parts_of(self.given).arguments()
        arguments |= {"X": data.X, "y": data.y, "origin": None, "progress": False}
        arguments |= {name: each(name) for name in self.free & {"lipschitz", "shrink"}}
        if "weights" in self.free:
            arguments["weights"] = each("weights") if len(choices) > 1 else choices[0].weights
        if "baseline" in self.free:
            arguments["baseline"] = Affine(each("gain"), each("offset"))
        return NSM(**arguments)

    def model(self, data: Data, choices: list[Choice]) -> NSM:
        """Return an unchecked model whose free constants are as small as the data allow."""
        model = self.unchecked(data, choices)
        samples, settings = parts_of(model).samples, parts_of(model).settings
        searches = [PairSearch(samples, output, None) for output in range(len(choices))]
        if "noise" in self.free:
            least = [s.noise(L) for s, L in zip(searches, settings.lipschitz, strict=True)]
            rounding = ROUNDING * samples.magnitudes
            return model.replace(noise=samples.per_output(np.maximum(least, rounding)))
        if "lipschitz" in self.free:
            least = [s.steepest(e)[0] for s, e in zip(searches, settings.noise, strict=True)]
            return model.replace(
                lipschitz=samples.per_output(np.maximum(least, settings.lipschitz))
            )
        return model


class Scaling:
    """Takes one output to a problem without units or offsets, and its designs back."""

    def __init__(self, chooser: Chooser, data: Data, output: int) -> None:
        geometry, self._free = parts_of(chooser.given).geometry, chooser.free
        self._exponent, self._X = geometry.exponent, data.X
        labels = data.labels[:, output] - geometry.baselines(data.X)[:, output]
        columns, self._factors, resolution = standardised(data.X)
        self._centre = labels.mean() if "baseline" in self._free else 0.0
        self._unit = float(np.abs(labels - labels.mean()).max()) or 1.0
        labels = (labels - self._centre) / self._unit
        left, sizes, axes = np.linalg.svd(columns, full_matrices=False)
        rank = int(np.count_nonzero(sizes > resolution * sizes[0]))
        self._projection = np.eye(columns.shape[1])
        if (useful := _useful_rank(left[:, :rank], sizes, labels)) < rank:
            rank, self._projection = useful, axes[:useful].T @ axes[:useful]
            columns, sizes[rank:] = columns @ self._projection, 0

        self._sloped = "baseline" in self._free and _slopes_help(left[:, :rank], labels)
        regressors = np.c_[columns, np.ones(len(columns))]
        if not self._sloped:
            regressors = regressors[:, -1:] if "baseline" in self._free else regressors[:, :0]
        plane: Any = np.linalg.lstsq(regressors, labels, rcond=resolution)[0]

        if "weights" in self._free:
            points, self._reach, inputs = columns, 1.0, columns.shape[1]
            whitening = _innovations(
                sizes[:, np.newaxis] * axes / math.sqrt(len(points)), resolution
            )
            metrics = [np.eye(inputs) / math.sqrt(inputs), whitening][: 1 + (rank > 1)]
        else:
            points = geometry.coordinates(data.X, geometry.metric_of(output))
            points = points - points.mean(axis=0)
            self._reach = np.abs(points).max() or 1.0
            points, metrics = points / self._reach, [np.eye(points.shape[1])]
        lipschitz, noise = chooser.fixed("lipschitz", output), chooser.fixed("noise", output)
        first, end = (np.searchsorted(data.folds, data.folds, side) for side in ("left", "right"))
        self.problem = Problem(
            points=points,
            regressors=regressors,
            labels=labels,
            plane=plane,
            hidden=np.c_[first, end - 1].astype(np.float64),
            metrics=metrics,
            tune_weights="weights" in self._free,
            p=geometry.p,
            exponent=geometry.exponent,
            lipschitz=lipschitz and lipschitz * self._reach**self._exponent / self._unit,
            noise=noise and noise / self._unit,
            shrink=chooser.fixed("shrink", output),
        )

    def choice(self, design: Design) -> Choice:
        """Return the design in the user's units. Weighted inputs have a total variance of 1."""
        weights = gain = None
        size, offset = design.weights[0, 0] / self._reach, 0.0
        if "weights" in self._free:
            size = math.sqrt((self.problem.points @ design.weights.T).var(axis=0).sum()) or 1.0
            weights = design.weights @ self._projection * self._factors / size
        if "baseline" in self._free:
            gain = (
                self._unit
                * self._factors
                * (design.plane[:-1] @ self._projection if self._sloped else 0)
            )
            offset = self._centre + self._unit * design.plane[-1] - gain @ self._X.mean(axis=0)
        return Choice(weights, gain, offset, self._unit * size**self._exponent, design.shrink)


def _useful_rank(basis: Floats, sizes: Floats, labels: Floats) -> int:
    """Return the rank without the faintest directions, unless the labels depend on them.

    A column that repeats others but for its logged digits leaves such a direction. A gain fitted to
    it would be huge, and would amplify any other rounding of the inputs.
    """
    rank, errors = basis.shape[1], labels - labels.mean() - basis @ (basis.T @ labels)
    least = SIGNIFICANT * np.linalg.norm(errors) / math.sqrt(max(len(labels) - rank - 1, 1))
    while rank and sizes[rank - 1] < FAINT * sizes[0]:
        direction = basis[:, rank - 1]
        folded = np.abs(direction) - np.abs(direction).mean()  # for an effect without a sign
        if abs(direction @ labels) > least or abs(folded @ errors) > least * np.linalg.norm(folded):
            break
        rank -= 1
    return rank


def _innovations(root: Floats, resolution: float) -> Floats:
    """Return weights whose row j is what input j adds to those before it, such as a velocity.

    `root.T @ root` is the covariance. The weighted inputs have a total variance of about 1.
    """
    inputs = root.shape[1]
    weights = np.linalg.inv(np.linalg.qr(np.vstack([root, resolution * np.eye(inputs)]), "r")).T
    new = np.linalg.norm(weights @ root.T, axis=1) > 0.9  # the others add only rounding
    return weights * new[:, np.newaxis] / math.sqrt(max(new.sum(), 1))


def _slopes_help(basis: Floats, labels: Floats) -> bool:
    """Whether there are rows enough for a plane, or it beats a constant on rows left out."""
    size, rank = basis.shape
    if size >= 10 * rank:
        return True
    if size <= rank + 1:
        return False
    room = np.maximum(1 - 1 / size - np.sum(basis**2, axis=1), 1e-9)
    left_out = (labels - basis @ (basis.T @ labels)) / room
    return bool(np.sum(left_out**2) < np.sum((labels / (1 - 1 / size)) ** 2))
