"""Tables as people hold them give the clean result, or a message that names the cause."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from nsmfast import NSM, fit, load, smallest_lipschitz
from nsmfast.analysis import worst_case_error


@pytest.fixture
def table(random):
    return pd.DataFrame(random.uniform(1, 9, (30, 2)).round(2), columns=["rpm", "torque"])


def power(table):
    return (table.rpm * table.torque).rename("power")


FORMS = {
    "polars": lambda t: pytest.importorskip("polars").DataFrame(t.to_dict("list")),
    "lazy": lambda t: pytest.importorskip("polars").LazyFrame(t.to_dict("list")),
    "arrow": lambda t: pytest.importorskip("pyarrow").table(t.to_dict("list")),
    "batch": lambda t: pytest.importorskip("pyarrow").record_batch(t.to_dict("list")),
    "dataset": lambda t: pytest.importorskip("xarray").Dataset.from_dataframe(t),
    "data array": lambda t: pytest.importorskip("xarray").DataArray(t),
    "nullable": lambda t: t.convert_dtypes(),
    "dict": lambda t: t.to_dict("list"),
    "dicts": lambda t: t.to_dict("records"),
    "rows": lambda t: [row for _, row in t.iterrows()],
    "structured": lambda t: t.to_records(index=False),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_kind_of_table_is_matched_by_name(form, table):
    model = NSM(form(table), power(table), 20)
    assert model.input_names == ("rpm", "torque")
    for queries in (table, table.assign(other=1.0)[["other", "torque", "rpm"]]):
        assert_array_equal(model(form(queries)), power(table))
    with pytest.raises(ValueError, match=r"lacks the columns \['rpm'\]"):
        model(form(table[["torque"]]))


def test_dates_never_pass_as_numbers(table):
    polars = pytest.importorskip("polars")
    dated = polars.DataFrame({"rpm": [1.0], "torque": polars.Series([3]).cast(polars.Date)})
    with pytest.raises(TypeError, match="'torque'"):
        NSM(table, power(table), 20)(dated)


ODD_NAMES = [
    pd.date_range("2024", periods=2),
    pd.to_timedelta([1, 2], "s"),
    pd.MultiIndex.from_tuples([("a", 1), ("a", 2)]),
    pd.interval_range(0, 2),
    pd.Index([None, np.inf], object),
    pd.Index([np.float32(0.5), b"raw"], object),
    [np.nan, 1.5],
    np.array([7, 3]),
]


@pytest.mark.parametrize("columns", ODD_NAMES, ids=range(len(ODD_NAMES)))
def test_any_name_is_saved_pickled_printed_and_found_again(columns, table, tmp_path):
    frame = table.set_axis(columns, axis=1)
    model = NSM(frame, frame, 2)
    model.save(tmp_path / "model")
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert (copy.input_names, repr(copy)) == (model.input_names, repr(model))
        assert_array_equal(copy(frame.iloc[:, ::-1]), table)
        assert_array_equal(copy(frame.iloc[4, ::-1]), table.iloc[4])


def test_a_series_is_a_row_or_a_column_as_its_names_say(table):
    row, wide, narrow = table.iloc[3], NSM(table, power(table), 20), NSM(table.rpm, table.rpm, 1)
    assert wide(row[::-1]) == wide(row.to_dict()) == wide(pd.Series(row.values)) == power(table)[3]
    assert narrow(row) == row.rpm and np.ndim(narrow(row)) == 0
    assert_array_equal(narrow(table), narrow(table.rpm))
    with pytest.raises(ValueError, match="lacks the columns"):
        wide(row.rename(str.upper))
    with pytest.raises(ValueError, match="named 'torque'"):
        narrow(table.torque)


def test_rows_in_another_order_are_refused_and_a_shift_is_not(table):
    shuffled, y = table.sort_values("rpm"), power(table)
    for call in (fit, smallest_lipschitz, NSM(table, y, 20).with_samples):
        with pytest.raises(ValueError, match=r"y.loc\[X.index\]"):
            call(shuffled, y)
    with pytest.raises(ValueError, match=r"folds.loc\[X.index\]"):
        fit(table, y, folds=shuffled.rpm // 2)
    assert_array_equal(NSM(table[:-1], y[1:], np.inf).y, y[1:])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: pd.read_csv(io.StringIO(t.to_csv())), "index_col"),
        (lambda t: t.reset_index(), "row numbers"),
        (lambda t: t.astype(str).replace({str(t.rpm[17]): "#N/V"}), "'#N/V' in row 17.*'rpm'"),
        (lambda t: t.astype(str), "stored as text"),
        (lambda t: t.astype(str).replace(r"\.", ",", regex=True), "decimal="),
        (lambda t: t[["rpm", "rpm"]], "repeated"),
    ],
)
def test_a_spoiled_table_is_refused_with_its_cause(spoil, message, table):
    with pytest.raises((ValueError, TypeError), match=message):
        NSM(spoil(table), power(table), 20)


def test_transposed_samples_are_refused_but_wide_ones_can_be_had(random, tmp_path):
    X = random.random((2, 40))
    for y in (X, X[0]):
        with pytest.raises(ValueError, match=r"\.T"):
            NSM(X, y, 1)
    NSM(X, X, 1, check=False).save(tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").X, X)


def test_a_domain_may_be_a_dict(table):
    model = NSM(table, power(table), 20)
    by_name = worst_case_error(model, {"torque": (2, 3), "rpm": (1, 9)})
    assert by_name.upper == worst_case_error(model, [(1, 9), (2, 3)]).upper
