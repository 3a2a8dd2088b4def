"""Chooses the lags that were left to "auto".

1. `_excerpt` takes a clean part of the records, and `_delays` finds each input's dead time.
2. All signals climb a ladder of ever more lags together, and then each moves by itself.
3. Single far lags are added where they pay, as for an echo or a season.

`_sketches` scores each trial. The full fit then runs once.
"""

from nsmfast.dynamics._delays import SHARE_FOR_DELAYS, Regression, dead_times
from nsmfast.dynamics._excerpt import Excerpt, unbroken_stretches
from nsmfast.dynamics._given import USUAL, SignalLags
from nsmfast.dynamics._lags import Lags
from nsmfast.dynamics._records import Record
from nsmfast.dynamics._sketches import Cost, held_out_cost

# A signal's lags, counted from its first. The last rungs reach far, for plants sampled quickly.
LADDER = (
    *(tuple(range(count)) for count in (0, 1, 2, 3, 4, 6, 8)),
    (0, 1, 3, 6, 10, 15),
    (0, 1, 2, 4, 7, 10, 14, 19),
)
USUAL_RUNG, FIRST_SPARSE_RUNG = 2, 7
MODEST_DEPTH = 20  # steps; users start free runs from about so many
FEWEST_ROWS = 30  # with fewer, held-out errors cannot tell lags apart
ROWS_PER_LAG, MOST_LAGS = 10, 24  # limits on the width of a row
MOST_FAR_LAGS = 3
# What a trial must gain, in the log of the squared error.
PRICE_OF_A_LAG, PRICE_IN_ROWS = 0.01, 4  # the second is divided by the number of rows
PRICE_OF_DEPTH = 0.2  # for passing the modest depth
# Where the usual lags leave so small an error, the record is so smooth that further lags are high
# derivatives. What a model learns of those does not carry over to another excitation.
SMOOTH, PRICE_IF_SMOOTH = 1e-4, 0.25
WORTH_A_TRIAL, WORTH_A_HINT = 0.05, 0.4

Trial = tuple[SignalLags, ...]  # for each output, then each input


def usual_lags(given: tuple[SignalLags | None, ...], outputs: int, feedthrough: bool) -> Trial:
    """Return lags up to 2 for each signal that has none given."""
    usual = [USUAL] * outputs + [(0, *USUAL) if feedthrough else USUAL] * (len(given) - outputs)
    return tuple(usual[at] if lags is None else lags for at, lags in enumerate(given))


def chosen_lags(
    records: list[Record], usual: Lags, free: list[int], feedthrough: bool
) -> tuple[Lags, str]:
    """Return the best lags for the `free` columns, and what the report says of them."""
    stretches = unbroken_stretches(records)
    if sum(max(0, len(each) - usual.depth) for each in stretches) < FEWEST_ROWS:
        return usual, f"{usual.in_words()}. The records are too short to choose them"
    search = Search(Excerpt.of(stretches, usual.outputs.width), usual, free, feedthrough)
    lags = search.run()
    words = f"{lags.in_words()}. They were chosen on held-out predictions and free runs"
    if not feedthrough and search.would_gain_by_feedthrough():
        words += (
            ". An input's present value would help: pass feedthrough=True, unless that input is "
            "computed from the present output, as under feedback"
        )
    return lags, words


