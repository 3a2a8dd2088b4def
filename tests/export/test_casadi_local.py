"""The local CasADi function: its enclosure, its closeness, and later models."""

import casadi
import numpy as np
import pytest
from oracle import dressed_case, features, formulas, random_terms, random_trend, sines

from nsmfast import NARX, NSM, Affine, Trend, load
from nsmfast._model import Bumps, Hinges, Monomials
from nsmfast.export import to_c, to_casadi, to_casadi_local


def band(plant, Q, data):
    """The prediction, the floor and the ceiling, (3, n, k)."""
    return np.array([each.full().T for each in plant.function(Q.T.copy(), data.T)])


def exact(model, Q):
    return np.reshape([model(Q), *model.bounds(Q)], (3, len(Q), -1))


@pytest.mark.parametrize("seed", range(60))
def test_any_data_enclose_the_model_everywhere(seed, random):
    model, Q = dressed_case(seed)
    plant = to_casadi_local(model, samples=[1, 5, 32, 80][seed % 4])
    data = plant.data(Q)
    assert data.shape == (len(Q), plant.size) and np.isfinite(data).all()
    for reach in (0, 1e-6, 0.01, 0.3, 3, 1e4):
        points = Q + reach * random.normal(size=Q.shape)
        soft, hard = band(plant, points, data), exact(model, points)
        assert np.isfinite(soft).all()
        assert (soft[1] <= hard[1]).all() and (hard[2] <= soft[2]).all()


@pytest.mark.parametrize("seed", range(30))
def test_it_follows_the_model_near_its_point(seed, random):
    model, Q = dressed_case(seed, samples=300)
    plant, points = to_casadi_local(model), Q + 1e-3 * random.normal(size=Q.shape)
    expected = np.reshape(formulas(model, points), (3, len(Q), -1))
    errors = np.abs(band(plant, points, plant.data(Q)) - expected)
    assert (errors <= model.smoothed().deviations).all()


@pytest.mark.parametrize("count", [1, 6])
@pytest.mark.parametrize("kind", [Monomials, Bumps, Hinges])
def test_the_remainder_holds_for_a_bare_trend(kind, count, random):
    """With one sample and L = 0, no cone can hide a wrong derivative or constant."""
    plant = to_casadi_local(NSM([[0, 0]], [0], 0, weights=np.zeros((2, 2))), samples=1)
    for _ in range(25):
        group = random_terms(random, kind, 2, count)
        trend = Trend(Affine([0, 0]), [[group]])
        # Two labels that differ by little make the smoothing slight.
        X = np.array([[0, 0], [0, 1e-9]])
        model = NSM(X, trend(X) + np.array([0, 1e-12]), 0, noise=1e-10, baseline=trend)
        Q = random.normal(size=(200, 2))
        points = Q + 10 ** random.uniform(-3, 0.5, (200, 1)) * random.normal(size=Q.shape)
        _, floor, ceiling = band(plant, points, plant.data(Q, model=model))[..., 0]
        values = features(group, points) @ group.coefficients
        assert (floor <= values).all() and (values <= ceiling).all()
        _, floor, ceiling = band(plant, Q + 1e-5, plant.data(Q, model=model))
        assert (ceiling - floor).max() < 1e-8


def test_a_later_model_may_differ_in_all_but_its_norm(random):
    X, y, Q = sines(random, 200, 2)
    plant = to_casadi_local(NSM(X[:3], y[:3], 2, weights=[[1, 1]], check=False))
    later = NSM(
        X,
        y,
        40,
        noise=0.1,
        weights=[1, 2],
        baseline=random_trend(random, 2, 1),
        margin=1.3,
        shrink=0.5,
        limits=(-1.5, None),
        domain=[(0, 10), (-np.inf, 10)],
        check=False,
    )
    data = plant.data(Q, model=later)
    np.testing.assert_array_equal(data, to_casadi_local(later).data(Q))
    tolerance = later.smoothed().max_deviation
    np.testing.assert_allclose(band(plant, Q, data), exact(later, Q), atol=tolerance)
    for other, message in [
        (NSM(X, y, 9, p=1), "p=1, not 2"),
        (NSM(X[:, :1], y, 9, check=False), "inputs=1, not 2"),
        (NSM(X, y, 9, weights=np.ones((3, 2)), check=False), "3 rows of weights"),
        (NSM(X, y, np.inf), "lipschitz=inf"),
    ]:
        with pytest.raises(ValueError, match=message):
            plant.data(Q, model=other)


