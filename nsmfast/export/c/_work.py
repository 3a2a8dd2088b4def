"""Replays the runtime's search in numpy, to say how much work it is and what a cap changes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nsmfast._base.arrays import Floats
from nsmfast.export._description import Description
from nsmfast.export.c._tables import Layout

Indices = NDArray[np.intp]

TRIAL_POINTS = 2000
SAME = 1e-9  # of the residuals' size: a smaller change is a tie that fell the other way


@dataclass(frozen=True)
class Work:
    """What calls that ask for the bounds did, at the points that were tried.

    Attributes
    ----------
    mean_distances : float
        The mean work of a call, were there no budget.
    changed_share : float
        The share of the calls in which the budget changed a prediction or a bound.
    prediction_change, bound_change : float
        The most by which it moved a prediction, and a bound, in the units of y.
    """

    mean_distances: float
    changed_share: float = 0.0
    prediction_change: float = 0.0
    bound_change: float = 0.0

    def __str__(self) -> str:
        return (
            f"With no budget a call takes {self.mean_distances:,.0f} distances on average. "
            f"The budget changes {self.changed_share:.1%} of the calls: a prediction by up to "
            f"{self.prediction_change:.3g}, and a bound by up to {self.bound_change:.3g}."
        )


def points_like_samples(model: Description) -> Floats:
    """Return random samples, each moved as its neighbours lie about it, within their box."""
    from scipy.spatial import KDTree

    random, (size, inputs) = np.random.default_rng(0), model.X.shape
    rows, count = random.integers(size, size=TRIAL_POINTS), min(size, 2 * inputs + 1)
    points = model.points[0] / (np.abs(model.points[0]).max() or 1)
    near = KDTree(points).query(points[rows], np.arange(1, count + 1))[1]
    shares = random.normal(size=(TRIAL_POINTS, count, 1)) / np.sqrt(count)
    moves = (shares * (model.X[near] - model.X[rows, np.newaxis])).sum(axis=1)
    return np.clip(model.X[rows] + moves, model.X.min(axis=0), model.X.max(axis=0))


def measure_work(
    model: Description, whole: Layout, capped: Layout, Q: Floats, baseline: Floats
) -> Work:
    """Compare the layout with no budget and the one that was written, at Q."""
    with np.errstate(over="ignore", under="ignore"):
        exact, distances = _replay(model, whole, Q, baseline)
        if not capped.constants["BUDGET"]:
            return Work(float(distances.mean()))
        changes = np.abs(_replay(model, capped, Q, baseline)[0] - exact)
    changes[changes <= SAME * np.abs(model.residuals).max(axis=0)] = 0
    changes[changes >= float(whole.constants["BEYOND"]) / 4] = np.inf
    return Work(
        mean_distances=float(distances.mean()),
        changed_share=float(changes.any(axis=(0, 2)).mean()),
        prediction_change=float(changes[0].max()),
        bound_change=float(changes[1:].max()),
    )


def _replay(
    model: Description, layout: Layout, Q: Floats, baseline: Floats
) -> tuple[Floats, Indices]:
    """Return the prediction, floor and ceiling, (3, n, k), and each call's distances."""
    metrics, rules = len(model.matrices), model.rules
    band, spent = np.empty((3, len(Q), model.outputs)), np.zeros(len(Q), np.intp)
    budget = int(layout.constants["BUDGET"]) or np.iinfo(np.intp).max
    for metric, outputs in enumerate(model.served):
        share = (budget - spent) // (metrics - metric)
        search = _Search(model, layout, metric, Q, share.copy())
        search.run()
        spent += share - search.left
        band[..., outputs] = search.band(rules.shrink[outputs], rules.bound_noise[outputs])
    if model.domain is not None:  # outside it, no search changes the bounds
        band[1:, ((model.domain[:, 0] > Q) | (model.domain[:, 1] < Q)).any(axis=1)] = 0
    return np.clip(band + baseline, *rules.limits.T), spent


