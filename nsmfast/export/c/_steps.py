"""Lays out a NARX's lag buffer for the step functions, and says what they cost."""

import numpy as np

from nsmfast.dynamics import Lags

TAP_BYTES = 12
CODE_BYTES = 560  # a little over what gcc -O2 makes for a Cortex-M4F
FRAME_WORDS = 40  # an allowance, above what it needs even without optimising


def step_macros(lags: Lags) -> list[str]:
    """Return the sizes that the header defines."""
    return [
        f"#define NSM_U_SIZE {lags.inputs.width}",
        f"#define NSM_LONGEST_LAG {lags.depth}",
        f"#define NSM_PAST_SIZE {max(sum(_lengths(lags)), 1)}",  # C has no empty array
    ]


def tap_rows(lags: Lags) -> str:
    """Return the rows of ``nsm_taps``."""
    stretches = np.cumsum([0, *_lengths(lags)])
    return "\n".join(
        f"    {{{signal}, {lag}, {stretches[signal]}}}," for lag, signal in lags.taps.tolist()
    )


def step_flash(lags: Lags | None) -> int:
    """Return the bytes of flash that the step functions add."""
    return CODE_BYTES + TAP_BYTES * len(lags.taps) if lags else 0


def step_words(lags: Lags | None) -> int:
    """Return the numbers that they add to the stack: a row each, to predict and to push."""
    return FRAME_WORDS + 2 * len(lags.taps) if lags else 0


def _lengths(lags: Lags) -> list[int]:
    """Return how many past values each signal needs."""
    return [max(each, default=0) for each in lags.of_outputs + lags.of_inputs]
