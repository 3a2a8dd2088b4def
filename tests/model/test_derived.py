"""Models derived from models, and approximate search."""

import sys

import numpy as np
import pandas as pd
import pytest
from oracle import NORMS, POINTS, assert_same_bits, dressed_case, formulas, sines

from nsmfast import NSM, FalsifiedError, smallest_lipschitz, thin
from nsmfast._model import parts_of

RICH = {"weights": [[1, 0.5], [0, 2]], "baseline": "affine", "margin": 1.5, "shrink": 0.5, "p": 3}


@pytest.mark.parametrize("settings", [{}, RICH])
def test_added_samples_give_the_bits_of_a_fresh_model(settings, method, random):
    X, y, Q = sines(random, 9000, 2, 200)
    X[8000:8050], y[8000:8050] = X[:50], y[:50]
    first = model = NSM(X[:7000], y[:7000], 4, method=method, **settings)
    before, end = first.evaluate(Q), 7000
    for size in [1] * 70 + [3, 200, 1, 1, 900, 40, 2]:
        model, end = model.with_samples(X[end : end + size], y[end : end + size]), end + size
        if size > 1 or end % 20 == 0:
            fresh = NSM(X[:end], y[:end], 4, **settings | {"baseline": first.baseline}, check=False)
            assert_same_bits(model.evaluate(Q), fresh.evaluate(Q))
    assert_same_bits(first.evaluate(Q), before)
    np.testing.assert_array_equal(np.c_[model.X, model.y], np.c_[X, y][:end])
    assert 1 < len(parts_of(model).samples.segments) <= 4


def test_one_sample_in_every_form():
    assert NSM([0, 1], [0, 1], 1).with_samples(2, 0.5)(2) == 0.5
    assert NSM([0, 1], [0, 1], 1).with_samples([2, 3], [0.5, 0])(3) == 0
    model = NSM(pd.DataFrame({"a": [0], "b": [0]}), pd.DataFrame({"u": [0], "v": [0]}), 9)
    assert model.with_samples([1, 2], [3, 4])([1, 2]).tolist() == [3, 4]
    swapped = model.with_samples(pd.DataFrame({"b": [2], "a": [1]}), pd.Series({"v": 4, "u": 3}))
    assert swapped([1, 2]).tolist() == [3, 4]
    assert len(model.with_samples([], []).X) == 1
    for X, y in [
        ([1, 2, 3], [3, 4]),
        ([[1, 2]], [3]),
        ([[1, 2]] * 2, [3, 4]),
        ([[1], [2]], [3, 4]),
    ]:
        with pytest.raises(ValueError, match="the model needs X"):
            model.with_samples(X, y)


def test_new_samples_are_checked_against_old_ones_and_each_other(random):
    X, y, _ = sines(random, 3000, 2)
    model = NSM(X, y, 2)
    for sign in (1, -1):
        with pytest.raises(FalsifiedError) as caught:
            model.with_samples(X[17] + 1e-6, y[17] + sign)
        assert caught.value.rows == (17, 3000)
    with pytest.raises(FalsifiedError, match="rows 3000 and 3001"):
        model.with_samples([[50, 50], [50, 50.1]], [0, 1])
    assert len(model.replace(check=False).with_samples(X[17], 9).X) == 3001


def test_adapting_raises_the_constant_just_enough(random):
    X, y, _ = sines(random, 400, 2)
    labels = np.c_[y, X[:, 0] / 4]
    model = NSM(X[:1], labels[:1], [0, 5])
    for end in range(2, 401):
        model = model.with_samples(X[end - 1], labels[end - 1], adapt=True)
        if end % 50 == 0:
            assert model.lipschitz.tolist() == [smallest_lipschitz(X[:end], y[:end]), 5]
    with pytest.raises(FalsifiedError, match="not even inf"):
        model.with_samples(X[0], labels[0] + 1, adapt=True)


@pytest.mark.parametrize("seed", range(6))
def test_adapting_raises_the_constant_that_costs_the_band_less(seed):
    random = np.random.default_rng(seed)
    X, y, Q = sines(random, 600, 1 + seed % 3)
    model = NSM(X, np.c_[y, y], 2, noise=0.05)
    # In the first output a spike beside a sample; in the second, a steep rise far from them all.
    new = np.array([X[0] + 1e-4, X.max(axis=0) + 100])
    far = 2.02 * np.linalg.norm(X - new[1], axis=1).min() + 3
    adapted = model.with_samples(new, [[y[0] + 0.5, y[0]], [0, far]], adapt=True)
    assert adapted.lipschitz[0] == 2 and adapted.noise[0] == pytest.approx(0.25, rel=0.2)
    assert 2 < adapted.lipschitz[1] < 2.1 and adapted.noise[1] == 0.05
    assert NSM(adapted.X, adapted.y, adapted.lipschitz, noise=adapted.noise)(Q).shape == (50, 2)


