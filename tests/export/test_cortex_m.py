"""The exported C on emulated Cortex-M processors."""

import cortex_m
import numpy as np
import pytest
from compiled import STRICT, run
from oracle import cancelling_trend, dressed_case, formulas

from nsmfast import NSM, Trend
from nsmfast._model import Bumps, Hinges, Monomials
from nsmfast.export import to_c

pytestmark = pytest.mark.skipif(not cortex_m.available(), reason="no Arm compiler or emulator")


def case(seed):
    """Negative seeds give trends that float32 sums in pairs: of each kind, and of all."""
    if seed >= 0:
        return dressed_case(seed)
    random, kinds = np.random.default_rng(-seed), [Monomials, Bumps, Hinges]
    trends = [cancelling_trend(random, kind, 300) for kind in kinds[-seed - 1 : -seed] or kinds]
    trend = Trend(trends[0].affine, [[each.terms[0][0] for each in trends]])
    X, Q = random.uniform(-2, 2, (2, 40, 2))
    return NSM(X, trend(X), 20, baseline=trend), Q


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("core", ["m4", "m7"])
@pytest.mark.parametrize("seed", range(-2, 8))
def test_the_board_agrees_with_python(seed, core, dtype, tmp_path):
    model, Q = case(seed)
    export = to_c(model, tmp_path, dtype=dtype, method=["scan", "tree"][seed % 2])
    band = cortex_m.evaluate(core, [export.source], Q)[0]
    expected = formulas(model, Q).reshape(band.shape)
    accuracy = 1e-11 if dtype == "float64" else 1e-3 * max(1, np.max(model.lipschitz))
    np.testing.assert_allclose(band, expected, atol=accuracy)
    if dtype == "float32":
        assert (band[1] <= expected[1] + 1e-14).all() and (expected[2] - 1e-14 <= band[2]).all()


@pytest.mark.parametrize("level", ["-O0", "-Os", "-O2"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("seed", [*range(-4, 10), 11, 14])
def test_flash_and_stack_are_as_reported(seed, dtype, level, tmp_path):
    export = to_c(case(seed)[0], tmp_path, dtype=dtype, method=["scan", "tree"][seed % 2])
    target, options = tmp_path / "nsm.o", [*cortex_m.flags("m4"), *STRICT, level, "-fstack-usage"]
    run(cortex_m.COMPILER, "-std=c99", *options, "-c", export.source, "-o", target)
    flash, data, bss = map(int, run("arm-none-eabi-size", target).splitlines()[1].split()[:3])
    assert data == bss == 0
    assert flash <= export.flash_bytes or level == "-O0"  # the figure is for optimised code
    frames = [line.split("\t") for line in (tmp_path / "nsm.su").read_text().splitlines()]
    assert {kind for *_, kind in frames} == {"static"}
    assert sum(int(size) for _, size, _ in frames) <= export.stack_bytes
    if dtype == "float32":
        assert set(run("arm-none-eabi-nm", "-uj", target).split()) <= {
            "sqrtf",
            "powf",
            "fmaf",
            "memset",
            "memcpy",
        }


def test_the_board_counts_instructions(tmp_path):
    (tmp_path / "main.c").write_text(
        '#include "board.h"\n'
        "int main(void) { uint32_t a = board_instructions(), b = board_instructions(), c;\n"
        '__asm__ volatile(".rept 5000\\nnop\\n.endr"); c = board_instructions();\n'
        "board_write((c - b) - (b - a)); return 0; }\n"
    )
    assert cortex_m.run("m4", [tmp_path / "main.c"], []) == pytest.approx(5000, abs=6)
