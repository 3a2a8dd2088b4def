"""Models on the cluster of docs/dask.md, and its recipe for many queries."""

import re
from pathlib import Path

import dask.array
import numpy as np
import pytest
from oracle import assert_same_bits, sines

from nsmfast import NSM, merge_shards
from nsmfast._model import Samples

PAGE = Path(__file__).parents[2] / "docs" / "dask.md"


@pytest.fixture(scope="module")
def page():
    """The names that the page has defined, up to the end of that recipe."""
    names = {}
    for block in re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)[:2]:
        exec(block, names)
    yield names
    names["client"].close()


@pytest.mark.parametrize("outputs", [(), (1,), (2,), (5,)])
def test_blocks_have_the_shape_and_the_bits_of_one_call(outputs, page, random):
    model = NSM(random.random((200, 3)), random.random((200, *outputs)), 3, check=False)
    lazy, expected = page["predict_in_blocks"](model, page["blocks"]), model(page["Q"])
    assert lazy.shape == expected.shape
    np.testing.assert_array_equal(lazy[7000:].compute(), expected[7000:], strict=True)


def test_a_worker_builds_the_index_once(page, random):
    def count_builds():
        build, Samples.builds = Samples.from_arguments, 0

        def counted(*arguments, **keywords):
            Samples.builds += 1
            return build(*arguments, **keywords)

        Samples.from_arguments = counted

    page["client"].run(count_builds)
    model = NSM(random.random((200, 3)), random.random(200), 3, check=False)
    page["predict_in_blocks"](model, page["blocks"].rechunk((1000, -1))).compute()
    assert list(page["client"].run(lambda: Samples.builds).values()) == [1, 1]


def test_dask_knows_the_size_of_a_model(page):
    from dask.sizeof import sizeof

    model = page["model"]
    assert sizeof(model) >= model.X.nbytes + model.y.nbytes


def test_queries_through_map_blocks(page, random):
    client = page["client"]
    X, y, Q = sines(random, 2000, 3, 10_000)
    model, blocks = NSM(X, y, 2), dask.array.from_array(Q, chunks=(1500, -1))
    answers = blocks.map_blocks(model.predict, drop_axis=1, dtype=float)
    assert answers.compute(scheduler=client).tobytes() == model(Q).tobytes()


@pytest.mark.parametrize("lipschitz", [3, 1e17, np.inf])
def test_shards_on_workers(lipschitz, page, random):
    client = page["client"]
    X, Q = random.integers(0, 9, (3000, 3)), random.integers(0, 18, (500, 3)) / 2
    y = np.sin(X).sum(axis=1)
    shards = client.map(NSM, np.array_split(X, 4), np.array_split(y, 4), lipschitz=lipschitz)
    found = [client.submit(NSM.evaluate_shard, shard, Q) for shard in shards]
    assert_same_bits(client.submit(merge_shards, found).result(), NSM(X, y, lipschitz).evaluate(Q))