def test_adapting_to_a_repeat_with_another_label():
    assert NSM([0, 1], [0, 1], 1, noise=0.1).with_samples(0, 1, adapt=True).noise == 0.5
    with pytest.raises(FalsifiedError, match="adapt=True"):
        NSM([0, 1], [0, 1], 1, noise=0.1).with_samples(0, 1)


@pytest.mark.parametrize("seed", range(20))
def test_the_proofs_hold_with_a_margin_over_falsified_data(seed):
    sound, Q = dressed_case(seed, samples=300, margin=3)
    model = sound.replace(lipschitz=sound.lipschitz / 12, check=False, method="tree")
    exact = np.array([model(Q), *model.bounds(Q)])
    np.testing.assert_allclose(exact, formulas(model, Q), atol=1e-9)
    small, widening = thin(model, 40)
    for other, most in [
        (small.bounds(Q), widening),
        (model.bounds(Q, tolerance=0.3), 0.3),
        (model.smoothed(0.01).bounds(Q), 0.01),
    ]:
        for moved in (exact[1] - other[0], other[1] - exact[2]):
            assert (moved >= 0).all() and (moved <= most).all()


def test_replace_shares_the_index_and_checks_tighter_constants(random):
    X, y, Q = sines(random, 500, 2)
    model = NSM(X, y, 2)
    changed = model.replace(lipschitz=0.5, noise=2)
    assert parts_of(changed).samples is parts_of(model).samples and model.lipschitz == 2
    assert_same_bits(changed.evaluate(Q), NSM(X, y, 0.5, noise=2).evaluate(Q))
    for older, changes in [(model, {"lipschitz": 1}), (changed, {"noise": 0})]:
        with pytest.raises(FalsifiedError):
            older.replace(**changes)
        with pytest.raises(FalsifiedError):
            older.replace(**changes, check=False).replace(check=True)
    with pytest.raises(TypeError, match="not p"):
        model.replace(p=1)


@pytest.mark.parametrize("p", NORMS)
@pytest.mark.parametrize("tolerance", [0, 0.1, 2.0, np.inf])
def test_a_tolerance_widens_each_bound_by_no_more_than_itself(p, tolerance, method, random):
    X, y, Q = sines(random, 3000, 5, 200)
    model = NSM(X, np.c_[y, y], [5, np.inf], p=p, margin=[1.3, 1], method=method, check=False)
    exact, rough = model.evaluate(Q), model.evaluate(Q, tolerance=tolerance)
    assert (rough.floor <= exact.floor).all() and (rough.floor >= exact.floor - tolerance).all()
    assert (rough.ceiling >= exact.ceiling).all()
    assert (rough.ceiling <= exact.ceiling + tolerance).all()
    assert (rough.floor <= rough.prediction).all() and (rough.prediction <= rough.ceiling).all()
    np.testing.assert_array_equal(rough.prediction[:, 1], exact.prediction[:, 1])
    np.testing.assert_array_equal(model.evaluate(Q[3], tolerance=tolerance).floor, rough.floor[3])


def test_a_tolerance_is_used(random):
    X, y, Q = sines(random, 3000, 5, 200)
    model = NSM(X, y, 3, method="tree")
    assert (model.bounds(Q, tolerance=8)[1] > model.bounds(Q)[1]).any()


@pytest.mark.parametrize("kind", POINTS)
def test_awkward_points_build_and_answer_at_scale(kind, random):
    X = POINTS[kind](random, 1_000_000 if kind == "identical" else 100_000, 2)
    y, Q = np.cos(X[:, 1]), X[:: len(X) // 100] * 1.01
    tree = NSM(X, y, 2, method="tree", check=kind == "identical")
    assert_same_bits(tree.evaluate(Q), tree.replace(method="scan").evaluate(Q))


def test_a_model_holds_little_more_than_its_data(random):
    model = NSM(*sines(random, 50_000, 4)[:2], 3, check=False)
    data = model.X.nbytes + model.y.nbytes
    assert 2 * data < sys.getsizeof(model) <= 2.5 * data


@pytest.mark.parametrize("seed", range(6))
def test_selected_rows_make_the_model_of_those_rows(seed):
    model, Q = dressed_case(seed)
    arguments = parts_of(model).arguments()
    for rows in ([5, -1, 5, 0], slice(None, 9, -2), model.X[:, 0] > 0, np.uint8([3])):
        fresh = NSM(**arguments | {"X": model.X[rows], "y": model.y[rows], "check": False})
        assert_same_bits(model.select(rows).evaluate(Q), fresh.evaluate(Q))
    for rows in ([], slice(0), [70], [-71], [True], np.zeros(70, bool), [0.5], [[0]], None):
        with pytest.raises((ValueError, TypeError), match="rows"):
            model.select(rows)
