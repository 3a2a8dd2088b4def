"""Answers that were worked out by hand, or in 700-digit arithmetic."""

import numpy as np
import pytest

from nsmfast import NSM, FalsifiedError

T = [[0, 0], [4, 0], [0, 3]], [0, 2, 1]
FAR = np.array([[0, 0], [30, 30]])


@pytest.mark.parametrize(
    ("data", "query", "settings", "expected"),
    [
        (T, [1.5, 0], {"lipschitz": 1}, (1.5, -0.5, 0.5)),
        (T, [1.5, 0], {"lipschitz": 1, "noise": 0.25}, (1.75, -0.75, 0.5)),
        (T, [2, 2], {"lipschitz": 1, "p": 1}, (4, -2, 1)),
        (T, [2, 2], {"lipschitz": 1, "p": 3}, (2.5198420997897464, -0.5198420997897464, 1)),
        (T, [2, 2], {"lipschitz": 1, "p": np.inf}, (2, 0, 1)),
        (
            ([0, 4], [0, 2]),
            1,
            {"lipschitz": 1, "exponent": 0.5},
            (1, 0.2679491924311227, 0.6339745962155614),
        ),
        (([[1, 1]], [5]), [4, 5], {"lipschitz": 2}, (15, -5, 5)),
        (([0, 1], [0.1, 0.7]), 1, {"lipschitz": np.inf}, (0.7, 0.7, 0.7)),
        ((FAR, [1, 2]), [20, 21], {"lipschitz": 1, "p": 400}, (12, -8, 2)),
        ((FAR / 100, [1, 2]), [0.2, 0.21], {"lipschitz": 100, "p": 400}, (12, -8, 2)),
        (([0, 1e200], [1, 2]), 0.75e200, {"lipschitz": 4e-200}, (3, 1, 2)),
        (([0, 1e-200], [1, 2]), 0.75e-200, {"lipschitz": 4e200}, (3, 1, 2)),
        (([[0, 0], [1e200, 0]], [1, 2]), [0.75e200, 0], {"lipschitz": 4e-200}, (3, 1, 2)),
        (([[0, 0], [1e-200, 0]], [1, 2]), [0.75e-200, 0], {"lipschitz": 4e200}, (3, 1, 2)),
        (([1.7e9, 1.7e9 + 1], [1, 2]), 1.7e9 + 0.75, {"lipschitz": 4}, (3, 1, 2)),
        (([0, 0, 1], [0, 0.2, 1]), 0, {"lipschitz": 1, "noise": 0.1}, (0.1, 0.1, 0.1)),
    ],
)
def test_bounds_and_prediction(data, query, settings, expected, method):
    result = NSM(*data, **settings, method=method).evaluate(query)
    assert (result.ceiling, result.floor, result.prediction) == pytest.approx(expected, rel=1e-14)


def test_rows(method):
    result = NSM(*T, 1, method=method).evaluate([1.5, 0])
    assert (result.ceiling_index, result.floor_index, result.nearest_index) == (0, 1, 0)
    assert result.nearest_distance == 1.5
    assert NSM(*T, 1, p=np.inf, method=method).evaluate([2, 2]).nearest_index == 0


@pytest.mark.parametrize("lipschitz", [1e8, 1e17, 1e300, np.inf])
def test_a_loose_constant_keeps_the_label(lipschitz, method):
    assert NSM([0, 1], [0.1, 0.7], lipschitz, method=method).predict(0.25) == 0.1


@pytest.mark.parametrize("lipschitz", [1e17, np.inf])
def test_tied_neighbours_give_the_midpoint_of_their_labels(lipschitz, method):
    prediction = NSM([0, 1], [0.7, 0.1], lipschitz, method=method).predict(0.5)
    assert prediction == pytest.approx(0.4, rel=1e-15)


def test_falsifying_data_are_named_with_both_cures(method):
    with pytest.raises(FalsifiedError, match=r"rows 0 and 1.*>= 2\.0 or noise >= 0\.5") as caught:
        NSM([0, 1], [0, 2], 1, method=method)
    assert (caught.value.rows, caught.value.lipschitz, caught.value.noise) == ((0, 1), 2, 0.5)


@pytest.mark.parametrize("lipschitz", [1, 1e300, np.inf])
def test_conflicting_repeats_falsify_every_constant(lipschitz, method):
    with pytest.raises(FalsifiedError, match=r"rows 0 and 1.*not even inf"):
        NSM([0, 0, 1], [0, 0.2, 1], lipschitz, method=method)


def test_the_check_allows_for_rounding_and_the_bounds_stay_ordered(method):
    X = np.linspace(0, 1, 1000)
    result = NSM(X, 0.1 * X, 0.1, method=method).evaluate(np.linspace(0, 1, 777))
    assert (result.floor <= result.prediction).all() and (result.prediction <= result.ceiling).all()


def test_unchecked_formulas_are_evaluated_as_they_stand(method):
    result = NSM([0, 1], [0, 2], 1, check=False, method=method).evaluate(0.5)
    assert (result.floor, result.prediction, result.ceiling) == (1.5, 1, 0.5)
