"""What all pictures share: axes, colours and names."""

from collections.abc import Hashable
from typing import Any

from nsmfast._base.arguments import as_count
from nsmfast._base.extras import optional
from nsmfast._base.names import Names, plain_name

# Okabe and Ito's colours, which the colour-blind can tell apart.
BLUE, SKY, VERMILION = "#0072B2", "#56B4E9", "#D55E00"


def axes(ax: Any) -> Any:
    """Return the given Axes, or those of a new figure."""
    if ax is not None:
        return ax
    return optional("matplotlib.pyplot").subplots(figsize=(5.2, 3.9), layout="constrained")[1]


def position(argument: str, key: Hashable, names: Names | None, count: int) -> int:
    """Return the column that a name or a number stands for."""
    if names and plain_name(key) in names:
        return names.index(plain_name(key))
    if isinstance(key, str):
        raise ValueError(f"{argument} is {key!r}, but the columns are {names or 'unnamed'}")
    return as_count(argument, key, 0, count - 1)


def label(symbol: str, at: int, names: Names | None, count: int) -> str:
    """Return a column's name, or a symbol numbered from 1."""
    if names:
        return str(names[at]).replace("$", r"\$")
    return f"${symbol}$" if count == 1 else f"${symbol}_{{{at + 1}}}$"
