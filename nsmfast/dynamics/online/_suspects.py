"""Holds back rows with a gross error, until more of them show that it is the plant that moved."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from nsmfast._base.arrays import Floats

ENOUGH, WITHIN = 3, 20  # this many gross errors within this many rows are no spikes


class Row(NamedTuple):
    """A sample, with the error to expect there, and how many rows came before it."""

    x: Floats
    y: Floats
    spreads: Floats
    time: int


@dataclass(frozen=True)
class Suspects:
    """The latest gross errors.

    Attributes
    ----------
    echo
        For how many rows a wrong label comes back as an input.
    times
        When they came.
    held
        Their rows and their echoes, unless those have been learned.
    aside
        Rows that were held, and that no others confirmed in time. The next fit may want them.
    """

    echo: int
    times: tuple[int, ...] = ()
    held: tuple[Row, ...] = ()
    aside: tuple[Row, ...] = ()

    @property
    def are_confirmed(self) -> bool:
        """Whether they are too many to be spikes."""
        return len(self.times) >= ENOUGH

    def spoil(self, time: int) -> bool:
        """Return whether the row at that time has a suspect label among its inputs."""
        return bool(self.held) and time <= self.times[-1] + self.echo

    def after(self, row: Row, is_suspect: bool) -> tuple[Self, tuple[Row, ...]]:
        """Return the suspects after a row, and the rows to learn now."""
        if not (self.times or is_suspect):
            return self, (row,)
        is_spoiled = self.spoil(row.time)
        since = row.time - WITHIN - ENOUGH * self.echo
        times = tuple(time for time in self.times if time > since)
        held = tuple(each for each in self.held if times and each.time >= times[0])
        aside = self.aside + self.held[: len(self.held) - len(held)]
        if is_suspect and not is_spoiled:
            times += (row.time,)
        learned: tuple[Row, ...] = (row,)
        if len(times) >= ENOUGH:
            held, learned = (), (*held, row)
        elif is_suspect or is_spoiled:
            held, learned = (*held, row), ()
        return replace(self, times=times, held=held, aside=aside), learned

    def since(self, time: int) -> Self:
        """Forget the rows that were set aside up to that time."""
        return replace(self, aside=tuple(row for row in self.aside if row.time > time))
