"""Every form of good input gives the same answer, and every bad one a clear error."""

import numpy as np
import pandas as pd
import pytest
from oracle import assert_same_bits, sines

from nsmfast import NSM, Affine
from nsmfast.analysis import worst_case_error

X = np.array([[0.0, 0], [1, 0], [0, 1], [1, 1]])
Y = np.array([0.0, 1, 1, 0])


def unaligned(array):
    copy = np.zeros(array.nbytes + 1, np.uint8)[1:].view(float).reshape(array.shape)
    copy[...] = array
    return copy


def read_only(array):
    return np.frombuffer(array.tobytes()).reshape(array.shape)


FORMS = {
    "list": lambda a: a.tolist(),
    "int": lambda a: a.astype(int),
    "unsigned": lambda a: a.astype(np.uint8),
    "bool": lambda a: a.astype(bool),
    "float32": lambda a: a.astype(np.float32),
    "object": lambda a: a.astype(object),
    "fortran": np.asfortranarray,
    "reversed": lambda a: np.flip(np.flip(a).copy()),
    "big-endian": lambda a: a.astype(">f8"),
    "unaligned": unaligned,
    "read-only": read_only,
    "unmasked": np.ma.masked_invalid,
    "pandas": lambda a: pd.DataFrame(a) if a.ndim == 2 else pd.Series(a),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_any_real_array_is_as_good_as_float64(form, method):
    clean, model = NSM(X, Y, 2), NSM(form(X), form(Y), 2, method=method)
    assert_same_bits(model.evaluate(form(X[::-1].copy())), clean.evaluate(X[::-1]))
    assert_same_bits(model.evaluate(form(X[1])), clean.evaluate(X[1]))


def test_memory_mapped_data(tmp_path):
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    np.testing.assert_array_equal(NSM(mapped, Y, 2).predict(mapped), Y)


@pytest.mark.parametrize(
    ("inputs", "labels", "queries", "expected"),
    [
        ((9, 2), (9,), (2,), ()),
        ((9, 2), (9,), (1, 2), (1,)),
        ((9, 2), (9,), (3, 4, 2), (3, 4)),
        ((9, 2), (9, 1), (2,), (1,)),
        ((9, 2), (9, 3), (2,), (3,)),
        ((9, 2), (9, 3), (5, 2), (5, 3)),
        ((9, 2), (9, 3), (0, 2), (0, 3)),
        ((9, 2), (9,), (4, 0, 2), (4, 0)),
        ((9,), (9,), (), ()),
        ((9,), (9,), (1,), (1,)),
        ((9,), (9,), (0,), (0,)),
        ((9, 1), (9,), (5,), (5,)),
        ((9,), (9, 2), (5, 1), (5, 2)),
    ],
)
def test_shapes(inputs, labels, queries, expected, random):
    model = NSM(random.random(inputs), random.random(labels), 1e9)
    Q = random.random(queries)
    answers = [*vars(model.evaluate(Q)).values(), model(Q), *model.bounds(Q, measurement=True)]
    assert {answer.shape for answer in answers} == {expected}
    assert all(np.isscalar(answer) == (expected == ()) for answer in answers)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_non_finite_values_are_refused_by_argument_and_row(bad):
    broken = X.copy()
    broken[2:, 1] = bad
    with pytest.raises(ValueError, match=r"X has .* row 2, column 1"):
        NSM(broken, Y, 2)
    with pytest.raises(ValueError, match=r"y has .* row 2"):
        NSM(X, broken[:, 1], 2)
    with pytest.raises(ValueError, match=r"Q has .* row 2, column 1"):
        NSM(X, Y, 2).predict(broken)
    for point in (broken[2], broken[2].tolist()):
        with pytest.raises(ValueError, match=r"Q has .* column 1"):
            NSM(X, Y, 2).predict(point)


@pytest.mark.parametrize(
    ("bad", "error", "message"),
    [
        (np.ma.masked_equal(X, 1), ValueError, r"masked.* row 1, column 0"),
        (pd.DataFrame({"a": X[:, 0], "b": pd.array([1, 2, None, 4])}), ValueError, "row 2.*'b'"),
        (pd.DataFrame({"a": X[:, 0], "b": list("1234")}), TypeError, "'b'"),
        (pd.DataFrame({"a": X[:, 0], "b": pd.date_range("2020", periods=4)}), TypeError, "'b'"),
        (pd.DataFrame({"a": X[:, 0], "b": Y * 1j}), TypeError, "'b'"),
        (X + np.array([0, 1j]), TypeError, "complex.*column 1"),
        ([[0, "1"]] * 4, TypeError, "column 1"),
        ([[0, None]] * 4, ValueError, "missing.*column 1"),
        (X.astype(int).astype("datetime64[s]"), TypeError, "datetime"),
        ([[0, 0], [1, 0], [0], [1, 1]], ValueError, "ragged at row 2"),
        (X * 1e300, ValueError, r"allowed range ±1e\+250"),
    ],
)
def test_what_is_not_a_real_table_is_refused(bad, error, message):
    with pytest.raises(error, match=f"X .*{message}"):
        NSM(bad, Y, 2)
    with pytest.raises(error, match=f"Q .*{message}"):
        NSM(X, Y, 2).predict(bad)


@pytest.mark.parametrize(
    ("inputs", "labels"),
    [((0, 2), (0,)), ((4, 0), (4,)), ((4, 2), (3,)), ((4, 2), (4, 0)), ((4, 2, 1), (4,)), ((), ())],
)
def test_bad_shapes_are_refused_with_both(inputs, labels):
    with pytest.raises(ValueError) as caught:
        NSM(np.zeros(inputs), np.zeros(labels), 1)
    assert f"{inputs}" in str(caught.value) and f"{labels}" in str(caught.value)


@pytest.mark.parametrize("shape", [(), (3,), (5, 3), (2, 1)])
def test_a_query_of_the_wrong_width_is_refused(shape):
    with pytest.raises(ValueError, match=r"Q has shape .*\(N, 2\)"):
        NSM(X, Y, 2).predict(np.zeros(shape))


BAD_SETTINGS = {
    "lipschitz": [-1, np.nan, [1, 2], "2", None, 1j],
    "p": [0.5, np.nan, [2, 2], "euclidean"],
    "noise": [-0.1, np.nan, np.inf],
    "exponent": [0, 1.5, np.nan],
    "method": ["kd", None],
    "margin": [0.9, np.inf],
    "shrink": [-0.1, 1.1],
    "limits": [(1, 0), 3, (0, 1, 2), (np.nan, 1), (np.inf, np.inf), ([0, 0], 1)],
    "weights": [[1, 2, 3], [1, np.nan], np.ones((2, 1, 2)), np.ones((0, 2))],
    "baseline": ["linear", [1, 2], Affine([1, 2, 3]), Affine([1, 2], [1, 2])],
    "origin": [[1], [np.nan, 0]],
}


@pytest.mark.parametrize(
    ("name", "value"), [(name, value) for name in BAD_SETTINGS for value in BAD_SETTINGS[name]]
)
def test_bad_settings_are_refused_by_name(name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        NSM(X, Y, **{"lipschitz": 2, name: value})


@pytest.mark.parametrize("Q", [X, X[0]], ids=["batch", "point"])
@pytest.mark.parametrize(
    ("name", "value"), [("threads", 0), ("threads", 1.5), ("tolerance", -1), ("tolerance", np.nan)]
)
def test_bad_options_of_a_query_are_refused(Q, name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        NSM(X, Y, 2).predict(Q, **{name: value})


def test_frames_are_matched_by_name(random):
    points, y, Q = sines(random, 50, 3)
    model = NSM(pd.DataFrame(points, columns=list("abc")), pd.Series(y, name="out"), 3)
    frame = pd.DataFrame(Q, columns=list("abc")).assign(note="text")[["c", "note", "a", "b"]]
    assert (model.input_names, model.output_names) == (("a", "b", "c"), ("out",))
    np.testing.assert_array_equal(model(frame), model(Q))
    assert model(frame.iloc[3]) == model(Q[3])
    with pytest.raises(ValueError, match=r"lacks the columns \['a'\]"):
        model(frame.drop(columns="a"))


def test_a_model_owns_its_data_and_cannot_be_changed():
    inputs, labels, weights = X.copy(), Y.copy(), np.ones(2)
    model = NSM(inputs, labels, 2, weights=weights, noise=0.1)
    inputs[:] = labels[:] = weights[:] = 9
    np.testing.assert_array_equal(model(X), Y)
    assert (model.lipschitz, model.noise, model.p, model.method) == (2, 0.1, 2, "auto")
    for array in (model.X, model.y, model.weights, model.origin):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1
    for name in ("lipschitz", "X", "p", "anything"):
        with pytest.raises(AttributeError):
            setattr(model, name, 1)


def test_labelled_arguments_are_matched_by_name(random):
    X = pd.DataFrame(random.uniform([0, 5], [1, 10], (30, 2)), columns=["a", "b"])
    y = pd.DataFrame({"s": X.a, "t": X.b})
    each = pd.Series({"t": 3.0, "s": 2.0})
    model = NSM(
        X, y, each, weights=pd.Series({"b": 1, "a": 2}), limits=(None, each), origin=X.iloc[3, ::-1]
    )
    assert model.lipschitz.tolist() == model.limits[1].tolist() == [2, 3]
    assert model.weights.tolist() == [2, 1] and (model.origin == X.iloc[3]).all()
    assert (
        model.replace(noise=each).noise.tolist()
        == model.smoothed(each).deviations.tolist()
        == [2, 3]
    )
    box = X.agg(["min", "max"])
    expected = worst_case_error(model, box.to_numpy().T).upper
    for domain in (box, box[["b", "a"]], box.T, box.T[::-1]):
        assert (worst_case_error(model, domain).upper == expected).all()
    with pytest.raises(TypeError, match="to_numpy"):
        Affine(pd.Series({"b": 1, "a": 2}))
