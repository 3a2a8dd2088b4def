"""Damaged files and wild arguments work or are refused. NSMFAST_FUZZ multiplies the cases."""

import copy
import inspect
import json
import os

import numpy as np
import pandas as pd
from oracle import pick, random_terms
from test_saving import VERSION_1, npy, rewritten

from nsmfast import NARX, NSM, Affine, Trend, load
from nsmfast._model import Bumps, Hinges, Monomials

CASES = 1500 * int(os.environ.get("NSMFAST_FUZZ", "1"))
NUMBERS = [0, -0.0, 1, -1, 2, 3, 0.5, 1e-320, 1e-200, 1e18, 1e200, 1e250, 1.7e308, 10**30, 10**400]
PLAIN = [*NUMBERS, np.nan, np.inf, -np.inf, None, True, "", "affine", "tree", "1", {}, {"a": 1}]


def plain_junk(random, depth=0):
    if depth < 3 and random.random() < 0.3:
        return [plain_junk(random, depth + 1) for _ in range(random.integers(4))]
    return pick(random, PLAIN)


def junk(random):
    shape = tuple(random.integers(0, 4, random.integers(4)))
    values = random.normal(size=shape) * pick(random, NUMBERS[:12])
    makers = [
        lambda: plain_junk(random),
        lambda: pick(random, NUMBERS),
        lambda: values,
        lambda: np.abs(values),
        lambda: np.ones(shape, pick(random, ["u1", "f2", "g", "c8", "O", "U1", "M8[s]", "i4,i4"])),
        lambda: pd.DataFrame(np.ones((3, 2)), columns=[pick(random, [0, "a", None]), "a"]),
        lambda: pick(random, [b"ab", range(3), {1, 2}, object(), iter([1]), 1j, pd.NA, len]),
        lambda: (plain_junk(random), plain_junk(random)),
        lambda: Affine(values, plain_junk(random), pick(random, [None, (0, 1), (1e250, None)])),
    ]
    return pick(random, makers)()


def exercise(model):
    """A model that was accepted must be whole."""
    repr(model), str(model.report)
    if isinstance(model, NARX):
        lags = model._lags
        if lags.depth < 100:
            model.predict(np.zeros((9, lags.inputs.width)), np.zeros((9, lags.outputs.width)))
        model = model.model
    if model.report is not None:
        assert len(model.report.kept_rows) == len(model.X) and model.report._repr_html_()
    Q = np.vstack([model.X[:7], model.X[:7] / 3])
    result = model.evaluate(Q)
    assert np.isfinite([result.prediction, result.nearest_distance]).all()
    assert (
        not np.isnan([result.floor, result.ceiling]).any() and np.isfinite(model.gradient(Q)).all()
    )
    assert result.ceiling_index.min() >= 0 and result.floor_index.max() < len(model.X)


def test_the_constructor(random):
    names = inspect.signature(NSM).parameters.keys() - {"progress"}
    accepted = 0
    for _ in range(3 * CASES):
        arguments = {"X": random.normal(size=(3, 2)), "y": [0, 1, 2], "lipschitz": 1e3}
        arguments["check"] = random.random() < 0.5
        try:
            for _ in range(random.integers(1, 4)):
                arguments[pick(random, sorted(names))] = junk(random)
            model = NSM(**arguments)
        except (ValueError, TypeError):
            continue
        exercise(model)
        accepted += 1
    assert accepted > CASES / 10


def opens(path):
    try:
        model = load(path)
    except ValueError:
        return False
    exercise(model)
    return True


def test_damaged_bytes_never_change_the_model(random, tmp_path):
    content, expected = np.fromfile(VERSION_1, np.uint8), load(VERSION_1).model([0.1, 0.2, 0.3])
    for _ in range(CASES):
        damaged, at = content.copy(), random.integers(len(content))
        damaged[at : at + pick(random, [1, 1, 4, 50])] = pick(
            random, [0, 255, random.integers(256)]
        )
        damaged.tofile(tmp_path / "file")
        assert (
            not opens(tmp_path / "file")
            or load(tmp_path / "file").model([0.1, 0.2, 0.3]) == expected
        )


def test_well_formed_files_with_wrong_contents(random, tmp_path):
    with np.load(VERSION_1) as arrays:
        header, members = json.loads(arrays["header"].tobytes()), dict(arrays)
    opened = 0
    for _ in range(CASES):
        changed, arrays = copy.deepcopy(header), {}
        if random.random() < 0.2:
            name = pick(random, ["X", "y", "origin", "weights"])
            forms = [np.ravel, np.transpose, lambda a: a[:-1], lambda a: a[None], np.copy]
            arrays[name] = npy(
                pick(random, forms)(members[name]) * pick(random, [*NUMBERS[:12], np.nan])
            )
        else:
            place = pick(random, [changed, changed["report"], changed["narx"], changed["baseline"]])
            place[pick(random, list(place))] = plain_junk(random)
        opened += opens(rewritten(tmp_path / "file", members=arrays, **changed))
    assert 0 < opened < CASES / 2


def test_files_with_wrong_trends(random, tmp_path):
    groups = [random_terms(random, kind, 2, 3) for kind in (Monomials, Bumps, Hinges)]
    X, path = random.normal(size=(5, 2)), tmp_path / "file.npz"
    NSM(X, X[:, 0], 99, baseline=Trend(Affine([1, 2]), [groups])).save(path)
    with np.load(path) as arrays:
        header, members = json.loads(arrays["header"].tobytes()), dict(arrays)
    names = [name for name in members if name.startswith("terms_")]
    forms = [np.ravel, np.transpose, np.copy, np.copy, lambda a: np.atleast_1d(a)[:-1]]
    forms += [lambda a: a[None], lambda a: np.tile(a, 2), lambda a: a + 2]
    opened = 0
    for _ in range(CASES // 2):
        changed, arrays = copy.deepcopy(header), dict(members)
        if random.random() < 0.8:
            for name in random.choice(names, random.integers(1, 3), replace=False):
                factor = pick(random, [*NUMBERS[:12], 1, 1, np.nan])
                arrays[name] = pick(random, forms)(members[name]) * factor
        else:
            places = [(changed, "terms"), (changed, "baseline"), (changed["terms"], 0)]
            place, key = pick(random, [*places, (changed["terms"][0], random.integers(3))])
            place[key] = pick(random, [plain_junk(random), "bump", ["hinge"], [[], []]])
        arrays["header"] = np.frombuffer(json.dumps(changed).encode(), np.uint8)
        np.savez(path, **arrays)
        opened += opens(path)
    assert 0 < opened < CASES / 4
