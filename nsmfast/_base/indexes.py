"""What the labels of rows say: whether two tables are in one order, and where time has gaps."""

import sys
from collections import Counter

import numpy as np

from nsmfast._base.arrays import Floats, Mask
from nsmfast._base.frames import Index

LONGEST_STEP = 1.5  # periods: halfway between a step and a missing one
RARE = 0.1  # up to this share of steps that do not advance are joints between pieces of a log
CATCH_UP = 2  # a clock that was only late is back on time within this many steps


def check_same_order(first_name: str, first: Index, second_name: str, second: Index) -> None:
    """Refuse rows that carry the same labels in different orders. Others go by position."""
    if first is None or second is None or len(first) != len(second) or first.equals(second):
        return
    shifted = len(first) == 0 or first[0] not in second or first[-1] not in second
    if not shifted and Counter(first) == Counter(second):
        raise ValueError(
            f"{first_name} and {second_name} have the same index labels in different orders; pass "
            f"{second_name}.loc[{first_name}.index] to pair the rows by label, or "
            f"{second_name}.to_numpy() to pair them by position"
        )


def gaps_in(name: str, index: Index, steps: int) -> Mask:
    """Return, for each step of a record, whether it does not follow on from the one before."""
    gaps = np.zeros(steps, bool)
    if index is None or steps < 2 or _is_regular(index):
        return gaps
    for level in range(index.nlevels - 1):  # the outer levels tell records apart
        gaps[1:] |= np.diff(index.codes[level]) != 0
    times = _as_times(index.get_level_values(index.nlevels - 1))
    if times is None:
        return gaps
    advances = np.where(gaps[1:], np.nan, np.diff(times))
    _check_forwards(name, advances)
    gaps[1:] |= _interruptions(advances)
    return gaps


def _is_regular(index: Index) -> bool:
    """Whether the labels advance by a rule, even one that skips weekends."""
    has_rule = isinstance(index, sys.modules["pandas"].RangeIndex) or (
        index.dtype.kind == "M" and getattr(index, "freq", None) is not None
    )
    return has_rule and index.is_monotonic_increasing


def _as_times(index: Index) -> Floats | None:
    """Return the labels as numbers, in any unit, or None if they do not tell the time."""
    pandas = sys.modules["pandas"]
    if isinstance(index, pandas.PeriodIndex):
        index = index.to_timestamp()
    elif index.inferred_type in ("string", "date", "datetime"):  # as read without parse_dates
        index = pandas.to_datetime(index, format="ISO8601", utc=True, errors="coerce")
        if index.hasnans:
            return None
    if index.dtype.kind in "mM":
        return np.asarray((index - index.min()).total_seconds())
    if index.dtype.kind in "iuf":
        return index.to_numpy(np.float64, na_value=np.nan)
    return None


def _check_forwards(name: str, advances: Floats) -> None:
    forwards, backwards = np.sum(advances > 0), np.sum(advances < 0)
    if backwards > forwards:
        fault = "runs backwards"
    elif backwards > max(1, RARE * len(advances)):
        fault = "is out of order"
    else:
        return
    raise ValueError(
        f"the index of {name} {fault}, but a record must start with its oldest step; pass "
        f"{name}.sort_index(), or {name}.reset_index(drop=True) if the rows are in order already"
    )


def _interruptions(advances: Floats) -> Mask:
    """Return where the clock skips a step, goes back, or is unknown."""
    forwards = advances > 0
    joints = ~forwards
    if np.mean(advances == 0) > RARE:  # a clock that ticks more slowly than the samples come
        joints &= advances != 0
    if not forwards.any():
        return joints
    # The lower quartile is a single step even where most steps are missing.
    period = float(np.quantile(advances[forwards], 0.25, method="lower"))
    for _ in range(2):  # jitter makes the quartile too short, and the first mean a little so
        period = float(np.mean(advances[forwards & (advances < LONGEST_STEP * period)]))
    delays = np.where(forwards, advances / period - 1, 0)
    # Jitter is made up for by the steps around it. The delay of a missing step lasts.
    reach = np.arange(-CATCH_UP, CATCH_UP + 1)
    weights = 1 - np.abs(reach) / (CATCH_UP + 1)
    lasting = np.convolve(delays, weights)[CATCH_UP:-CATCH_UP]
    return joints | (np.minimum(delays, lasting) > LONGEST_STEP - 1)