class _Search:
    """One metric's nsm_find_winners, for all the points in step. The names are the runtime's."""

    def __init__(
        self, model: Description, layout: Layout, metric: int, Q: Floats, left: Indices
    ) -> None:
        def own(table: str) -> Floats:
            return np.split(layout.tables[table], len(model.matrices))[metric]

        self.model, self.left, self.depth = model, left, int(layout.constants["DEPTH"])
        self.samples, self.nodes = own("samples"), own("nodes")
        self.slope, self.longest, self.inverse, top = own("cones").T[..., np.newaxis]
        self.beyond, self.width = float(layout.constants["BEYOND"]), model.points.shape[2]
        self.columns = self.samples.shape[1] - self.width
        self.column_of = np.arange(layout.channels) % self.columns
        centred = Q - layout.tables["origin"] if layout.constants["CENTRED"] else Q
        self.points = centred @ own("weights").T if model.mixed else centred * own("weights")
        self.labels = top * np.ones((len(Q), 1, 2))  # the winners': (n, channels, 2)
        self.distances = np.full_like(self.labels, self.beyond)

    def run(self) -> None:
        """Find the winners, and count down what is left."""
        calls = np.arange(len(self.points))
        waiting = np.ones((len(calls), self.depth + 1), np.intp)
        gaps, top = np.zeros(waiting.shape), np.zeros(len(calls), np.intp)
        while (calls := calls[(top[calls] >= 0) & (self.left[calls] > 0)]).size:
            index = waiting[calls, top[calls]]
            opened = gaps[calls, top[calls]] <= self._reach(calls, index)
            top[calls] -= 1
            at_leaf = index >= 2**self.depth
            self._scan(calls[opened & at_leaf], index[opened & at_leaf] - 2**self.depth)
            splits = opened & ~at_leaf
            self.left[calls[splits & (self.left[calls] < 2)]] = 0  # too little for both boxes
            splits &= self.left[calls] > 0
            if splits.any():
                rows, children = calls[splits], 2 * index[splits, np.newaxis] + np.arange(2)
                both = self._gaps_to(rows, children)
                order = np.where(both[:, 1:] < both[:, :1], [0, 1], [1, 0])  # the nearer on top
                places = rows[:, np.newaxis], top[rows, np.newaxis] + np.arange(1, 3)
                waiting[places] = np.take_along_axis(children, order, axis=1)
                gaps[places] = np.take_along_axis(both, order, axis=1)
                top[rows] += 2
                self.left[rows] -= 2

    def band(self, shrink: Floats, noise: Floats) -> Floats:
        """Return the prediction, floor and ceiling, less the baseline and with no allowance."""
        keys = (self.labels + self._rise(self.distances))[:, -self.columns :]
        floor, ceiling = -keys[..., 1] - noise, keys[..., 0] + noise
        ends = self.labels * [1, -1]
        tilt = self._rise(self.distances[..., :1] - self.distances[..., 1:])[..., 0]
        middle = np.clip((ends.sum(axis=2) + tilt) / 2, ends.min(axis=2), ends.max(axis=2))
        middle = middle[:, : self.columns]
        held = np.clip(shrink * middle, floor, ceiling)
        return np.array([np.where(shrink < 1, held, middle), floor, ceiling])

    def _rise(self, distances: Floats) -> Floats:
        within = np.abs(distances) <= self.longest
        return np.where(within, self.slope * distances, np.sign(distances) * self.beyond)

    def _reach(self, calls: Indices, index: Indices) -> Floats:
        ranges = self.nodes[index - 1, : 2 * self.columns].reshape(len(calls), -1, 2) * [1, -1]
        gains = self.labels[calls] - ranges[:, self.column_of]
        return (self.distances[calls] + self.inverse * gains).max(axis=(1, 2))

    def _gaps_to(self, calls: Indices, children: Indices) -> Floats:
        ends, points = self.nodes[children - 1, 2 * self.columns :], self.points[calls, np.newaxis]
        gaps = np.clip(points, ends[..., ::2], ends[..., 1::2]) - points
        p = self.model.p if self.model.p in (1, 2) else np.inf
        return np.linalg.norm(gaps, p, axis=-1) ** self.model.exponent

    def _scan(self, calls: Indices, leaf: Indices) -> None:
        per_leaf, longer = divmod(len(self.samples), 2**self.depth)
        first = leaf * per_leaf + np.minimum(leaf, longer)
        counts = np.minimum(np.where(leaf < longer, per_leaf + 1, per_leaf), self.left[calls])
        self.left[calls] -= counts
        points, labels, distances = self.points[calls], self.labels[calls], self.distances[calls]
        for step in range(counts.max(initial=0)):
            samples = self.samples[first + np.minimum(step, counts - 1)]  # a repeat cannot win
            distance = self._lengths(np.abs(points - samples[:, : self.width]))[:, None, None]
            label = samples[:, self.width + self.column_of, np.newaxis] * [1, -1]
            wins = self._rise(distance - distances) < labels - label
            labels, distances = np.where(wins, label, labels), np.where(wins, distance, distances)
        self.labels[calls], self.distances[calls] = labels, distances

    def _lengths(self, gaps: Floats) -> Floats:
        largest = gaps.max(axis=1, keepdims=True)  # relative to it, no power overflows
        relative = np.linalg.norm(gaps / np.where(largest > 0, largest, 1), self.model.p, axis=1)
        return (largest[:, 0] * relative) ** self.model.exponent
