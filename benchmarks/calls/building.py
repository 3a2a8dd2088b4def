"""Building, constants and files."""

import os
import pickle
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial import KDTree

import nsmfast
from benchmarks.calls import by_hand
from benchmarks.calls.rows import FORMS, Case, Row, Size
from benchmarks.constants import all_pairs

SIZES = Size(45, 2, 20), Size(4000, 3, 300)


def rows(case: Case) -> Iterator[Row]:
    """Make models, change them and keep them."""
    for form in FORMS:
        yield from _from_samples(case, form)
    yield from _constants(case)
    yield from _derived(case)
    yield from _files(case)


def _from_samples(case: Case, form: str) -> Iterator[Row]:
    X, y = case.given(case.X, form), case.y
    build = partial(nsmfast.NSM, X, y, case.lipschitz)

    def check(X: Any, y: np.ndarray) -> float:
        return by_hand.excess(case, by_hand.as_array(X), y)

    def append(X: Any, y: np.ndarray) -> tuple[Any, ...]:
        return check(X, y), np.vstack([case.X, by_hand.as_array(X)]), np.append(case.y, y)

    def tree() -> KDTree:
        return KDTree(by_hand.as_array(X))

    yield Row(f"`NSM`, {form}", build, partial(check, X, y), agree=False)
    yield Row(f"`NSM`, unchecked, {form}", partial(build, check=False), tree, "scipy's tree", False)
    for amount, points in (("one", case.Q[0]), ("many", case.Q)):
        more = case.given(points, form), case.labels(points)
        ours, theirs = partial(case.model.with_samples, *more), partial(append, *more)
        yield Row(f"`with_samples`, {amount}, {form}", ours, theirs, agree=False)


def _constants(case: Case) -> Iterator[Row]:
    X, y, gentle = case.X, case.y, case.lipschitz / 10
    pairs = partial(all_pairs, X, y)
    yield Row("`smallest_lipschitz`", lambda: nsmfast.smallest_lipschitz(X, y), pairs)
    yield Row("`steepest_pair`", lambda: nsmfast.steepest_pair(X, y), pairs, agree=False)
    yield Row(
        "`smallest_noise`",
        lambda: nsmfast.smallest_noise(X, y, gentle),
        lambda: (by_hand.cones(X, y, gentle, X)[0] - y).max() / 2,
    )
    levels = [0, 0.01, 0.1]
    yield Row(
        "`lipschitz_curve`, 3 levels",
        lambda: nsmfast.lipschitz_curve(X, y, levels),
        lambda: [pairs() for _ in levels],
        agree=False,
    )


def _derived(case: Case) -> Iterator[Row]:
    model, check = case.model, partial(by_hand.excess, case, case.X, case.y)
    rebuild = partial(nsmfast.NSM, case.X, case.y, 3.0, check=False)
    yield Row("`replace`, looser", lambda: model.replace(lipschitz=3.0), rebuild, "`NSM`", False)
    yield Row("`replace`, tighter", lambda: model.replace(lipschitz=1.8), check, agree=False)
    half = partial(nsmfast.NSM, case.X[::2], case.y[::2], 3.0, check=False)
    yield Row("`select`, half", lambda: model.select(slice(0, None, 2)), half, "`NSM`", False)
    yield Row("`smoothed`", model.smoothed, rebuild, "`NSM`", False)


def _files(case: Case) -> Iterator[Row]:
    ours, theirs = case.folder / "model.nsm", case.folder / "model.npz"

    def save() -> None:
        with theirs.open("wb") as file:
            np.savez(file, X=case.X, y=case.y, lipschitz=case.lipschitz, noise=case.noise)
            file.flush()
            os.fsync(file.fileno())

    def load() -> KDTree:
        with np.load(theirs) as arrays:
            return KDTree(dict(arrays)["X"])

    def copy(value: object) -> object:
        return pickle.loads(pickle.dumps(value))

    yield Row("`save`", lambda: case.model.save(ours), save, "`savez`, synced", False)
    yield Row("`load`", lambda: nsmfast.load(ours), load, "`load`, scipy's tree", False)
    tree = KDTree(case.X), case.y
    yield Row("pickling", partial(copy, case.model), partial(copy, tree), "scipy's tree", False)
