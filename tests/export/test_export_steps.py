"""A NARX's step functions in C, on this machine and on an emulated Cortex-M4."""

import cortex_m
import numpy as np
import pytest
from compiled import FINITE_MATH, STRICT, run, shared_library

from nsmfast import NARX, NSM
from nsmfast.dynamics import lags_of
from nsmfast.export import to_c

# The lags of each output, and of each input.
LAGS = {
    "usual": ([[1, 2]], [[1, 2]]),
    "mixed": ([[1, 3], [2]], [[0, 1], [], [7, 9]]),
    "no input": ([[1, 2, 4]], []),
    "no past": ([[]], [[0], [0]]),
    "one lag": ([[1]], []),
    "wide": ([range(1, 9)] * 2, [range(40, 47)]),
}
ON_BOARD = pytest.mark.skipif(not cortex_m.available(), reason="no Arm compiler or emulator")

# Reads u and y, and writes a one-step band and the next value of a free run.
MAIN = """
#include "board.h"
#include "plant.h"
int main(void)
{
    double read[PLANT_OUTPUTS + PLANT_U_SIZE];
    plant_real y[PLANT_OUTPUTS + PLANT_U_SIZE], out[4][PLANT_OUTPUTS] = {{0}};
    const plant_real *u = PLANT_U_SIZE ? y + PLANT_OUTPUTS : 0;
    plant_state measured, running;
    plant_reset(&measured);
    plant_reset(&running);
    while (board_read(read, PLANT_OUTPUTS + PLANT_U_SIZE)) {
        for (int j = 0; j < PLANT_OUTPUTS + PLANT_U_SIZE; ++j)
            y[j] = (plant_real)read[j];
        const int status = plant_predict(&measured, u, out[0], out[1], out[2]);
        if (plant_predict(&running, u, out[3], 0, 0) != status || plant_push(&measured, u, y) ||
            plant_push(&running, u, status ? y : out[3]))
            return 1;
        board_write(status);
        for (int j = 0; j < 4 * PLANT_OUTPUTS; ++j)
            board_write(out[j / PLANT_OUTPUTS][j % PLANT_OUTPUTS]);
    }
    return 0;
}
"""


def case(label):
    """A NARX whose free run contracts, and a record for it that float32 holds exactly."""
    of_outputs, of_inputs = ([list(each) for each in lags] for lags in LAGS[label])
    random, width = np.random.default_rng(0), sum(map(len, of_outputs + of_inputs))
    X = random.uniform(-1, 1, (60, width))
    labels = np.sin(X @ random.uniform(-0.4, 0.4, (width, len(of_outputs))) / width)
    narx = NARX(NSM(X, labels, 0.4 / width**0.5), of_outputs, of_inputs or 0)
    y, u = (random.integers(-999, 999, (80, len(lags))) / 1024 for lags in (of_outputs, of_inputs))
    return narx, u if of_inputs else None, y


def assert_as_python(narx, u, y, statuses, answers, dtype):
    """The answers are the one-step band and the free run, (4, T, k)."""
    depth = narx.depth
    assert list(statuses) == [2] * depth + [0] * (len(y) - depth)
    free = narx.simulate(len(y) if u is None else u, y[:depth])
    expected = np.array([narx.predict(u, y), *narx.bounds(u, y), free])
    accuracy = 1e-13 if dtype == "float64" else 2e-5
    np.testing.assert_allclose(answers[:, depth:], expected[:, depth:], rtol=0, atol=accuracy)


class Stepper:
    def __init__(self, narx, folder, dtype, compiler="gcc"):
        source, self.dtype = to_c(narx, folder, "plant", dtype).source, dtype
        self.library = shared_library(source, compiler, [*STRICT, *FINITE_MATH[compiler]])

    def __call__(self, function, state, *arrays):
        arrays = [None if each is None else np.asarray(each, self.dtype) for each in arrays]
        pointers = [None if each is None else each.ctypes for each in (state, *arrays)]
        return getattr(self.library, f"plant_{function}")(*pointers)

    def new_state(self):
        state = np.full(500, -1)  # as bits, NaNs
        self("reset", state)
        return state


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("label", LAGS)
def test_steps_agree_with_python(label, dtype, tmp_path):
    narx, u, y = case(label)
    call = Stepper(narx, tmp_path, dtype)
    measured, running = call.new_state(), call.new_state()
    answers, statuses = np.zeros((4, *y.shape), dtype), []
    for t in range(len(y)):
        now = None if u is None else u[t]
        statuses.append(call("predict", measured, now, *answers[:3, t]))
        filling = call("predict", running, now, answers[3, t], None, None)
        assert call("push", measured, now, y[t]) == 0
        assert call("push", running, now, y[t] if filling else answers[3, t]) == 0
    assert_as_python(narx, u, y, statuses, answers, dtype)
    assert not answers[:, : narx.depth].any()


@ON_BOARD
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("label", ["mixed", "no input"])
def test_steps_on_the_board_agree_with_python(label, dtype, tmp_path):
    narx, u, y = case(label)
    (tmp_path / "main.c").write_text(MAIN)
    sources = [tmp_path / "main.c", to_c(narx, tmp_path, "plant", dtype).source]
    unused = np.full((len(y), lags_of(narx).inputs.width), np.nan)
    series = np.hstack([y, unused if u is None else u])
    written = cortex_m.run("m4", sources, series, "-ffinite-math-only").reshape(len(y), -1)
    answers = written[:, 1:].reshape(len(y), 4, -1).swapaxes(0, 1)
    assert_as_python(narx, u, y, written[:, 0], answers, dtype)


@pytest.mark.parametrize("compiler", FINITE_MATH)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_bad_input_changes_nothing(dtype, compiler, tmp_path):
    narx, u, y = case("mixed")
    call = Stepper(narx, tmp_path, dtype, compiler)
    state, result = call.new_state(), np.zeros(2, dtype)
    for t in range(12):
        before = state.copy()
        for bad in (np.nan, np.inf, -np.inf, np.finfo(dtype).max):
            assert call("push", state, [0, 0, bad], y[t]) == 1
            assert call("push", state, u[t], [0, bad]) == 1
            assert call("predict", state, [bad, 0, 0], result, result, result) == 1
        assert call("push", state, None, y[t]) == call("push", state, u[t], None) == 1
        assert call("predict", state, None, result, None, None) == 1
        assert (state == before).all() and not result.any()
        assert call("push", state, [0, np.nan, 0], y[t]) == 0  # that input has no lag


@ON_BOARD
@pytest.mark.parametrize("level", ["-Os", "-O2"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("label", LAGS)
def test_the_steps_count_in_flash_and_stack(label, dtype, level, tmp_path):
    def spare(model):
        export, target = to_c(model, tmp_path, dtype=dtype), tmp_path / "nsm.o"
        options = [*cortex_m.flags("m4"), *STRICT, level, "-fstack-usage"]
        run(cortex_m.COMPILER, "-std=c99", *options, "-c", export.source, "-o", target)
        flash, data, bss = map(int, run("arm-none-eabi-size", target).splitlines()[1].split()[:3])
        assert data == bss == 0
        frames = [line.split("\t")[1] for line in (tmp_path / "nsm.su").read_text().splitlines()]
        return np.array([export.flash_bytes - flash, export.stack_bytes - sum(map(int, frames))])

    narx = case(label)[0]
    with_steps, without = spare(narx), spare(narx.model)
    assert (with_steps >= without).all() and (without >= 0).all()
