"""The band that `fit` chooses is narrow, holds new measurements, and spares the prediction."""

import numpy as np
import pytest
from oracle import rms

from nsmfast import Affine, fit, smallest_noise


def plane(random, rows, inputs=4):
    X = random.uniform(-1, 1, (rows, inputs))
    return X, X.sum(axis=1) + random.normal(0, 0.1, rows)


def share_inside(model, Q, truth):
    floor, ceiling = model.bounds(Q, measurement=True)
    return np.mean((floor <= truth) & (truth <= ceiling))


def test_without_a_shrink_it_is_near_the_narrowest_that_the_data_allow(random):
    (X, y), (Q, truth) = plane(random, 1000), plane(random, 5000)
    model = fit(X, y, shrink=0)
    metric = {"weights": model.weights, "baseline": model.baseline}

    def width(model):
        return np.mean(np.diff(model.bounds(Q, measurement=True), axis=0))

    rivals = [
        model.replace(lipschitz=L, noise=max(smallest_noise(X, y, L, **metric), 0.08))
        for L in model.lipschitz * np.geomspace(0.1, 10, 15)
    ]
    assert width(model) < min(1.0, 1.1 * min(map(width, rivals)))
    assert model.check and model.margin >= 1.1 and share_inside(model, Q, truth) > 0.99


def test_it_widens_away_from_the_data(random):
    model = fit(*plane(random, 500, inputs=1), shrink=0)
    near, far = np.diff(model.bounds([0, 3], measurement=True), axis=0)[0]
    assert far > 1.5 * near


def test_few_rows_get_an_allowance(random):
    Q, truth = plane(random, 2000, inputs=2)
    shares = [share_inside(fit(*plane(random, 25, inputs=2)), Q, truth) for _ in range(12)]
    assert np.mean(shares) > 0.98


def test_lopsided_noise_does_not_drag_the_prediction(random):
    # The narrowest bounds would centre on the middle of the noise's range, far from its mean.
    x = random.uniform(0, 1, 2000)
    y = x + random.exponential(0.1, 2000)
    model = fit(x, y, shrink=0, baseline=Affine([1], 0.1), drop_suspects=False)
    assert rms(model(x) - x - 0.1) < 0.015


@pytest.mark.parametrize("given", [{"margin": 1}, {"noise": 0.05}, {"lipschitz": 3}])
def test_the_free_constants_make_up_for_a_given_one(given, random):
    (X, y), (Q, truth) = plane(random, 400, inputs=2), plane(random, 4000, inputs=2)
    model = fit(X, y, shrink=0, **given)
    assert all(getattr(model, name) == value for name, value in given.items())
    assert share_inside(model, Q, truth) > 0.98
