"""Samples or queries that are spread over processes."""

import numpy as np
import pandas as pd
import pytest
from oracle import assert_same_bits, awkward_case, dressed_case, sines

from nsmfast import NSM, merge_shards

SHARED = ("p", "exponent", "noise", "weights", "baseline", "origin", "margin", "shrink", "limits")


def shards_of(model, cuts):
    settings = {name: getattr(model, name) for name in SHARED}
    parts = zip(np.split(model.X, cuts), np.split(model.y, cuts), strict=True)
    return [NSM(X, y, model.lipschitz, check=False, **settings) for X, y in parts]


@pytest.mark.parametrize("seed", range(60))
def test_merged_shards_have_the_bits_of_one_model(seed, random):
    X, y, Q, settings = awkward_case(seed)
    for model, queries in (dressed_case(seed), (NSM(X, y, **settings), Q)):
        cuts = np.unique(random.integers(0, len(model.X), 4))
        shards = shards_of(model, cuts[cuts > 0])
        for asked in (queries, queries[0], queries[:0], queries[:6].reshape(2, 3, -1)):
            merged = merge_shards(shard.evaluate_shard(asked) for shard in shards)
            assert_same_bits(merged, model.evaluate(asked))


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({}, {"noise": 1}, "constants"),
        ({}, {"p": 1}, "their p"),
        ({"weights": [1, 2]}, {}, "weights"),
        ({"weights": [1, 2]}, {"weights": [1, 2]}, "same origin="),
        ({"baseline": "affine"}, {"baseline": "affine"}, "one nsmfast.Affine"),
    ],
)
def test_shards_that_differ_are_refused(first, second, message, random):
    X, y, Q = sines(random, 20, 2)
    models = NSM(X[:9], y[:9], 9, **first), NSM(X[9:], y[9:], 9, **second)
    with pytest.raises(ValueError, match=message):
        merge_shards(model.evaluate_shard(Q) for model in models)


def test_other_refusals():
    model = NSM([0, 1], [0, 1], 1)
    with pytest.raises(ValueError, match="queries"):
        merge_shards([model.evaluate_shard([1, 2]), model.evaluate_shard([2, 1])])
    named = (NSM([0], pd.DataFrame([[1, 2]], columns=list(order)), 1) for order in ("st", "ts"))
    with pytest.raises(ValueError, match="output names"):
        merge_shards(each.evaluate_shard(1) for each in named)
    with pytest.raises(TypeError, match="evaluate_shard"):
        merge_shards([model.evaluate(1)])
    with pytest.raises(ValueError, match="empty"):
        merge_shards([])
