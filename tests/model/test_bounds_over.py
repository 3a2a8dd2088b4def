"""The floor and the ceiling over boxes."""

import itertools

import numpy as np
import pandas as pd
import pytest
from oracle import NORMS, awkward_case, dressed_case, formulas, sines

from nsmfast import NSM


def points_in(random, low, high, count=30):
    """The corners of each box and points within it, (points, boxes, d)."""
    corners = list(itertools.product([0, 1], repeat=low.shape[1]))[:64]
    shares = np.vstack([corners, random.random((count, low.shape[1]))])[:, np.newaxis]
    return np.clip(low * (1 - shares) + high * shares, low, high)


def test_a_known_answer():
    model = NSM([0, 4], [0, 2], 1, noise=0.5)
    assert model.bounds_over(1, 2) == pytest.approx((-1.5, 2.5))
    assert model.bounds_over([], [])[0].shape == (0,)
    assert model.replace(lipschitz=0, noise=1).bounds_over(-9, 9) == pytest.approx((1, 1))
    loose = model.replace(lipschitz=np.inf)
    assert loose.bounds_over(0, 1e-9) == (-np.inf, np.inf)
    assert loose.bounds_over(4, 4) == pytest.approx((1.5, 2.5))
    fenced = model.replace(domain=[(0, 4)], limits=(None, 9))
    assert fenced.bounds_over(3, 4.1) == (-np.inf, 9)
    assert fenced.bounds_over(3, 4) == pytest.approx((0.5, 3.5))


@pytest.mark.parametrize("smoothed", [False, True])
@pytest.mark.parametrize("seed", range(45))
def test_every_kind_of_model_is_enclosed_and_a_point_gives_its_bounds(seed, smoothed, random):
    plain, Q = dressed_case(seed)
    model = plain.smoothed() if smoothed else plain
    np.testing.assert_allclose(model.bounds_over(Q, Q), model.bounds(Q), 1e-11, 1e-11)
    high = Q + random.random(Q.shape) * 10 ** random.uniform(-16, 0.5, (len(Q), 1))
    floor, ceiling = model.bounds_over(Q, high)
    points = points_in(random, Q, high)
    below, above = model.bounds(points)
    assert (floor <= below).all() and (above <= ceiling).all()
    _, below, above = formulas(plain, points[-1])
    assert (floor <= below + 1e-13).all() and (above <= ceiling + 1e-13).all()


@pytest.mark.parametrize("seed", range(150))
def test_awkward_numbers_are_enclosed(seed, random):
    X, y, Q, settings = awkward_case(seed, most=600)
    model = NSM(X, y, **settings)
    other = np.where(random.random((len(Q), 1)) < 0.5, Q[::-1], np.nextafter(Q, 0))
    low, high = np.minimum(Q, other), np.maximum(Q, other)
    floor, ceiling = model.bounds_over(low, high)
    below, above = model.bounds(points_in(random, low, high, 5))
    assert (floor <= below).all() and (above <= ceiling).all()


@pytest.mark.parametrize("exponent", [1, 0.6])
@pytest.mark.parametrize("p", NORMS)
def test_the_index_finds_the_best_cone_on_any_threads(p, exponent, random):
    X, y, Q = sines(random, 2500, 3, 200)
    weights, radii = np.array([1, 2, 0.5]), random.random(Q.shape) ** 3
    model = NSM(X[:2400], y[:2400], 9, p=p, exponent=exponent, weights=weights, margin=1.5)
    model = model.with_samples(X[2400:], y[2400:])
    gaps = weights * (np.abs(Q[:, np.newaxis] - X) + radii[:, np.newaxis])
    rise = 1.5 * 9 * np.linalg.norm(gaps, p, axis=-1) ** exponent
    found = model.bounds_over(Q - radii, Q + radii, threads=1)
    np.testing.assert_allclose(found, ((y - rise).max(axis=1), (y + rise).min(axis=1)), 0, 1e-10)
    np.testing.assert_array_equal(found, model.bounds_over(Q - radii, Q + radii, threads=2))


def test_corners_are_read_as_queries(random):
    X, y, _ = sines(random, 30, 2)
    model = NSM(pd.DataFrame(X, columns=["a", "b"]), np.c_[y, -y], 2)
    assert model.bounds_over(np.zeros((4, 5, 2)), np.ones((4, 5, 2), int))[0].shape == (4, 5, 2)
    by_name = model.bounds_over(pd.Series({"b": 2, "a": 1}), pd.Series({"b": 4, "a": 3}))
    np.testing.assert_array_equal(by_name, model.bounds_over([1, 2], [3, 4]))
    for low, high, message in (
        ([0, 2], [1, 1], "low is above high in row 0, column 'b'"),
        ([0, 0], [1, np.nan], "high"),
        ([0, 0, 0], [1, 1], "low has shape"),
        ([[0, 0]] * 2, [[1, 1]] * 3, "a corner for each box"),
    ):
        with pytest.raises(ValueError, match=message):
            model.bounds_over(low, high)
