"""Merges the answers of models that each hold some of the samples."""

import math
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast._base.progress import OnProgress
from nsmfast._engine import Finish, Result, Winners
from nsmfast._model.parts import Parts
from nsmfast._model.queries import answer_queries

ADVICE = {
    "baseline": '; baseline="affine" fits each shard its own, so pass them all one nsmfast.Affine '
    "or Trend",
    "origin": "; it defaults to a shard's first row, so pass them all the same origin=",
}


@dataclass(frozen=True, eq=False, repr=False)
class ShardResult:
    """What `NSM.evaluate_shard` returns. Its only use is to be passed to `merge_shards`.

    It holds no samples, and can be pickled, so it is cheap to send between processes.

    Examples
    --------
    >>> import pickle
    >>> import nsmfast
    >>> shard = nsmfast.NSM([0, 1], [0, 1], lipschitz=2).evaluate_shard([0.5])
    >>> sent = pickle.dumps(shard)
    >>> print(nsmfast.merge_shards([pickle.loads(sent)]).prediction)
    [0.5]
    """

    winners: Winners
    finish: Finish
    shape: tuple[int, ...]  # of the prediction
    samples: int
    sizes: Floats  # as Samples.sizes
    shared: dict[str, Any]  # what all shards must agree on

    def __sizeof__(self) -> int:
        return self.winners.table.nbytes + self.winners.baselines.nbytes


def shard_result(parts: Parts, Q: Any, threads: int | None, progress: bool | None) -> ShardResult:
    """Search one shard."""
    samples, geometry, engine = parts.samples, parts.geometry, parts.engine
    checksum = 0

    def fill(points: Floats, arrays: Any, threads: int, on_progress: OnProgress | None) -> None:
        nonlocal checksum
        checksum = zlib.crc32(points.data, checksum)
        found = engine.winners(points, threads, on_progress)
        for array, values in zip(arrays, vars(found).values(), strict=True):
            array[:] = values

    shape = engine.winners_shape
    fields = [(shape, np.float64), ((geometry.outputs,), np.float64), ((), np.bool_)]
    table, baselines, in_domain = answer_queries(
        samples, Q, fill, fields, engine.query_time, threads, progress, math.prod(shape)
    )
    centred = geometry.weights is not None or geometry.has_baseline
    shared = {
        "outputs": samples.output_shape,
        "input names": repr(samples.input_names),
        "output names": repr(samples.output_names),
        "p": geometry.p,
        "exponent": geometry.exponent,
        "constants and limits": parts.settings.rules,
        "domain": parts.settings.domain,
        "weights": geometry.weights,
        "baseline": geometry.baseline,
        "origin": geometry.origin if centred else None,
        "width": geometry.width,
        "queries": (checksum, *table.shape),
    }
    winners = Winners(
        table.reshape(-1, *shape), baselines.reshape(-1, geometry.outputs), in_domain.reshape(-1)
    )
    answer_shape = (*in_domain.shape, *samples.output_shape)
    return ShardResult(winners, engine.finish, answer_shape, samples.size, samples.sizes, shared)


def merge_shards(shards: Iterable[ShardResult]) -> Result:
    """Join the results of models that each hold a part, or *shard*, of the samples.

    The answer is exactly what one model of all the samples would give. But pairs of samples in
    different shards are never checked against the constants.

    Parameters
    ----------
    shards : iterable of ShardResult
        From `NSM.evaluate_shard`, for the same queries. The models must share their constants,
        weights, baseline and origin. A generator will do: only one is held at a time.

    Returns
    -------
    Result
        Its indices count through the rows of all shards, in the order given.

    Examples
    --------
    >>> import nsmfast
    >>> first = nsmfast.NSM([0, 1], [0, 1], lipschitz=2)
    >>> second = nsmfast.NSM([2, 3], [0, 1], lipschitz=2)
    >>> Q = [0.25, 1.75]
    >>> result = nsmfast.merge_shards(model.evaluate_shard(Q) for model in (first, second))
    >>> print(result.floor, result.ceiling, result.nearest_index)
    [-0.5 -0.5] [0.5 0.5] [0 2]
    """
    whole = None
    for number, shard in enumerate(shards):
        if not isinstance(shard, ShardResult):
            kind = type(shard).__name__
            raise TypeError(f"shard {number} is a {kind}; pass model.evaluate_shard(Q) for each")
        whole = shard if whole is None else _joined(whole, shard, number)
    if whole is None:
        raise ValueError("shards is empty; pass at least one")
    arrays = replace(whole.finish, magnitudes=whole.sizes.sum(axis=0)).fields(whole.winners)
    return Result(*(array.reshape(whole.shape)[()] for array in arrays))


def _joined(whole: ShardResult, shard: ShardResult, number: int) -> ShardResult:
    for name, value in whole.shared.items():
        if value is not shard.shared[name] and not np.array_equal(value, shard.shared[name]):
            raise ValueError(f"shards 0 and {number} differ in their {name}{ADVICE.get(name, '')}")
    return replace(
        whole,
        winners=whole.winners.merged(shard.winners, first_row=whole.samples),
        samples=whole.samples + shard.samples,
        sizes=np.maximum(whole.sizes, shard.sizes),
    )
