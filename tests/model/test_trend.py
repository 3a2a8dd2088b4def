"""Nonlinear baselines. The tests that use `dressed_case` cover them in every other call."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from oracle import baseline_values, cancelling_bumps, features, random_terms, random_trend

import nsmfast
from nsmfast import NSM, Affine, Trend
from nsmfast._engine import Space, machine
from nsmfast._model import Bumps, Hinges, Monomials, parts_of

KINDS = [Monomials, Bumps, Hinges]


def alone(group):
    return Trend(Affine(np.zeros(len(group.centre))), [[group]])


def model_with(trend):
    X = np.random.default_rng(0).normal(size=(20, trend.affine.gain.shape[-1]))
    return NSM(X, trend(X), 1, baseline=trend)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("count", [1, 7, 8, 45])
def test_each_kind_follows_its_formula(random, kind, count):
    for _ in range(4):
        group, X = random_terms(random, kind, 3, count), random.standard_cauchy((200, 3))
        expected = features(group, X)
        np.testing.assert_allclose(group.features(X), expected, rtol=1e-9, atol=1e-30)
        np.testing.assert_allclose(group.values(X), expected @ group.coefficients, atol=1e-9)


def test_calls_are_shaped_as_a_models(random):
    group, Q = random_terms(random, Bumps, 2, 5), random.normal(size=(4, 3, 2))
    two = [Affine(np.ones((2, 2))), Affine([1, 2], [0, 1], (0, 1)), random_trend(random, 2, 2)]
    for baseline in two:
        expected = baseline_values(baseline, Q.reshape(-1, 2), 2).reshape(4, 3, 2)
        np.testing.assert_allclose(baseline(Q), expected, atol=1e-13)
        assert baseline(Q[0, 0]).shape == (2,) and baseline(Q[0, :0]).shape == (0, 2)
    for baseline in (Affine([1, 2]), alone(group)):
        assert baseline(Q).shape == (4, 3) and isinstance(baseline([1, 2]), float)
        for wrong in ([1, 2, 3], [1, np.nan]):
            with pytest.raises(ValueError, match="Q"):
                baseline(wrong)
    assert Affine(2, 1)([1, 2, 3]).tolist() == [3, 5, 7] and Affine(2, 1)(1) == 3


def test_it_is_a_value(random):
    groups = [random_terms(random, kind, 2, n) for kind, n in zip(KINDS, [3, 1200, 1], strict=True)]
    trend = Trend(Affine([1, 2]), [groups, []])
    assert repr(trend) == "<Trend: 2 -> 2, affine + 3 monomials + 1,200 bumps + 1 hinge; affine>"
    trend([0, 0])
    twin = pickle.loads(pickle.dumps(trend))
    assert twin == trend and hash(twin) == hash(trend)
    groups[1] = replace(groups[1], smooth=not groups[1].smooth)
    assert Trend(trend.affine, [groups, []]) != trend
    with pytest.raises(ValueError, match="read-only"):
        groups[0].factors[0] = 99
    with pytest.raises(ValueError, match="2 outputs, but y has 1"):
        NSM([[0, 0]], [0], 1, baseline=trend)


def test_bits_depend_on_no_batch_thread_or_instruction_set(random):
    trend = Trend(Affine([1, 2, 3]), [[random_terms(random, kind, 3, 203) for kind in KINDS]])
    model, Q, in_use = model_with(trend), random.normal(size=(300, 3)), machine.instruction_set
    expected = np.c_[model(Q), model.gradient(Q)]
    try:
        for name in machine.INSTRUCTION_SETS:
            machine.use_instruction_set(name)
            batch = np.c_[model(Q, threads=3), model.gradient(Q, threads=2)]
            one_by_one = np.array([[model(q), *model.gradient(q)] for q in Q])
            assert batch.tobytes() == one_by_one.tobytes() == expected.tobytes()
    finally:
        machine.use_instruction_set(in_use)


def test_each_sample_is_evaluated_once(random, monkeypatch):
    trend, X, rows = random_trend(random, 2, 1), random.normal(size=(50, 2)), []
    original = Space.baselines
    monkeypatch.setattr(Space, "baselines", lambda s, X: rows.append(len(X)) or original(s, X))
    model = NSM(X[:40], X[:40, 0], 99, baseline=trend).with_samples(X[40:], X[40:, 0])
    model.select(slice(30)).smoothed()
    assert rows == [40, 10]


@pytest.mark.parametrize("seed", range(12))
def test_far_queries_are_finite_or_refused(seed):
    random = np.random.default_rng(seed)
    model = model_with(random_trend(random, 3, 2))
    geometry = parts_of(model).geometry
    Q = random.uniform(-1, 1, (300, 3)) * np.geomspace(1, geometry.largest, 300)[:, None]
    ranges = geometry.baseline_ranges(Q / 2, np.abs(Q[::-1]) / 2)
    for values in (model(Q), model.bounds(Q), model.gradient(Q), model.smoothed()(Q), ranges):
        assert np.isfinite(values).all()
    with pytest.raises(ValueError, match="allowed range"):
        model([2 * geometry.largest, 0, 0])


@pytest.mark.parametrize("seed", range(60))
def test_ranges_hold_all_over_boxes(seed):
    random = np.random.default_rng(seed)
    d = 1 + seed % 4
    trends = [random_trend(random, d, 2), alone(cancelling_bumps(random, d, seed % 8 < 4))]
    for trend in trends + [alone(random_terms(random, kind, d, 1)) for kind in KINDS]:
        geometry = parts_of(model_with(trend)).geometry
        centres = random.normal(size=(40, d)) * 10 ** random.uniform(-1, 1, (40, 1))
        radii = random.random((40, d)) * 10 ** random.uniform(-4, 2, (40, 1))
        low, high = geometry.baseline_ranges(centres, radii)
        for step in np.clip(random.uniform(-2, 2, (40, d)), -1, 1):
            values = geometry.baselines(centres + step * radii)
            assert (low <= values).all() and (values <= high).all()


@pytest.mark.parametrize("smooth", [False, True])
def test_ranges_of_small_boxes_are_tight_though_coefficients_cancel(random, smooth):
    groups = [cancelling_bumps(random, 2, smooth)]
    groups += [random_terms(random, kind, 2, 20) for kind in KINDS]
    for group in groups:
        geometry, centres = parts_of(model_with(alone(group))).geometry, random.normal(size=(50, 2))
        low, high = geometry.baseline_ranges(centres, np.full(2, 1e-3))
        corners = [
            group.values(centres + np.r_[a, b]) for a in (-1e-3, 1e-3) for b in (-1e-3, 1e-3)
        ]
        assert (high - low).sum() < 1.5 * np.ptp(corners, axis=0).sum()


@pytest.mark.parametrize("smooth", [False, True])
def test_casadi_has_exact_derivatives_at_tops_and_corners(smooth):
    casadi = pytest.importorskip("casadi")
    origin, unit = np.zeros(2), np.eye(2)
    bump = Bumps(origin, unit, [origin], smooth, [1])
    top = (2 * 1023 / 3072 * smooth - 33 / 32) * unit
    cases = [(bump, [0, 0], top), (Hinges(origin, unit, origin, [1, 2]), [0.5, 1], unit * [0.5, 1])]
    for group, slopes, bends in cases:
        model = NSM([[5, 5]], [0], 1, baseline=alone(group))  # one sample leaves only the trend
        x = casadi.SX.sym("x", 2)
        value = nsmfast.export.to_casadi(model.smoothed())(x)[0]
        derivatives = casadi.Function("f", [x], list(casadi.hessian(value, x)))
        for offset in (0, 1e-200, 1e-15, 1e-9):
            hessian, gradient = map(np.array, derivatives([offset, 0]))
            np.testing.assert_allclose(gradient.ravel(), slopes, atol=1e-8)
            np.testing.assert_allclose(hessian, bends, atol=1e-8)


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        (Monomials, {"factors": [[0, 0, 9]]}),
        (Monomials, {"factors": [[0, 0, -2]]}),
        (Monomials, {"factors": [[0, 0, 0.5]]}),
        (Monomials, {"factors": [[0, 0]]}),
        (Monomials, {"matrix": np.ones((257, 2))}),
        (Bumps, {"points": np.ones((1, 9))}),
        (Bumps, {"coefficients": [1, 2]}),
        (Bumps, {"coefficients": [np.nan]}),
        (Bumps, {"smooth": 2}),
        (Bumps, {"centre": [0]}),
        (Hinges, {"matrix": np.ones((2, 2))}),
        (Hinges, {"offsets": []}),
        (Hinges, {"offsets": [1e200], "coefficients": [1e200]}),
    ],
)
def test_malformed_terms_are_refused(random, kind, change):
    with pytest.raises(ValueError, match=kind.noun):
        replace(random_terms(random, kind, 2, 1), **change)
