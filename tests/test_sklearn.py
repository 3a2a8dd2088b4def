import numpy as np
import pytest
from oracle import sines
from sklearn.model_selection import GridSearchCV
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
