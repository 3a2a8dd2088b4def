"""Builds exported models for this machine, and calls them."""

import ctypes
import os
import shutil
import subprocess

import numpy as np
import pytest

from nsmfast._engine import machine
from nsmfast.export import to_c

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-Wshadow", "-Wdouble-promotion"]
STRICT += ["-Wconversion", "-O2"]
# Lets the compiler fuse multiplies and adds. Arm always has the instruction.
FUSED = ["-ffp-contract=fast", *(["-mfma"] if "avx2" in machine.usable_instruction_sets() else [])]
# What each compiler needs to assume that no number is infinite or NaN.
FINITE_MATH = {
    "gcc": ["-ffinite-math-only"],
    "clang": ["-fno-honor-infinities", "-fno-honor-nans"],
}


def run(program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    done = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def shared_library(source, compiler="gcc", flags=()):
    """Builds a C file, and loads it."""
    if os.name == "nt" and compiler == "clang":
        pytest.skip("clang for Windows exports no names from a library")
    library = source.with_suffix(".so")
    position = [] if os.name == "nt" else ["-fPIC"]
    run(compiler, "-std=c99", *flags, "-shared", *position, source, "-o", library, "-lm")
    return ctypes.CDLL(str(library))


class Compiled:
    """An exported model as a shared library. NSMFAST_CFLAGS adds gcc's sanitizers."""

    def __init__(self, model, folder, dtype="float64", compiler="gcc", flags=(), **options):
        folder = folder / str(len(list(folder.iterdir())))
        self.export = to_c(model, folder, dtype=dtype, **options)
        sanitizers = os.environ.get("NSMFAST_CFLAGS", "").split()
        if sanitizers and not flags:  # flags belong to the compiler that they came with
            compiler = "gcc"
        flags = [*STRICT, *flags, *(sanitizers if compiler == "gcc" else [])]
        self.function = shared_library(self.export.source, compiler, flags).nsm_evaluate
        self.function.argtypes = [ctypes.c_void_p] * 4
        self.dtype, self.shape = dtype, model.y.shape[1:]

    def __call__(self, Q):
        """The prediction, the floor and the ceiling."""
        points = np.array(Q, self.dtype, order="C").reshape(len(Q), -1)
        answers = np.empty((len(Q), 3, *(self.shape or (1,))), self.dtype)
        for point, answer in zip(points, answers, strict=True):
            assert self.function(point.ctypes.data, *(row.ctypes.data for row in answer)) == 0
        return answers.swapaxes(0, 1).reshape(3, len(Q), *self.shape).astype(float)

    def predict(self, Q):
        """The prediction of calls that pass NULL for both bounds."""
        points = np.array(Q, self.dtype, order="C").reshape(len(Q), -1)
        answers = np.empty((len(Q), *(self.shape or (1,))), self.dtype)
        for point, answer in zip(points, answers, strict=True):
            assert self.function(point.ctypes.data, answer.ctypes.data, None, None) == 0
        return answers.reshape(len(Q), *self.shape).astype(float)
