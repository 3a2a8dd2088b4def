"""What `approximate` measured."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from nsmfast._base.arrays import frozen, shown
from nsmfast.laws._validation import CONFIDENCE, POINTS, SHARE

OF_OUTPUTS = ("validated_error", "rms_error", "tolerance")
ENDINGS = {
    "tolerance": "the errors seemed well within the tolerance",
    "flash": "the flash was full",
    "calls": "the calls were used up",
    "exact": "no error was left",
}
MENDS = {
    "tolerance": "The validation found an error that the sampling missed; lower the tolerance",
    "flash": "Allow more flash, or narrow the domain",
    "calls": "Allow more calls, or narrow the domain. No law can follow a solver that jumps",
    "exact": "What is left is rounding, or is too rare for the sampling to have found",
}


@dataclass(frozen=True, repr=False, eq=False)
class LawReport:
    """How good a law from `approximate` is, and what it cost. It is ``law.report``; print it.

    Attributes
    ----------
    validated_error : float or ndarray, (k,)
        The largest error at 4,603 fresh random states that are feasible. With 99% confidence, an
        output's error is larger than this on at most 0.1% of the feasible domain. It is not a
        bound: on that last 0.1%, the error may be of any size.
    rms_error : float or ndarray, (k,)
        The root mean square error at those states.
    tolerance : float, ndarray or None
        The tolerance that you asked for.
    calls : int
        The number of states that were solved, with those of the validation and of ``solves=``.
    feasible_share : float
        The share of the domain where the solver gave an answer, during the validation.
    flash_bytes : int or None
        The size that ``to_c(law, dtype="float32")`` reports. It is None if float32 is too coarse
        for this law, which then exports only in float64.
    hinges, samples : int
        How many of each the law is made of.
    stopped_by : {"tolerance", "flash", "calls", "exact"}
        Why the sampling ended; "exact" means that no error was left.

    Examples
    --------
    >>> import nsmfast
    >>> report = nsmfast.approximate(lambda x: abs(x[0]), [(-1, 1)], tolerance=0.05).report
    >>> report.validated_error < 0.05, report.stopped_by
    (True, 'tolerance')
    >>> print(report)  # doctest: +ELLIPSIS
    The tolerance of 0.05 was met.
    Validated error: ...
    """

    validated_error: Any
    rms_error: Any
    tolerance: Any
    calls: int
    feasible_share: float
    flash_bytes: int | None
    hinges: int
    samples: int
    stopped_by: str

    def __post_init__(self) -> None:
        if self.stopped_by not in ENDINGS:
            raise ValueError(f"stopped_by must be one of {tuple(ENDINGS)}")
        for name in OF_OUTPUTS:
            if (value := getattr(self, name)) is not None:
                vars(self)[name] = shown(frozen(np.array(value, float)))

    @property
    def met(self) -> bool | None:
        """Whether every validated error is within the tolerance; None if none was asked."""
        if self.tolerance is None:
            return None
        return bool(np.all(self.validated_error <= self.tolerance))

    def state(self) -> dict[str, Any]:
        # What a saved file holds.
        return {"kind": "law", **asdict(self)}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(**{name: value for name, value in state.items() if name != "kind"})

    def __repr__(self) -> str:
        size = self.flash_bytes
        flash = "none, as float32 is too coarse" if size is None else f"{size:,} bytes"
        lines = [
            f"Validated error: {_spelled(self.validated_error)}. With {CONFIDENCE:.0%} confidence, "
            f"the error is larger on at most {SHARE:.1%} of the feasible domain.",
            f"Root mean square error: {_spelled(self.rms_error)}, at the same {POINTS:,} fresh "
            f"states. Feasible: {self.feasible_share:.1%} of the domain.",
            f"Hinges: {self.hinges:,}. Samples: {self.samples:,}. Flash in float32: {flash}.",
            f"Solves: {self.calls:,}. Sampling stopped when {ENDINGS[self.stopped_by]}.",
        ]
        if self.met is not None:
            verdict = "met" if self.met else f"NOT met. {MENDS[self.stopped_by]}"
            lines.insert(0, f"The tolerance of {_spelled(self.tolerance)} was {verdict}.")
        return "\n".join(lines)


def _spelled(numbers: Any) -> str:
    return ", ".join(f"{number:.3g}" for number in np.atleast_1d(numbers))
