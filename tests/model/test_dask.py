"""The recipe for many queries in docs/dask.md."""

import re
from pathlib import Path

import numpy as np
import pytest

from nsmfast import NSM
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
