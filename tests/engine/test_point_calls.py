"""The direct calls for a few points give what the general path gives."""

import dataclasses
import gc
import pickle
import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest

from nsmfast import NSM, Result
from nsmfast._model import neighbours, queryable

CALLS = {
    "predict": lambda model, Q, **options: [model.predict(Q, **options)],
    "bounds": lambda model, Q, **options: model.bounds(Q, **options),
    "measurement": lambda model, Q, **options: model.bounds(Q, measurement=True, **options),
    "evaluate": lambda model, Q, **options: list(vars(model.evaluate(Q, **options)).values()),
    "gradient": lambda model, Q, **options: [model.gradient(Q, **options)],
    "neighbors": lambda model, Q, **options: model.neighbors(Q, 3, **options),
    "predict_knn": lambda model, Q, **options: [model.predict_knn(Q, 11, **options)],
}
KINDS = ("plain", "one input", "named", "outputs", "metrics", "smoothed", "grown")


def build(kind):
    random = np.random.default_rng(3)
    X = random.uniform(0, 9, (200, 1 if kind == "one input" else 3))
    y = np.sin(X).sum(axis=1)
    if kind in ("plain", "one input"):
        return NSM(X, y, 2, noise=0.1)
    if kind == "named":
        return NSM(pd.DataFrame(X, columns=list("abc")), y, 2, p=1, method="scan")
    if kind == "grown":
        return NSM(X[:195], y[:195], 2).with_samples(X[195:], y[195:])
    weights = random.uniform(1, 2, (2, 3, 3) if kind == "metrics" else 3)
    options = {"noise": [0.1, 0.3], "margin": [1.3, 1], "shrink": 0.9, "limits": (-2, 4)}
    model = NSM(X, np.c_[y, y**2], 9, weights=weights, baseline="affine", check=False, **options)
    return model.smoothed() if kind == "smoothed" else model


def forms(model):
    """Yield queries in every form, each with the float64 array that it stands for."""
    inputs = getattr(model, "model", model).X.shape[1]
    whole = np.random.default_rng(4).integers(0, 9, (5, inputs))
    for batch in (whole, whole[:1], whole[0], *([whole[:, 0]] if inputs == 1 else [])):
        for code in "dfbBhHiIlLqQ":
            yield batch.astype(code), batch
        yield np.asfortranarray(batch)[::-1], batch[::-1]
        yield (batch / 7).astype("f"), (batch / 7).astype("f")
        for each in (batch.tolist(), tuple(batch), list(batch.astype("f")), (1.0 * batch).tolist()):
            yield each, batch
    names = list("abc"[:inputs])
    yield pd.DataFrame(whole, columns=names), whole
    yield pl.DataFrame(whole, schema=names, orient="row"), whole
    yield pd.Series(whole[0], index=names), whole[0]
    if inputs == 1:
        yield from ((number, 1) for number in (1, 1.0, True, np.float32(1), np.array(1)))
        yield pl.Series(whole[:, 0]), whole[:, 0]
    if getattr(model, "input_names", None):
        yield pd.DataFrame(whole, columns=names)[["c", "a", "b"]], whole
        yield pl.DataFrame(whole, schema=names, orient="row")[["c", "a", "b"]], whole
        yield pd.Series(whole[0], index=names)[["c", "a", "b"]], whole[0]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", CALLS)
def test_every_form_is_answered_directly_as_the_general_path_would(kind, name, monkeypatch):
    if (kind, name) in [("smoothed", "neighbors"), ("smoothed", "predict_knn")]:
        return
    if (kind, name) == ("metrics", "neighbors"):
        with pytest.raises(ValueError, match="one metric"):
            CALLS[name](build(kind), [1, 2, 3])
        return
    model, call = build(kind), CALLS[name]
    # Swapped bytes are left to the general path.
    cases = [(Q, call(model, np.asarray(same, ">f8"))) for Q, same in forms(model)]
    for module in (queryable, neighbours):
        monkeypatch.delattr(module, "answer_queries")
    for Q, expected in cases:
        for options in ({}, {"threads": 1, "progress": False}):
            for got, wanted in zip(call(model, Q, **options), expected, strict=True):
                assert (type(got), got.dtype, got.shape) == (
                    type(wanted),
                    wanted.dtype,
                    wanted.shape,
                )
                assert got.tobytes() == wanted.tobytes()
                assert np.isscalar(got) or (got.flags.writeable and got.flags.owndata)