class Search:
    """Holds the best lags so far, and tries others against them."""

    def __init__(self, excerpt: Excerpt, usual: Lags, free: list[int], feedthrough: bool) -> None:
        self._excerpt, self._usual = excerpt, usual
        self._best: Trial = usual.of_outputs + usual.of_inputs
        self._costs: dict[tuple[Trial, int], Cost] = {}
        self._earliest_input = 0 if feedthrough else 1
        # A constant input keeps its lags, so that the model knows where its data end.
        self._free = [column for column in free if excerpt.series[:, column].any()]
        self._free_inputs = [column for column in self._free if column >= excerpt.outputs]
        self._dead_times = dead_times(excerpt, self._earliest_input) if self._free_inputs else {}
        self._first = {at: self._dead_times.get(at, self._earliest(at)) for at in self._free}
        self._rungs = dict.fromkeys(self._free, USUAL_RUNG)
        # On a quick plant, far lags win only by making up for what the sketches miss.
        self._top_rung = len(LADDER) - 1 if excerpt.is_slow else FIRST_SPARSE_RUNG - 1
        self._reach = max(usual.depth, excerpt.reach(SHARE_FOR_DELAYS))
        self._skipped = min(MODEST_DEPTH, excerpt.reach(SHARE_FOR_DELAYS / 2))
        self._lag_price = PRICE_IF_SMOOTH if self._regression().error < SMOOTH else PRICE_OF_A_LAG

    def run(self) -> Lags:
        """Return the best lags that the search finds."""
        self._climb_together()
        for column in reversed(self._free):
            self._move_alone(column)
        for _ in range(MOST_FAR_LAGS):
            if not self._add_far_lag():
                break
        return self._lags(self._best)

    def would_gain_by_feedthrough(self) -> bool:
        """Whether an input at lag 0 would lower the error of the best lags by much."""
        regression = self._regression()
        enough = max(WORTH_A_HINT, regression.chance)
        return any(regression.gain(column, 0) > enough for column in self._free_inputs)

    def _climb_together(self) -> None:
        idle = [column for column in self._free_inputs if column not in self._dead_times]
        if len(idle) == len(self._free_inputs):  # a slow effect may show only in free runs
            idle = []

        def climb(rung: int) -> bool:
            return self._try_rungs(dict.fromkeys(self._free, rung) | dict.fromkeys(idle, 0))

        climb(USUAL_RUNG)
        climb(1)
        misses = 0
        for rung in range(USUAL_RUNG + 1, FIRST_SPARSE_RUNG):
            misses = 0 if climb(rung) else misses + 1
            if misses == 2:
                break
        if climb(FIRST_SPARSE_RUNG):
            climb(FIRST_SPARSE_RUNG + 1)

    def _move_alone(self, column: int) -> None:
        def move(rung: int) -> bool:
            return self._try_rungs({column: rung})

        if column in self._free_inputs and column not in self._dead_times and move(0):
            return
        if self._rungs[column] > USUAL_RUNG + 1:
            move(USUAL_RUNG)
        for step in (-1, 1):
            while move(self._rungs[column] + step):
                pass

    def _add_far_lag(self) -> bool:
        regression = self._regression()
        peaks = {at: regression.best_lag(at, self._earliest(at)) for at in self._free}
        if not peaks:
            return False
        column = max(peaks, key=lambda column: peaks[column][1])
        lag, gain = peaks[column]
        least = WORTH_A_TRIAL if lag <= MODEST_DEPTH else PRICE_OF_DEPTH
        if gain < least + regression.chance:
            return False
        return self._try({column: tuple(sorted({*self._best[column], lag}))})

    def _regression(self) -> Regression:
        return Regression(self._excerpt, self._lags(self._best).taps.tolist())

    def _earliest(self, column: int) -> int:
        return 1 if column < self._excerpt.outputs else self._earliest_input

    def _try_rungs(self, rungs: dict[int, int]) -> bool:
        if not all(0 <= rung <= self._top_rung for rung in rungs.values()):
            return False
        changes = {column: self._on_rung(column, rung) for column, rung in rungs.items()}
        if is_better := self._try(changes):
            self._rungs |= rungs
        return is_better

    def _on_rung(self, column: int, rung: int) -> SignalLags:
        first = self._first[column]
        lags = [max(first, 1) + offset for offset in LADDER[rung]]
        if first == 0 and lags:
            lags.insert(0, 0)
        deepest = MODEST_DEPTH if first < MODEST_DEPTH else first + MODEST_DEPTH
        return tuple(lag for lag in lags if lag <= deepest)

    def _try(self, changes: dict[int, SignalLags]) -> bool:
        """Keep some signals' new lags if they do better, and return whether they did."""
        trial = tuple(changes.get(column, lags) for column, lags in enumerate(self._best))
        widest = max(_width(self._best), min(MOST_LAGS, len(self._excerpt.ages) // ROWS_PER_LAG))
        if trial == self._best:
            return False
        if not 0 < _width(trial) <= widest or _depth(trial) > self._reach:
            return False
        skipped = max(self._skipped, _depth(trial), _depth(self._best))
        new, old = self._cost(trial, skipped), self._cost(self._best, skipped)
        doubt = -new.doubt(old) if _size(trial) < _size(self._best) else new.doubt(old)
        lead = old.total + self._price(self._best) - new.total - self._price(trial)
        if is_better := bool(lead > doubt):  # the simpler one has the benefit of the doubt
            self._best = trial
        return is_better

    def _cost(self, trial: Trial, skipped: int) -> Cost:
        if (trial, skipped) not in self._costs:
            self._costs[trial, skipped] = held_out_cost(self._excerpt, self._lags(trial), skipped)
        return self._costs[trial, skipped]

    def _price(self, trial: Trial) -> float:
        for_depth = PRICE_OF_DEPTH if _depth(trial) > MODEST_DEPTH else 0
        for_rows = _size(trial) * PRICE_IN_ROWS / len(self._excerpt.ages)
        return _width(trial) * self._lag_price + for_rows + for_depth

    def _lags(self, trial: Trial) -> Lags:
        return Lags.of_columns(trial, self._usual.outputs, self._usual.inputs)


def _width(trial: Trial) -> int:
    return sum(map(len, trial))


def _size(trial: Trial) -> int:
    """Count the lags, and one as two: it is no safer, since a second shows a signal's change."""
    return sum(max(len(lags), len(USUAL)) for lags in trial if lags)


def _depth(trial: Trial) -> int:
    return max(max(lags, default=0) for lags in trial)
