"""The least L that puts a point on a plateau."""

import numpy as np
import pytest
from oracle import awkward_case, sines

from nsmfast import NSM
from nsmfast._engine import _core
from nsmfast.analysis import plateau_threshold


@pytest.mark.parametrize("seed", range(30))
def test_neighbours_and_thresholds_on_awkward_data(seed, method):
    X, y, Q, settings = awkward_case(seed, queries=15)
    model, k = NSM(X, y, **settings, method=method), min(len(X), 2 + seed)
    gaps = (Q[:, None] - X).reshape(-1, X.shape[1])
    D = _core.distances(gaps, model.p, model.exponent).reshape(len(Q), -1)
    np.testing.assert_array_equal(model.neighbors(Q, k)[1], D.argsort(kind="stable")[:, :k])
    rise, room = (
        np.abs(y - y[D.argmin(axis=1), None]),
        (D - D.min(axis=1, keepdims=True))[..., None],
    )
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        expected = np.where(rise > 0, rise / room, 0).max(axis=1)
    np.testing.assert_allclose(plateau_threshold(model, Q), expected, rtol=1e-12)


def test_a_point_is_on_its_plateau_from_its_threshold_on(random):
    X, y, Q = sines(random, 500, 2, 20)
    model = NSM(X, y, 1, check=False, baseline="affine", weights=[1, 3], exponent=0.8)
    for point, threshold in zip(Q, plateau_threshold(model, Q), strict=True):
        assert model.replace(lipschitz=threshold * (1 + 1e-9)).evaluate(point).plateau
        assert not model.replace(lipschitz=threshold * (1 - 1e-9)).evaluate(point).plateau
