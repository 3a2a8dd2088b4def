"""`approximate`, on cheap laws whose true errors can be measured."""

import pickle

import numpy as np
import pytest

import nsmfast
from nsmfast.laws import _learning
from nsmfast.laws._assembly import room_for_samples
from nsmfast.laws._problem import Box, Problem, Solves

SQUARE = [(-1, 1), (-1, 1)]
STATES = np.random.default_rng(1).uniform(-1, 1, (20_000, 2))


def kinked(X):
    return np.clip(3 * X[..., 0] + np.abs(X[..., 1] - 0.2) + 0.1, -1, 1)


def wavy(X):
    return np.sin(3 * X[..., 0]) * X[..., 1]


def approximate(f, domain=SQUARE, **options):
    return nsmfast.approximate(f, domain, **{"calls": 6000, "vectorized": True} | options)


class Recorded:
    """A solver that keeps its states, and may fail once it has so many."""

    def __init__(self, f, most=np.inf, error=None):
        self.f, self.most, self.error, self.states = f, most, error, []

    def __call__(self, X):
        if len(self.states) >= self.most:
            raise self.error
        self.states.extend(np.atleast_2d(X).copy())
        return self.f(X)


@pytest.fixture(scope="module")
def law():
    return approximate(kinked, tolerance=0.05, calls=50_000, limits=(-1, 1))


def test_it_stops_at_the_tolerance(law):
    report = law.report
    assert report.met is True
    assert (report.stopped_by, report.calls < 15_000) == ("tolerance", True)
    assert np.abs(law.predict(STATES) - kinked(STATES)).max() < 0.05
    assert "was met" in str(report)


def test_an_easy_law_leaves_the_spare_calls_unused():
    def tent(X):
        return np.maximum(X[:, 0] + 0.3 * X[:, 1], 2 * X[:, 1]).clip(-1, 0.5 - X[:, 0]).clip(max=1)

    few, many = (
        approximate(tent, tolerance=0.04, limits=(-1, 1), calls=calls).report
        for calls in (12_000, 50_000)
    )
    assert (few.met, few.stopped_by) == (True, "tolerance")
    assert few.calls == many.calls < 11_000


def test_it_says_when_the_tolerance_is_not_met():
    report = approximate(wavy, tolerance=1e-6).report
    assert report.met is False
    assert "NOT met" in str(report)


def test_the_validation_is_fresh_and_counted():
    solver = Recorded(wavy)
    law = approximate(solver)
    states = np.array(solver.states)
    assert law.report.calls == len(states) == len(np.unique(states, axis=0)) <= 6000
    assert np.abs(states).max() <= 1
    assert law.report.met is None
    fresh = states[-4603:]
    assert law.report.validated_error == np.abs(law.predict(fresh) - wavy(fresh)).max()

    def spoiled(X):
        return wavy(X) + np.isin(X[:, 0], fresh[:, 0])

    other = approximate(spoiled)
    assert other.report.validated_error > 0.9
    np.testing.assert_array_equal(other.predict(STATES), law.predict(STATES))


def test_the_validated_error_holds_as_often_as_it_claims(monkeypatch):
    monkeypatch.setattr(_learning, "MOST_HINGES", 2)
    monkeypatch.setattr(_learning, "MOST_SAMPLES", 1)
    grid = np.linspace(0, 1, 50_001)[:, np.newaxis]
    shares = []
    for seed in range(60):
        law = approximate(lambda X: X[:, 0] ** 3, [(0, 1)], calls=4800, seed=seed)
        errors = np.abs(law.predict(grid) - grid[:, 0] ** 3)
        shares.append(np.mean(errors > law.report.validated_error))
    assert np.sum(np.array(shares) > 0.001) <= 3  # 0.6 are expected
    assert 0.6 < np.mean(shares) * 4604 < 1.5  # the mean share beyond the largest of n is 1/(n + 1)


@pytest.mark.parametrize("flash", [2700, 2800])
def test_it_fits_the_flash(flash, tmp_path):
    law = approximate(wavy, flash=flash, calls=50_000)
    export = nsmfast.export.to_c(law, tmp_path, dtype="float32")
    assert flash - 100 < export.flash_bytes == law.report.flash_bytes <= flash
    assert law.report.stopped_by == "flash"
    assert law.report.calls < 49_000  # 50,000 were allowed


