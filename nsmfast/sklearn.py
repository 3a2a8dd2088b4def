"""A scikit-learn estimator. Importing this module imports scikit-learn."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arrays import is_in_range
from nsmfast._base.extras import optional
from nsmfast._base.plain_frames import plain_values
from nsmfast._base.tables import is_labelled, read_new_table
from nsmfast.fitting import fit

if not TYPE_CHECKING:
    optional("sklearn")

from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data


class NSMRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """`nsmfast.fit` as a scikit-learn regressor, with bounds and intervals.

    Parameters
    ----------
    lipschitz, noise, weights, baseline, margin, shrink
        As for `nsmfast.fit`: what is left at its default is chosen from the data.
    p, exponent, limits, method, folds, drop_suspects, progress
        As for `nsmfast.fit`.

    Attributes
    ----------
    model_ : NSM
        The fitted model, with its ``report`` and the columns' names.
    n_features_in_, feature_names_in_
        As for any scikit-learn estimator.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> from nsmfast.sklearn import NSMRegressor
    >>> X = np.linspace(0, 3, 100).reshape(-1, 1)
    >>> pipeline = make_pipeline(StandardScaler(), NSMRegressor()).fit(X, np.sin(X[:, 0]))
    >>> print(pipeline.predict([[0.5], [1.5]]).round(2))
    [0.48 1.  ]
    """

    def __init__(
        self,
        lipschitz: Any = None,
        *,
        noise: Any = None,
        weights: Any = "auto",
        baseline: Any = "auto",
        margin: Any = None,
        shrink: Any = None,
        p: float = 2,
        exponent: float = 1,
        limits: Any = None,
        method: str = "auto",
        folds: Any = None,
        drop_suspects: bool = True,
        progress: bool | None = None,
    ) -> None:
        self.lipschitz = lipschitz
        self.noise = noise
        self.weights = weights
        self.baseline = baseline
        self.margin = margin
        self.shrink = shrink
        self.p = p
        self.exponent = exponent
        self.limits = limits
        self.method = method
        self.folds = folds
        self.drop_suspects = drop_suspects
        self.progress = progress

    def fit(self, X: ArrayLike, y: ArrayLike, folds: ArrayLike | None = None) -> Self:
        """Choose the settings that were not given, and build the model.

        Rows with the same label in ``folds``, such as those of one experiment, are held out
        together while the settings are chosen. In a cross-validation, pass
        ``params={"folds": labels}``, so that scikit-learn splits the labels along with the rows.

        Examples
        --------
        >>> import numpy as np
        >>> from nsmfast.sklearn import NSMRegressor
        >>> X = np.linspace(0, 3, 100).reshape(-1, 1)
        >>> experiments = np.arange(100) % 4
        >>> regressor = NSMRegressor().fit(X, np.sin(X[:, 0]), folds=experiments)
        >>> print(regressor.model_.predict(0.5).round(2))
        0.48
        """
        if is_labelled(X):  # our messages name the faulty cell
            read_new_table("X", X).finite("X")
        points, labels = validate_data(self, X, y, multi_output=True, y_numeric=True)
        options = self.get_params(deep=False)
        if folds is not None:
            options["folds"] = folds
        elif np.ndim(self.folds) > 0 and len(self.folds) != len(points):
            raise ValueError(
                f"folds has {len(self.folds)} labels for {len(points)} rows. In a "
                "cross-validation, pass them as params={'folds': labels}, which it cuts to fit"
            )
        self.model_ = fit(_with_names(X, points), _with_names(y, labels), **options)
        return self

    def _queries(self, X: ArrayLike) -> Any:
        if hasattr(self, "model_") and (values := self._as_fitted(X)) is not None:
            return values
        check_is_fitted(self)
        return _with_names(X, validate_data(self, X, reset=False))

    def _as_fitted(self, X: Any) -> Any:
        """Return the values of a clean table in the form of the fit, which need no slow checks."""
        names = self.model_.input_names
        if names is None:
            values = X if type(X) is np.ndarray and X.dtype.kind in "iuf" else None
        elif hasattr(self, "feature_names_in_"):
            values = plain_values(X, names)
        else:
            return None
        if values is None or values.shape[1:] != (self.n_features_in_,) or len(values) == 0:
            return None
        in_order = names is None or tuple(X.columns) == names
        return values if in_order and is_in_range(values) else None

    def predict(self, X: ArrayLike, return_bounds: bool = False) -> Any:
        """Return the prediction; with ``return_bounds``, also the floor and the ceiling.

        A `Pipeline` passes that keyword on to its last step.

        Examples
        --------
        >>> from nsmfast.sklearn import NSMRegressor
        >>> regressor = NSMRegressor(2, noise=0, margin=1, shrink=1, weights=None, baseline=None)
        >>> regressor = regressor.fit([[0], [1], [2]], [1, 2, 1])
        >>> print(regressor.predict([[0.5]]))
        [1.5]
        >>> print(*regressor.predict([[0.5]], return_bounds=True))
        [1.5] [1.] [2.]
        """
        Q = self._queries(X)
        if not return_bounds:
            return self.model_.predict(Q)
        result = self.model_.evaluate(Q)
        return result.prediction, result.floor, result.ceiling

    def bounds(self, X: ArrayLike, measurement: bool = False) -> tuple[Any, Any]:
        """Return the floor and the ceiling, as `NSM.bounds` does.

        Examples
        --------
        >>> from nsmfast.sklearn import NSMRegressor
        >>> regressor = NSMRegressor(2, noise=0, margin=1, shrink=1, weights=None, baseline=None)
        >>> floor, ceiling = regressor.fit([[0], [1], [2]], [1, 2, 1]).bounds([[0.5], [1]])
        >>> print(floor, ceiling)
        [1. 2.] [2. 2.]
        """
        Q = self._queries(X)
        return self.model_.bounds(Q, measurement=measurement)

    def interval(self, X: ArrayLike, coverage: float = 0.95) -> tuple[Any, Any]:
        """Return a calibrated interval for a new measurement, as `NSM.interval` does.

        Examples
        --------
        >>> import numpy as np
        >>> from nsmfast.sklearn import NSMRegressor
        >>> random = np.random.default_rng(0)
        >>> X = random.uniform(0, 3, (200, 1))
        >>> regressor = NSMRegressor().fit(X, np.sin(X[:, 0]) + random.normal(0, 0.12, 200))
        >>> low, high = regressor.interval([[1.5]], coverage=0.9)
        >>> print(low.round(1), high.round(1))
        [0.8] [1.2]
        """
        Q = self._queries(X)
        return self.model_.interval(Q, coverage)


def _with_names(given: Any, validated: Any) -> Any:
    """Return labelled data as they came, since scikit-learn's checks strip the labels."""
    return given if is_labelled(given) else validated
