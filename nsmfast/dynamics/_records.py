"""Reads records: the inputs and outputs of a system, step by step."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from nsmfast._base.arguments import as_count
from nsmfast._base.arrays import Floats, Mask, check_range, is_in_range
from nsmfast._base.frames import is_named_row
from nsmfast._base.indexes import check_same_order, gaps_in
from nsmfast._base.names import Names
from nsmfast._base.tables import (
    Table,
    is_labelled,
    looks_transposed,
    read_new_table,
    read_table,
    transposing_hint,
)

MOST_SIGNALS = 32  # more inputs than this, and just as many outputs, are not a plant's signals


class Signals(NamedTuple):
    """The inputs or the outputs of a system: how many there are, and their names."""

    width: int
    names: Names | None

    @classmethod
    def of(cls, name: str, table: Table) -> Self:
        """Describe the signals in a table."""
        shape = table.values.shape
        if len(shape) not in (1, 2) or 0 in shape[1:]:
            raise ValueError(
                f"{name} must have shape (T,) or (T, columns), not {shape}; "
                "pass several records as a list"
            )
        return cls(shape[1] if len(shape) == 2 else 1, table.names)

    def steps(self, name: str, table: Table) -> Floats:
        """Return a table of these signals as (T, width), with NaN where a value is missing."""
        values = np.asarray(table.values, np.float64)
        steps = values[:, np.newaxis] if values.ndim == 1 else values
        if steps.shape[1:] != (self.width,):
            hint = transposing_hint(values.shape, (self.width,))
            raise ValueError(f"{name} must have shape (T, {self.width}), not {values.shape}{hint}")
        if not is_in_range(values):
            check_range(name, np.where(np.isnan(values), 0, values), table.last_axis_names)
        return steps


@dataclass(frozen=True)
class Record:
    """The logged steps of one experiment.

    Attributes
    ----------
    series : (T, k + m)
        The outputs, then the inputs, with NaN where a value is missing.
    gaps : (T,)
        Whether each step does not follow on from the one before.
    """

    series: Floats
    gaps: Mask

    @classmethod
    def read(cls, u: Any, y: Any, inputs: Signals, outputs: Signals) -> Self:
        """Read what a user passed. `u` is None if no input is used."""
        of_y = read_table("y", y, outputs.names, gaps=True)
        y_steps = outputs.steps("y", of_y)
        of_u = _unused(inputs, len(y_steps)) if u is None else _read_inputs(u, inputs)
        u_steps = inputs.steps("u", of_u)
        count = len(u_steps)
        if count != len(y_steps):
            hint = transposing_hint(of_u.values.shape, of_y.values.shape)
            raise ValueError(f"u has {count} steps, but y has {len(y_steps)}{hint}")
        check_same_order("u", of_u.row_labels, "y", of_y.row_labels)
        gaps = gaps_in("u", of_u.row_labels, count)
        if of_y.row_labels is not None and not of_y.row_labels.is_(of_u.row_labels):
            gaps |= gaps_in("y", of_y.row_labels, count)
        return cls(np.concatenate([y_steps, u_steps], axis=1), gaps)

    def stretches(self, depth: int) -> list[slice]:
        """Return the stretches of more than `depth` steps with no gap and no missing value."""
        missing = np.isnan(self.series.sum(axis=1))
        cuts = self.gaps | missing
        cuts[1:] |= missing[:-1]
        edges = [0, *np.flatnonzero(cuts).tolist(), len(cuts)]
        pieces = map(slice, edges[:-1], edges[1:])
        return [at for at in pieces if at.stop - at.start > depth and not missing[at.start]]


def _unused(inputs: Signals, steps: int) -> Table:
    """Return a stand-in for inputs that no row holds."""
    return Table(np.zeros((steps, inputs.width)))


def _read_inputs(u: Any, inputs: Signals) -> Table:
    of_u = read_table("u", u, inputs.names, gaps=True)
    if not inputs.width and of_u.values.size:
        raise ValueError(
            "this model has no input: pass None for u, or in a free run the number of steps"
        )
    return of_u


def first_signals(u: Any, y: Any) -> tuple[Signals, Signals, bool]:
    """Return the inputs and outputs that a new model takes from a record, and whether y is 2-D."""
    of_y = read_new_table("y", y, gaps=True)
    if u is None:
        return Signals(0, None), Signals.of("y", of_y), of_y.values.ndim == 2
    of_u = read_new_table("u", u, gaps=True)
    if looks_transposed(of_u, of_y, widest=1):
        raise ValueError(
            f"u and y have shape {of_u.values.shape}, but time runs down the rows. If each row is "
            "a signal, pass the transposes u.T and y.T; if it is a record, list(u) and list(y)"
        )
    return Signals.of("u", of_u), Signals.of("y", of_y), of_y.values.ndim == 2


def split_records(
    u: Any, y: Any, depth: int, widths: tuple[int, int] | None = None
) -> tuple[list[tuple[Any, Any]], bool]:
    """Return pairs (u, y), and whether they came as lists of records.

    `widths` are the numbers of inputs and outputs, where a model already has them.
    """
    if u is None:
        outputs = None if widths is None else (widths[1], widths[1])
        listed = _is_nested(y) and not _are_steps(y, y, depth, outputs)
        return [(None, each) for each in (y if listed else [y])], listed
    if not (_is_nested(u) and _is_nested(y)) or _are_steps(u, y, depth, widths):
        return [(u, y)], False
    if len(u) != len(y):
        raise ValueError(f"u has {len(u)} records, but y has {len(y)}")
    return list(zip(u, y, strict=True)), True


def _is_nested(signal: Any) -> bool:
    """Whether this is a list of several values each, which may be steps or records."""
    if not isinstance(signal, list | tuple) or not signal or is_named_row(signal[0]):
        return False
    return is_labelled(signal[0]) or np.ndim(signal[0]) > 0


def _are_steps(u: Any, y: Any, depth: int, widths: tuple[int, int] | None) -> bool:
    """Tell a list of logged steps from a list of records, or refuse to guess."""
    if any(is_labelled(first) or np.ndim(first) > 1 for first in (u[0], y[0])):
        return False
    of_u, of_y = {np.size(item) for item in u}, {np.size(item) for item in y}
    if len(of_u) > 1 and len(of_y) > 1:
        return False
    if of_u != of_y:  # the two signals of a record have one length
        return True
    count, size = len(u), of_u.pop()
    if widths is not None:
        return widths == (size, size)
    if size > min(count, MOST_SIGNALS):
        return False
    if size <= max(depth, 1):  # too short for a record
        return True
    raise ValueError(
        f"u and y may be {count} steps of {size} signals, or {count} records of {size} steps. For "
        "steps, pass np.array(u) and np.array(y); for records, make each a column: "
        "[np.reshape(each, (-1, 1)) for each in u]"
    )


@contextmanager
def naming_record(number: int, listed: bool) -> Iterator[None]:
    """Say in which of several records an error lies."""
    try:
        yield
    except (ValueError, TypeError) as error:
        if not listed:
            raise
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"record {number}: {error}") from None


def read_start(
    u: Any, y_initial: Any, inputs: Signals, outputs: Signals, depth: int
) -> tuple[Floats, int]:
    """Return the series of a free run, and how many steps already have their outputs.

    If no input is used, `u` may be the number of steps.
    """
    is_count = u is None or np.isscalar(u)
    of_u = _unused(inputs, as_count("u, the steps,", u)) if is_count else _read_inputs(u, inputs)
    of_y = read_table("y_initial", y_initial, outputs.names, gaps=True)
    if of_y.values.ndim == 0 or (of_y.values.ndim == 1 and outputs.width > 1):  # a single step
        of_y = Table(of_y.values.reshape(1, -1), outputs.names)
    driving, first = inputs.steps("u", of_u), outputs.steps("y_initial", of_y)
    if len(first) < depth:
        raise ValueError(
            f"y_initial has {len(first)} steps, but the longest lag is {depth}; pass "
            "y[:narx.depth], or give NARX.fit shorter lags than it chooses by itself"
        )
    if len(first) >= len(driving):
        raise ValueError(
            f"y_initial has {len(first)} steps, but needs fewer than the {len(driving)} of u; "
            f"pass only the first outputs, y[:{depth}]"
        )
    for name, table, steps in (("u", of_u, driving), ("y_initial", of_y, first)):
        gaps = gaps_in(name, table.row_labels, len(steps))
        if np.count_nonzero(gaps) or not is_in_range(steps):
            broken = gaps | np.isnan(steps).any(axis=1)
            raise ValueError(
                f"{name} has a gap or a missing value at step {broken.argmax()}, which a free run "
                "cannot cross; fill it, or simulate each side by itself"
            )
    series = np.empty((len(driving), outputs.width + inputs.width))
    series[:, outputs.width :] = driving
    series[: len(first), : outputs.width] = first
    return series, len(first)