def test_the_code_of_float_pairs_does_not_break_the_flash(tmp_path):
    """With all the hinges that 3,100 bytes hold, this law would often need that code."""
    laws = [approximate(wavy, flash=3100, calls=15_000, seed=seed) for seed in range(3)]
    for law in laws:
        assert nsmfast.export.to_c(law, tmp_path, dtype="float32").flash_bytes <= 3100
    # The machine's rounding alone can send one training another way.
    assert np.median([law.report.validated_error for law in laws]) < 0.01


def test_sizing_the_samples_survives_a_trial_that_float32_refuses():
    """The first row lies almost on the trend, so a model of it alone cannot be exported."""
    X = np.random.default_rng(0).uniform(-1, 1, (50, 2))
    rows = Solves(X, X[:, :1] + np.r_[1e-6, np.full(49, 0.1)][:, None], np.ones(50, bool))
    problem = Problem.of(Box(np.array(SQUARE, float)), rows.y, (), None, False)
    trend = nsmfast.Affine([1, 0])
    assert room_for_samples(problem, trend, rows, 100, 50) == 0
    assert room_for_samples(problem, trend, rows, 10_000, 50) == 50


def test_a_domain_that_float32_cannot_resolve(tmp_path):
    def far(X):
        return np.sin(X[..., 0] - 1e7)

    law = approximate(far, [(1e7, 1e7 + 3)], calls=5000)
    assert law.report.flash_bytes is None and "too coarse" in str(law.report)
    law.save(tmp_path / "law.nsm")
    assert nsmfast.load(tmp_path / "law.nsm").report.flash_bytes is None
    assert nsmfast.export.to_c(law, tmp_path).flash_bytes > 0
    with pytest.raises(ValueError, match="of its domain"):
        nsmfast.export.to_c(law, tmp_path, dtype="float32")
    with pytest.raises(ValueError, match="of its domain"):
        approximate(far, [(1e7, 1e7 + 3)], flash=8000)


def test_samples_are_kept_only_where_they_pay(law, monkeypatch):
    assert len(law.X) == 1
    monkeypatch.setattr(_learning, "MOST_HINGES", 2)
    options = {"calls": 9000, "equilibrium": [0.3, 0.4], "flash": 6000}
    mended = approximate(wavy, **options)
    assert len(mended.X) > 20
    assert mended.report.flash_bytes <= 6000
    assert mended.predict([0.3, 0.4]) == pytest.approx(wavy(np.array([0.3, 0.4])), abs=1e-14)
    truth, (floor, ceiling) = wavy(STATES), mended.bounds(STATES)
    assert np.std(mended.predict(STATES) - truth) < np.std(mended.baseline(STATES) - truth) / 2
    assert np.mean((truth < floor) | (truth > ceiling)) < 0.001
    np.testing.assert_array_equal(mended.replace(margin=1).predict(STATES), mended.predict(STATES))


def test_the_band_holds_and_is_narrow(law):
    truth, (floor, ceiling) = kinked(STATES), law.bounds(STATES)
    assert np.mean((truth < floor) | (truth > ceiling)) < 0.001
    assert (ceiling - floor).max() < 0.1


@pytest.mark.parametrize("state", [[0, 0], [-0.1, 0.2], [1, 1]])
def test_it_is_exact_at_the_equilibrium(state):
    law = approximate(kinked, limits=(-1, 1), equilibrium=state)
    assert law.predict(state) == pytest.approx(kinked(np.array(state)), abs=1e-13)


def test_several_outputs_and_infeasible_states():
    def solver(x):
        return np.nan if x[0] + x[1] > 0.5 else [kinked(x), 100 * abs(x[0])]

    law = approximate(solver, tolerance=[0.05, 5], calls=20_000, vectorized=False)
    assert law.report.met
    assert law.report.feasible_share == pytest.approx(1 - 1.5**2 / 8, abs=0.03)
    X = STATES[STATES.sum(axis=1) <= 0.5]
    errors = np.abs(law.predict(X) - np.c_[kinked(X), 100 * np.abs(X[:, 0])])
    assert np.all(np.mean(errors > law.report.validated_error, axis=0) < 0.001)


