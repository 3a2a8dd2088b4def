"""Constants from data, against all pairs."""

import numpy as np
import pytest
from oracle import NORMS, POINTS, distances, sines, slopes

import nsmfast
from nsmfast import NSM, FalsifiedError, smallest_lipschitz, smallest_noise, steepest_pair


@pytest.mark.parametrize("exponent", [1, 0.5])
@pytest.mark.parametrize("p", NORMS)
def test_agree_with_all_pairs(p, exponent, instruction_set, random):
    metric = {"p": p, "exponent": exponent}
    for samples, inputs, noise in [(2, 1, 0), (400, 3, 0), (400, 2, 0.05), (150, 15, 0.2)]:
        X, y, _ = sines(random, samples, inputs)
        y += random.uniform(-0.1, 0.1, samples)
        table = slopes(X, y, p, exponent, noise)
        least = smallest_lipschitz(X, y, noise, **metric)
        assert least == pytest.approx(table.max(), rel=1e-14)
        assert steepest_pair(X, y, noise, **metric) == divmod(table.argmax(), samples)
        excess = np.abs(y[:, None] - y) - least / 2 * distances(X, X, p, exponent)
        assert smallest_noise(X, y, least / 2, **metric) == pytest.approx(excess.max() / 2)
        NSM(X, y, least, noise=noise, **metric)
        NSM(X, y, least / 2, noise=smallest_noise(X, y, least / 2, **metric), **metric)
        with pytest.raises(FalsifiedError) as caught:
            NSM(X, y, least * (1 - 1e-9), noise=noise, **metric)
        assert caught.value.lipschitz == least


@pytest.mark.parametrize("kind", [kind for kind in POINTS if kind not in ("tiny", "huge")])
def test_agree_with_all_pairs_on_awkward_points(kind, random):
    X = POINTS[kind](random, 900, 3)
    for y in (X @ [1, -2, 0.5], np.sin(X[:, 1]), random.normal(size=len(X))):
        assert smallest_lipschitz(X, y) == slopes(X, y).max()


def test_weights_baseline_and_outputs(random):
    X, y, _ = sines(random, 300, 3)
    weights, gain = random.normal(size=(2, 3, 3)), random.normal(size=(2, 3))
    options = {"weights": weights, "baseline": nsmfast.Affine(gain, 1)}
    labels = np.c_[y, y**2]
    tables = [slopes(X @ weights[k].T, labels[:, k] - X @ gain[k], noise=k) for k in range(2)]
    least = smallest_lipschitz(X, labels, [0, 1], **options)
    np.testing.assert_allclose(least, [table.max() for table in tables])
    pairs = steepest_pair(X, labels, [0, 1], **options)
    np.testing.assert_array_equal(pairs, [divmod(table.argmax(), 300) for table in tables])
    np.testing.assert_allclose(smallest_noise(X, labels, least, **options), [0, 1], atol=1e-12)


def test_degenerate_data():
    assert smallest_lipschitz([3], [1]) == smallest_lipschitz([1, 2], [5, 5]) == 0
    assert smallest_lipschitz([0, 0, 1], [0, 0.2, 1]) == np.inf
    assert smallest_noise([0, 0, 1], [0, 0.2, 1], np.inf) == 0.1
    assert smallest_noise([0, 1, 2], [1, 0, 3], 0) == 1.5
    assert steepest_pair([0, 1, 2], [1, 0, 3], noise=2) == (1, 2)
    assert smallest_lipschitz([0, 1e250], [0, 1e-100]) > 0
    with pytest.raises(ValueError, match="two samples"):
        steepest_pair([3], [1])


@pytest.mark.parametrize("inputs", [1, 2, 4])
def test_exactly_linear_data(inputs, random):
    X, gain = random.uniform(0, 10, (60_000, inputs)), random.normal(size=inputs)
    least = smallest_lipschitz(X, X @ gain)
    assert least == pytest.approx(np.linalg.norm(gain), rel=1e-4)
    order = random.permutation(len(X))
    NSM(X[order], (X @ gain)[order], least)
    NSM(np.round(X * 64), np.round(X[:, 0] * 64), 1)


def test_the_curve_is_the_edge_of_the_unfalsified_region(random):
    X, y, _ = sines(random, 200, 2)
    X[1] = X[0]
    curve = nsmfast.lipschitz_curve(X, y)
    assert curve.noise[0] == abs(y[1] - y[0]) / 2 and curve.lipschitz[-1] == 0
    assert np.isfinite(curve.lipschitz).all() and (np.diff(curve.lipschitz) <= 0).all()
    expected = [slopes(X, y, noise=noise).max() for noise in curve.noise]
    np.testing.assert_allclose(curve.lipschitz, expected, rtol=1e-14)
    given = nsmfast.lipschitz_curve(X, np.c_[y, 2 * y], [0, 1.9])
    assert given.lipschitz.tolist() == [
        [np.inf] * 2,
        [slopes(X, k * y, noise=1.9).max() for k in (1, 2)],
    ]
