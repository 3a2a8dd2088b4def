"""Trends in C, above all those whose coefficients cancel."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from compiled import FUSED, Compiled
from oracle import cancelling_trend, random_terms

from nsmfast import NSM, Affine, Trend
from nsmfast._model import Bumps, Hinges, Monomials
from nsmfast.export import to_c

KINDS = [Monomials, Bumps, Hinges]


def bare_model(trend, X):
    """Its band has no width, so that all of the exported one is the allowance."""
    return NSM(X, trend(X), 0, baseline=trend, origin=X[1] + 0.1, check=False)


@pytest.mark.parametrize(("kind", "size"), [*itertools.product(KINDS, [1, 30, 1e3]), (Bumps, 1e6)])
@pytest.mark.parametrize("flags", [[], FUSED])
def test_float32_encloses_closely(random, tmp_path, kind, size, flags):
    X = random.uniform(-2, 2, (100, 2))
    model = bare_model(cancelling_trend(random, kind, size), X)
    compiled, spread = Compiled(model, tmp_path, "float32", flags=flags), np.ptp(model.y)
    Q = np.vstack(
        [X, X * np.geomspace(1, 1e12, 100)[:, None], X * np.geomspace(1, 500, 100)[:, None]]
    )
    _, floor, ceiling = compiled(Q)
    for points in (Q, Q.astype("f4")):
        low, high = model.bounds(points)
        assert (floor <= low).all() and (high <= ceiling).all()
    assert (ceiling - floor)[:100].max() < 0.01 * spread
    source = compiled.export.source.read_text()
    assert size == 30 or f"#define NSM_PAIRS {int(size > 1)}" in source
    assert [f"#define NSM_{each.noun.upper()}S 1" in source for each in KINDS].count(True) == 1


def test_rounding_far_below_the_noise_needs_no_pairs_with_one_sample(random, tmp_path):
    trend, X = cancelling_trend(random, Hinges, 1), np.zeros((1, 2))
    export = to_c(NSM(X, trend(X), 0, noise=0.05, baseline=trend), tmp_path, dtype="float32")
    assert "#define NSM_PAIRS 0" in export.source.read_text()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_groups_without_terms_or_coordinates(random, tmp_path, dtype):
    X, nothing = random.normal(size=(9, 2)), np.empty((0, 2))
    groups = [
        Hinges(X[0], nothing, [], []),
        Bumps(X[0], np.eye(2), nothing, True, []),
        Bumps(X[0], nothing, np.empty((1, 0)), False, [3]),
        Monomials(X[0], nothing, [[-1, -1, -1]], [4]),
    ]
    model = bare_model(Trend(Affine([1, 0]), [groups]), X)
    np.testing.assert_allclose(Compiled(model, tmp_path, dtype)(X)[0], X[:, 0] + 7, rtol=1e-5)


def test_what_even_pairs_cannot_resolve_is_refused(random, tmp_path):
    X, bumps = random.uniform(-2, 2, (50, 2)), random_terms(random, Bumps, 2, 5)
    far = Trend(Affine([1, 0]), [[replace(bumps, points=1e40 * bumps.points)]])
    for trend in (cancelling_trend(random, Bumps, 1e13), far):
        with pytest.raises(ValueError, match="float"):
            to_c(bare_model(trend, X), tmp_path, dtype="float32")
