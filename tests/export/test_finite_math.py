"""The exported C never computes with an infinity or a NaN, so a compiler may assume that."""

import re

import numpy as np
import pytest
from compiled import FINITE_MATH, Compiled, shared_library
from oracle import awkward_case, cancelling_trend, dressed_case, sines

from nsmfast import NSM, Affine
from nsmfast._model import Bumps, Hinges, Monomials

WATCHER = """
#include <fenv.h>
void clear(void) { feclearexcept(FE_ALL_EXCEPT); }
int raised(void) { return fetestexcept(FE_OVERFLOW | FE_INVALID | FE_DIVBYZERO); }
"""
EXTREMES = [
    {"lipschitz": np.inf},
    {"lipschitz": np.inf, "limits": (None, 3), "margin": 2},
    {"lipschitz": 0, "noise": 3, "limits": (-1, None)},
    {"lipschitz": 0, "noise": 3, "exponent": 0.01, "p": np.inf},
    {"lipschitz": 1e-300, "noise": 3, "p": 3},
    {"lipschitz": 1e30, "margin": 1e20, "exponent": 0.3},
    {"lipschitz": 1e300, "baseline": Affine([30, 0], 0, (None, 1))},
    {"lipschitz": 9, "baseline": Affine([1, -1]), "shrink": 0.5, "limits": (-1e305, 1e39)},
]


@pytest.fixture(scope="module")
def watcher(tmp_path_factory):
    """Reads the processor's flags, which any operation that makes an infinity or a NaN sets."""
    folder = tmp_path_factory.mktemp("watcher")
    (folder / "watch.c").write_text(WATCHER)
    return shared_library(folder / "watch.c")


def with_the_largest_inputs(compiled, Q):
    largest = float(re.search(r"LARGEST_INPUT ([^f\n]+)", compiled.export.header.read_text())[1])
    signs = np.random.default_rng(0).choice([-1, 1], (6, Q.shape[1]))
    return np.vstack([Q, largest * signs, 1e-3 * largest * signs]).astype(compiled.dtype)


def check(model, Q, watcher, folder, dtype, compiler, method):
    """Unoptimised, no operation overflows; and assuming so changes no answer."""
    plain = Compiled(model, folder, dtype, flags=["-O0", "-ffp-contract=off"], method=method)
    Q = with_the_largest_inputs(plain, Q)
    results = np.empty((3, model.y[0].size), dtype)
    for point in Q:
        addresses = [array.ctypes.data for array in (point, *results)]
        watcher.clear()
        assert plain.function(*addresses) == 0 and not watcher.raised()
    flags = [*FINITE_MATH[compiler], "-ffp-contract=off"]
    finite = Compiled(model, folder, dtype, compiler, flags, method=method)
    band = finite(Q)
    accuracy = 1e3 * np.finfo(dtype).eps  # pow(x, 0.5) may become a square root
    np.testing.assert_allclose(band, plain(Q), accuracy, accuracy * np.abs(model.y).max())
    assert np.isfinite(band[0]).all()
    return Q, band


@pytest.mark.parametrize("compiler", FINITE_MATH)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("case", range(len(EXTREMES)))
def test_extreme_settings(case, dtype, compiler, watcher, tmp_path, random):
    X, y, Q = sines(random, 60, 2)
    model, Q = NSM(X, y, **EXTREMES[case]), np.vstack([Q, X])
    method = "tree" if (compiler == "gcc") == (dtype == "float32") else "scan"
    points, (prediction, lower, upper) = check(model, Q, watcher, tmp_path, dtype, compiler, method)
    np.testing.assert_allclose(prediction[: len(Q)], model(Q), atol=0.01)
    floor, ceiling = model.bounds(points[: len(Q)])
    if dtype == "float32":
        assert (lower[: len(Q)] <= floor).all() and (ceiling <= upper[: len(Q)]).all()
    else:
        np.testing.assert_allclose([lower[: len(Q)], upper[: len(Q)]], [floor, ceiling], 1e-9, 1e-9)


@pytest.mark.parametrize("compiler", FINITE_MATH)
@pytest.mark.parametrize("kind", [Monomials, Bumps, Hinges])
def test_trends_in_pairs(kind, compiler, watcher, tmp_path, random):
    trend, X = cancelling_trend(random, kind, 300), random.uniform(-2, 2, (30, 2))
    model = NSM(X, trend(X), 1, baseline=trend)
    check(model, np.vstack([X, 0 * X[:1]]), watcher, tmp_path, "float32", compiler, "scan")


@pytest.mark.parametrize("make", ["awkward", "dressed"])
@pytest.mark.parametrize("seed", range(12))
def test_random_models(seed, make, watcher, tmp_path):
    if make == "dressed":
        model, Q = dressed_case(seed)
    else:
        X, y, Q, settings = awkward_case(seed, most=300)
        model = NSM(X, y, **settings)
    options = list(FINITE_MATH)[seed // 2 % 2], ["scan", "tree"][seed % 2]
    check(model, Q, watcher, tmp_path, "float64", *options)
    try:
        check(model, Q, watcher, tmp_path, "float32", *options)
    except ValueError as error:
        assert make == "awkward" and "float32 cannot resolve" in str(error)
