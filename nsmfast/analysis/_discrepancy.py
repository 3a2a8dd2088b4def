"""How far a model is from the nearest-neighbour regressor."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arguments import as_count, as_domain, as_numbers, as_sequence
from nsmfast._base.arrays import Floats
from nsmfast._base.progress import OnProgress, Progress, stage_of
from nsmfast._model import NSM, parts_of, plain_model, residual_model
from nsmfast.analysis._line import exact_sums

CHUNK = 1 << 16
SCRAMBLES = 16
GRID_UP_TO = 3  # inputs; with more, a grid has too few points along each
Chunks = Iterator[tuple[int, Floats, float]]  # replicate, points, their share of all the work


@dataclass(frozen=True, eq=False)
class Discrepancy:
    """What `discrepancy` returns: how far a model is from nearest-neighbour regression.

    Below, e is the nearest sample's ``y`` less the model's prediction. Each array has an entry for
    each Lipschitz constant that was tried: it is (n,), or (n, k) for k outputs.

    Attributes
    ----------
    lipschitz : ndarray
    l2 : ndarray
        The square root of the integral of e² over the box, or of its mean over the given points.
    sup : ndarray
        The largest ``|e|`` that was met. It is the largest anywhere only if the method is "exact".
    plateau_share : ndarray
        The share of the box, or of the points, where the model just repeats the nearest sample.
    standard_error : ndarray or None
        That of ``l2``, if the method is "sobol".
    method : {"exact", "grid", "sobol", "points"}

    Examples
    --------
    >>> import nsmfast
    >>> model = nsmfast.NSM([0, 1], [0, 1], lipschitz=2)
    >>> found = nsmfast.analysis.discrepancy(model, domain=[(0, 1)])
    >>> print(found.method, found.l2.round(3), found.sup, found.plateau_share)
    exact [0.204] [0.5] [0.5]
    """

    lipschitz: Floats
    l2: Floats
    sup: Floats
    plateau_share: Floats
    standard_error: Floats | None
    method: str


def discrepancy(
    model: NSM,
    domain: ArrayLike | None = None,
    lipschitz: ArrayLike | None = None,
    *,
    points: ArrayLike | None = None,
    evaluations: int = 10**6,
    threads: int | None = None,
    progress: bool | None = None,
) -> Discrepancy:
    """Measure how far the model's prediction is from that of the nearest sample alone.

    The larger the Lipschitz constant, the closer the two become. This tells how much the model
    still differs from nearest-neighbour regression.

    The result is exact for one input and exponent 1. Otherwise it is measured on a grid, or with
    more than three inputs, at quasi-random (Sobol) points. With a baseline, both methods model
    what the baseline leaves over. ``shrink`` and ``limits`` are ignored.

    Parameters
    ----------
    model : NSM
    domain : [(low, high), ...]
        A box, with a pair for each input.
    lipschitz : float or array_like, (n,), optional
        The constants to try. By default, the model's own.
    points : array_like or DataFrame, (..., d), optional
        Your own queries, in place of a box.
    evaluations : int
        About how many points to try in the box.
    threads, progress
        As for `NSM.evaluate`.

    Returns
    -------
    Discrepancy

    Examples
    --------
    >>> import nsmfast
    >>> model = nsmfast.NSM([0, 1], [0, 1], lipschitz=1)
    >>> found = nsmfast.analysis.discrepancy(model, domain=[(0, 1)], lipschitz=[1, 4, 16])
    >>> print(found.l2.round(3))
    [0.289 0.144 0.072]
    """
    model = plain_model(model)
    parts = parts_of(model)
    samples, geometry = parts.samples, parts.geometry
    if (domain is None) == (points is None):
        raise ValueError("pass either a domain, [(low, high), ...], or points=")
    evaluations = as_count("evaluations", evaluations)
    if points is None:
        place = as_domain(domain, geometry.inputs, model.input_names)
        volume = np.diff(place).prod()
        if geometry.inputs == 1 and model.exponent == 1 and _line_scales(model).all():
            method = "exact"
        else:
            method = "grid" if geometry.inputs <= GRID_UP_TO else "sobol"
    else:
        place, _ = samples.read_queries(points, "points")
        method, volume = "points", 1
        if len(place) == 0:
            raise ValueError("points is empty; pass at least one")
    if lipschitz is None:
        constants = shown = parts.settings.lipschitz[np.newaxis].copy()
    else:
        shown = as_sequence("lipschitz", as_numbers("lipschitz", lipschitz, 0, math.inf))
        constants = np.repeat(shown[:, np.newaxis], geometry.outputs, axis=1)
        model.replace(lipschitz=shown.min(), progress=progress)  # raises if the data falsify it

    by_output = []
    with Progress("integrating", progress) as whole:
        for output, column in enumerate(constants.T):
            plain = residual_model(parts.output(output), column[0], model.method)
            models = [plain.replace(lipschitz=constant) for constant in column]
            on_progress = stage_of(whole, output, 1, geometry.outputs)
            if method == "exact":
                by_output.append(_on_a_line(models, _line_scales(plain)[0], place, on_progress))
            else:
                chunks = CHUNKS[method](place, evaluations)
                by_output.append(_sampled(models, chunks, threads, on_progress))
    shape = (len(constants), *samples.output_shape)
    squares, largest, flat = np.stack(by_output, axis=-1).reshape(3, -1, *shape)
    l2, error = np.sqrt(volume * squares.mean(axis=0)), None
    if method == "sobol":
        spread = volume * squares.std(axis=0, ddof=1) / math.sqrt(SCRAMBLES)
        error = np.divide(spread, 2 * l2, out=np.zeros(shape), where=l2 > 0)
    shown = shown.reshape(shape) if lipschitz is None else shown
    return Discrepancy(shown, l2, largest.max(axis=0), flat.mean(axis=0), error, method)


def _line_scales(model: NSM) -> Floats:
    return np.concatenate([output.unit_distances for output in parts_of(model).outputs])


def _on_a_line(
    models: list[NSM], scale: float, box: Floats, on_progress: OnProgress | None
) -> Floats:
    sums = np.empty((3, 1, len(models)))
    for at, model in enumerate(models):
        sums[:, 0, at] = exact_sums(model, scale, *box[0])
        if on_progress:
            on_progress((at + 1) / len(models))
    return sums


def _sampled(
    models: list[NSM], chunks: Chunks, threads: int | None, on_progress: OnProgress | None
) -> Floats:
    """Return the mean of e², the largest |e| and the share on plateaus: (3, replicates, models)."""
    squares, largest, sloped = sums = np.zeros((3, SCRAMBLES, len(models)))
    counts, done = np.zeros((SCRAMBLES, 1)), 0.0
    tightest_first = np.argsort([model.lipschitz for model in models])
    for replicate, points, share in chunks:
        counts[replicate] += len(points)
        for at in tightest_first:
            result = models[at].evaluate(points, threads=threads, progress=False)
            error = np.abs(models[at].y.take(result.nearest_index) - result.prediction)
            points = points.compress(~result.plateau, axis=0)  # a plateau stays one as L grows
            squares[replicate, at] += np.square(error).sum()
            largest[replicate, at] = error.max(initial=largest[replicate, at])
            sloped[replicate, at] += len(points)
        done += share
        if on_progress:
            on_progress(done)
    used = np.count_nonzero(counts)
    squares, largest, sloped = sums[:, :used]
    return np.array([squares / counts[:used], largest, 1 - sloped / counts[:used]])


def _grid_chunks(box: Floats, evaluations: int) -> Chunks:
    side = max(1, round(evaluations ** (1 / len(box))))
    total = side ** len(box)
    for start in range(0, total, CHUNK):
        cells = np.unravel_index(np.arange(start, min(start + CHUNK, total)), (side,) * len(box))
        axes = [
            low + (at + 0.5) * ((high - low) / side)
            for at, (low, high) in zip(cells, box, strict=True)
        ]
        yield 0, np.column_stack(axes), len(cells[0]) / total


def _sobol_chunks(box: Floats, evaluations: int) -> Chunks:
    from scipy.stats.qmc import Sobol

    each = 1 << max(0, round(math.log2(evaluations / SCRAMBLES)))  # balanced only at a power of 2
    size = min(each, CHUNK)
    for replicate in range(SCRAMBLES):
        sequence = Sobol(len(box), rng=replicate)
        for _ in range(each // size):
            points = box[:, 0] + sequence.random(size) * (box[:, 1] - box[:, 0])
            yield replicate, points, size / (each * SCRAMBLES)


def _given_chunks(points: Floats, _: int) -> Chunks:
    for start in range(0, len(points), CHUNK):
        chunk = points[start : start + CHUNK]
        yield 0, chunk, len(chunk) / len(points)


CHUNKS = {"grid": _grid_chunks, "sobol": _sobol_chunks, "points": _given_chunks}
