"""Picks one candidate for each output, with a judge's word where there is one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nsmfast.fitting._options import FitOptions
from nsmfast.fitting._recipe import Choice, Recipe

# The best of several noisy verdicts flatters itself, so the simplest gets a head start.
BENEFIT_OF_THE_DOUBT = 0.2


class Candidate(NamedTuple):
    """A choice for one output. Its cost is a logarithm of the held-out squared error."""

    cost: float
    choice: Choice


def picked(
    options: FitOptions,
    candidates: list[list[Candidate]],
    judged: Callable[[Recipe], float] | None,
) -> Recipe:
    """Return the recipe of least cost. Before a judge, each output's first has a head start.

    The outputs of a free run feed each other, so one cannot always change alone. The search starts
    from all the first candidates, or all the cheapest, and then settles one output after another.
    """

    def recipe_of(picks: tuple[int, ...]) -> Recipe:
        return Recipe(
            options, tuple(each[at].choice for each, at in zip(candidates, picks, strict=True))
        )

    cheapest = tuple(int(np.argmin([cost for cost, _ in each])) for each in candidates)
    if judged is None or all(len(each) == 1 for each in candidates):
        return recipe_of(cheapest)
    known: dict[tuple[int, ...], float] = {}

    def total(picks: tuple[int, ...]) -> float:
        if picks not in known:
            own = sum(each[at].cost for each, at in zip(candidates, picks, strict=True))
            known[picks] = own - BENEFIT_OF_THE_DOUBT * picks.count(0) + judged(recipe_of(picks))
        return known[picks]

    best = min((0,) * len(candidates), cheapest, key=total)
    for output, each in enumerate(candidates):
        best = min(
            ((*best[:output], at, *best[output + 1 :]) for at in range(len(each))), key=total
        )
    return recipe_of(best)
