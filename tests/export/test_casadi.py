"""Smoothed models in CasADi."""

import casadi
import numpy as np
import pytest
from compiled import shared_library
from oracle import NORMS, dressed_case, sines

from nsmfast import NSM, Affine
from nsmfast.export import to_casadi


def band(model, Q):
    return np.array([model(Q), *model.bounds(Q)])


def derivatives(smooth):
    x = casadi.SX.sym("x", smooth.model.X.shape[1])
    hessian, gradient = casadi.hessian(to_casadi(smooth)(x)[0][0], x)
    return casadi.Function("derivatives", [x], [gradient, hessian])


@pytest.mark.parametrize("seed", range(30))
def test_casadi_agrees_and_its_derivatives_are_those_of_the_values(seed):
    model, Q = dressed_case(seed, samples=25, queries=4)
    Q, smooth = np.vstack([Q, model.X[:3]]), model.smoothed(0.5)
    values = np.array(to_casadi(smooth)(Q.T)).swapaxes(1, 2)
    np.testing.assert_allclose(values.reshape(band(smooth, Q).shape), band(smooth, Q), atol=1e-11)
    function, inputs = derivatives(smooth), Q.shape[1]
    for q in Q:
        gradient, hessian = map(np.array, function(q))
        moves = 1e-8 * np.eye(inputs)
        ahead, behind = (smooth(q + s * moves).reshape(inputs, -1)[:, 0] for s in (1, -1))
        ours = smooth.gradient(q[np.newaxis]).reshape(-1, inputs)[0]
        np.testing.assert_allclose(ours, gradient[:, 0], atol=1e-8)
        np.testing.assert_allclose(ours, (ahead - behind) / 2e-8, atol=1e-4)
        ahead, behind = (np.array(function((q + s * moves).T)[0]) for s in (1, -1))
        np.testing.assert_allclose(
            hessian, (ahead - behind) / 2e-8, atol=1e-3 * (1 + abs(hessian).max())
        )


@pytest.mark.parametrize("p", [*NORMS, 400])
def test_second_derivatives_are_continuous_through_every_kink(p):
    """At the origin both samples tie, as do both coordinates, and both clips begin."""
    law = Affine([1, 1], limits=(0, 5))
    model = NSM([[1, 1], [-1, -1]], [2, 0], 1, p=p, baseline=law, shrink=0.5, limits=(0, 9))
    function = derivatives(model.smoothed(1))
    for kink in ([0, 0], [1, 1], [1, 0]):
        at, *beside = (
            np.array(function(kink + h * np.array([1, 0.3]))[1]) for h in (0, 1e-9, -1e-9)
        )
        np.testing.assert_allclose(beside, [at, at], atol=1e-4)


@pytest.mark.parametrize("lipschitz", [1e8, 1e17, 1e100])
def test_a_loose_constant_keeps_the_labels(lipschitz):
    smooth = NSM([0, 1], [0.1, 0.7], lipschitz).smoothed(1e-6)
    assert float(to_casadi(smooth)(0.25)[0]) == pytest.approx(0.1, abs=1e-6)


def test_a_tiny_tolerance_does_not_overflow(random):
    X, y, Q = sines(random, 30, 2)
    function = derivatives(NSM(X, y, 2, limits=(-1, 1)).smoothed(1e-100))
    assert all(np.isfinite(np.array(part)).all() for part in function(np.vstack([X, Q]).T))


def test_mx_and_code_generation(tmp_path, monkeypatch):
    smooth, x = NSM([[0, 0], [4, 0]], [0, 2], 1).smoothed(), casadi.MX.sym("x", 2)
    function = to_casadi(smooth, "plant")
    hessian = casadi.Function("h", [x], [casadi.hessian(function(x=x)["prediction"], x)[0]])
    np.testing.assert_allclose(hessian([1, 1]), derivatives(smooth)([1, 1])[1], atol=1e-12)
    monkeypatch.chdir(tmp_path)
    shared_library(tmp_path / function.generate())
    generated = casadi.external("plant", "./plant.so")
    np.testing.assert_allclose(np.ravel(generated([1, 1])), band(smooth, [1, 1]), atol=1e-12)


def test_refusals(random):
    model = NSM([0, 1], [0, 1], 2)
    with pytest.raises(ValueError, match=r"model\.smoothed\(\)"):
        to_casadi(model)
    with pytest.raises(ValueError, match=r"at most 5,000.*nsmfast\.thin"):
        to_casadi(NSM(*sines(random, 5001, 1)[:2], 2).smoothed())
