"""Reads the lags that a user gives: for all signals alike, by name, or as a list of lists."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nsmfast._base.arguments import as_count
from nsmfast._base.names import Names, plain_name
from nsmfast.dynamics._records import Signals
from nsmfast.fitting import is_auto

# Larger numbers are slips, or come from a damaged file, and would exhaust the memory.
MOST_LAGS, LONGEST_LAG = 10_000, 10**9

SignalLags = tuple[int, ...]  # of one signal
USUAL = (1, 2)  # where lags cannot be chosen


@dataclass(frozen=True)
class GivenLags:
    """What was passed for the outputs or for the inputs, before the signals are known.

    Attributes
    ----------
    keyword
        What messages call it.
    lags
        Those of each signal, or just one entry if they are `shared`. None stands for "auto".
    names
        The signals', if the lags came by name.
    """

    keyword: str
    lags: tuple[SignalLags | None, ...]
    shared: bool = False
    names: Names | None = None

    @classmethod
    def of_outputs(cls, given: Any) -> Self:
        """Read ``output_lags``."""
        return cls._read("output_lags", given, least=1)

    @classmethod
    def of_inputs(cls, given: Any) -> Self:
        """Read ``input_lags``."""
        return cls._read("input_lags", given, least=0)

    @classmethod
    def _read(cls, keyword: str, given: Any, least: int) -> Self:
        if isinstance(given, Mapping):
            lags = (_listed(f"{keyword}[{name!r}]", each, least) for name, each in given.items())
            return cls(keyword, tuple(lags), names=tuple(map(plain_name, given)))
        if _is_list(given) and any(_is_list(each) or is_auto(each) for each in given):
            return cls(keyword, tuple(_listed(keyword, each, least) for each in given))
        return cls(keyword, (_listed(keyword, given, least),), shared=True)

    @property
    def longest(self) -> int:
        """The longest lag that was given, or that "auto" starts from."""
        return max(
            (max(USUAL if lags is None else lags, default=0) for lags in self.lags), default=0
        )

    def for_each(self, signals: Signals) -> tuple[SignalLags | None, ...]:
        """Return the lags of each signal, in the signals' order."""
        if self.shared:
            return self.lags * signals.width
        if self.names is not None:
            return self._by_name(self.names, signals.names or tuple(range(signals.width)))
        if len(self.lags) != signals.width:
            raise ValueError(
                f"{self.keyword} has lags for {len(self.lags)} signals, but there are "
                f"{signals.width}; give a list for each, which may be empty"
            )
        return self.lags

    def fixed_for_each(self, signals: Signals) -> tuple[SignalLags, ...]:
        """Return the lags of each signal, where none can be chosen."""
        if None in self.lags:
            raise ValueError(f'{self.keyword} cannot be "auto" here: only NARX.fit chooses lags')
        return tuple(lags or () for lags in self.for_each(signals))

    def _by_name(self, names: Names, wanted: tuple[Hashable, ...]) -> tuple[SignalLags | None, ...]:
        if sorted(map(str, names)) != sorted(map(str, wanted)):
            raise ValueError(
                f"{self.keyword} names {list(names)}, but the signals are {list(wanted)}; "
                "name each once, with 0 for a signal that has no lags"
            )
        by_text = dict(zip(map(str, names), self.lags, strict=True))
        return tuple(by_text[str(name)] for name in wanted)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or np.ndim(value) > 0


def _listed(name: str, lags: Any, least: int) -> SignalLags | None:
    """Return one signal's lags. A number n means 1 to n."""
    if is_auto(lags):
        return None
    if not _is_list(lags):
        return tuple(range(1, as_count(name, lags, 0, MOST_LAGS) + 1))
    listed = tuple(as_count(f"each of {name}", lag, least, LONGEST_LAG) for lag in lags)
    if len(set(listed)) < len(listed):
        raise ValueError(f"{name} repeats a lag: {listed}")
    return listed
