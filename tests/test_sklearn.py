import numpy as np
import pandas as pd
import pytest
from oracle import sines
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from nsmfast.sklearn import NSMRegressor


@pytest.mark.filterwarnings("ignore::nsmfast.SuspectRowsWarning")  # iris has such a row
@parametrize_with_checks([NSMRegressor()])
def test_the_estimator_checks(estimator, check):
    check(estimator)


def test_a_search_over_a_pipeline_and_its_bounds(random):
    X, y, Q = sines(random, 300, 2)
    pipeline = make_pipeline(StandardScaler(), NSMRegressor())
    search = GridSearchCV(pipeline, {"nsmregressor__lipschitz": [0.01, 4, 1e6]}, cv=3).fit(X, y)
    assert search.best_params_ == {"nsmregressor__lipschitz": 4}
    scaler, regressor = search.best_estimator_
    prediction, *bounds = search.best_estimator_.predict(Q, return_bounds=True)
    np.testing.assert_array_equal(prediction, search.predict(Q))
    np.testing.assert_array_equal(bounds, regressor.bounds(scaler.transform(Q)))


def test_the_model_keeps_the_names(random):
    X = pd.DataFrame(random.random((40, 2)), columns=["a", "b"])
    model = NSMRegressor().fit(X, (X.a - 2 * X.b).rename("c")).model_
    assert (model.input_names, model.output_names) == (("a", "b"), ("c",))


def test_fold_labels_in_a_cross_validation(random):
    X, labels = random.random((60, 2)), np.arange(60) // 5
    scores = cross_val_score(NSMRegressor(), X, X[:, 0], cv=2, params={"folds": labels})
    assert scores.min() > 0.99
    with pytest.raises(ValueError, match="params="):
        cross_val_score(NSMRegressor(folds=labels), X, X[:, 0], cv=2, error_score="raise")


def test_queries_unlike_the_fit_still_meet_the_checks(random):
    X = pd.DataFrame(random.random((40, 2)), columns=["a", "b"])
    named, unnamed = (NSMRegressor().fit(each, X.a) for each in (X, X.to_numpy()))
    np.testing.assert_array_equal(named.predict(X), unnamed.predict(X.to_numpy().tolist()))
    with pytest.raises(ValueError, match="same order"):
        named.predict(X[["b", "a"]])
    for regressor, Q in ((named, X.to_numpy()), (unnamed, X)):
        with pytest.warns(UserWarning, match="feature names"):
            regressor.predict(Q)