def test_cells_that_only_the_general_path_reads():
    model, point = build("plain"), np.array([1.0, 0, 1])
    unaligned = np.frombuffer(b"." + point.tobytes(), offset=1)
    for Q in (unaligned, *map(point.astype, ("?", "e", "g", ">i4", object))):
        assert model.predict(Q) == model.predict(point)


def test_the_mean_of_any_number_of_neighbours_is_numpys():
    model, point = build("plain"), [1.5, 2.5, 3.5]
    for k in range(1, 140):
        assert model.predict_knn(point, k) == model.y[model.neighbors(point, k)[1]].mean()


def test_batches_of_every_size_agree():
    model, Q = build("outputs"), np.random.default_rng(5).uniform(0, 9, (3000, 3))
    whole = model.evaluate(Q)
    for count in (*range(70), 200, 682, 683):
        for batch in (Q[:count], Q[:count].tolist()):
            for name, field in vars(model.evaluate(batch)).items():
                np.testing.assert_array_equal(field, getattr(whole, name)[:count], strict=True)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_bad_input_is_still_refused(call):
    model = build("named")
    dates = pl.DataFrame({"a": [1.0], "b": [1.0], "c": pl.Series([1]).cast(pl.Date)})
    for Q, error, words in [
        (np.float32([1, np.nan, 2]), ValueError, "column 'b'"),
        ([[1, 2, 3], [1, 2, 1e300]], ValueError, "row 1, column 2"),
        ([1, 2, 10**400], ValueError, "beyond"),
        ([[1, 2, 3], [1, 2]], ValueError, "ragged"),
        ([[1, 2, 3], 4], ValueError, "ragged"),
        ([1, 2], ValueError, "shape"),
        (np.ones((3, 1)), ValueError, "shape"),
        (1, ValueError, "shape"),
        ([1, 2, "3"], TypeError, "real numbers"),
        ([np.timedelta64(1, "s")] * 3, TypeError, "real numbers"),
        (np.ones(3, complex), TypeError, "real numbers"),
        (np.ones(3, "m8[s]"), TypeError, "real numbers"),
        (np.ma.array([1, 2, 3], mask=[0, 1, 0]), ValueError, "masked"),
        (pd.Series([1, 2, 3], list("abd")), ValueError, "lacks"),
        (pd.DataFrame([[1, 2, 3]], columns=list("aab")), ValueError, "repeated"),
        (dates, TypeError, "real numbers"),
        (dates.select("c", "b", "a"), TypeError, "real numbers"),
    ]:
        with pytest.raises(error, match=words):
            call(model, Q)
    for threads, error in [(0, ValueError), (1.0, TypeError)]:
        with pytest.raises(error, match="threads"):
            call(model, [1, 2, 3], threads=threads)


@pytest.mark.parametrize("k", [0, -1, 201, 10**30, 2.0])
def test_a_bad_k_is_still_refused(k):
    model = build("plain")
    for call in (model.neighbors, model.predict_knn):
        with pytest.raises((ValueError, TypeError), match="k must"):
            call([1, 2, 3], k)


def test_a_direct_result_is_an_ordinary_one():
    result = build("plain").evaluate([1, 2, 3])
    assert type(result) is Result
    assert vars(pickle.loads(pickle.dumps(result))) == dataclasses.asdict(result)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.floor = 0


@pytest.mark.parametrize("kind", ["plain", "outputs"])
def test_nothing_leaks(kind):
    model, queries = build(kind), [np.ones(3), np.ones((2, 3), "f"), [[1, 2, 3]], (1.5, 2, 3)]
    watched = [*queries, *map(np.dtype, "dl?"), np.float64, np.ndarray, np.True_, np.False_, Result]

    def counts_after(rounds):
        for _ in range(rounds):
            for call in CALLS.values():
                for Q in queries:
                    call(model, Q)
        gc.collect()
        return [sys.getrefcount(each) for each in watched], tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        (before, memory_before), (after, memory_after) = counts_after(10), counts_after(300)
    finally:
        tracemalloc.stop()
    assert after == before
    assert memory_after - memory_before < 4000


@pytest.mark.parametrize("kind", ["plain", "one input", "named", "outputs"])
def test_one_sample_is_added_from_every_form(kind):
    model = build(kind).replace(check=False)
    for point, same in forms(model):
        if np.size(same) != model.X.shape[1]:
            continue
        for label in (model.y[0].copy(), model.y[:1].tolist()):
            grown = model.with_samples(point, label)
            np.testing.assert_array_equal(grown.X, np.vstack([model.X, np.ravel(same)]))
            np.testing.assert_array_equal(grown.y, np.r_[model.y, model.y[:1]], strict=True)
            assert not (grown.X.flags.writeable or grown.y.flags.writeable)
