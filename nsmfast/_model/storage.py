"""The saved file: an uncompressed .npz of float64 arrays and one JSON header.

docs/saving.md describes the format. A file holds one plain model, and the kind that is built on it.
"""

import io
import json
import math
import os
import zipfile
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nsmfast._base.files import write_files
from nsmfast._model.affine import Affine
from nsmfast._model.calibration import CALIBRATION_ARRAYS, Calibration
from nsmfast._model.parts import Assembled, Parts, calibration_of, parts_of
from nsmfast._model.terms import Bumps, Hinges, Monomials
from nsmfast._model.trend import Trend

FORMAT, VERSION = "nsmfast", 2
ARRAYS = ("X", "y", "origin", "weights")
TERMS = "terms_"  # begins the name of each array of a trend
KINDS_OF_TERMS: dict[str, Any] = {kind.noun: kind for kind in (Monomials, Bumps, Hinges)}


class Saved(NamedTuple):
    """What a file holds. The states are plain: JSON's values, with tuples for its lists."""

    parts: Parts
    report: dict[str, Any] | None
    kind: str
    state: Any  # of that kind
    calibration: Calibration | None


def write_model(
    path: str | os.PathLike[str], model: Assembled, kind: str = "plain", state: Any = None
) -> None:
    """Save a model and the state of the kind that is built on it, whole or not at all."""
    header = {"format": FORMAT, "version": VERSION, "kind": kind, "state": state}
    header |= parts_of(model).state()
    header["report"] = None if model.report is None else model.report.state()
    arrays: dict[str, Any] = {
        name: np.asarray(header[name], "<f8") for name in ARRAYS if header[name] is not None
    }
    header |= {name: name in arrays for name in ARRAYS}
    calibration = calibration_of(model)
    header["calibration"] = calibration is not None
    for name in CALIBRATION_ARRAYS if calibration else ():
        arrays[f"calibration_{name}"] = np.ascontiguousarray(getattr(calibration, name), "<f8")
    header["terms"] = None
    if isinstance(trend := header["baseline"], Trend):
        header["baseline"], header["terms"] = trend.affine, _stored_terms(trend, arrays)
    arrays["header"] = np.frombuffer(json.dumps(header, default=_plain).encode(), np.uint8)
    content = io.BytesIO()
    np.savez(content, **arrays)
    write_files({Path(path): content.getvalue()})


def _stored_terms(trend: Trend, arrays: dict[str, Any]) -> list[list[str]]:
    """Add the fields of a trend's groups to the arrays, and return each output's kinds."""
    for output, groups in enumerate(trend.terms):
        for number, group in enumerate(groups):
            for name, value in group.state().items():
                arrays[_member(output, number, name)] = np.asarray(value, "<f8")
    return [[group.noun for group in groups] for groups in trend.terms]


def _read_trend(archive: zipfile.ZipFile, affine: Affine, kinds: Any) -> Trend:
    def group(output: int, number: int, kind: Any) -> Any:
        names = [_member(output, number, field.name) for field in fields(kind)]
        return kind(*(_array(archive, name, "<f8") for name in names))

    terms = [
        [group(output, number, KINDS_OF_TERMS[noun]) for number, noun in enumerate(nouns)]
        for output, nouns in enumerate(kinds)
    ]
    return Trend(affine, terms)


def _member(output: int, group: int, field: str) -> str:
    return f"{TERMS}{output}_{group}_{field}"


def _plain(value: Any) -> Any:
    if isinstance(value, Affine):
        return asdict(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"{value!r} cannot be saved")


def read_model(content: bytes) -> Saved:
    """Return what a file of any version holds. Damage shows as any kind of exception."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        header = _with_tuples(json.loads(_array(archive, "header", "u1").tobytes()))
        if header["format"] != FORMAT:
            raise ValueError("it is in another format")
        if header["version"] not in (1, VERSION):
            raise ValueError(f"it has format version {header['version']}; upgrade nsmfast")
        if header["version"] == 1:
            header = _from_version_1(header)
        for name in ARRAYS:
            header[name] = _array(archive, name, "<f8") if header[name] else None
        names = CALIBRATION_ARRAYS if header["calibration"] else ()
        arrays = {name: _array(archive, f"calibration_{name}", "<f8") for name in names}
        if header["baseline"] is not None:
            header["baseline"] = Affine(**header["baseline"])
        if header["terms"] is not None:
            header["baseline"] = _read_trend(archive, header["baseline"], header["terms"])
    parts = Parts.from_state(header)
    calibration = Calibration.from_arrays(arrays, parts.samples) if arrays else None
    return Saved(parts, header["report"], header["kind"], header["state"], calibration)


def _from_version_1(header: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had no domain or calibration, and kept a kind's state under that kind's name."""
    kind = next((name for name in ("narx", "smoothed") if name in header), "plain")
    return header | {
        "domain": None,
        "terms": None,
        "calibration": False,
        "kind": kind,
        "state": header.get(kind),
    }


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


def _with_tuples(value: Any) -> Any:
    """Undo what JSON does to tuples, which names may be."""
    if isinstance(value, dict):
        return {key: _with_tuples(each) for key, each in value.items()}
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value
