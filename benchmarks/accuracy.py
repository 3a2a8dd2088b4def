"""The default fit beside other regressors."""

import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

import nsmfast
from benchmarks import measured, plants, regressors
from benchmarks.measure import Table, duration
from benchmarks.measured import Series
from benchmarks.regressors import Fit, Predict

COVERAGE = 0.95
OURS = "nsmfast"
SERIES = {
    "Silverbox (mV)": measured.silverbox,
    "EMPS (mm)": measured.emps,
    "Cascaded tanks (V)": measured.cascaded_tanks,
    "Hair dryer": measured.hair_dryer,
    "Heat exchanger": measured.heat_exchanger,
    "Stirred tank": measured.stirred_tank,
}
TABLES = {
    "Airfoil (dB)": measured.airfoil,
    "Concrete (MPa)": measured.concrete,
    "Power plant (MW)": measured.power_plant,
}
# Peers are fitted again on the lags that we chose only where that takes seconds.
SHORT_RECORD = 3000


@dataclass
class Scores:
    """What one test set shows. The errors have an entry for each output."""

    data: str
    lags: str = ""
    in_median: bool = True
    one_step: dict[str, np.ndarray] = field(default_factory=dict)
    free_run: dict[str, np.ndarray] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)

    def add_range(self, name: str, ends: Any, truth: np.ndarray) -> None:
        """Note the mean width in our one-step errors, and the share of measurements inside."""
        low, high = ends
        width = np.mean((high - low) / self.one_step[OURS])
        self.ranges[name] = width, np.mean((low <= truth) & (truth <= high))

    def add_ours(self, model: nsmfast.NSM, Q: np.ndarray, truth: np.ndarray) -> None:
        """Score our prediction, band and interval."""
        self.one_step[OURS] = rms(model(Q) - truth)
        self.add_range("band", model.bounds(Q, measurement=True), truth)
        self.add_range("interval", model.interval(Q, COVERAGE), truth)

    def add_peers(self, peers: dict[str, Predict], Q: np.ndarray, truth: np.ndarray) -> None:
        """Score the peers' predictions."""
        self.one_step |= {name: rms(predict(Q) - truth) for name, predict in peers.items()}

    def add_mapie(self, X: np.ndarray, y: np.ndarray, Q: np.ndarray, truth: np.ndarray) -> None:
        """Score MAPIE's interval."""
        outputs = y.reshape(len(y), -1).T
        ends = [regressors.conformal_boosting(X, labels, Q, COVERAGE) for labels in outputs]
        self.add_range("MAPIE", np.stack(ends, axis=-1).reshape(2, *truth.shape), truth)

    def timed(self, name: str, fit: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Return a fit's result, and note its CPU time."""
        started = time.process_time()
        fitted = fit(*arguments, **options)
        self.seconds[name] = time.process_time() - started
        return fitted

    def fit_peers(self, fits: dict[str, Fit], X: np.ndarray, y: np.ndarray) -> dict[str, Predict]:
        """Return the fitted peers, and note their CPU times."""
        return {name: self.timed(name, fit_each_output, fit, X, y) for name, fit in fits.items()}


def rms(errors: np.ndarray) -> np.ndarray:
    """Return the root mean square of each output."""
    return np.sqrt(np.mean(np.square(errors), axis=0))


def fit_each_output(fit: Fit, X: np.ndarray, y: np.ndarray) -> Predict:
    """Fit a regressor of one output to each."""
    if y.ndim == 1:
        return fit(X, y)
    fitted = [fit(X, labels) for labels in y.T]
    return lambda Q: np.column_stack([predict(Q) for predict in fitted])


def run_series(
    scores: Scores, series: Series, narx: nsmfast.NARX, peers: dict[str, Predict]
) -> Scores:
    """Score fitted models on the test record, one step ahead and in free run."""
    (u, y), given = series.test, series.given
    truth = y[given:]
    scores.add_ours(narx.model, narx.rows(u, y)[given - narx.depth :], truth)
    scores.free_run[OURS] = rms(narx.simulate(u, y[:given])[given:] - truth)
    if peers:
        table = series.table()
        scores.add_peers(peers, *table[2:])
        scores.add_mapie(*table)
        with np.errstate(over="ignore", invalid="ignore"):  # a polynomial may diverge
            for name, predict in peers.items():
                scores.free_run[name] = rms(series.free_run(predict) - truth)
    return scores


def score_series(name: str, series: Series, beyond: Series | None) -> Iterator[Scores]:
    """Score given and chosen lags; `beyond` has a second test record, outside the training."""
    for lags in ("given", "chosen"):
        scores = Scores(name, lags)
        if lags == "given":
            given = series.output_lags, series.input_lags
            narx = scores.timed(OURS, nsmfast.NARX.fit, *series.train, *given)
        else:
            narx = scores.timed(
                OURS, nsmfast.NARX.fit, *series.train, feedthrough=series.feedthrough
            )
            series = replace(
                series,
                output_lags=list(narx.output_lags),
                input_lags=list(narx.input_lags),
                given=max(series.given, narx.depth),
            )
        peers = {}
        if lags == "given" or len(series.train[1]) <= SHORT_RECORD:
            peers = scores.fit_peers(regressors.FOR_SERIES, *series.table()[:2])
        yield run_series(scores, series, narx, peers)
        if beyond:
            # Neighbours and trees cannot extrapolate, and their free runs are slow.
            smooth = {peer: peers[peer] for peer in peers if peer not in ("k-NN", "boosting")}
            yield run_series(Scores("its arrow", lags, in_median=False), beyond, narx, smooth)


def score_table(name: str, table: tuple[np.ndarray, ...]) -> Scores:
    """Score data that are no time series."""
    scores, (X, y, Q, truth) = Scores(name), table
    with warnings.catch_warnings(action="ignore", category=nsmfast.SuspectRowsWarning):
        scores.add_ours(scores.timed(OURS, nsmfast.fit, X, y), Q, truth)
    scores.add_peers(scores.fit_peers(regressors.FOR_TABLES, X, y), Q, truth)
    scores.add_mapie(*table)
    return scores


def error_cell(errors: np.ndarray) -> str:
    """Write each output's error."""
    if not np.isfinite(errors).all():
        return "diverges"
    return "; ".join(f"{error:.3g}" for error in np.atleast_1d(errors))


def by_model(title: str, results: list[Scores], figure: str, cell: Callable[[Any], str]) -> Table:
    """Set out one figure, with a column for each model."""
    models = [OURS, *regressors.FOR_SERIES]
    table = Table(title, ["data", "lags", *models])
    for scores in results:
        if figures := getattr(scores, figure):
            cells = (cell(figures[model]) if model in figures else "" for model in models)
            table.add(scores.data, scores.lags, *cells)
    return table


def widths(results: list[Scores]) -> Table:
    """Set out the bands and intervals, with their medians over the data sets."""
    names = ["band", "interval", "MAPIE"]
    title = f"The band and {COVERAGE:.0%} intervals: width in our errors (measurements inside)"
    table = Table(title, ["data", "lags", *names])

    def add(data: str, lags: str, ranges: dict[str, Any]) -> None:
        cells = (
            "{:.1f} ({:.1%})".format(*ranges[name]) if name in ranges else "" for name in names
        )
        table.add(data, lags, *cells)

    for scores in results:
        add(scores.data, scores.lags, scores.ranges)
    for lags in ("given", "chosen"):
        counted = [each.ranges for each in results if each.in_median and each.lags in (lags, "")]
        everywhere = [name for name in names if all(name in ranges for ranges in counted)]
        medians = {name: np.median([each[name] for each in counted], axis=0) for name in everywhere}
        add("**median**", lags, medians)
    return table


def measured_data(folder: Path) -> Iterator[Table]:
    """Score every regressor on every public data set."""
    results = []
    for name, read in SERIES.items():
        beyond = measured.silverbox_arrow(folder) if read is measured.silverbox else None
        results += score_series(name, read(folder), beyond)
    results += [score_table(name, read(folder)) for name, read in TABLES.items()]
    yield by_model("Error on the test rows, one step ahead", results, "one_step", error_cell)
    yield by_model("Error in free run", results, "free_run", error_cell)
    yield widths(results)
    yield by_model("CPU time of a fit, on one thread", results, "seconds", duration)


def saturated_law(folder: Path) -> Table:
    """Score a thinned fit of a law that is at its limits nearly everywhere."""
    splits, shares = range(5), []
    for seed in splits:
        states, law, Q, truth = measured.reactor_law(folder, seed)
        small, _ = nsmfast.thin(nsmfast.fit(states, law, limits=measured.REACTOR_LIMITS), 400)
        shares.append(np.mean(np.abs(small(Q) - truth) > measured.REACTOR_TOLERANCE))
    table = Table("The reactor's law, thinned to 400 samples", ["split", *map(str, splits)])
    table.add("test states beyond the tolerance", *(f"{share:.1%}" for share in shares))
    return table


def score_plant(series: Series, lags: int | str) -> tuple[float, float]:
    """Return our one-step error over ARX's, and the share of measurements inside the band."""
    with warnings.catch_warnings(action="ignore", category=nsmfast.SuspectRowsWarning):
        narx = nsmfast.NARX.fit(*series.train, lags, lags)
    X, labels, Q, truth = replace(series, given=max(series.given, narx.depth)).table()
    rows = narx.rows(*series.test)[-len(truth) :]
    ratio = rms(narx.model(rows) - truth) / rms(regressors.linear(X, labels)(Q) - truth)
    floor, ceiling = narx.model.bounds(rows, measurement=True)
    return ratio, np.mean((floor <= truth) & (truth <= ceiling))


def simulated_plants() -> Table:
    """Score many records of each plant, with varied inputs and noise."""
    table = Table(
        "Simulated plants: one-step error over ARX's, and measurements inside the band",
        ["rows", "records", "lags", "geometric mean", "worst", "median inside", "least inside"],
    )
    for length, repeats in ((150, 12), (1000, 3)):
        records = []
        for seed in range(repeats * len(plants.PLANTS)):
            step = list(plants.PLANTS.values())[seed // repeats]
            u, y = plants.record(step, length + 2000, (0.01, 0.05, 0.2, 0.05)[seed % 4], seed)
            train, test = (u[:length], y[:length]), (u[length:], y[length:])
            records.append(Series(train, test, [1, 2], [1, 2], 2, ""))
        for name, lags in (("given", 2), ("chosen", "auto")):
            ratios, insides = np.array([score_plant(series, lags) for series in records]).T
            errors = f"{np.exp(np.log(ratios).mean()):.2f}×", f"{max(ratios):.2f}×"
            held = f"{np.median(insides):.1%}", f"{min(insides):.1%}"
            table.add(f"{length:,}", str(len(records)), name, *errors, *held)
    return table


def tables() -> Iterator[Table]:
    """Run this suite."""
    if folder := measured.folder():
        yield from measured_data(folder)
        yield saturated_law(folder)
    yield simulated_plants()
