"""The exported C, compiled for this machine."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from compiled import FINITE_MATH, FUSED, STRICT, Compiled, run
from oracle import EPS, awkward_case, dressed_case, formulas, sines

from nsmfast import NARX, NSM, fit
from nsmfast.export import to_c
from nsmfast.sklearn import NSMRegressor

ASSEMBLER = (".", "ltmp", "lCPI", "l_")
HEADERS = ["float", "math", "stdint"]


def answers(model, Q):
    return np.array([model(Q), *model.bounds(Q)])


def assert_encloses(compiled, model, Q):
    """At the points as given, and as float32 sees them."""
    prediction, lower, upper = compiled(Q)
    assert (lower <= prediction).all() and (prediction <= upper).all()
    for points in (Q, Q.astype(np.float32)):
        floor, ceiling = model.bounds(points)
        assert (lower <= floor).all() and (ceiling <= upper).all()


@pytest.mark.parametrize("seed", range(40))
def test_every_setting(seed, tmp_path):
    model, Q = dressed_case(seed, samples=[1, 2, 70, 300][min(seed % 8, 3)], queries=150)
    Q = np.vstack([Q, model.X[:20], 1000 * Q[:10]])
    options = {"method": ["scan", "tree"][seed % 2], "compiler": ["gcc", "gcc", "clang"][seed % 3]}
    expected = formulas(model, Q)
    np.testing.assert_allclose(
        Compiled(model, tmp_path, **options)(Q)[:, :150], expected[:, :150], rtol=1e-12, atol=1e-11
    )
    single = Compiled(model, tmp_path, "float32", **options)
    assert_encloses(single, model, Q)
    scale = max(1, np.max(model.lipschitz))
    np.testing.assert_allclose(single(Q[:150]), expected[:, :150], atol=1e-3 * scale)


@pytest.mark.parametrize("seed", range(60))
def test_awkward_data_agree_or_are_refused(seed, tmp_path):
    X, y, Q, settings = awkward_case(seed, most=300)
    model, method = NSM(X, y, **settings), ["scan", "tree"][seed % 2]
    result = model.evaluate(Q)
    _, floor, ceiling = Compiled(model, tmp_path, method=method)(Q)
    for ours, theirs in ((floor, result.floor), (ceiling, result.ceiling)):
        sane = np.abs(theirs) < 1e290
        np.testing.assert_allclose(ours[sane], theirs[sane], 1e-11, 1e-11 * np.abs(y).max())
    try:
        single = Compiled(model, tmp_path, "float32", method=method)
    except ValueError as error:
        assert "float32 cannot resolve" in str(error)
        return
    _, lower, upper = single(Q)
    assert (lower <= result.floor).all() and (result.ceiling <= upper).all()


@pytest.mark.parametrize("method", ["scan", "tree"])
@pytest.mark.parametrize("lipschitz", [1e8, 1e17, 1e300, np.inf])
def test_a_loose_constant_gives_labels(lipschitz, method, tmp_path, random):
    X, y, Q = sines(random, 200, 2)
    model = NSM(X, y, lipschitz, method=method)
    assert (Compiled(model, tmp_path)(Q)[0] == model.predict_knn(Q)).all()
    single = Compiled(model, tmp_path, "float32")
    assert (single(Q)[0] == model.predict_knn(Q).astype(np.float32)).all()
    assert_encloses(single, model, np.vstack([Q, X]))
    tie = Compiled(NSM([0, 1], [0.7, 0.1], lipschitz, method=method), tmp_path)([0.5, 1])
    assert tie[0, 0] == pytest.approx(0.4) and (tie[:, 1] == 0.1).all()


def test_a_zero_constant_and_a_huge_p(tmp_path):
    flat = NSM([0, 1, 2], [0, 0.2, 0.1], 0, noise=0.1)
    np.testing.assert_allclose(Compiled(flat, tmp_path)([9])[:, 0], 0.1)
    model = NSM([[0, 0], [30, 30]], [1, 2], 1, p=400)
    for dtype in ("float64", "float32"):
        np.testing.assert_allclose(
            Compiled(model, tmp_path, dtype)([[20, 21]])[:, 0], [2, -8, 12], 1e-4
        )


@pytest.mark.parametrize("flags", [[], FUSED])
@pytest.mark.parametrize("baseline", ["affine", "auto"])
def test_a_fitted_model_with_offsets(baseline, flags, tmp_path, random):
    X = random.normal(size=(400, 3)) * [1e-3, 1, 50] + [0, 300, 1e3]
    model = fit(X, np.c_[np.sin(1e3 * X[:, 0]) + X[:, 1], np.abs(X[:, 2] - 1e3)], baseline=baseline)
    Q = np.vstack([X, X + 0.1 * X.std(axis=0) * random.normal(size=X.shape)])
    # A trend's terms may cancel, and are rounded by their own size.
    sizes = [group.size for groups in getattr(model.baseline, "terms", ()) for group in groups]
    np.testing.assert_allclose(
        Compiled(model, tmp_path, flags=flags)(Q),
        answers(model, Q),
        1e-11,
        1e-11 + 10 * EPS * sum(sizes),
    )
    assert_encloses(Compiled(model, tmp_path, "float32", flags=flags), model, Q)


@pytest.mark.parametrize(
    ("X", "y", "lipschitz", "cause"),
    [
        ([1.7e9, 1.7e9 + 1], [1, 2], 4, "moves an input"),
        ([0, 1], [1e9, 1e9 + 1], 4, "moves a label"),
        ([0, 1, 1 + 1e-9], [0, 0, 1], 2e9, "a few roundings apart"),
        ([0, 1e200], [1, 2], 4, "pass 1e\\+30"),
        ([0, 1e-200], [1, 2], 4e200, "pass 1e\\+30"),
    ],
)
def test_float32_refuses_what_it_cannot_resolve(X, y, lipschitz, cause, tmp_path):
    model = NSM(X, y, lipschitz)
    with pytest.raises(ValueError, match=cause):
        to_c(model, tmp_path, dtype=np.float32)
    assert not list(tmp_path.iterdir())
    Q = [0.25 * X[0] + 0.75 * X[1]]
    np.testing.assert_allclose(Compiled(model, tmp_path)(Q), answers(model, Q), 1e-14)


@pytest.mark.parametrize("finite", [False, True])
@pytest.mark.parametrize("compiler", FINITE_MATH)
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_bad_inputs_null_outputs_and_results_in_place(dtype, compiler, finite, tmp_path):
    model = NSM([[0, 0], [4, 1]], [[0, 1], [2, 0]], 1, weights=[1, 0], baseline="affine")
    flags = FINITE_MATH[compiler] if finite else []
    function = Compiled(model, tmp_path, dtype, compiler, flags).function
    out = np.full(2, 7, dtype)
    for bad in (np.nan, -np.nan, np.inf, -np.inf, np.finfo(dtype).max):
        x = np.array([0, bad], dtype)
        assert function(x.ctypes.data, *[out.ctypes.data] * 3) != 0 and (out == 7).all()
    x = np.array([1, 3], dtype)
    assert function(x.ctypes.data, None, None, None) == 0
    assert function(x.ctypes.data, x.ctypes.data, None, None) == 0
    np.testing.assert_allclose(x, model([1, 3]), atol=1e-6)


def test_two_models_link_into_one_cpp_program(tmp_path, random):
    X, y, _ = sines(random, 300, 2)
    names = ['a */ "b" ??/', "nsm_x\n#error é /*\\"]
    first = to_c(NSM(pd.DataFrame(X, columns=names), y, 2), tmp_path, "law", "float32")
    second = to_c(NSM([0, 4], [0, 2], 1), tmp_path, "Plant_2")
    objects = [tmp_path / "first.o", tmp_path / "second.o"]
    for export, target, name in zip((first, second), objects, ("law", "Plant_2"), strict=True):
        run("gcc", "-std=c99", *STRICT, "-O0", "-c", export.source, "-o", target)
        run("g++", "-std=c++17", *STRICT, "-fsyntax-only", "-x", "c++", export.source)
        listed = [line.split()[-2:] for line in run("nm", target).splitlines()]
        # MinGW lists sections too, and each assembler its own labels. They are not ours.
        symbols = [(kind, symbol) for kind, symbol in listed if not symbol.startswith(ASSEMBLER)]
        assert not [kind for kind, _ in symbols if kind in "bBdDC"]
        assert all(symbol.lstrip("_").startswith(name) for kind, symbol in symbols if kind != "U")
        assert re.findall(r"#include <(.*)\.h>", export.source.read_text()) == HEADERS
    (tmp_path / "main.cpp").write_text(
        '#include "law.h"\n#include "Plant_2.h"\n'
        "int main() { law_real x[LAW_INPUTS] = {1, 2}; Plant_2_real at = 1.5, y;\n"
        "return law_evaluate(x, x, nullptr, nullptr) || Plant_2_evaluate(&at, &y, nullptr, nullptr)"
        " || y != 0.5; }\n"
    )
    run("g++", "-std=c++11", *STRICT, tmp_path / "main.cpp", *objects, "-o", tmp_path / "main")
    run(tmp_path / "main")


@pytest.mark.parametrize("name", ["", "two words", 'a"', "a*/", "9a", "../up", "a\n", *HEADERS, 3])
def test_a_bad_name_is_refused(name, tmp_path):
    with pytest.raises(ValueError, match="name must"):
        to_c(NSM([0], [0], 1), tmp_path, name)


def test_other_refusals_and_the_report(tmp_path, random):
    model = NSM(*sines(random, 100, 2)[:2], 2)
    (tmp_path / "main.c").write_text("mine")
    with pytest.raises(FileExistsError):
        to_c(model, tmp_path, "main")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    with pytest.raises(ValueError, match="dtype"):
        to_c(model, tmp_path, dtype="float16")
    with pytest.raises(TypeError, match="before smoothing"):
        to_c(model.smoothed(), tmp_path)
    assert to_c(NARX(model, 1, 1), tmp_path).most_distances == 100
    assert "130 distances" in str(to_c(model, tmp_path, method="tree"))


@pytest.mark.parametrize("lipschitz", [1e13, np.inf])
@pytest.mark.parametrize("settings", [{}, {"baseline": "affine"}, {"weights": [3]}])
def test_ties_fall_as_in_python(settings, lipschitz, tmp_path):
    X = np.arange(1, 30) / 10
    model, Q = NSM(X, np.arange(29) % 2, lipschitz, **settings), (X[1:] + X[:-1]) / 2
    np.testing.assert_allclose(Compiled(model, tmp_path)(Q)[0], model(Q), atol=1e-12)


@pytest.mark.parametrize("lipschitz", [1, 30, 1e3, 1e5, np.inf])
@pytest.mark.parametrize("X", [[0, 100, 200], [0.3, 100.1, 200.7]])
def test_with_a_shrink_float32_agrees_or_is_refused(X, lipschitz, tmp_path):
    model = NSM(X, [0, 1, 0], lipschitz, shrink=0.5)
    if lipschitz > 30:
        with pytest.raises(ValueError, match="shrink=1"):
            to_c(model, tmp_path, dtype="float32")
        return
    Q = np.add.outer(X, [0, 1e-4, 0.01, 3]).ravel()
    np.testing.assert_allclose(Compiled(model, tmp_path, "float32")(Q)[0], model(Q), atol=1e-3)


@pytest.mark.parametrize("seed", range(30))
def test_a_falsified_model_agrees_and_is_enclosed(seed, tmp_path):
    model, Q = dressed_case(seed, queries=300)
    factor, margin = [0.03, 0.2, 0.6][seed % 3], [1.5, 4][seed % 2]
    model = model.replace(lipschitz=factor * model.lipschitz, margin=margin, check=False)
    Q = np.vstack([Q, model.X])
    expected = answers(model, Q)
    np.testing.assert_allclose(Compiled(model, tmp_path)(Q), expected, rtol=1e-11, atol=1e-11)
    prediction, lower, upper = Compiled(model, tmp_path, "float32")(Q)
    np.testing.assert_allclose(prediction, expected[0], atol=0.01)
    for points in (Q, Q.astype(np.float32)):
        floor, ceiling = model.bounds(points)
        assert (lower <= floor).all() and (ceiling <= upper).all()


def test_a_double_of_32_bits_is_a_compile_error(tmp_path):
    if not shutil.which("gcc"):
        pytest.skip("gcc is not installed")
    narrow = ["gcc", "-fsyntax-only", "-U__DBL_MANT_DIG__", "-D__DBL_MANT_DIG__=24"]
    model = NSM([0, 1], [0, 1], 1)
    run(*narrow, to_c(model, tmp_path, dtype="float32").source)
    done = subprocess.run([*narrow, to_c(model, tmp_path).source], capture_output=True, text=True)
    assert done.returncode and "again as float32" in done.stderr


def test_float32_takes_a_small_exponent(tmp_path):
    model = NSM([0, 1], [0, 1], 1, exponent=0.25)
    assert_encloses(Compiled(model, tmp_path, "float32"), model, np.r_[0, 1e-9, 0.3, 1 - 1e-9, 1])


def test_float32_refuses_a_tiny_exponent_that_float64_takes(tmp_path):
    model, Q = NSM([0, 1], [0, 1], 1, exponent=1e-5), np.r_[0, 0.3, 1]
    with pytest.raises(ValueError, match=r"exponent=1e-05 is too small.*float64"):
        to_c(model, tmp_path, dtype="float32")
    assert not list(tmp_path.iterdir())
    np.testing.assert_allclose(Compiled(model, tmp_path)(Q), answers(model, Q), atol=1e-12)


def test_a_fitted_estimator_is_exported_and_an_unfitted_one_is_explained(tmp_path, random):
    X, y, _ = sines(random, 60, 2)
    estimator = NSMRegressor()
    with pytest.raises(TypeError, match="fit it first"):
        to_c(estimator, tmp_path)
    source = to_c(estimator.fit(X, y), tmp_path).source.read_text()
    assert source == to_c(estimator.model_, tmp_path).source.read_text()
