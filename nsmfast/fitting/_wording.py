"""Puts a `FitReport` into words."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from nsmfast._model import RANGES
from nsmfast.fitting._layout import Layout
from nsmfast.fitting._options import WANTED_COVERAGE

MOSTLY = 0.8  # a share on plateaus from which the model is in effect a nearest-neighbour regressor
MOST_LISTED = 12


def suspects_sentence(report: Any) -> str:
    """Name the suspect rows, and say what became of them."""
    if not report.suspect_rows:
        return "No suspect rows."
    rows = _listed([str(row) for row in report.suspect_rows])
    noun = "row" if len(report.suspect_rows) == 1 else "rows"
    fate = "kept, and widen the bounds"
    if report.suspects_dropped:
        fate = "left out, so the bounds miss them. If they are right, pass drop_suspects=False"
    return f"Suspect rows, which the others cannot explain: {noun} {rows}. They were {fate}."


def layout_of(report: Any) -> Layout:
    """Return the table and the sentences of a `FitReport`."""
    names = [_named("output", name) for name in report.output_names]
    header = [
        f"NSM fitted to {report.samples:,} rows",
        *([""] if names == ["output 0"] else names),
    ]
    sentences = [
        *_about_the_rows(report),
        *_about_the_inputs(report),
        *_about_the_outputs(report),
        "The bounds rest on estimated constants: coverage is measured, not promised.",
        "Outside the range of the data, do not rely on them.",
    ]
    return Layout(header, _sections(report), sentences)


def _sections(report: Any) -> dict[str, list[list[str]]]:
    def row(name: str, values: Any, form: str = ".4g") -> list[str]:
        return [name, *(format(value, form) for value in np.atleast_1d(values))]

    def figure(title: str, name: str, form: str = ".4g") -> list[list[str]]:
        rows = [row(title, getattr(report, name), form)]
        if report.without_suspects is not None:
            rows.append(row("  without suspects", getattr(report.without_suspects, name), form))
        return rows

    influence = np.atleast_2d(report.influence).T
    largest = np.sort(np.argsort(-influence.max(axis=1), kind="stable")[:MOST_LISTED])
    weights = "Weight of each input in the distance"
    if len(largest) < len(influence):
        weights += f" (the {MOST_LISTED} largest)"
    errors = figure("this model", "error")
    if report.familiar_error is not None:
        errors.append(row("  on familiar rows", report.familiar_error))
    if report.free_run_error is not None:
        errors.append(row("  in a free run", report.free_run_error))
    return {
        "Constants": [row(name, getattr(report, name)) for name in RANGES],
        weights: [
            row(_named("input", report.input_names[j]), influence[j], ".3f") for j in largest
        ],
        "Held-out error (root mean square)": [
            *errors,
            *figure("linear least squares", "linear_error"),
            *figure("nearest neighbour", "nearest_error"),
        ],
        "Held-out rows": [
            *figure("coverage of the measurement band", "coverage", ".1%"),
            *figure("its mean width", "width"),
            *figure("on plateaus (one sample decides)", "plateau_share", ".1%"),
        ],
    }


def _about_the_rows(report: Any) -> Iterator[str]:
    if report.is_carried_over:
        yield "The model has learned online. The held-out figures are from its last fit."
    if report.trend:
        yield f"Baseline: a trend, {report.trend}."
    if report.lags:
        yield f"Lags: {report.lags}."
    yield f"Validation: {report.validation}."
    if report.familiar_error is not None:
        yield (
            "Many rows resemble each other, as in repeated measurements or a slowly moving "
            "log. So the figures are for new operating points, or a new stretch of the log. "
            "The error on familiar rows is for points close to those in the data."
        )
    yield suspects_sentence(report)
    if report.suspect_rows and report.suspects_dropped and report.without_suspects is None:
        yield "The figures do not count them."
    if report.steps_left_out:
        yield f"Steps left out at gaps in the records: {report.steps_left_out:,}."


def _about_the_inputs(report: Any) -> Iterator[str]:
    def named(inputs: tuple[int, ...]) -> str:
        return _listed([_named("input", report.input_names[j]) for j in inputs])

    if report.constant_inputs:
        yield (
            f"Never varied: {named(report.constant_inputs)}. "
            "The data say nothing of any other value there."
        )
    if report.stepped_inputs:
        yield (
            f"Sampled at a few levels: {named(report.stepped_inputs)}. "
            "The figures hold only at the sampled levels, and not between them."
        )


def _about_the_outputs(report: Any) -> Iterator[str]:
    kept = report.without_suspects or report
    each = np.atleast_1d(report.plateau_share, report.shrink, kept.coverage)
    for name, share, shrink, coverage in zip(report.output_names, *each, strict=True):
        subject = "The model"
        if len(report.output_names) > 1:
            subject += f" of {_named('output', name)}"
        if shrink == 0:
            yield f"{subject} predicts with its baseline alone; the samples set its bounds."
        elif share >= MOSTLY:
            yield (
                f"{subject} is acting as a nearest-neighbour regressor: L is so loose that "
                f"{share:.0%} of its predictions repeat one sample."
            )
        if coverage < WANTED_COVERAGE:
            yield (
                f"{subject} misses the aim of {WANTED_COVERAGE:.0%} coverage: its band held "
                f"{coverage:.2%} of the held-out rows that were kept."
            )


def _named(kind: str, name: str) -> str:
    return f"{kind} {name}" if name.isdigit() else name


def _listed(words: Sequence[str]) -> str:
    more = f" and {len(words) - MOST_LISTED} more" if len(words) > MOST_LISTED else ""
    return ", ".join(words[:MOST_LISTED]) + more
