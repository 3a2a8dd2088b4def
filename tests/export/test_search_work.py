"""The work of an exported call: under a budget, and when no bound is wanted."""

import ctypes
import itertools

import numpy as np
import pytest
from compiled import Compiled, shared_library
from oracle import awkward_case, dressed_case, formulas, sines

from nsmfast import NSM
from nsmfast.export import to_c

COPIES = itertools.count()
DTYPES = ["float32", "float64"]


def count_distances(compiled, Q, bounds=True):
    """Each call's, to samples and to boxes."""
    return count_steps("measure = NSM_ACCUMULATE(", compiled, Q, bounds) / Q.shape[1]


def count_steps(step, compiled, Q, bounds):
    """How often each call runs the statements that start so, in a copy of the code that counts."""
    source = compiled.export.source  # a library is loaded once, so each copy needs its own name
    text, copy = source.read_text(), source.with_name(f"count_{next(COPIES)}.c")
    assert step in text
    copy.write_text("long steps;\n" + text.replace(step, f"++steps, {step}"))
    library = shared_library(copy)
    library.nsm_evaluate.argtypes = [ctypes.c_void_p] * 4
    steps, results = ctypes.c_long.in_dll(library, "steps"), np.empty((3, 8), compiled.dtype)
    places = [row.ctypes.data if bounds or not i else None for i, row in enumerate(results)]
    counts = []
    for point in Q.astype(compiled.dtype):
        steps.value = 0
        assert library.nsm_evaluate(point.ctypes.data, *places) == 0
        counts.append(steps.value)
    return np.array(counts)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("seed", range(16))
def test_the_prediction_is_the_same_without_bounds(seed, dtype, tmp_path):
    model, Q = dressed_case(seed, queries=200)
    if seed % 4 == 3:  # falsified, so that floors and ceilings cross
        model = model.replace(lipschitz=0.2, check=False)
    method, budget = [("scan", None), ("tree", None), (None, 30)][seed % 5 % 3]
    compiled = Compiled(model, tmp_path, dtype, method=method, budget=budget)
    Q = np.vstack([Q, model.X])
    np.testing.assert_array_equal(compiled.predict(Q), compiled(Q)[0])


@pytest.mark.parametrize("seed", range(16))
def test_it_is_the_same_among_ties_and_extremes(seed, tmp_path):
    X, y, Q, settings = awkward_case(seed, most=300)
    model = NSM(X, y, **settings | {"shrink": [0, 0, 0.5, 1][seed % 4], "margin": 1 + seed % 3})
    compiled = Compiled(model, tmp_path, method="tree")
    np.testing.assert_array_equal(compiled.predict(Q), compiled(Q)[0])


@pytest.mark.parametrize("options", [{"method": "scan"}, {"method": "tree"}, {"budget": 40}])
def test_no_search_where_nothing_can_clip(random, tmp_path, options):
    X, y, Q = sines(random, 300, 2)
    model = NSM(X, y, 2, noise=np.abs(y).max(), shrink=0)
    compiled = Compiled(model, tmp_path, "float32", **options)
    assert not count_distances(compiled, Q, bounds=False).any()
    assert not compiled.predict(Q).any() and count_distances(compiled, Q).all()


def test_only_samples_that_can_clip_are_sought(random, tmp_path):
    X, _, Q = sines(random, 2000, 3, queries=300)
    y = np.r_[0.5, -0.5, random.uniform(-0.1, 0.1, len(X) - 2)]
    model = NSM(X, y, 20, noise=0.1, shrink=0, margin=1.2)
    compiled, Q = Compiled(model, tmp_path, method="tree"), np.vstack([X[:2], Q])
    np.testing.assert_allclose(compiled.predict(Q), formulas(model, Q)[0], atol=1e-12)
    assert compiled.predict(Q)[:2].all()
    assert count_distances(compiled, Q, False).mean() < 0.25 * count_distances(compiled, Q).mean()


