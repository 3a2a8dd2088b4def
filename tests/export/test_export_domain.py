"""Outside a model's domain, the exports predict as usual and bound nothing."""

import numpy as np
import pytest
from compiled import FINITE_MATH, Compiled

from nsmfast import NSM
from nsmfast.export import to_c, to_casadi

DOMAIN = np.array([(0.1, 0.7), (5, 5), (-np.inf, 2), (-np.inf, np.inf)])


def case(random, limits):
    """A model, the same with no domain, and queries on and around each end."""
    X = random.uniform([0.1, 5, -1, -1], [0.7, 5, 2, 1], (40, 4))
    y = np.sin(X[:, [0, 2]])
    settings = {"lipschitz": 3, "limits": limits, "shrink": 0.5, "baseline": "affine"}
    Q = np.repeat(X[:1], 60, axis=0) + random.normal(size=(60, 4)) * [0.01, 0, 0.01, 9]
    ends = [(column, end) for column, pair in enumerate(DOMAIN) for end in pair if abs(end) < 9]
    moves = [(column, end + step) for column, end in ends for step in (0, 1e-6, -1e-6, 3, -3)]
    for row, (column, value) in enumerate(moves):
        Q[row, column] = value
    return NSM(X, y, domain=DOMAIN, **settings), NSM(X, y, **settings), Q


def expected(plain, Q, limits):
    inside = ((DOMAIN[:, 0] <= Q) & (DOMAIN[:, 1] >= Q)).all(axis=1, keepdims=True)
    assert 10 < inside.sum() < len(Q) - 10
    low, high = limits or (-np.inf, np.inf)
    floor, ceiling = plain.bounds(Q)
    return [plain.predict(Q), np.where(inside, floor, low), np.where(inside, ceiling, high)]


@pytest.mark.parametrize("compiler", FINITE_MATH)
@pytest.mark.parametrize("limits", [None, (-2.1, np.inf), (-2.1, 2.1)])
def test_c(limits, compiler, tmp_path, random):
    model, plain, Q = case(random, limits)
    options = compiler, FINITE_MATH[compiler]
    double = Compiled(model, tmp_path, "float64", *options)
    np.testing.assert_allclose(double(Q), expected(plain, Q, limits), atol=1e-12)
    Q = Q.astype(np.float32).astype(float)
    band = Compiled(model, tmp_path, "float32", *options)(Q)
    np.testing.assert_allclose(band, expected(plain, Q, limits), atol=1e-3)
    floor, ceiling = model.bounds(Q)
    assert (band[1] <= floor).all() and (ceiling <= band[2]).all()


def test_a_domain_that_holds_no_float32_is_named(tmp_path):
    model = NSM([[0, 0.1], [1, 0.1]], [0, 1], 1, domain=[(0, 1), (0.1, 0.1)])
    with pytest.warns(UserWarning, match="input 1 holds no float"):
        to_c(model, tmp_path, dtype="float32")


@pytest.mark.parametrize("limits", [None, (-2.1, np.inf), (-2.1, 2.1)])
def test_casadi(limits, random):
    model, plain, Q = case(random, limits)
    function = to_casadi(model.smoothed(0.05))
    band = [np.array(field).T for field in function(Q.T)]
    np.testing.assert_allclose(band, expected(plain.smoothed(0.05), Q, limits), atol=1e-9)
    np.testing.assert_allclose(band[1:], model.smoothed(0.05).bounds(Q), atol=1e-9)
    np.testing.assert_array_equal(
        model.smoothed(0.05).gradient(Q), plain.smoothed(0.05).gradient(Q)
    )
