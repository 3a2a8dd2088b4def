"""From a solver to a validated law, in one call."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arguments import as_count, as_domain, as_limits, as_numbers
from nsmfast._base.arrays import LARGEST, Floats, as_finite
from nsmfast._base.progress import Progress
from nsmfast._model import NSM, model_of, parts_of
from nsmfast.laws._assembly import flash_of, widened
from nsmfast.laws._learning import LEAST_ROUND, Learning, Request
from nsmfast.laws._problem import Box
from nsmfast.laws._report import LawReport
from nsmfast.laws._solver import Solver
from nsmfast.laws._validation import POINTS, fresh_rows

LEAST_CALLS = POINTS + 2 * LEAST_ROUND


def approximate(
    f: Callable[[Floats], Any],
    domain: ArrayLike,
    tolerance: ArrayLike | None = None,
    flash: int | None = None,
    calls: int = 50_000,
    limits: Any = None,
    vectorized: bool = False,
    *,
    equilibrium: ArrayLike | None = None,
    solves: tuple[ArrayLike, ArrayLike] | None = None,
    seed: int = 0,
    progress: bool | None = None,
) -> NSM:
    """Replace a slow solver, such as an MPC, by a small and quick model with a validated error.

    It calls the solver at states of its own choice, most of them where the model is still poor.
    It stops when the tolerance is reached, the flash is full, or the calls are used up. Last, it
    measures the error at fresh random states; print ``law.report`` to see that.

    The model, or *law*, is a sum of hinges (ramps with a rounded corner), clipped at the limits.
    Samples are added only where they clearly lower the error. The same arguments give the same law.

    Parameters
    ----------
    f : callable
        The solver. It takes a state, (d,), and returns a number or (k,). Where the state is
        infeasible, it returns NaN.
    domain : [(low, high), ...]
        The range of each state. Include all that a closed loop passes through, and not only where
        it starts: outside this box the law extrapolates, and nothing is validated.
    tolerance : float or array_like, (k,), optional
        The absolute error that is good enough. ``law.report.met`` says whether it was reached.
    flash : int, optional
        The most memory that the law may take on a microcontroller, in bytes, as
        ``to_c(law, dtype="float32")`` reports it. That counts both tables and code.
    calls : int
        The most states to solve. That includes 4,603 feasible ones for the validation.
    limits : (low, high), optional
        The values at which the solver's answer saturates. Each is a number, one for each output,
        or None.
    vectorized : bool
        Whether ``f`` takes many states at once, (n, d), and returns (n,) or (n, k).
    equilibrium : array_like, (d,), optional
        A state at which the law must equal the solver, so that a closed loop has no offset there.
    solves : (X, y), optional
        For resuming. If the solver raises, or you press Ctrl-C, the exception holds the solves so
        far as ``.solves``. Pass them here, with the same other arguments, and none is repeated.
    seed : int
        Seeds the random choice of states.
    progress : bool, optional
        As for `NSM`.

    Returns
    -------
    NSM
        The law, with a `LawReport` as its ``report``. Its `NSM.bounds` hold every answer that the
        solver gave, but are not guaranteed elsewhere, and are wide if the law has samples. The law
        gives a value at infeasible states too, and does not know that they are infeasible.

    Raises
    ------
    ValueError
        If there are too few calls for the validation, or no law fits the flash.

    Examples
    --------
    A saturated state feedback stands in for the solver.

    >>> import numpy as np, nsmfast
    >>> def solver(x):
    ...     return np.clip(-2 * x[0] - x[1], -1, 1)
    >>> law = nsmfast.approximate(solver, [(-1, 1), (-1, 1)], tolerance=0.01, limits=(-1, 1))
    >>> law.report.met
    True
    >>> print(f"{law.predict([0.2, 0.1]):.2f}")
    -0.50
    """
    if not callable(f):
        raise TypeError("f must be a function of the state; to learn from data, use fit")
    if isinstance(domain, Mapping):
        raise TypeError("a solver's states have no names; pass domain as list(domain.values())")
    box = Box(as_domain(domain, len(np.atleast_2d(np.asarray(domain, object)))))
    request = Request(
        box,
        None if tolerance is None else as_numbers("tolerance", tolerance, 0, LARGEST),
        None if flash is None else as_count("flash", flash),
        _as_calls(calls),
        as_limits(limits),
        None if equilibrium is None else _as_equilibrium(equilibrium, box),
    )
    seeds = np.random.SeedSequence(as_count("seed", seed, 0))
    with Progress("approximate", progress) as bar:
        solver = Solver(f, vectorized, box.inputs, lambda done: bar(done / request.calls))
        if solves is not None:
            solver.remember(solves)
        try:
            return _validated_law(solver, request, seeds)
        except BaseException as error:
            vars(error)["solves"] = made = solver.solves
            error.add_note(
                f"The {len(made[0]):,} solves so far are this exception's .solves; "
                "pass them to approximate as solves= to go on."
            )
            raise


def _as_calls(calls: Any) -> int:
    count = as_count("calls", calls)
    if count < LEAST_CALLS:
        raise ValueError(
            f"calls={count} is too small: the validation alone takes {POINTS:,}. "
            f"Allow at least {LEAST_CALLS:,}, and many more for a good law"
        )
    return count


def _as_equilibrium(equilibrium: ArrayLike, box: Box) -> Floats:
    state = np.atleast_1d(as_finite("equilibrium", equilibrium))
    if state.shape != (box.inputs,):
        raise ValueError(f"equilibrium must have shape ({box.inputs},), not {state.shape}")
    if np.any(state != np.clip(state, *box.ends.T)):
        raise ValueError(f"equilibrium must lie in the domain, but is {state}")
    return state


def _validated_law(solver: Solver, request: Request, seeds: np.random.SeedSequence) -> NSM:
    to_learn, to_validate = map(np.random.default_rng, seeds.spawn(2))
    learning = Learning(solver, request, to_learn)
    law, ending = learning.run()
    problem, before = learning.problem, solver.calls
    fresh = fresh_rows(solver, request.box, request.calls, to_validate)
    law = widened(problem, law, fresh)
    errors = np.abs(problem.shaped(fresh.y) - law.predict(fresh.X, progress=False))
    report = LawReport(
        validated_error=errors.max(axis=0),
        rms_error=np.sqrt(np.mean(errors**2, axis=0)),
        tolerance=request.tolerance,
        calls=solver.calls,
        feasible_share=POINTS / (solver.calls - before),
        flash_bytes=flash_of(law),
        hinges=learning.hinges,
        samples=len(law.X),
        stopped_by=ending,
    )
    return model_of(parts_of(law), report)
