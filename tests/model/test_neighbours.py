"""The k nearest samples, and the mean of their labels."""

import numpy as np
import pytest
from oracle import NORMS, sines
from sklearn.neighbors import KNeighborsRegressor

from nsmfast import NSM


@pytest.mark.parametrize("p", NORMS)
def test_neighbours_agree_with_scikit_learn(p, method, random):
    X, y, Q = sines(random, 1200, 3)
    model = NSM(X, np.c_[y, y**2], 99, p=p, method=method, weights=[1, 2, 0.5])
    for k in (1, 2, 10, 1200):
        peer = KNeighborsRegressor(k, p=p).fit(X * model.weights, model.y)
        lengths, rows = peer.kneighbors(Q * model.weights)
        np.testing.assert_allclose(model.neighbors(Q, k)[0], lengths, rtol=1e-9)
        np.testing.assert_allclose(model.predict_knn(Q, k), peer.predict(Q * model.weights))
        if k <= 10:
            np.testing.assert_array_equal(model.neighbors(Q, k)[1], rows)


def test_shapes_and_refusals_of_neighbours(random):
    X, y, Q = sines(random, 20, 2)
    model = NSM(X, y, 2)
    assert model.neighbors(Q[0], 3)[1].shape == (3,) and np.isscalar(model.predict_knn(Q[0]))
    assert model.neighbors(Q[:0], 3)[0].shape == (0, 3)
    for k in (0, 21, 1.5):
        for call in (model.neighbors, model.predict_knn):
            with pytest.raises((ValueError, TypeError), match="k must be"):
                call(Q, k)
    apart = NSM(X, np.c_[y, y], np.inf, weights=[[[1, 0]], [[0, 1]]])
    with pytest.raises(ValueError, match="one metric"):
        apart.neighbors(Q, 1)
    np.testing.assert_array_equal(apart.predict_knn(Q), apart.predict(Q))
