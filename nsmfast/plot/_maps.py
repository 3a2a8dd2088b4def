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
    """Draw the prediction over two inputs, with the samples near that slice.

    Parameters
    ----------
    model : NSM
    domain : [(low, high), (low, high)], optional
        By default, the range of the samples.
    along : pair of int or name
    at : array_like, (d,), optional
        Where the other inputs are held.
    output : int or name
    colorbar : bool
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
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
    """Draw the squared difference from the nearest-neighbour regressor.

    Parameters
    ----------
    model, domain, along, at, output, colorbar, ax
        As for `surface`.

    Returns
    -------
    matplotlib.axes.Axes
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
    """Draw the region that each sample governs, outlined and coloured by that sample's label.

    Parameters
    ----------
    kind : {"plateau", "voronoi", "ceiling", "floor"}
        Where the sample is the prediction (transitions stay white), is nearest, or sets a bound.
    model, domain, along, at, output, colorbar, ax
        As for `surface`.

    Returns
    -------
    matplotlib.axes.Axes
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
