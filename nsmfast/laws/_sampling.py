"""Chooses the states to solve."""

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast.laws._problem import Box

STEPS = 0.2, 2.0  # from a badly fitted row, in mean distances between the rows
REACHES = 0.005, 0.4  # from an equilibrium, in the box's coordinates


def uniform(box: Box, count: int, random: np.random.Generator) -> Floats:
    """Return independent states from all over the box."""
    return box.states(random.uniform(-1, 1, (count, box.inputs)))


def near_errors(
    box: Box, X: Floats, errors: Floats, count: int, random: np.random.Generator
) -> Floats:
    """Return states beside the rows, most of them where the errors are large."""
    odds = errors**2 + np.finfo(float).tiny
    parents = random.choice(len(X), count, p=odds / odds.sum())
    spacing = len(X) ** (-1 / box.inputs)
    return _scattered(box, X[parents], spacing * np.array(STEPS), random)


def near_state(box: Box, state: Floats, count: int, random: np.random.Generator) -> Floats:
    """Return states at every scale around one, as a settling loop visits them."""
    return _scattered(box, np.tile(state, (count, 1)), np.array(REACHES), random)


def _scattered(box: Box, X: Floats, reaches: Floats, random: np.random.Generator) -> Floats:
    shortest, longest = np.log(reaches)
    scales = np.exp(random.uniform(shortest, longest, (len(X), 1)))
    places = box.placed(X) + scales * random.normal(size=X.shape)
    return box.states(1 - np.abs((places + 1) % 4 - 2))  # reflected at the walls
