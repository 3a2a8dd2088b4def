"""Pictures of one quantity against another."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nsmfast import analysis
from nsmfast._base.canvas import BLUE, SKY, VERMILION, axes, position
from nsmfast._base.extras import optional
from nsmfast._model import NSM, LipschitzCurve, parts_of, plain_model
from nsmfast._model import lipschitz_curve as compute_lipschitz_curve
from nsmfast.plot._slices import Slice

POINTS_ALONG = 1500
CROWDED = 200  # samples, from which their marks are small
LOOSENINGS = np.geomspace(1, 15, 25)  # the multiples of a model's L that are tried by default
SPIKE = 30  # times the median; on a linear axis it would hide the knee


def band(
    model: NSM,
    domain: ArrayLike | None = None,
    *,
    along: Hashable = 0,
    at: ArrayLike | None = None,
    output: Hashable = 0,
    coverage: float | None = None,
    ax: Any = None,
) -> Any:
    """Draw the prediction and its bounds along one input, with the samples near that line.

    A sample that is not exactly on the line is moved onto it, and is drawn as far from the
    prediction as it really is. If the model has noise, samples may lie outside the bounds on the
    function, so a paler band shows the bounds on a measurement.

    Parameters
    ----------
    model : NSM
    domain : (low, high), optional
        By default, the range of the samples.
    along, output : int or name
        The input on the horizontal axis, and the output to draw.
    at : array_like, (d,), optional
        Where the other inputs are held. By default, at their medians.
    coverage : float, optional
        Draw a fitted model's interval with this coverage, in place of the bounds.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import nsmfast
    >>> model = nsmfast.NSM([0, 1, 2], [0, 1, 0], lipschitz=2)
    >>> ax = nsmfast.plot.band(model, domain=(-1, 3))
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['bounds', 'prediction', 'samples']
    >>> ax.figure.savefig("band.png")
    """
    model = plain_model(model)
    view = Slice(model, [along], domain, at, output, POINTS_ALONG)
    result, (x,), ax = model.evaluate(view.points), view.ticks, axes(ax)
    if coverage is None:
        ends, name = (result.floor, result.ceiling), "bounds"
    else:
        ends, name = model.interval(view.points, coverage), f"{100 * coverage:g}% interval"
    ax.fill_between(x, *map(view.of, ends), color=SKY, alpha=0.35, linewidth=0, label=name)
    if coverage is None and parts_of(model).output(view.output).rule.noise > 0:
        ends, name = model.bounds(view.points, measurement=True), "bounds on a measurement"
        ax.fill_between(x, *map(view.of, ends), color=SKY, alpha=0.15, linewidth=0, label=name)
    ax.plot(x, view.of(result.prediction), color=BLUE, label="prediction")
    inputs, labels, are_moved = view.nearby_samples()
    if len(inputs):
        name = "nearby samples, moved onto the slice" if are_moved else "samples"
        ax.plot(
            inputs[:, 0],
            labels,
            "o",
            color="black",
            markersize=3.5 if len(inputs) < CROWDED else 1,
            label=name,
        )
    ax.legend(fontsize="small")
    return view.frame(ax)


def convergence(
    source: analysis.Discrepancy | NSM,
    domain: ArrayLike | None = None,
    lipschitz: ArrayLike | None = None,
    *,
    normalize: bool = False,
    output: Hashable = 0,
    ax: Any = None,
) -> Any:
    """Draw how the model approaches nearest-neighbour regression as its Lipschitz constant grows.

    The curve is ``l2`` of `nsmfast.analysis.discrepancy`.

    Parameters
    ----------
    source : Discrepancy or NSM
        What `nsmfast.analysis.discrepancy` returned, or a model to call it on.
    domain, lipschitz : optional
        Used with a model. By default, the range of its samples, and constants from its own to 15
        times that.
    normalize : bool
        Divide by the largest value.
    output : int or name
        A name can be used only with a model.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import nsmfast
    >>> model = nsmfast.NSM([0, 1, 2], [0, 1, 0], lipschitz=1)
    >>> ax = nsmfast.plot.convergence(model, lipschitz=[1, 4, 16], normalize=True)
    >>> print(ax.lines[0].get_ydata().astype(float).round(2))
    [1.   0.5  0.25]
    """
    if not isinstance(source, analysis.Discrepancy):
        source = plain_model(source)
        output = position("output", output, source.output_names, source.y[0].size)
        if domain is None:
            domain = np.c_[source.X.min(axis=0), source.X.max(axis=0)]
        if lipschitz is None:
            lipschitz = np.max(source.lipschitz) * LOOSENINGS
        source = analysis.discrepancy(source, domain, lipschitz)
    constants, norms = _column(source.lipschitz, source.l2, output)
    order = np.argsort(constants)
    scale = norms.max() if normalize and norms.any() else 1
    errors = source.standard_error
    errors = None if errors is None else _column(source.lipschitz, errors, output)[1][order] / scale
    ax = axes(ax)
    ax.errorbar(
        constants[order], norms[order] / scale, errors, color=BLUE, marker="o", markersize=3.5
    )
    name = r"$\Vert f_\mathrm{NN} - f_\mathrm{NSM} \Vert_2$"
    if normalize:
        name += ", normalised"
    ax.set(xlabel="Lipschitz constant $L$", ylabel=name, ylim=(0, None))
    ax.grid(alpha=0.3)
    return ax


def lipschitz_curve(source: LipschitzCurve | NSM, *, output: Hashable = 0, ax: Any = None) -> Any:
    """Draw the smallest Lipschitz constant that the data allow, against the noise bound.

    The data contradict the constants in the shaded region. The curve's knee is a good guess at
    the true ones.

    Parameters
    ----------
    source : LipschitzCurve or NSM
        What `nsmfast.lipschitz_curve` returned, or a model, whose own constants are marked.
    output : int or name
        A name can be used only with a model.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import nsmfast
    >>> model = nsmfast.NSM([0, 1, 2], [0, 1, 4], lipschitz=3, noise=0.5)
    >>> ax = nsmfast.plot.lipschitz_curve(model)
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['smallest $L$', 'falsified', 'this model']
    """
    rule = None
    if not isinstance(source, LipschitzCurve):
        model = plain_model(source)
        output = position("output", output, model.output_names, model.y[0].size)
        rule = parts_of(model).settings.rules[output]
        metric = {name: getattr(model, name) for name in ("p", "exponent", "weights", "baseline")}
        source = compute_lipschitz_curve(model.X, model.y, **metric)
    noise, least = _column(source.noise, source.lipschitz, output)
    ax = axes(ax)
    ax.plot(noise, least, color=BLUE, label="smallest $L$")
    ax.fill_between(noise, least, color="0.85", linewidth=0, label="falsified")
    if rule is not None:
        ax.plot(
            rule.noise,
            rule.lipschitz,
            "D",
            color=VERMILION,
            label="this model",
            clip_on=False,
            zorder=3,
        )
    finite = least[np.isfinite(least) & (least > 0)]
    if len(finite) and finite.max() > SPIKE * np.median(finite):
        ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(np.median(finite))))
        ax.yaxis.set_major_formatter(optional("matplotlib.ticker").FormatStrFormatter("%g"))
    ax.set(xlabel="noise bound", ylabel="Lipschitz constant $L$", xlim=(0, None), ylim=(0, None))
    ax.legend(fontsize="small")
    return ax


def _column(x: Any, y: Any, output: Hashable) -> tuple[Any, Any]:
    at = position("output", output, None, y[0].size)
    return x[:, at] if x.ndim == 2 else x, y[:, at] if y.ndim == 2 else y