@pytest.mark.parametrize("seed", range(12))
def test_second_derivatives_are_finite_at_samples_and_centres(seed):
    model, _ = dressed_case(seed)
    plant = to_casadi_local(model, samples=4)
    x, data = casadi.SX.sym("x", model.X.shape[1]), casadi.SX.sym("data", plant.size)
    total = casadi.sum1(casadi.vertcat(*plant.function(x, data)))
    slopes = casadi.Function(
        "f", [x, data], [*casadi.hessian(total, x), casadi.gradient(total, data)]
    )
    assert all(each.is_regular() for each in slopes(model.X.T.copy(), plant.data(model.X).T))


def test_shapes_and_refusals(random):
    X, y, _ = sines(random, 20_000, 2)
    model = NSM(X, y, 2)
    plant = to_casadi_local(model)
    assert plant.data([1, 2]).shape == (plant.size,)
    assert plant.data(np.ones((0, 2))).shape == (0, plant.size)
    data = plant.data(X[:600].reshape(2, 300, 2))
    np.testing.assert_allclose(data[1, 299], plant.data(X[599]), rtol=1e-12)
    with pytest.raises(ValueError, match="samples"):
        to_casadi_local(model, samples=0)
    with pytest.raises(ValueError):
        plant.data([1, np.nan])
    with pytest.raises(TypeError, match="before smoothing"):
        to_casadi_local(model.smoothed())


def test_noise_widens_the_default_smoothing(random):
    X, y, _ = sines(random, 200, 2)
    sharp, noisy, noisier = (
        NSM(X, y, 2, noise=share * y.std()).smoothed().max_deviation for share in (0, 0.5, 7)
    )
    assert sharp == pytest.approx(0.01 * y.std() * (1 + np.log(200)))
    assert (noisy, noisier) == pytest.approx((5 * sharp, 10 * sharp))


def test_a_smoothed_narx(random, tmp_path):
    u, y = random.uniform(-1, 1, 120), np.zeros(120)
    for t in range(1, 120):
        y[t] = 0.7 * np.sin(y[t - 1]) + u[t - 1] + random.uniform(-0.01, 0.01)
    narx = NARX.fit(u, y, 1, 1)
    smooth, model = narx.smoothed(0.2), narx.model.smoothed(0.2)
    rows, run = narx.rows(u, y), smooth.simulate(u, y[:1])
    np.testing.assert_array_equal(smooth.predict(u, y)[1:], model(rows))
    np.testing.assert_array_equal(smooth.bounds(u, y)[1][1:], model.bounds(rows)[1])
    np.testing.assert_array_equal(run[1:], model(narx.rows(u, run)))
    np.testing.assert_array_equal(smooth.simulate_many([u, -u], y[:1])[0], run)
    assert (run != narx.simulate(u, y[:1])).any()
    smooth.save(tmp_path / "smooth.nsm")
    np.testing.assert_array_equal(load(tmp_path / "smooth.nsm").simulate(u, y[:1]), run)
    np.testing.assert_allclose(to_casadi(smooth)(rows.T)[0].full()[0], model(rows), atol=1e-9)
    with pytest.raises(ValueError, match=r"model\.smoothed\(\)"):
        to_casadi(narx)
    for call in (
        lambda: smooth.forecast(u, y[:1]),
        lambda: smooth.interval(u, y),
        lambda: smooth.replace(margin=2),
        lambda: to_c(smooth, tmp_path),
    ):
        with pytest.raises(TypeError, match="before smoothing"):
            call()
