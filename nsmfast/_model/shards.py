"""Merges the answers of models that each hold a part of the samples."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast._base.progress import OnProgress
from nsmfast._engine import _core
from nsmfast._model.queries import answer_queries
from nsmfast._model.result import Result
from nsmfast._model.samples import Samples
from nsmfast._model.settings import Settings

ROW = 3  # in a winner, after the key, the distance and the label
ADVICE = {
    "baseline": '; baseline="affine" fits each shard its own, so pass them all one nsmfast.Affine',
    "origin": "; it defaults to a shard's first row, so pass them all the same origin=",
}


@dataclass(frozen=True, eq=False, repr=False)
class ShardResult:
    """What `NSM.evaluate_shard` found. It pickles, and means something only to `merge_shards`."""

    _winners: Floats  # (..., metrics, goals, 4)
    _baselines: Floats  # (..., k) or (...)
    _size: int
    _magnitudes: Floats
    _settings: Settings
    _shared: dict[str, Any]  # what all shards must agree on

    @classmethod
    def _of(
        cls,
        samples: Samples,
        settings: Settings,
        evaluator: _core.Evaluator,
        Q: Any,
        threads: int | None,
        progress: bool | None,
    ) -> Self:
        geometry, checksum = samples.geometry, 0

        def fill(
            points: Floats, arrays: list[Any], threads: int, report: OnProgress | None
        ) -> None:
            nonlocal checksum
            checksum = zlib.crc32(points.data, checksum)
            arrays[0][:] = evaluator.winners(points, threads, report)
            arrays[1].reshape(len(points), -1)[:] = geometry.baselines(points)

        shape = (len(geometry.columns), evaluator.finisher.goal_count, 4)
        columns = [(shape, np.float64), (samples.output_shape, np.float64)]
        winners, baselines = answer_queries(
            samples, Q, fill, columns, evaluator.batch_time, threads, progress, int(np.prod(shape))
        )
        centred = geometry.weights is not None or geometry.baseline is not None
        shared = {
            "outputs": samples.output_shape,
            "input names": repr(samples.input_names),
            "output names": repr(samples.output_names),
            "p": geometry.p,
            "exponent": geometry.exponent,
            "constants and limits": settings.table,
            "weights": geometry.weights,
            "baseline": geometry.baseline,
            "origin": geometry.origin if centred else None,
            "width": geometry.transform.width,
            "queries": (checksum, *winners.shape),
        }
        return cls(winners, baselines, samples.size, samples.magnitudes, settings, shared)


def merge_shards(shards: Iterable[ShardResult]) -> Result:
    """Return, to the bit, what one model of all the shards' samples would.

    Pairs of samples in different shards are never checked against the constants.

    Parameters
    ----------
    shards : iterable of ShardResult
        From `NSM.evaluate_shard`, for the same queries. The models must share their constants,
        weights, baseline and origin. They are read one at a time.

    Returns
    -------
    Result
        Its indices count the rows of all shards, in the order given.
    """
    first, size = None, 0
    for number, shard in enumerate(shards):
        if not isinstance(shard, ShardResult):
            kind = type(shard).__name__
            raise TypeError(f"shard {number} is a {kind}; pass model.evaluate_shard(Q) for each")
        found = shard._winners.copy()
        found[..., ROW] += size
        size += shard._size
        if first is None:
            first, winners, magnitudes = shard, found, shard._magnitudes
            continue
        for name, value in first._shared.items():
            if not np.array_equal(value, shard._shared[name]):
                raise ValueError(
                    f"shards 0 and {number} differ in their {name}{ADVICE.get(name, '')}"
                )
        _core.keep_first(winners, found)
        magnitudes = np.maximum(magnitudes, shard._magnitudes)
    if first is None:
        raise ValueError("shards is empty; pass at least one")
    rules, shape, shared = (
        first._settings.rules(magnitudes),
        np.shape(first._baselines),
        first._shared,
    )
    finisher = _core.Finisher(
        rules, winners.shape[-3], shared["width"], shared["p"], shared["exponent"]
    )
    fields = [np.empty(shape, kind) for kind in _core.FIELD_TYPES]
    baselines = np.array(first._baselines).reshape(-1, len(rules))
    finisher.fill(winners.reshape(-1, *winners.shape[-3:]), baselines, fields)
    return Result(*(field[()] for field in fields))
