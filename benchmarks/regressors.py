"""The regressors that the default fit is compared with. Each takes rows and one output."""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from mapie.regression import CrossConformalRegressor
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sysidentpy.basis_function import Polynomial
from sysidentpy.model_structure_selection import FROLS
from sysidentpy.parameter_estimation import LeastSquares

GAUSSIAN_TUNING_ROWS = 800
GAUSSIAN_ROWS = 4000
MOST_TERMS = 20
Predict = Callable[[np.ndarray], np.ndarray]
Fit = Callable[[np.ndarray, np.ndarray], Predict]

# A free run asks for one row at a time, where scikit-learn's checks cost more than its answer.
# So most of these evaluate the fitted model themselves.


def linear(X: np.ndarray, y: np.ndarray) -> Predict:
    """Fit by least squares; on lagged rows, this is ARX."""
    fitted = LinearRegression().fit(X, y)
    return lambda Q: Q @ fitted.coef_ + fitted.intercept_


def neighbours(X: np.ndarray, y: np.ndarray) -> Predict:
    """Fit k-NN on standardised inputs, weighted by distance, with k chosen on folds."""
    spread = X.std(axis=0)
    search = GridSearchCV(KNeighborsRegressor(weights="distance"), {"n_neighbors": [1, 2, 5, 10]})
    ranks = range(1, search.fit(X / spread, y).best_params_["n_neighbors"] + 1)
    tree = KDTree(X / spread)

    def predict(Q: np.ndarray) -> np.ndarray:
        distances, nearest = tree.query(Q / spread, ranks)
        weights = 1 / np.maximum(distances, np.finfo(float).eps)
        return (weights * y[nearest]).sum(axis=1) / weights.sum(axis=1)

    return predict


def gaussian_process(X: np.ndarray, y: np.ndarray) -> Predict:
    """Tune a length for each input and a noise on some random rows, then learn from more."""
    rows = np.random.default_rng(0).permutation(len(X))[:GAUSSIAN_ROWS]
    spread, centre, scale = X.std(axis=0), y.mean(), y.std()
    inputs, labels = X[rows] / spread, (y[rows] - centre) / scale
    kernel = ConstantKernel() * RBF(np.ones(X.shape[1])) + WhiteKernel(1e-2, (1e-10, 10))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        few = slice(GAUSSIAN_TUNING_ROWS)
        kernel = GaussianProcessRegressor(kernel).fit(inputs[few], labels[few]).kernel_
    variance = kernel.k1.k1.constant_value
    rounding = len(rows) * np.finfo(float).eps * variance  # keeps the kernel positive definite
    fitted = GaussianProcessRegressor(kernel, alpha=rounding, optimizer=None).fit(inputs, labels)
    heights = scale * variance * fitted.alpha_
    lengths = spread * kernel.k1.k2.length_scale
    samples = X[rows] / lengths
    return lambda Q: centre + np.exp(-cdist(Q / lengths, samples, "sqeuclidean") / 2) @ heights


def boosting(X: np.ndarray, y: np.ndarray) -> Predict:
    """Fit boosted trees to what least squares leaves; alone, they lose far more on series."""
    plane = linear(X, y)
    trees = HistGradientBoostingRegressor(random_state=0).fit(X, y - plane(X))
    return lambda Q: plane(Q) + trees.predict(Q)


def polynomial(X: np.ndarray, y: np.ndarray, degree: int) -> Predict:
    """Fit SysIdentPy's polynomial NARX: terms by FROLS, and their number by AIC.

    It has neither lag 0 nor a second output, so each column is passed as an input of lag 1.
    """
    model = FROLS(
        xlag=[[1]] * X.shape[1],
        model_type="NFIR",
        basis_function=Polynomial(degree),
        estimator=LeastSquares(),
        n_info_values=MOST_TERMS,
    )
    with warnings.catch_warnings(action="ignore"):  # of rank, and of fewer terms than the most
        model.fit(X=np.vstack([X, X[-1]]), y=np.r_[y[0], y][:, None])
    # A factor's code is 0 for the constant, 2001 for the first input, 3001 for the second, ...
    factors, weights = np.maximum(model.final_model // 1000 - 1, 0), model.theta.ravel()
    return lambda Q: np.column_stack([np.ones(len(Q)), Q])[:, factors].prod(axis=2) @ weights


def conformal_boosting(X: np.ndarray, y: np.ndarray, Q: np.ndarray, coverage: float) -> np.ndarray:
    """Return MAPIE's low and high around `boosting`, calibrated on five folds."""
    plane, trees = linear(X, y), HistGradientBoostingRegressor(random_state=0)
    mapie = CrossConformalRegressor(trees, coverage, method="base", random_state=0)
    _, ends = mapie.fit_conformalize(X, y - plane(X)).predict_interval(Q, None)
    return plane(Q) + ends[:, :, 0].T


FOR_TABLES: dict[str, Fit] = {
    "linear": linear,
    "k-NN": neighbours,
    "Gaussian process": gaussian_process,
    "boosting": boosting,
}
FOR_SERIES: dict[str, Fit] = FOR_TABLES | {
    f"SysIdentPy, degree {degree}": partial(polynomial, degree=degree) for degree in (2, 3)
}