@pytest.mark.parametrize("f", [lambda X: 0 * X[:, 0] + 3, lambda X: X @ [2, -1]])
def test_a_plain_law_takes_few_calls(f):
    law = approximate(f, calls=50_000)
    assert (law.report.stopped_by, law.report.hinges) == ("exact", 0)
    assert law.report.validated_error < 1e-6


def test_a_plateau_is_a_limit_until_an_answer_passes_it():
    y = np.minimum(np.linspace(0, 1, 100), 0.5)[:, np.newaxis]
    problem = Problem.of(Box(np.array([[0.0, 1.0]])), y, (), None, is_pinned=False)
    assert problem.allowing(y).clips.tolist() == [[-np.inf, 0.5]]
    assert problem.allowing(np.vstack([y, [0.6]])).clips.tolist() == [[-np.inf, np.inf]]


@pytest.mark.parametrize(
    ("error", "most", "vectorized"),
    [(KeyboardInterrupt, 900, False), (RuntimeError, 3000, True), (RuntimeError, 0, True)],
)
def test_no_solve_is_lost(error, most, vectorized):
    first, second = Recorded(kinked, most, error()), Recorded(kinked)
    with pytest.raises(error) as caught:
        approximate(first, vectorized=vectorized)
    X, y = caught.value.solves
    np.testing.assert_array_equal(X, np.reshape(first.states, (-1, 2)))
    np.testing.assert_array_equal(y, kinked(X))
    resumed = approximate(second, vectorized=vectorized, solves=(X, y))
    assert len(X) + len(second.states) == resumed.report.calls
    np.testing.assert_array_equal(resumed.predict(STATES), approximate(kinked).predict(STATES))


@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_solves_of_any_type_are_handed_on(dtype):
    X = np.array([[0, 1], [1, -1], [1, 1]], dtype)
    with pytest.raises(RuntimeError) as caught:
        approximate(Recorded(kinked, 0, RuntimeError()), solves=(X, kinked(X)))
    np.testing.assert_array_equal(caught.value.solves[0], X)


@pytest.mark.parametrize("f", [kinked, lambda X: np.abs(X)])
def test_a_law_saves_and_pickles_with_its_report(f, tmp_path):
    law = approximate(f, tolerance=0.1)
    law.save(tmp_path / "law")
    for copy in (nsmfast.load(tmp_path / "law"), pickle.loads(pickle.dumps(law))):
        assert str(copy.report) == str(law.report)
        np.testing.assert_array_equal(copy.report.validated_error, law.report.validated_error)
        np.testing.assert_array_equal(copy.bounds(STATES), law.bounds(STATES))


def test_it_shows_progress(capsys):
    approximate(kinked, progress=True)
    assert "approximate" in capsys.readouterr().err


def test_online_says_why_it_takes_no_law(law):
    with pytest.raises(ValueError, match="straight from"):
        nsmfast.Online(law)


@pytest.mark.parametrize(
    ("f", "options", "message"),
    [
        (kinked, {"calls": 4000}, "validation alone takes 4,603"),
        (lambda X: np.where(X[:, 0] > 0, 1, np.nan), {}, "of the domain is feasible"),
        (lambda X: X[:, 0] * np.nan, {}, "NaN at all of"),
        (lambda X: X[:, 0] * np.nan, {"equilibrium": [0, 0]}, "NaN at the equilibrium"),
        (lambda X: X[:, 0] * np.inf, {}, "return NaN if it is infeasible"),
        (lambda X: X[0], {}, "vectorized=True"),
        (kinked, {"flash": 500}, "even an affine law"),
        (kinked, {"limits": (0, 1)}, "outside the limits"),
        (kinked, {"tolerance": [1, 2]}, "tolerance must be one number"),
        (kinked, {"equilibrium": [2, 0]}, "must lie in the domain"),
        (kinked, {"domain": [(1, 0), (0, 1)]}, "reversed"),
        (kinked, {"solves": ([[0]], [0])}, "solves must be"),
    ],
)
def test_faults_are_named(f, options, message):
    with pytest.raises(ValueError, match=message):
        approximate(f, **options)


def test_a_domain_by_name_is_refused_with_the_mend():
    with pytest.raises(TypeError, match=r"list\(domain.values"):
        approximate(kinked, {"angle": (-1, 1), "speed": (-1, 1)})
