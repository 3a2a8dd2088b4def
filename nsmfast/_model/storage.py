"""The saved file: an uncompressed .npz of float64 arrays and one JSON header.

docs/saving.md describes the format. This module knows nothing of models beyond their state.
"""

import io
import json
import math
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from nsmfast._base.files import write_files
from nsmfast._model.affine import Affine
from nsmfast.fitting._report import FitReport

FORMAT, VERSION = "nsmfast", 1
ARRAYS = ("X", "y", "origin", "weights")


def _plain(value: Any) -> Any:
    if isinstance(value, Affine):
        return vars(value)
    if isinstance(value, FitReport):
        return value.as_dict()
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"the column name {value!r} cannot be saved; use text or numbers")


def write(path: str | os.PathLike[str], state: dict[str, Any]) -> None:
    """Save a state, whole or not at all."""
    header = {"format": FORMAT, "version": VERSION} | state
    arrays: dict[str, Any] = {
        name: np.asarray(state[name], "<f8") for name in ARRAYS if state[name] is not None
    }
    header |= {name: name in arrays for name in ARRAYS}
    arrays["header"] = np.frombuffer(json.dumps(header, default=_plain).encode(), np.uint8)
    content = io.BytesIO()
    np.savez(content, **arrays)
    write_files({Path(path): content.getvalue()})


def _array(archive: zipfile.ZipFile, name: str, dtype: str) -> Any:
    """Read an array, trusting no size that the file merely claims."""
    if archive.getinfo(f"{name}.npy").compress_type != zipfile.ZIP_STORED:
        raise ValueError(f"{name} is compressed")
    stream = io.BytesIO(archive.read(f"{name}.npy"))
    np.lib.format.read_magic(stream)
    shape, fortran, found = np.lib.format.read_array_header_1_0(stream)
    data = stream.getbuffer()[stream.tell() :]
    if fortran or found != dtype or math.prod(shape) * found.itemsize != len(data):
        raise ValueError(f"{name} is not the plain array that it should be")
    return np.frombuffer(data, dtype).reshape(shape)


def tuples(value: Any) -> Any:
    """Undo what JSON does to tuples."""
    return tuple(map(tuples, value)) if isinstance(value, list) else value


def read(content: bytes) -> dict[str, Any]:
    """Return the state in a file. Damage shows as any kind of exception."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        state = json.loads(_array(archive, "header", "u1").tobytes())
        if state.pop("format") != FORMAT:
            raise ValueError("it is in another format")
        if (version := state.pop("version")) != VERSION:
            raise ValueError(f"it has format version {version}, not {VERSION}; upgrade nsmfast")
        for name in ARRAYS:
            state[name] = _array(archive, name, "<f8") if state.pop(name) else None
    for name in ("input_names", "output_names"):
        state[name] = tuples(state[name])
    for name, kind in (("baseline", Affine), ("report", FitReport)):
        state[name] = None if state[name] is None else kind(**state[name])
    return state
