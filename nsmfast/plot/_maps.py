"""Pictures over two inputs."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arguments import as_choice
from nsmfast._base.canvas import axes
from nsmfast._base.extras import optional
from nsmfast._model import NSM, parts_of, plain_model, residual_model
from nsmfast.plot._slices import Slice

SIDE = 600
MOST_MARKS = 2000  # more samples than this would hide the picture
CELLS = {
    "voronoi": "nearest_index",
    "ceiling": "ceiling_index",
    "floor": "floor_index",
    "plateau": "nearest_index",
}


def surface(
    model: NSM,
    domain: ArrayLike | None = None,
    *,
    along: Sequence[Hashable] = (0, 1),
    at: ArrayLike | None = None,
    output: Hashable = 0,
    colorbar: bool = True,
    ax: Any = None,
) -> Any:
    """Draw the prediction as a colour map over two inputs, with the samples near that slice.

    Parameters
    ----------
    model : NSM
    domain : [(low, high), (low, high)], optional
        By default, the range of the samples.
    along : pair of int or name
        The inputs on the horizontal and the vertical axis.
    at : array_like, (d,), optional
        Where the other inputs are held. By default, at their medians.
    output : int or name
    colorbar : bool
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import nsmfast
    >>> X = {"speed": [0, 4, 0], "load": [0, 0, 3]}
    >>> ax = nsmfast.plot.surface(nsmfast.NSM(X, [0, 2, 1], 1), along=("load", "speed"))
    >>> ax.get_xlabel(), ax.get_ylabel()
    ('load', 'speed')
    """
    model = plain_model(model)
    view = _map_slice(model, along, domain, at, output)
    values = view.of(model(view.points))
    return _draw(model, view, values, "viridis", view.output_label if colorbar else None, ax)


def discrepancy(
    model: NSM,
    domain: ArrayLike | None = None,
    *,
    along: Sequence[Hashable] = (0, 1),
    at: ArrayLike | None = None,
    output: Hashable = 0,
    colorbar: bool = True,
    ax: Any = None,
) -> Any:
    """Draw where the model differs from nearest-neighbour regression, over two inputs.

    The colour is the square of the difference.

    Parameters
    ----------
    model, domain, along, at, output, colorbar, ax
        As for `surface`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import nsmfast
    >>> model = nsmfast.NSM([[0, 0], [4, 0], [0, 3]], [0, 2, 1], lipschitz=1)
    >>> ax = nsmfast.plot.discrepancy(model, domain=[(0, 4), (0, 3)])
    >>> print(f"{ax.images[0].get_array().max():.1f}")  # the largest square
    1.0
    """
    model = plain_model(model)
    view = _map_slice(model, along, domain, at, output)
    shown = parts_of(model).output(view.output)
    plain = residual_model(shown, shown.rule.lipschitz, model.method)
    result = plain.evaluate(view.points)
    squares = (plain.y[result.nearest_index] - result.prediction) ** 2
    name = r"$(f_\mathrm{NN} - f_\mathrm{NSM})^2$"
    return _draw(model, view, squares, "magma", name if colorbar else None, ax)


def cells(
    model: NSM,
    domain: ArrayLike | None = None,
    kind: str = "plateau",
    *,
    along: Sequence[Hashable] = (0, 1),
    at: ArrayLike | None = None,
    output: Hashable = 0,
    colorbar: bool = True,
    ax: Any = None,
) -> Any:
    """Draw the region that each sample governs, over two inputs, coloured by that sample's ``y``.

    Parameters
    ----------
    kind : {"plateau", "voronoi", "ceiling", "floor"}
        Which region to draw. "plateau" is where the model repeats the sample, and the rest stays
        white. "voronoi" is where it is the nearest sample. "ceiling" and "floor" are where it sets
        that bound.
    model, domain, along, at, output, colorbar, ax
        As for `surface`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import nsmfast
    >>> model = nsmfast.NSM([[0, 0], [4, 0], [0, 3]], [0, 2, 1], lipschitz=1)
    >>> ax = nsmfast.plot.cells(model, kind="voronoi")
    >>> ax.figure.axes[-1].get_ylabel()  # of the colour bar
    "$y$ of the Voronoi cell's sample"
    """
    field = CELLS[as_choice("kind", kind, tuple(CELLS))]
    model = plain_model(model)
    view = _map_slice(model, along, domain, at, output)
    result = model.evaluate(view.points)
    rows = view.of(getattr(result, field))
    if kind == "plateau":
        rows = np.where(view.of(result.plateau), rows, -1)
    labels = np.ma.masked_where(rows < 0, view.of(model.y)[rows])
    cell = "Voronoi" if kind == "voronoi" else kind
    name = f"{view.output_label} of the {cell} cell's sample"
    ax = _draw(model, view, labels, "viridis", name if colorbar else None, ax)
    edges = (np.diff(rows, axis=0, prepend=rows[:1]) != 0) | (
        np.diff(rows, prepend=rows[:, :1]) != 0
    )
    ink = np.zeros((*edges.shape, 4))
    ink[..., 3] = edges
    _show(ax, view, ink, interpolation="antialiased")
    return ax


def _map_slice(
    model: NSM, along: Sequence[Hashable], domain: Any, at: Any, output: Hashable
) -> Slice:
    optional("matplotlib")
    if isinstance(along, str) or np.shape(along) != (2,):  # type: ignore[arg-type]
        raise ValueError(f"along must be two inputs, not {along!r}")
    return Slice(model, along, domain, at, output, SIDE)


def _show(ax: Any, view: Slice, image: Any, **options: Any) -> Any:
    return ax.imshow(
        image, origin="lower", extent=tuple(view.box.ravel()), aspect="auto", **options
    )


def _draw(model: NSM, view: Slice, values: Any, colours: str, name: str | None, ax: Any) -> Any:
    ax = axes(ax)
    image = _show(ax, view, values, cmap=colours)
    if name:
        ax.figure.colorbar(image, ax=ax, label=name)
    marks = model.X[view.near][:, view.along]
    if len(marks) <= MOST_MARKS:
        size = min(18, 1500 / max(len(marks), 1))
        ax.scatter(
            *marks.T, size, color="white", edgecolors="black", linewidths=size / 30, zorder=3
        )
    return view.frame(ax)