def test_the_margin_costs_nothing_without_bounds(random, tmp_path):
    X, y, Q = sines(random, 2000, 3, queries=200)
    plain, wide = (Compiled(NSM(X, y, 2, margin=m), tmp_path, method="tree") for m in (1, 3))
    np.testing.assert_array_equal(count_distances(wide, Q, False), count_distances(plain, Q))
    lean, full = (count_steps("improved |=", wide, Q, bounds).sum() for bounds in (False, True))
    assert lean == count_steps("improved |=", plain, Q, True).sum() <= full / 2


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("seed", range(12))
def test_capped_bounds_enclose_and_change_as_reported(seed, dtype, tmp_path):
    model, Q = dressed_case(seed, samples=200, queries=200)
    Q, budget = Q.astype("f4").astype(float), [2, 9, 25, 50][seed % 4]
    capped = Compiled(model, tmp_path, dtype, budget=budget, points=Q)
    band, expected = capped(Q), formulas(model, Q)
    assert (band[1] <= expected[1] + 1e-12).all() and (expected[2] - 1e-12 <= band[2]).all()
    assert capped.export.most_distances == budget

    changes, work = np.abs(band - expected).reshape(3, len(Q), -1), capped.export.work
    accuracy = 1e-9 if dtype == "float64" else 1e-3
    assert work.prediction_change == pytest.approx(changes[0].max(), accuracy, accuracy)
    assert work.bound_change == pytest.approx(changes[1:].max(), accuracy, accuracy)
    if dtype == "float64":
        assert work.changed_share == (changes > accuracy).any(axis=(0, 2)).mean()


@pytest.mark.parametrize("budget", [2, 3, 14, 61])
def test_the_cap_is_hard_and_the_mean_is_true(random, tmp_path, budget):
    X, y, Q = sines(random, 500, 3, queries=200)
    model = NSM(X, np.c_[y, -y], 9, weights=[np.eye(3), np.diag([1, 2, 3])], margin=1.5)
    capped = Compiled(model, tmp_path, budget=budget, points=Q)
    assert count_distances(capped, Q).max() == budget
    whole = count_distances(Compiled(model, tmp_path, method="tree"), Q)
    assert capped.export.work.mean_distances == pytest.approx(whole.mean(), rel=1e-3)


@pytest.mark.parametrize("inputs", [1, 2, 4, 6])
def test_twice_the_mean_work_changes_few_calls(random, tmp_path, inputs):
    X, y, Q = sines(random, 3000, inputs, queries=1000)
    model = NSM(X, y, 1.1 * inputs**0.5)
    mean = to_c(model, tmp_path / "trial", method="tree").work.mean_distances
    capped = Compiled(model, tmp_path, budget=round(2 * mean))
    changed = (np.abs(capped(Q) - formulas(model, Q)) > 1e-9).any(axis=0).mean()
    assert changed <= 0.05 and capped.export.work.changed_share <= 0.05
    assert "of the calls" in str(capped.export)


def test_a_budget_that_is_never_reached_changes_nothing(random, tmp_path):
    X, y, _ = sines(random, 50, 2)
    export = to_c(NSM(X, y, 2), tmp_path, budget=10**30)
    assert export.most_distances == export.work.mean_distances == 50
    assert export.work.changed_share == 0


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"budget": 0}, ValueError, "budget must be at least 1"),
        ({"budget": 1}, ValueError, "at least 2: each output"),
        ({"budget": 20.5}, TypeError, "budget must be a whole number"),
        ({"budget": True}, TypeError, "budget must be a number of distances"),
        ({"budget": 20, "method": "scan"}, ValueError, "over the budget"),
        ({"budget": 20, "method": "fast"}, ValueError, "method must be"),
        ({"points": np.empty((0, 2))}, ValueError, "points is empty"),
    ],
)
def test_bad_budgets_are_refused(random, tmp_path, options, error, words):
    X, y, _ = sines(random, 50, 2)
    with pytest.raises(error, match=words):
        to_c(NSM(X, np.c_[y, y], 2, weights=[np.eye(2), 2 * np.eye(2)]), tmp_path, **options)
    assert not list(tmp_path.iterdir())
