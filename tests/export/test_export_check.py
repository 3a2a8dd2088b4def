"""The check that compiles an export and compares it with Python."""

import shutil
import sys

import cortex_m
import numpy as np
import pytest
from compiled import FINITE_MATH, STRICT
from oracle import cancelling_trend, dressed_case

from nsmfast import NARX, NSM
from nsmfast._model import Bumps
from nsmfast.export import to_c

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler")
DTYPES = ["float32", "float64"]


@pytest.fixture
def narx():
    X = np.random.default_rng(0).uniform(-1, 1, (80, 4))
    return NARX(NSM(X, np.sin(X.sum(axis=1)), 2), [1, 2], [0, 3])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("seed", range(8))
def test_a_right_export_passes(seed, dtype, tmp_path):
    export = to_c(dressed_case(seed)[0], tmp_path, dtype=dtype, method=["scan", "tree"][seed % 2])
    result = export.check(flags=["-std=c99", *STRICT])
    assert result.points > 600 and result.steps == result.changed == 0
    assert result.largest_difference < (1e-9 if dtype == "float64" else 1e-2)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["nsm.c", "nsm.h"]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["check", "stdio"])
def test_a_narx_passes_under_any_name(narx, name, dtype, tmp_path):
    export = to_c(narx, tmp_path / "a $b; c", name, dtype)
    result = export.check("gcc", [*STRICT, *FINITE_MATH["gcc"]], points=narx.model.X[:7])
    assert result.points == 7 + result.steps and "step functions agree" in str(result)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("(middle + baseline,", "(middle + baseline + 0.01f,", "predictions differ"),
        ("band.high = upper;", "band.high = upper - 0.001f;", "do not enclose"),
        ("band.low = lower;", "band.low = lower - 1;", "wider than"),
        ("<= largest.bits", "<= largest.bits || 1", "accepts bad inputs"),
        ("{0, 2, 0},", "{0, 1, 0},", "lagged rows"),
        ("state->steps = 0;", "", "wrong status"),
        ("int nsm_push(", "int nsm_push((", "ended with status"),
    ],
)
def test_a_tampered_source_fails(narx, right, wrong, message, dtype, tmp_path):
    export = to_c(narx, tmp_path, dtype=dtype)
    text = export.source.read_text()
    assert right in text
    export.source.write_text(text.replace(right, wrong))
    with pytest.raises(RuntimeError, match=message):
        export.check(flags="-O0")


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_fitted_narx_with_no_input_passes(dtype, tmp_path):
    y = [0.3]
    for _ in range(150):
        y.append(3.8 * y[-1] * (1 - y[-1]))
    export = to_c(NARX.fit(None, np.array(y), 2), tmp_path, dtype=dtype)
    assert "NSM_U_SIZE 0" in export.header.read_text() and export.check(flags=STRICT).steps


@pytest.mark.parametrize("dtype", DTYPES)
def test_awkward_models_raise_no_false_alarm(dtype, tmp_path):
    random = np.random.default_rng(0)
    X, trend = random.uniform(-2, 2, (40, 2)), cancelling_trend(random, Bumps, 3000)
    for model in (NSM(X, np.zeros(40), 0), NSM(X, trend(X), 0.1, baseline=trend)):
        export = to_c(model, tmp_path, dtype=dtype)
        assert export.check(flags="-O0").points > export.check(points=X.T.copy().T).points


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_budget_may_change_results_but_not_void_the_bounds(narx, dtype, tmp_path):
    export = to_c(narx, tmp_path, dtype=dtype, budget=12)
    result = export.check(flags="-O0")
    assert 0 < result.changed < result.points and result.steps and "budget" in str(result)
    text = export.source.read_text()
    export.source.write_text(text.replace("band.high = upper;", "band.high = upper - 0.001f;"))
    with pytest.raises(RuntimeError, match="do not enclose"):
        export.check(flags="-O0")


def test_mistakes_are_named(narx, tmp_path):
    export = to_c(narx, tmp_path)
    with pytest.raises(FileNotFoundError, match="'no-such-cc' was not found"):
        export.check("no-such-cc")
    with pytest.raises(RuntimeError, match="without -ffast-math"):
        export.check(flags="-O2 -ffast-math")
    with pytest.raises(RuntimeError, match="printed 0 of"):
        export.check(runner=[sys.executable, "-c", "pass"])
    for points in ([[1, 2]], [[0, 0, 0, np.nan]], np.empty((0, 4))):
        with pytest.raises(ValueError, match="points"):
            export.check(points=points)


@pytest.mark.skipif(not cortex_m.available(), reason="no Arm compiler or emulator")
def test_a_runner_starts_a_cross_compilers_program(narx, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # the board opens files
    board = cortex_m.BOARD
    link = [board / "board.c", "-nostartfiles", "--specs=rdimon.specs", f"-T{board}/memory.ld"]
    result = to_c(narx, tmp_path, dtype="float32").check(
        cortex_m.COMPILER,
        [*cortex_m.flags("m4"), *link, "-Wl,--gc-sections"],
        runner=f"{cortex_m.EMULATOR} -M mps2-an386 -nodefaults -display none -semihosting -kernel",
    )
    assert 0 < result.largest_difference < 1e-4 and result.steps
