"""Takes turns at solving and at training, until the tolerance, the flash or the calls stop it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from nsmfast._base.arguments import for_each_output
from nsmfast._base.arrays import Floats
from nsmfast._model import NSM
from nsmfast.laws import _sampling as sampling
from nsmfast.laws._assembly import (
    fits,
    law_of,
    residuals_of,
    room_for_hinges,
    room_for_samples,
    trend_of,
)
from nsmfast.laws._corrections import corrections
from nsmfast.laws._network import Network, Targets, grown, pruned, trained
from nsmfast.laws._problem import Box, Problem, Solves
from nsmfast.laws._solver import Solver, is_feasible
from nsmfast.laws._validation import POINTS, calls_to_validate, too_few_calls

FIRST_ROUND, LEAST_ROUND = 1000, 50  # each later round doubles the solves
CHECKING_SHARE = 0.25  # of the solves, for a round that checks a law; at least as the first round
UNIFORM_SHARE, EQUILIBRIUM_SHARE = 0.5, 0.05  # of a round; the rest go where the errors are
# These keep the worst call of the export short, and the training within a minute or so.
MOST_HINGES, MOST_PARAMETERS, MOST_SAMPLES = 96, 800, 512
ROWS_PER_PARAMETER, AMPLE_ROWS_PER_PARAMETER = 8, 100
LEAST_GROWTH, GROWTH = 2, 0.4  # hinges added at a time, and as a share of those there are
RENEWED_SHARES = 0.5, 0.25
# A law turns out too large when its hinges cancel. A fresh start usually cures that, and costs less
# accuracy than dropping hinges, of which each further try keeps this share.
FRESH_STARTS, KEPT_SHARE = 2, 0.8
GROWING_STEPS, ROUND_STEPS, LAST_STEPS = 15, 20, 60
# There is one validation, as a second try would spoil its confidence. So errors must be well
# within the tolerance first: by these factors on the training rows, and on a round of new ones.
TRAINING_AIM, STOPPING_AIM = 0.4, 0.65
EXACT = 1e-7  # in the outputs' units; float32 resolves no less


@dataclass(frozen=True)
class Request:
    """The checked arguments of `approximate`."""

    box: Box
    tolerance: Any
    flash: int | None
    calls: int
    limits: Any
    equilibrium: Floats | None


class Learning:
    """The solves so far, and the networks that they have taught."""

    def __init__(self, solver: Solver, request: Request, random: np.random.Generator) -> None:
        self._solver, self._request, self._random = solver, request, random
        self._drawn = 0  # uniform states, feasible or not
        self.rows = self._first_rows()
        box, is_pinned = request.box, request.equilibrium is not None
        self.problem = Problem.of(box, self.rows.y, solver.output_shape, request.limits, is_pinned)
        units = self.problem.units
        asked = 0.0 if request.tolerance is None else request.tolerance
        self._aims = np.maximum(for_each_output("tolerance", asked, len(units)) / units, EXACT)
        self._networks = [Network.flat(box.inputs)] * len(units)
        most = min(MOST_HINGES, MOST_PARAMETERS // (box.inputs + 2))
        self._room = room_for_hinges(self.problem, self.rows, request.flash, most)
        self._is_flash_short = self._room < most

    def run(self) -> tuple[NSM, str]:
        """Return the law, and what stopped the sampling."""
        while True:
            ending = self._ending()
            trend = self._trend_that_fits(LAST_STEPS if ending else ROUND_STEPS)
            if ending:
                return self._corrected(trend), ending
            self._add_round(self._round_size(trend), self._errors(trend))
            if self._is_good(trend):
                ending = "exact" if self._request.tolerance is None else "tolerance"
                return law_of(self.problem, trend, self.rows, None), ending

    def _trend_that_fits(self, steps: int) -> Any:
        """Train. Only then is it known whether float32 needs the larger code of float pairs."""
        fresh_starts, flash = FRESH_STARTS, self._request.flash
        while True:
            self._train(steps)
            trend = trend_of(self.problem, self._networks, self.rows)
            if not self.hinges or fits(law_of(self.problem, trend, self.rows, None), flash):
                return trend
            if fresh_starts > 0:
                fresh_starts -= 1
                self._networks = [Network.flat(self.problem.box.inputs)] * len(self._networks)
                continue
            self._room = int(KEPT_SHARE * max(network.hinges for network in self._networks))
            self._is_flash_short = True
            for output, network in enumerate(self._networks):
                if (excess := network.hinges - self._room) > 0:
                    targets = Targets.of(self.problem, self.rows, output)
                    self._networks[output] = pruned(network, targets, excess)

    def _first_rows(self) -> Solves:
        request, solver = self._request, self._solver
        pins = np.empty((0, request.box.inputs))
        if request.equilibrium is not None:
            pins = request.equilibrium[np.newaxis]
            if not is_feasible(answer := solver(pins)).all():
                raise ValueError("the solver returned NaN at the equilibrium; it must be feasible")
        rows = self._solved(min(FIRST_ROUND, (request.calls - POINTS) // 2), pins[:0])
        feasible = len(rows.X)
        if feasible * (request.calls - solver.calls) < POINTS * self._drawn:
            raise too_few_calls(request.calls, feasible, self._drawn)
        return Solves(pins, answer, np.zeros(1, bool)).joined(rows) if len(pins) else rows

    def _solved(self, uniform: int, chosen: Floats) -> Solves:
        X = np.vstack([sampling.uniform(self._request.box, uniform, self._random), chosen])
        y = self._solver(X)
        self._drawn += uniform
        kept = is_feasible(y)
        return Solves(X[kept], y[kept], np.flatnonzero(kept) < uniform)

    def _spare_calls(self) -> int:
        reserved = calls_to_validate(int(self.rows.is_uniform.sum()), self._drawn)
        return self._request.calls - self._solver.calls - reserved

    def _ending(self) -> str | None:
        is_full = self._is_flash_short and all(n.hinges == self._room for n in self._networks)
        if is_full and len(self.rows.X) > AMPLE_ROWS_PER_PARAMETER * len(self._networks[0].vector):
            return "flash"
        if self._spare_calls() < max(LEAST_ROUND, self._solver.calls // 20):
            return "flash" if is_full else "calls"
        return None

    def _round_size(self, trend: Any) -> int:
        calls, spare = self._solver.calls, self._spare_calls()
        # A last round that is small would not be worth its training.
        count = calls if spare > 1.5 * calls else spare
        if self._request.tolerance is None or not self._is_good(trend):
            return count
        # The law fits every solve so far, so new ones are needed only to check it.
        return min(count, max(FIRST_ROUND, int(CHECKING_SHARE * calls)))

    def _add_round(self, count: int, errors: Floats) -> None:
        request, random = self._request, self._random
        uniform, settling = int(UNIFORM_SHARE * count), np.empty((0, request.box.inputs))
        if request.equilibrium is not None:
            near = int(EQUILIBRIUM_SHARE * count)
            settling = sampling.near_state(request.box, request.equilibrium, near, random)
        scales = self._aims if request.tolerance is not None else 1
        worst, rest = (errors / scales).max(axis=1), count - uniform - len(settling)
        mending = sampling.near_errors(request.box, self.rows.X, worst, rest, random)
        self.rows = self.rows.joined(self._solved(uniform, np.vstack([settling, mending])))

    def _errors(self, trend: Any) -> Floats:
        return np.abs(residuals_of(self.problem, trend, self.rows)) / self.problem.units

    def _is_good(self, trend: Any) -> bool:
        return bool(np.all(self._errors(trend) <= STOPPING_AIM * self._aims))

    def _train(self, steps: int) -> None:
        self.problem = self.problem.allowing(self.rows.y)
        for output, network in enumerate(self._networks):
            targets = Targets.of(self.problem, self.rows, output)
            aim = TRAINING_AIM * self._aims[output]
            network = self._filled(trained(network, targets, GROWING_STEPS), targets, aim)
            # Hinges that were placed on few rows may be stuck. New ones get a try in their place.
            for share in RENEWED_SHARES:
                if network.hinges > 0 and _largest_error(network, targets) > aim:
                    fewer = pruned(network, targets, math.ceil(share * network.hinges))
                    rival = self._filled(trained(fewer, targets, GROWING_STEPS), targets, aim)
                    network = min(network, rival, key=targets.squared_error)
            self._networks[output] = trained(network, targets, steps)

    def _filled(self, network: Network, targets: Targets, aim: float) -> Network:
        """Add hinges until the aim is reached, or the rows or the flash allow no more."""
        afforded = targets.free_rows // (ROWS_PER_PARAMETER * (self.problem.box.inputs + 2))
        most = min(self._room, max(afforded, LEAST_GROWTH))
        while network.hinges < most and _largest_error(network, targets) > aim:
            more = min(max(LEAST_GROWTH, int(GROWTH * network.hinges)), most - network.hinges)
            larger = grown(network, targets, more, self._random)
            if larger.hinges == network.hinges:
                break
            network = trained(larger, targets, GROWING_STEPS)
        return network

    def _corrected(self, trend: Any) -> NSM:
        problem, rows, kept = self.problem, self.rows, None
        if not self._is_good(trend):
            most = room_for_samples(problem, trend, rows, self._request.flash, MOST_SAMPLES)
            residuals = residuals_of(problem, trend, rows) / problem.units
            places = problem.box.placed(rows.X)
            kept = corrections(places, residuals, rows.is_uniform, problem.is_pinned, most)
        law = law_of(problem, trend, rows, kept)
        return law if fits(law, self._request.flash) else law_of(problem, trend, rows, None)

    @property
    def hinges(self) -> int:
        """How many the outputs have together."""
        return sum(network.hinges for network in self._networks)


def _largest_error(network: Network, targets: Targets) -> float:
    return float(np.abs(targets.errors(network) / targets.emphasis).max())
