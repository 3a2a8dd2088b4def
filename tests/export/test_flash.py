"""The reported flash, beside that of the object compiled for a Cortex-M4."""

import cortex_m
import numpy as np
import pytest
from compiled import run
from oracle import cancelling_trend, pick, random_trend

from nsmfast import NSM, Trend
from nsmfast._model import Bumps, Hinges, Monomials
from nsmfast.export import to_c
from nsmfast.export.c import flash_bytes


def any_model(seed):
    """Draws every setting that shapes the code."""
    random = np.random.default_rng(seed)
    d, k = pick(random, [1, 2, 2, 3, 4, 4, 5, 6, 8, 9, 15, 23]), pick(random, [1, 1, 1, 2, 3, 5])
    baseline = pick(random, [None, "affine", "trend", "trend", "pairs"])
    if baseline == "trend":
        baseline = random_trend(random, d, k)
    elif baseline == "pairs":
        d, k = 2, 1
        kinds = random.permutation([Monomials, Bumps, Hinges])[: pick(random, [1, 1, 2, 3])]
        trends = [cancelling_trend(random, kind, 300) for kind in kinds]
        baseline = Trend(trends[0].affine, [[each.terms[0][0] for each in trends]])
    X = random.uniform(-2, 2, (pick(random, [30, 64, 131, 700]), d))
    y = baseline(X) if isinstance(baseline, Trend) else np.sin(X @ random.normal(size=(d, k)))
    mixing = [random.normal(size=(*shape, d + 1, d)) for shape in ([], [k])]
    return NSM(
        X,
        y,
        3,
        p=pick(random, [2, 2, 2, 1, np.inf, 3]),
        exponent=pick(random, [1, 1, 1, 0.7]),
        weights=pick(random, [None, random.uniform(0.5, 2, d), *mixing]),
        baseline=baseline,
        noise=pick(random, [0, 0.1, 9]),
        margin=pick(random, [1, 1.5]),
        shrink=pick(random, [1, 0, 0.6, random.random(k)]),
        limits=pick(random, [None, (-0.8, 0.6)]),
        domain=pick(random, [None, [(-2, 2)] * d]),
        method=pick(random, ["scan", "tree"]),
        check=False,
    )


def compiled_bytes(export, level):
    target = export.source.with_suffix(".o")
    run(cortex_m.COMPILER, *cortex_m.flags("m4"), level, "-c", export.source, "-o", target)
    return int(run("arm-none-eabi-size", target).splitlines()[1].split()[0])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("seed", range(12))
def test_the_flash_is_close_and_never_under(seed, dtype, tmp_path):
    export = to_c(any_model(seed), tmp_path, dtype=dtype, budget=None if seed % 4 else 20)
    largest = max(compiled_bytes(export, level) for level in ("-Os", "-O2"))
    assert largest <= export.flash_bytes <= 1.35 * largest


@pytest.mark.parametrize("dtype", ["float32", np.float64])
@pytest.mark.parametrize("seed", range(4))
def test_the_flash_is_known_without_writing(seed, dtype, tmp_path):
    model = any_model(seed)
    assert flash_bytes(model, dtype) == to_c(model, tmp_path, dtype=dtype).flash_bytes
