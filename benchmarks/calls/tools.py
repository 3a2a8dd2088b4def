"""Fitting, analysis and exports."""

from collections.abc import Iterator

import casadi
import numpy as np
from scipy.spatial.distance import cdist
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor

import nsmfast
from benchmarks.calls import by_hand, dynamics
from benchmarks.calls.rows import Case, Row, Size
from benchmarks.constants import all_pairs
from nsmfast import analysis, export

SIZES = Size(45, 2, 60), Size(1500, 3, 1500)
GRID_POINTS = 100_000
TUBE_STEPS = 5


def rows(case: Case) -> Iterator[Row]:
    """Run each tool once."""
    yield from _fits(case)
    yield from _analysis(case)
    yield from _exports(case)


def _fits(case: Case) -> Iterator[Row]:
    search = GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [1, 2, 4, 8, 16]})
    X, y, u, peer = case.X, case.y, case.X[:, 0], "a grid search of k-NN"
    response = np.tanh(np.convolve(u, [0, 0.5, 0.3, 0.1])[: len(u)])
    yield Row("`fit`", lambda: nsmfast.fit(X, y), lambda: search.fit(X, y), peer, False)
    yield Row(
        "`NARX.fit`",
        lambda: nsmfast.NARX.fit(u, response, dynamics.DEPTH, 1),
        lambda: search.fit(dynamics.lagged(u, response), response[dynamics.DEPTH :]),
        peer,
        False,
    )


def _analysis(case: Case) -> Iterator[Row]:
    model, X, y, Q = case.model, case.X, case.y, case.Q
    grid = np.random.default_rng(0).uniform(*case.box.T, (GRID_POINTS, X.shape[1]))

    def thin() -> list[int]:
        kept, widths = [0], np.full(len(X), np.inf)
        while len(kept) < len(X) // 4:
            rise = case.lipschitz * cdist(X[kept[-1:]], X)[0]
            np.minimum(widths, rise + np.abs(y - y[kept[-1]]), out=widths)
            kept.append(widths.argmax())
        return kept

    def thresholds() -> np.ndarray:
        distances = cdist(Q, X)
        rise = np.abs(y - y[distances.argmin(axis=1), np.newaxis])
        with np.errstate(invalid="ignore"):
            return np.nanmax(rise / (distances - distances.min(axis=1, keepdims=True)), axis=1)

    def discrepancy() -> float:
        return np.square(y[cdist(Q, X).argmin(axis=1)] - by_hand.predict(case, Q)).mean()

    def recursion() -> list[float]:
        """Carry an interval of the first input on, by the Lipschitz constant alone."""
        centre, radii = 0.0, [0.0]
        for u in plan:
            floor, ceiling = np.ravel(by_hand.bounds(case, np.r_[centre, u]))
            centre = (floor + ceiling) / 2
            radii.append((ceiling - floor) / 2 + case.lipschitz * radii[-1])
        return radii

    plan = Q[:TUBE_STEPS, 1:]
    yield Row("`tube`", lambda: analysis.tube(model, 0, plan), recursion, "the recursion", False)
    yield Row("`thin`", lambda: nsmfast.thin(model, len(X) // 4), thin, "greedy numpy", False)
    yield Row("`plateau_threshold`", lambda: analysis.plateau_threshold(model, Q), thresholds)
    yield Row(
        "`discrepancy`", lambda: analysis.discrepancy(model, points=Q), discrepancy, agree=False
    )
    yield Row(
        "`worst_case_error`",
        lambda: analysis.worst_case_error(model, case.box),
        lambda: np.ptp(by_hand.bounds(case, grid), axis=0).max() / 2,
        f"{GRID_POINTS:,} random points",
        False,
    )
    yield Row(
        "`estimate_lipschitz`",
        lambda: analysis.estimate_lipschitz(X, y),
        lambda: all_pairs(X, y),
        "the largest slope alone",
        False,
    )


def _exports(case: Case) -> Iterator[Row]:
    smooth = case.model.smoothed()

    def write_table() -> None:
        np.savetxt(case.folder / "table.h", np.c_[case.X, case.y], "%.17g", ", ", ",\n")

    def soft_cones() -> casadi.Function:
        x = casadi.MX.sym("x", case.X.shape[1])
        gaps = casadi.repmat(x.T, len(case.X), 1) - case.X
        rise = case.lipschitz * casadi.sqrt(casadi.sum2(gaps**2) + 1e-6)
        floor, ceiling = (casadi.logsumexp(100 * (s * case.y - rise)) / 100 for s in (1, -1))
        return casadi.Function("nsm", [x], [(floor - ceiling) / 2, floor, -ceiling])

    yield Row(
        "`to_c`", lambda: export.to_c(case.model, case.folder), write_table, "`savetxt`", False
    )
    yield Row("`to_casadi`", lambda: export.to_casadi(smooth), soft_cones, "CasADi", False)
    local, plan = export.to_casadi_local(case.model), case.X[:10]

    def nearest_rows() -> np.ndarray:
        distances = np.linalg.norm(plan[:, np.newaxis] - case.X, axis=2)
        return np.c_[case.X, case.y][distances.argsort(axis=1)[:, :32]]

    yield Row(
        "`to_casadi_local`", lambda: export.to_casadi_local(case.model), soft_cones, "CasADi", False
    )
    yield Row(
        "its `data`, ten points",
        lambda: local.data(plan),
        nearest_rows,
        "numpy's nearest rows",
        False,
    )
