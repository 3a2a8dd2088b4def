"""Compiles an export into a program that makes a list of calls, and runs it."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nsmfast._base.arrays import Floats
from nsmfast.export.c._reals import Real
from nsmfast.export.c._text import filled

ESCAPE = "" if os.name == "nt" else "\\"  # on Windows, a backslash belongs to a path
Words = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


class Kind(IntEnum):
    """The calls of runtime/check.c. To predict or push, the numbers are y and then u."""

    EVALUATE = 0
    WITHOUT_BOUNDS = 1
    RESET = 2
    PREDICT = 3
    PUSH = 4


Call = tuple[Kind, Floats]


@dataclass(frozen=True)
class Toolchain:
    """The commands that build and start a program."""

    compiler: str | os.PathLike[str]
    flags: Words
    runner: Words
    timeout: float

    def run(self, source: Path, real: Real, calls: list[Call]) -> tuple[NDArray[np.int64], Floats]:
        """Return each call's status, and its prediction, floor and ceiling, (calls, 3, k)."""
        text = filled("check.c", {"GENERATED": _table(calls, real)}, source.stem)
        # On Windows, a virus scanner may still hold the program when it has ended.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            # No export has a hyphen in its name.
            main, program = Path(folder, "check-main.c"), Path(folder, "check-main.exe")
            main.write_text(text, "ascii")
            for file in (source, source.with_suffix(".h")):
                Path(folder, file.name).write_bytes(file.read_bytes())
            files = [main, Path(folder, source.name)]
            self._output([self.compiler, *files, *_words(self.flags), "-o", program, "-lm"])
            printed = self._output([*_words(self.runner), program])
        lines = [line.split()[1:] for line in printed.splitlines() if line.startswith("result ")]
        if len(lines) != len(calls):
            raise RuntimeError(
                f"the program printed {len(lines)} of {len(calls)} results; "
                "a runner must pass on all of its standard output"
            )
        words = np.array([[int(word, 16) for word in line] for line in lines], f"u{real.bytes}")
        results = words[:, 1:].view(real.dtype).astype(np.float64)
        return words[:, 0].astype(np.int64), results.reshape(len(calls), 3, -1)

    def _output(self, command: list[str | os.PathLike[str]]) -> str:
        program = os.fspath(command[0])
        try:
            done = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=self.timeout,
                check=False,
            )
        except FileNotFoundError:
            raise FileNotFoundError(
                f"{program!r} was not found; install it, or give its path. Options go in flags="
            ) from None
        except subprocess.TimeoutExpired:
            raise TimeoutError(f"{program} ran past timeout={self.timeout:g} seconds") from None
        except OSError as error:
            error.add_note("A cross compiler's program needs a runner=, such as an emulator.")
            raise
        if done.returncode:
            raise RuntimeError(f"{program} ended with status {done.returncode}:\n{done.stderr}")
        return done.stdout


def _words(words: Words) -> list[str | os.PathLike[str]]:
    if isinstance(words, str):
        lexer = shlex.shlex(words, posix=True)
        lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ESCAPE
        return list(lexer)
    return [words] if isinstance(words, os.PathLike) else list(words)


def _table(calls: list[Call], real: Real) -> str:
    rows = []
    for kind, numbers in calls:
        bits = numbers.astype(real.dtype).view(f"u{real.bytes}").tolist()
        rows.append("    {" + ", ".join(map(hex, [kind, *bits])) + "},")
    return "\n".join(
        [
            f"typedef uint{8 * real.bytes}_t check_word;",
            f"#define CHECK_WIDTH {max(len(numbers) for _, numbers in calls)}",
            f"#define CHECK_CALLS {len(calls)}",
            "static const check_word check_calls[][1 + CHECK_WIDTH] = {",
            *rows,
            "};",
        ]
    )
