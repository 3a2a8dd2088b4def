"""Queries."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from pykdtree.kdtree import KDTree
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsRegressor

import nsmfast
from benchmarks.calls import by_hand
from benchmarks.calls.rows import FORMS, Case, Row, Size
from nsmfast._model import Bumps
from nsmfast.sklearn import NSMRegressor

SIZES = Size(45, 2, 60), Size(7000, 3, 1500)
K = 4
BUMPS = 1000
BOX_RADIUS = 0.1


def rows(case: Case) -> Iterator[Row]:
    """Ask about one point, ten, and all the queries."""
    point, model = case.Q[0], case.model
    for amount, Q in (("a point", point), ("ten points", case.Q[:10]), ("a batch", case.Q)):
        for form in FORMS:
            given = case.given(Q, form)
            ours, theirs = partial(model.predict, given), partial(by_hand.predict, case, given)
            yield Row(f"`predict`, {amount}, {form}", ours, theirs)
    for amount, Q in (("a point", point), ("a batch", case.Q)):
        yield from _other_queries(case, amount, Q)
    yield from _baselines(case)
    yield from _intervals(case)
    yield from _forms_of_a_point(case)
    yield from _estimator(case)


def _other_queries(case: Case, amount: str, Q: np.ndarray) -> Iterator[Row]:
    model, smooth = case.model, case.model.smoothed()
    tree, table = KDTree(case.X), np.atleast_2d(Q)
    halves = [
        nsmfast.NSM(case.X[at::2], case.y[at::2], case.lipschitz, noise=case.noise) for at in (0, 1)
    ]
    band = partial(by_hand.bounds, case, Q)
    low, high = Q - BOX_RADIUS, Q + BOX_RADIUS

    def furthest_corners() -> np.ndarray:
        gaps = np.abs(table[:, np.newaxis] - case.X) + BOX_RADIUS
        rise = case.lipschitz * np.sqrt(np.einsum("qnd,qnd->qn", gaps, gaps)) + case.noise
        return np.array([(case.y - rise).max(axis=1), (case.y + rise).min(axis=1)])

    for row in (
        Row("`bounds_over`", lambda: model.bounds_over(low, high), furthest_corners),
        Row("`bounds`", lambda: model.bounds(Q), band),
        Row("`evaluate`", lambda: model.evaluate(Q).floor, lambda: band()[0]),
        Row("`gradient`", lambda: model.gradient(Q), lambda: by_hand.gradient(case, Q)),
        Row("`neighbors`", lambda: model.neighbors(Q, K), lambda: tree.query(table, K), "pykdtree"),
        Row(
            "`predict_knn`",
            lambda: model.predict_knn(Q, K),
            lambda: case.y[tree.query(table, K)[1]].mean(axis=1),
            "pykdtree",
        ),
        Row(
            "two shards, merged",
            lambda: nsmfast.merge_shards([half.evaluate_shard(Q) for half in halves]).floor,
            lambda: (
                np.maximum(*(by_hand.cones(h.X, h.y, h.lipschitz, Q)[0] for h in halves))
                - case.noise
            ),
        ),
        Row("smoothed `predict`", lambda: smooth(Q), lambda: model(Q), "the plain model", False),
    ):
        yield row._replace(name=f"{row.name}, {amount}")


def _baselines(case: Case) -> Iterator[Row]:
    points, inputs = case.X[:BUMPS], case.X.shape[1]
    affine, heights = nsmfast.Affine(np.ones(inputs), 1), case.y[:BUMPS] / BUMPS
    bumps = Bumps(np.zeros(inputs), np.eye(inputs), points, False, heights)
    trend = nsmfast.Trend(affine, [[bumps]])
    model = nsmfast.NSM(case.X, case.y, case.lipschitz, baseline=trend, check=False)

    def plane(Q: np.ndarray) -> np.ndarray:
        return Q @ affine.gain + affine.offset

    def surface(Q: np.ndarray) -> np.ndarray:
        rho = cdist(np.atleast_2d(Q), points)
        return plane(Q) + (np.maximum(0, 1 - rho / 32) ** 32 * (1 + rho)) @ heights

    for amount, Q in (("a point", case.Q[0]), ("a batch", case.Q)):
        yield Row(f"an `Affine`, {amount}", partial(affine, Q), partial(plane, Q))
        yield Row(f"a `Trend`, {amount}", partial(trend, Q), partial(surface, Q))
        calls = partial(model.predict, Q), partial(case.model.predict, Q)
        yield Row(f"`predict` with a trend, {amount}", *calls, "without one", agree=False)


def _intervals(case: Case) -> Iterator[Row]:
    fitted = nsmfast.fit(case.X, case.y, drop_suspects=False)
    for amount, Q in (("a point", case.Q[0]), ("a batch", case.Q)):
        calls = partial(fitted.interval, Q), partial(fitted.predict, Q)
        yield Row(f"`interval`, {amount}", *calls, "`predict`", agree=False)


def _forms_of_a_point(case: Case) -> Iterator[Row]:
    model, point = case.model, case.Q[0].round()
    single, whole, table = point.astype(np.float32), point.astype(int), point[np.newaxis]
    for name, call in {
        "`predict`, float32": lambda: model.predict(single),
        "`predict`, integers": lambda: model.predict(whole),
        "`predict`, shape (1, d)": lambda: model.predict(table),
        "`predict`, `threads=1`": lambda: model.predict(point, threads=1),
        "`bounds`, `measurement`": lambda: model.bounds(point, measurement=True),
    }.items():
        yield Row(name, call, lambda: model.predict(point), "a float64 point", agree=False)


def _estimator(case: Case) -> Iterator[Row]:
    for form in FORMS:
        X = case.given(case.X, form)
        ours = NSMRegressor(case.lipschitz, weights=None, baseline=None).fit(X, case.y)
        theirs = KNeighborsRegressor(1).fit(X, case.y)
        for amount, Q in (("a point", case.Q[:1]), ("a batch", case.Q)):
            calls = (partial(each.predict, case.given(Q, form)) for each in (ours, theirs))
            yield Row(f"the estimator, {amount}, {form}", *calls, "scikit-learn's 1-NN", False)
