"""Fresh points, which measure a finished law and steer nothing."""

import math

import numpy as np

from nsmfast.laws._problem import Box, Solves
from nsmfast.laws._sampling import uniform
from nsmfast.laws._solver import Solver, is_feasible

SHARE, CONFIDENCE = 0.001, 0.99
# So many independent points all miss a region of that share only as often as the confidence allows.
POINTS = math.ceil(math.log(1 - CONFIDENCE) / math.log(1 - SHARE))
RISK, DEVIATIONS = 1e-4, 4  # of setting too few calls aside: by the estimate, and by the draw


def calls_to_validate(feasible: int, drawn: int) -> int:
    """Return the calls to set aside, when so many of the uniform states were feasible."""
    from scipy.special import betaincinv

    share = betaincinv(feasible, drawn - feasible + 1, RISK)
    return math.ceil((POINTS + DEVIATIONS * math.sqrt(POINTS * (1 - share))) / share)


def too_few_calls(calls: int, feasible: int, drawn: int) -> ValueError:
    """Return the error for a budget that infeasible states use up."""
    if feasible == 0:
        return ValueError(
            f"the solver returned NaN at all of {drawn:,} states; "
            "check it, or narrow the domain to where it is feasible"
        )
    return ValueError(
        f"calls={calls} is too small: the validation needs {POINTS:,} feasible states, and "
        f"{feasible / drawn:.1%} of the domain is feasible. Allow well over "
        f"{calls_to_validate(feasible, drawn):,} calls, or narrow the domain"
    )


def fresh_rows(solver: Solver, box: Box, calls: int, random: np.random.Generator) -> Solves:
    """Solve uniform states until enough of them are feasible."""
    found, feasible, drawn = [], 0, 0
    while feasible < POINTS:
        count = min(POINTS - feasible, calls - solver.calls)
        if count == 0:
            raise too_few_calls(calls, feasible, drawn)
        X = uniform(box, count, random)
        y = solver(X)
        if (kept := is_feasible(y)).any():
            found.append((X[kept], y[kept]))
        feasible, drawn = feasible + int(kept.sum()), drawn + count
    X, y = map(np.concatenate, zip(*found, strict=True))
    return Solves(X, y, np.ones(POINTS, bool))
