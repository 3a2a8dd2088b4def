"""Pictures, up to the drawn pixels."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from scipy.spatial import KDTree

from benchmarks.calls import by_hand, dynamics
from benchmarks.calls.rows import Case, Row, Size
from benchmarks.constants import all_pairs
from nsmfast import NARX, plot

SIZES = Size(45, 3, 50), Size(500, 3, 1000)
POINTS_ALONG, SIDE, NOISES = 1500, 600, 33  # as many as nsmfast draws
CONSTANTS, EVALUATIONS = (2, 4), 10**6


def forecast(fitted: NARX, u: np.ndarray, y: np.ndarray, ax: Axes) -> None:
    """Draw a forecast with what was measured."""
    run = fitted.forecast(u, y[: fitted.depth])
    ax.fill_between(range(len(y)), run.low, run.high, label="interval")
    ax.plot(run.prediction, label="forecast")
    ax.plot(y, ".", label="measured")
    ax.set(xlabel="step", ylabel="y")
    ax.legend()


def rows(case: Case) -> Iterator[Row]:
    """Draw each picture, and the same with matplotlib on numpy."""
    model, narx, (u, y, _) = case.model, dynamics.narx_of(case), case.Q.T
    for theirs, ours in {
        band: partial(plot.band, model),
        surface: partial(plot.surface, model),
        discrepancy: partial(plot.discrepancy, model),
        cells: partial(plot.cells, model, kind="voronoi"),
        convergence: partial(plot.convergence, model, lipschitz=CONSTANTS),
        lipschitz_curve: partial(plot.lipschitz_curve, model),
        record: partial(plot.narx, narx, u, y),
    }.items():
        calls = (partial(_drawn, each) for each in (ours, partial(theirs, case)))
        yield Row(f"`plot.{ours.func.__name__}`", *calls, "matplotlib", agree=False)
    fitted = NARX.fit(u, y, dynamics.DEPTH, 1)
    drawings = (
        partial(plot.forecast, fitted, u, y[: fitted.depth], y),
        partial(forecast, fitted, u, y),
    )
    yield Row("`plot.forecast`", *(partial(_drawn, each) for each in drawings), "matplotlib", False)


def _drawn(draw: Callable[..., object]) -> None:
    canvas = FigureCanvasAgg(Figure())
    draw(ax=canvas.figure.subplots())
    canvas.draw()


def _grid(case: Case) -> np.ndarray:
    across, up = np.meshgrid(*(np.linspace(*ends, SIDE) for ends in case.box[:2]))
    return np.c_[across.ravel(), up.ravel(), np.zeros(SIDE**2)]


def _show(case: Case, values: np.ndarray, ax: Axes) -> None:
    image = ax.imshow(values.reshape(SIDE, SIDE), extent=case.box[:2].ravel(), aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="y")
    ax.scatter(*case.X.T[:2])
    ax.set(xlabel="x0", ylabel="x1", title="a slice")


def band(case: Case, ax: Axes) -> None:
    """Draw the bounds along the first input."""
    x = np.linspace(*case.box[0], POINTS_ALONG)
    floor, ceiling = by_hand.bounds(case, np.outer(x, [1, 0, 0]))
    ax.fill_between(x, floor, ceiling, label="bounds")
    ax.plot(x, (floor + ceiling) / 2, label="prediction")
    ax.plot(case.X[:, 0], case.y, "o", label="samples")
    ax.set(xlabel="x0", ylabel="y", title="a slice")
    ax.legend()


def surface(case: Case, ax: Axes) -> None:
    """Draw the prediction."""
    _show(case, by_hand.predict(case, _grid(case)), ax)


def discrepancy(case: Case, ax: Axes) -> None:
    """Draw its squared distance from the nearest label."""
    grid = _grid(case)
    _show(case, (case.y[KDTree(case.X).query(grid)[1]] - by_hand.predict(case, grid)) ** 2, ax)


def cells(case: Case, ax: Axes) -> None:
    """Draw the nearest label."""
    _show(case, case.y[KDTree(case.X).query(_grid(case))[1]], ax)


def convergence(case: Case, ax: Axes) -> None:
    """Draw its mean over random points, against L."""
    points = np.random.default_rng(0).uniform(*case.box.T, (EVALUATIONS, len(case.box)))
    nearest = case.y[KDTree(case.X).query(points)[1]]
    middles = (np.mean(by_hand.cones(case.X, case.y, L, points), axis=0) for L in CONSTANTS)
    ax.plot(CONSTANTS, [np.linalg.norm(nearest - middle) for middle in middles], "o-")
    ax.set(xlabel="Lipschitz constant $L$", ylabel="distance")


def lipschitz_curve(case: Case, ax: Axes) -> None:
    """Draw a curve that takes one search of all pairs for each noise."""
    noises, least = np.arange(NOISES), [all_pairs(case.X, case.y) for _ in range(NOISES)]
    ax.plot(noises, least, label="smallest $L$")
    ax.fill_between(noises, least, label="falsified")
    ax.set(xlabel="noise bound", ylabel="Lipschitz constant $L$")
    ax.legend()


def record(case: Case, ax: Axes) -> None:
    """Draw a record with its band and its free run."""
    u, y, _ = case.Q.T
    floor, ceiling = dynamics.bounds(case, u, y)
    ax.fill_between(range(len(y)), floor, ceiling, label="band")
    ax.plot(y, ".", label="measured")
    ax.plot((floor + ceiling) / 2, label="one step")
    ax.plot(dynamics.simulate(case, u, y[: dynamics.DEPTH]), "--", label="free run")
    ax.set(xlabel="step", ylabel="y")
    ax.legend()
