"""Pictures of dynamic models."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.canvas import BLUE, SKY, VERMILION, axes, label, position
from nsmfast._base.tables import read_table
from nsmfast.analysis import Tube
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
    """Draw a logged record beside what a NARX makes of it.

    It shows the prediction one step ahead, the band that should hold each measurement, and the
    free run, in which the model is fed its own predictions.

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

    Examples
    --------
    >>> import numpy as np
    >>> import nsmfast
    >>> u = np.random.default_rng(0).uniform(-1, 1, 60)
    >>> y = np.convolve(u, [0, 1, 0.5])[:60]
    >>> model = nsmfast.NARX.fit(u, y, output_lags=1, input_lags=2, baseline="affine")
    >>> ax = nsmfast.plot.narx(model, u, y)
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['one-step band', 'measured', 'one step', 'free run']
    """
    return model.plot(u, y, output=output, coverage=coverage, ax=ax)


def tube(
    found: Tube, trajectories: ArrayLike | None = None, *, output: Hashable = 0, ax: Any = None
) -> Any:
    """Draw one state or output of a tube against the step, and mark where the tube blows up.

    Parameters
    ----------
    found : Tube
        From `nsmfast.analysis.tube`.
    trajectories : array_like, optional
        A run shaped as ``found.low``, or several along a first axis, to draw inside it.
    output : int or name
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import numpy as np
    >>> import nsmfast
    >>> x = np.linspace(-2, 2, 41)
    >>> model = nsmfast.NSM(x, 0.5 * x, lipschitz=0.6)  # from a state to the next
    >>> found = nsmfast.analysis.tube(model, start=(1, 2), inputs=3)
    >>> ax = nsmfast.plot.tube(found, trajectories=[1.6, 0.8, 0.4, 0.2])
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['tube', 'trajectory']
    """
    if not isinstance(found, Tube):
        raise TypeError(f"pass the result of analysis.tube, not {type(found).__name__}")
    shape, steps = found.low.shape, np.arange(len(found.low))
    outputs = found.low[0].size
    column = position("output", output, found.names, outputs)
    runs = np.empty((0, *shape))
    if trajectories is not None:
        runs = read_table("trajectories", trajectories, found.names, gaps=True).values
    if runs.shape[-len(shape) :] != shape and (outputs > 1 or runs.shape[-1:] != shape[:1]):
        raise ValueError(f"trajectories must end in the tube's shape {shape}, not {runs.shape}")
    ax = axes(ax)
    told = slice(found.blown_up_at)
    low, high = (end.reshape(-1, outputs)[told, column] for end in (found.low, found.high))
    ax.fill_between(steps[told], low, high, facecolor=SKY, edgecolor=BLUE, alpha=0.5, label="tube")
    for number, run in enumerate(runs.reshape(-1, len(steps), outputs)):
        name = None if number else "trajectory"
        ax.plot(steps, run[:, column], color="black", linewidth=0.7, label=name)
    if found.blown_up_at is not None:
        name = f"blown up from step {found.blown_up_at}"
        ax.axvspan(found.blown_up_at, steps[-1], color=VERMILION, alpha=0.15, label=name)
    ax.set(xlabel="step", ylabel=label("y", column, found.names, outputs))
    ax.locator_params(axis="x", integer=True)
    ax.legend(frameon=False)
    return ax


def forecast(
    model: NARX,
    u: ArrayLike,
    y_initial: ArrayLike,
    measured: ArrayLike | None = None,
    *,
    output: Hashable = 0,
    coverage: float = 0.95,
    ax: Any = None,
) -> Any:
    """Draw a NARX's forecast with its interval.

    A dotted line marks the furthest step for which the fit could measure the interval's width.

    Parameters
    ----------
    model : NARX
    u, y_initial, coverage
        As for `NARX.forecast`.
    measured : array_like or DataFrame, optional
        What the plant did, aligned with ``u``.
    output : int or name
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import numpy as np
    >>> import nsmfast
    >>> u = np.random.default_rng(0).uniform(-1, 1, 200)
    >>> y = np.convolve(u, [0, 1, 0.5])[:200]
    >>> model = nsmfast.NARX.fit(u, y, output_lags=1, input_lags=2, baseline="affine")
    >>> ax = nsmfast.plot.forecast(model, u[:10], y[:2], measured=y[:10], coverage=0.9)
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['90% interval', 'forecast', 'measured']
    """
    return model.plot_forecast(u, y_initial, measured, output=output, coverage=coverage, ax=ax)
