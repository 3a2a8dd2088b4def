"""What Maddalena and Jones (2020) state, and the cases in which it fails."""

import itertools

import numpy as np
import pytest
from oracle import distances, paper_example, sines

from nsmfast import NSM, smallest_lipschitz, steepest_pair
from nsmfast.analysis import discrepancy

X, Y = paper_example()
BOX = [(0, 10), (0, 10)]
Q = np.random.default_rng(1).uniform(0, 10, (20_000, 2))
STEPS = [NSM(X, Y, lipschitz).evaluate(Q) for lipschitz in (1.35, 1.6, 2, 3, 4, 8, 16)]


def error(result):
    return np.abs(Y[result.nearest_index] - result.prediction)


def test_the_example_has_its_reference_figures():
    assert (smallest_lipschitz(X, Y), steepest_pair(X, Y)) == (1.3409122132282214, (12, 28))
    found = discrepancy(NSM(X, Y, 2), BOX, [2, 4, 16, 30])
    np.testing.assert_allclose(found.l2, [3.400153, 2.397771, 1.197186, 0.874293], atol=5e-7)
    np.testing.assert_allclose(found.sup, 1.397, atol=5e-4)
    np.testing.assert_allclose(found.plateau_share, [0.507, 0.738, 0.931, 0.963], atol=5e-4)


def test_proposition_1_every_plateau_is_nonempty_and_inside_its_voronoi_cell():
    own = NSM(X, Y, 1.35).evaluate(X)
    assert own.plateau.all() and (own.ceiling_index == np.arange(30)).all()
    for step in STEPS:
        nearest = distances(Q[step.plateau], X).argmin(axis=1)
        np.testing.assert_array_equal(step.ceiling_index[step.plateau], nearest)


def test_proposition_2_the_nearest_label_lies_between_those_of_a_transition():
    for step in STEPS:
        assert (Y[step.ceiling_index] <= Y[step.nearest_index]).all()
        assert (Y[step.nearest_index] <= Y[step.floor_index]).all()


def test_proposition_3_the_prediction_never_exceeds_the_largest_label():
    for lipschitz in (1.35, 10, 1e300):
        assert np.abs(NSM(X, Y, lipschitz)(100 * Q - 500)).max() <= np.abs(Y).max()


def test_proposition_4_the_error_falls_while_a_point_stays_in_its_neighbours_transition():
    for a, b in itertools.pairwise(STEPS):
        stays = ~a.plateau & (a.ceiling_index == b.ceiling_index) & (a.floor_index == b.floor_index)
        stays &= (a.nearest_index == a.ceiling_index) | (a.nearest_index == a.floor_index)
        assert stays.any() and (error(b)[stays] < error(a)[stays]).all()


def test_proposition_5_the_labels_of_a_transition_close_in_as_the_constant_grows():
    for a, b in itertools.pairwise(STEPS):
        assert (Y[b.ceiling_index] >= Y[a.ceiling_index]).all()
        assert (Y[b.floor_index] <= Y[a.floor_index]).all()
        arrives = ~a.plateau & b.plateau
        assert (
            arrives.any() and (error(b)[arrives] == 0).all() and not (a.plateau & ~b.plateau).any()
        )


def test_theorem_1_the_model_converges_to_the_nearest_neighbour_in_l2():
    found = discrepancy(NSM(X, Y, 2), BOX, [4, 40, 400, np.inf])
    np.testing.assert_allclose(found.l2[:3] * np.sqrt(found.lipschitz[:3]), 4.79, rtol=0.02)
    assert found.l2[3] == 0


def test_theorem_2_the_convergence_is_not_uniform():
    found = discrepancy(NSM([0, 1, 3], [0, 1, -1], 1), [(0, 3)], [1, 1e3, 1e17, 1e300])
    assert found.sup.tolist() == [1] * 4 and found.l2[-1] < 1e-140


def test_theorem_3_the_convergence_is_monotone_in_one_dimension(random):
    x, y, _ = sines(random, 40, 1)
    constants, rises = np.geomspace(1, 1e20, 30), np.abs(np.diff(y[x[:, 0].argsort()]))
    found = discrepancy(NSM(x, y, 1), [(-1, 11)], constants)
    assert (np.diff(found.l2) < 0).all()
    np.testing.assert_allclose(found.l2**2, (rises**3).sum() / (12 * constants), rtol=1e-9)
    np.testing.assert_allclose(found.sup, rises.max() / 2)
    small = discrepancy(NSM([0, 1, 3], [0, 1, -1], 1), [(0, 3)], [1, 2, 10])
    np.testing.assert_allclose(small.l2**2, [3 / 4, 3 / 8, 3 / 40])


def test_the_convergence_need_not_be_monotone_in_two_dimensions():
    model = NSM([[1, 0], [0.75, -1], [0.5, 1]], [0, -1, 1], 1)
    found = discrepancy(model, [(0, 100), (-1, 1)], [1, 1.5, 2, 3, 4])
    np.testing.assert_allclose(found.l2, [1.971, 2.764, 3.310, 1.608, 0.504], atol=2e-3)


def test_figure_2_is_monotone_unlike_the_papers():
    assert (np.diff(discrepancy(NSM(X, Y, 2), BOX, range(2, 31), evaluations=10**5).l2) < 0).all()


def test_equation_15_subtracts_the_bias():
    D, step = distances(Q, X), STEPS[2]
    own, bias = D.min(axis=1, keepdims=True), np.abs(Y - Y[D.argmin(axis=1), None]) / 2
    np.testing.assert_array_equal((own <= D - bias).all(axis=1), step.plateau)
    assert (own <= D + bias).all() and not step.plateau.all()


@pytest.mark.parametrize(
    ("p", "points", "side", "limit"),
    [(np.inf, [[0, 0], [1, 0]], 1, 0.25), (1, [[0, 1], [1, 0]], 2, 0.5)],
)
def test_theorem_1_fails_where_ties_fill_an_area(p, points, side, limit):
    # Midpoints of a 1024² grid are exact in binary, so that ties stay ties.
    model = NSM(points, [0, 1], 1, p=p)
    found = discrepancy(model, [(0, side)] * 2, [1e4, np.inf], evaluations=1024**2)
    np.testing.assert_allclose(found.l2, limit, atol=1e-3)


def test_the_supremum_in_theorem_2_is_not_constant():
    model = NSM([[-1, 0], [0, 0], [1, 0]], [-1, 0, 1], 1)
    corner = [[-0.5 - 1e-9, 2], [0.5 + 1e-9, 2]]  # the supremum is approached on the boundary
    found = discrepancy(model, lipschitz=[1, 1.5, 2, 2.5], points=corner)
    np.testing.assert_allclose(found.sup, [0.7808, 0.6712, 0.5616, 0.5], atol=5e-5)
    on_grid = discrepancy(model, [(-1, 1), (0, 2)], [1, 1.5, 2, 2.5])
    np.testing.assert_allclose(on_grid.sup, found.sup, atol=3e-3)
