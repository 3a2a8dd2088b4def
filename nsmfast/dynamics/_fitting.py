"""From a user's records to a model of their lagged rows."""

from dataclasses import replace
from typing import Any

from nsmfast._model import NSM
from nsmfast.dynamics._given import GivenLags
from nsmfast.dynamics._judge import FreeRunJudge
from nsmfast.dynamics._lags import Lags
from nsmfast.dynamics._records import first_signals, naming_record, split_records
from nsmfast.dynamics._search import chosen_lags, usual_lags
from nsmfast.dynamics._training_rows import TrainingRows
from nsmfast.fitting import FitOptions, Source, fit_rows

FOLDS = 10


def fit_records(
    u: Any,
    y: Any,
    of_outputs: GivenLags,
    of_inputs: GivenLags,
    feedthrough: bool,
    folds: int,
    options: FitOptions,
) -> tuple[NSM, TrainingRows]:
    """Read the records, choose the lags that were not given, and fit a model to the rows."""
    pairs, listed = split_records(u, y, depth=max(of_outputs.longest, of_inputs.longest))
    with naming_record(0, listed):
        inputs, outputs, y_is_table = first_signals(*pairs[0])
    given = of_outputs.for_each(outputs) + of_inputs.for_each(inputs)
    lags = Lags.of_columns(usual_lags(given, outputs.width, feedthrough), outputs, inputs)
    records = lags.read_records(pairs, listed)
    for number, record in enumerate(records):
        with naming_record(number, listed):
            if (steps := len(record.series)) <= lags.depth:
                raise ValueError(f"{steps} steps are too few for a lag of {lags.depth}")
    lags_in_words = lags.in_words()
    if None in given and not _presumes_rows(options):
        free = [column for column, each in enumerate(given) if each is None]
        lags, lags_in_words = chosen_lags(records, lags, free, feedthrough)
    rows = TrainingRows(lags, records, folds)
    return fit_training_rows(rows, lags_in_words, y_is_table, options), rows


def fit_training_rows(
    rows: TrainingRows, lags_in_words: str, y_is_table: bool, options: FitOptions
) -> NSM:
    """Fit a model, with free runs as its judge."""
    source = Source(
        input_names=rows.lags.row_names(),
        output_names=rows.lags.outputs.names,
        judge=FreeRunJudge(rows),
        spoiled=rows.spoiled,
        steps_left_out=rows.steps_left_out,
        lags=lags_in_words,
    )
    labels = rows.labels if y_is_table else rows.labels[:, 0]
    return fit_rows(rows.X, labels, replace(options, folds=rows.folds), source)


def _presumes_rows(options: FitOptions) -> bool:
    """Whether a setting was given that has a meaning only for certain lags."""
    made_for_rows = (
        each is not None and not isinstance(each, str)
        for each in (options.weights, options.baseline)
    )
    return options.lipschitz is not None or any(made_for_rows)
