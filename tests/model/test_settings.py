"""Weights, baseline, margin, shrink and limits, against the formulas in numpy."""

import numpy as np
import pytest
from oracle import dressed_case, formulas, sines

from nsmfast import NSM, Affine, smallest_lipschitz


@pytest.mark.parametrize("seed", range(30))
def test_every_mix_of_settings_agrees_with_numpy(seed, method):
    model, Q = dressed_case(seed, method=method)
    result = model.evaluate(Q)
    found = [result.prediction, result.floor, result.ceiling]
    np.testing.assert_allclose(found, formulas(model, Q), atol=1e-9)
    np.testing.assert_array_equal([model(q) for q in Q[:5].squeeze()], result.prediction[:5])
    assert (result.floor <= result.prediction).all() and (result.prediction <= result.ceiling).all()


def test_an_affine_baseline_is_least_squares_and_is_kept(random):
    X, y, Q = sines(random, 200, 3)
    model = NSM(X, y, 5, baseline="affine", weights=[1, 2, 3])
    plane = np.linalg.lstsq(np.c_[X, np.ones(len(X))], y, rcond=None)[0]
    np.testing.assert_allclose([*model.baseline.gain, model.baseline.offset], plane)
    for derived in (model.replace(lipschitz=6), model.with_samples(Q, np.sin(Q).sum(axis=1))):
        assert derived.baseline == model.baseline and derived.weights.tolist() == [1, 2, 3]


def test_a_large_offset_costs_no_digits(random):
    X, Q = random.integers(0, 1024, (2, 100, 2)) / 64
    y, weights = np.sin(X).sum(axis=1), [[0.3, 0.1], [0.0, 0.7]]
    near, far = (
        NSM(X + shift, y, 9, weights=weights, baseline=Affine([0.25, 0], -shift / 4))(Q + shift)
        for shift in (0, 2.0**40)
    )
    np.testing.assert_array_equal(near, far)


def test_a_margin_moves_the_bounds_and_their_rows_alone(method, random):
    X, y, Q = sines(random, 300, 2)
    plain = NSM(X, y, 1.5, noise=0.01, method=method)
    careful, loose = plain.replace(margin=2), plain.replace(lipschitz=3, noise=0.02)
    np.testing.assert_array_equal(careful(Q), plain(Q))
    for name in ("floor", "ceiling", "floor_index", "ceiling_index"):
        np.testing.assert_array_equal(*(getattr(m.evaluate(Q), name) for m in (careful, loose)))


def test_constants_from_data_use_the_weights_and_the_baseline(random):
    X, y, _ = sines(random, 300, 2)
    weights, gain = np.array([[2, 1], [0, 0.5]]), np.array([0.3, -1])
    found = smallest_lipschitz(X, y, weights=weights, baseline=Affine(gain))
    assert found == pytest.approx(smallest_lipschitz(X @ weights.T, y - X @ gain), rel=1e-10)
