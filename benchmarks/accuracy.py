"""The default fit beside other regressors."""

import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import nsmfast
from benchmarks import measured, plants
from benchmarks.measure import Table, duration

GAUSSIAN_ROWS = 2000
Predict = Callable[[np.ndarray], np.ndarray]


def rms(errors: np.ndarray) -> float:
    """Return the root mean square."""
    return float(np.sqrt(np.mean(np.square(errors))))


def linear(X: np.ndarray, y: np.ndarray) -> Predict:
    """Fit by least squares; on lagged rows, this is ARX."""
    fitted = LinearRegression().fit(X, y)
    return lambda Q: Q @ fitted.coef_ + fitted.intercept_


def neighbours(X: np.ndarray, y: np.ndarray) -> Predict:
    """Fit k-NN on standardised inputs, with k chosen on folds."""
    search = GridSearchCV(KNeighborsRegressor(weights="distance"), {"n_neighbors": [1, 2, 5, 10]})
    return make_pipeline(StandardScaler(), search).fit(X, y).predict


def gaussian_process(X: np.ndarray, y: np.ndarray) -> Predict:
    """Fit a length for each input and a noise, on a random subset of the rows."""
    rows = np.random.default_rng(0).permutation(len(X))[:GAUSSIAN_ROWS]
    kernel = ConstantKernel() * RBF(np.ones(X.shape[1])) + WhiteKernel(1e-2, (1e-10, 10))
    model = make_pipeline(StandardScaler(), GaussianProcessRegressor(kernel, normalize_y=True))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(X[rows], y[rows]).predict


def boosting(X: np.ndarray, y: np.ndarray) -> Predict:
    """Fit boosted trees to what least squares leaves; alone, they lose far more."""
    plane = linear(X, y)
    trees = HistGradientBoostingRegressor(random_state=0).fit(X, y - plane(X))
    return lambda Q: plane(Q) + trees.predict(Q)


PEERS = {
    "linear (ARX)": linear,
    "k-NN": neighbours,
    "Gaussian process": gaussian_process,
    "linear + boosting": boosting,
}


def timed(call: Callable[..., Any], *arguments: Any) -> tuple[Any, str]:
    """Return a call's result and how long it took."""
    started = time.perf_counter()
    return call(*arguments), duration(time.perf_counter() - started)


def band(model: nsmfast.NSM, Q: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """Return the share of measurements inside the band, and its mean width."""
    floor, ceiling = model.bounds(Q, measurement=True)
    return np.mean((floor <= truth) & (truth <= ceiling)), np.mean(ceiling - floor)


def measured_data() -> Table:
    """Score every regressor on every measured data set."""
    table = Table(
        "Measured data: root-mean-square error on the test rows",
        ["data", "model", "one step", "free run", "fit", "inside the band", "mean width"],
    )
    names = {"Silverbox": "silverbox", "EMPS": "emps", "Cascaded tanks": "cascaded_tanks"}
    for name, reader in (names | {"Hair dryer": "hair_dryer", "Airfoil": "airfoil"}).items():
        data = getattr(measured, reader)(measured.folder())
        series = data if isinstance(data, measured.Series) else None
        X, y, Q, truth = series.table() if series else data
        if series:
            lags, (u, outputs) = (series.output_lags, series.input_lags), series.test
            narx, took = timed(nsmfast.NARX.fit, *series.train, *lags)
            run = narx.simulate(u, outputs[: series.given])[series.given :]
            model, free, unit = narx.model, f"{rms(run - truth):.3g}", series.unit
        else:
            (model, took), free, unit = timed(nsmfast.fit, X, y), "", "dB"
        inside, width = band(model, Q, truth)
        title = f"{name} ({unit})" if unit else name
        error = f"{rms(model(Q) - truth):.3g}"
        table.add(title, "**nsmfast**", error, free, took, f"{inside:.2%}", f"{width:.3g}")
        for peer, fit in PEERS.items():
            predict, took = timed(fit, X, y)
            free = f"{rms(series.free_run(predict) - truth):.3g}" if series else ""
            table.add("", peer, f"{rms(predict(Q) - truth):.3g}", free, took, "", "")
    return table


def simulated_plants() -> Table:
    """Score many records of each plant, with varied inputs and noise."""
    table = Table(
        "Simulated plants: one-step error over ARX's, and measurements inside the band",
        ["rows", "records", "geometric mean", "worst", "median inside", "least inside"],
    )
    for length, repeats in ((150, 12), (1000, 3)):
        ratios, insides = [], []
        for seed in range(repeats * len(plants.PLANTS)):
            step = list(plants.PLANTS.values())[seed // repeats]
            u, y = plants.record(step, length + 2000, (0.01, 0.05, 0.2, 0.05)[seed % 4], seed)
            train, test = (u[:length], y[:length]), (u[length:], y[length:])
            X, labels, Q, truth = measured.Series(train, test, [1, 2], [1, 2], 2, "").table()
            with warnings.catch_warnings(action="ignore", category=nsmfast.SuspectRowsWarning):
                model = nsmfast.NARX.fit(*train).model
            ratios.append(rms(model(Q) - truth) / rms(linear(X, labels)(Q) - truth))
            insides.append(band(model, Q, truth)[0])
        errors = f"{np.exp(np.log(ratios).mean()):.2f}×", f"{max(ratios):.2f}×"
        held = f"{np.median(insides):.1%}", f"{min(insides):.1%}"
        table.add(f"{length:,}", str(len(ratios)), *errors, *held)
    return table


def tables() -> Iterator[Table]:
    """Run this suite."""
    if measured.folder():
        yield measured_data()
    yield simulated_plants()
