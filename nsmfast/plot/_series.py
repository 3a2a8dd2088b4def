"""A picture of a dynamic model."""

from collections.abc import Hashable
from typing import Any

from numpy.typing import ArrayLike

from nsmfast.dynamics import NARX


def narx(
    model: NARX,
    u: ArrayLike,
    y: ArrayLike,
    *,
    output: Hashable = 0,
    coverage: float | None = None,
    ax: Any = None,
) -> Any:
    """Draw a record beside the one-step prediction, its measurement band, and the free run.

    Parameters
    ----------
    model : NARX
    u, y : array_like or DataFrame
        One record. The free run starts from as many steps as the longest lag, and starts again
        after each gap.
    output : int or name
    coverage : float, optional
        Draw the one-step interval with this coverage, in place of the band.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    return model.plot(u, y, output=output, coverage=coverage, ax=ax)
