import io
import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import plants
import pytest
from oracle import assert_same_bits, awkward_case, dressed_case, pick

from nsmfast import NARX, NSM, FitReport, fit, load, thin
from nsmfast._model import parts_of

VERSION_1 = Path(__file__).parent / "saved/version-1.nsm"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


@pytest.mark.parametrize("seed", range(25))
def test_any_model_comes_back_to_the_bit(seed, path):
    X, y, Q, settings = awkward_case(seed)
    grown = NSM(X, y, **settings).with_samples(X[:3], y[:3])
    for model, queries in (dressed_case(seed), (grown, Q)):
        model.save(path)
        assert_same_bits(load(path).evaluate(queries), model.evaluate(queries))
        assert repr(load(path)) == repr(model)
    assert os.listdir(path.parent) == ["model"]


def test_a_narx_model_keeps_its_lags_names_and_report(path):
    u, y = plants.record(plants.PLANTS["tank"], 80, 0.01, 0)
    narx = NARX.fit(pd.Series(u, name="débit"), pd.Series(y, name="level"), [2, 1], [0, 3])
    narx.save(path)
    for twin in (load(path), pickle.loads(pickle.dumps(narx))):
        np.testing.assert_array_equal(twin.simulate(u, y[:3]), narx.simulate(u, y[:3]))
        assert (twin.output_lags, twin.input_lags) == ((2, 1), (0, 3))
        assert twin.report == narx.report and twin.model.input_names == narx.model.input_names


@pytest.mark.parametrize("rows", [1, 2, 60])
@pytest.mark.parametrize("outputs", [(), (1,), (2,)])
def test_every_report_comes_back(rows, outputs, path, random):
    model = fit(random.normal(size=(rows, 2)), random.normal(size=(rows, *outputs)))
    model.save(path)
    assert load(path).report == model.report and str(load(path).report) == str(model.report)


def test_the_file_is_plain_arrays(path):
    NSM([0, 1], [2, 3], np.inf).save(path)
    with np.load(path, allow_pickle=False) as arrays:
        assert arrays["y"].tolist() == [2, 3]
        assert json.loads(arrays["header"].tobytes())["version"] == 2


def test_a_file_of_version_1_opens():
    narx = load(VERSION_1)
    expected = json.loads(VERSION_1.with_suffix(".json").read_text("utf-8"))
    np.testing.assert_allclose(narx.simulate(expected["u"], [0, 0]), expected["free run"], 1e-12)
    np.testing.assert_allclose(narx.model.bounds([0.1, 0.2, 0.3]), expected["bounds"], 1e-12)
    assert narx.report.as_dict().items() >= expected["report"].items()
    assert narx.model.input_names == ("level(t-1)", "level(t-2)", "pump(t-1)")


@pytest.mark.parametrize("kind", ["plain", "smoothed", "fitted"])
def test_every_other_kind_of_version_1_opens_and_saves_again(kind, path):
    expected = json.loads(VERSION_1.with_name("version-1-kinds.json").read_text("utf-8"))
    load(VERSION_1.with_name(f"version-1-{kind}.nsm")).save(path)
    model, Q = load(path), expected["queries"]
    np.testing.assert_allclose([model(Q), *model.bounds(Q)], expected["bands"][kind], 1e-12)
    if kind == "fitted":
        assert expected["report"].items() <= model.report.as_dict().items()
        assert "Suspect rows" in str(model.report)


def answers_of(model):
    """What a file of version 2 must go on giving. Each model has two inputs, or is a NARX."""
    Q = [[0.1, 0.2], [-0.7, 0.9], [0.5, -0.4]]
    if isinstance(model, NARX):
        forecast = model.forecast(np.linspace(0, 1, 8), [0.1] * model.depth)
        return [forecast.prediction, forecast.low, forecast.high]
    if isinstance(model.report, FitReport):
        return [model(Q), *model.bounds(Q), *model.interval(Q)]
    return [model(Q), *model.bounds(Q), *model.bounds([[9, 9]] * 3)]


@pytest.mark.parametrize("kind", ["fitted", "narx", "law"])
def test_a_file_of_version_2_opens(kind):
    expected = json.loads(VERSION_1.with_name("version-2.json").read_text("utf-8"))[kind]
    model = load(VERSION_1.with_name(f"version-2-{kind}.nsm"))
    np.testing.assert_allclose(answers_of(model), expected["answers"], rtol=1e-9, atol=1e-12)
    assert {name: getattr(model.report, name) for name in expected["report"]} == expected["report"]


NAMES = [
    ["a", "b", "c"],
    ["débit", "*/ ??/", ""],
    [2, 0, 1],
    [0.5, np.nan, np.inf],
    [None, True, "x"],
    [("T", 1), ("T", 2), ("p", 1)],
    pd.date_range("2024", periods=3),
    pd.interval_range(0, 3),
    np.arange(3, dtype=np.uint8),
    [b"a", frozenset(), 1j],
]


@pytest.mark.filterwarnings("ignore::nsmfast.SuspectRowsWarning")  # random labels may look wrong
@pytest.mark.parametrize("seed", range(60))
def test_whatever_can_be_built_can_be_saved_loaded_pickled_and_printed(seed, path):
    random = np.random.default_rng(seed)
    bare, Q = dressed_case(seed, samples=pick(random, [1, 2, 30]))
    arguments = parts_of(bare).arguments()
    for name in ("X", "y"):
        table = arguments[name].reshape(len(bare.X), -1)
        frame = pd.DataFrame(table, columns=pick(random, NAMES)[: table.shape[1]])
        forms = [frame, frame.iloc[:, 0] if table.shape[1] == 1 else frame, arguments[name]]
        arguments[name] = pick(random, forms)
    arguments["domain"] = pick(random, [None, [(-np.inf, 2)] * Q.shape[1]])
    model = NSM(**arguments)
    built = pick(
        random,
        [
            lambda: model,
            lambda: model.smoothed(),
            lambda: thin(model, 5)[0],
            lambda: model.with_samples(bare.X[:1], bare.y[:1]),
            lambda: fit(arguments["X"], arguments["y"], limits=bare.limits),
            lambda: NARX(model, 0, 1),
        ],
    )()
    built.save(path)
    for twin in (load(path), pickle.loads(pickle.dumps(built))):
        assert (repr(twin), str(twin.report)) == (repr(built), str(built.report))
        ours, theirs = (each.model if isinstance(each, NARX) else each for each in (twin, built))
        assert_same_bits(ours.evaluate(Q), theirs.evaluate(Q))
        ours, theirs = (parts_of(each).samples for each in (ours, theirs))
        assert (ours.input_names, ours.output_names) == (theirs.input_names, theirs.output_names)


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def rewritten(path, compression=zipfile.ZIP_STORED, members=(), **changes):
    """Write the fixture with other members, or other entries in its header."""
    with np.load(VERSION_1) as arrays:
        header = json.dumps(json.loads(arrays["header"].tobytes()) | changes).encode()
        content = {name: npy(array) for name, array in arrays.items()}
    content |= {"header": npy(np.frombuffer(header, np.uint8)), **dict(members)}
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in content.items():
            archive.writestr(f"{name}.npy", data)
    return path


class Trap:
    def __reduce__(self):
        return pytest.fail, ("loading ran code",)


def test_foreign_files_are_refused(path):
    assert load(rewritten(path)).output_lags == (1, 2)
    with pytest.raises(ValueError, match=r"version 3.*upgrade"):
        load(rewritten(path, version=3))
    huge = npy(np.zeros(1)).replace(b"(1,), }" + b" " * 14, b"(100000000000000,), }")
    for member in (huge, npy(np.array([Trap()]))):
        with pytest.raises(ValueError, match="plain array"):
            load(rewritten(path, members={"X": member}))
    with pytest.raises(ValueError, match="compressed"):
        load(rewritten(path, zipfile.ZIP_DEFLATED))
    for content in (b"", b"x,y\n1,2\n", pickle.dumps(Trap()), npy(np.zeros(3))):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="not a model"):
            load(path)


def test_a_file_cut_short_is_refused(path):
    content = VERSION_1.read_bytes()
    for size in range(0, len(content), 61):
        path.write_bytes(content[:size])
        with pytest.raises(ValueError, match="not a model"):
            load(path)


def test_a_failed_save_leaves_the_earlier_file(path, monkeypatch):
    def fail_half_way(file, **arrays):
        file.write(b"half")
        raise OSError("the disk is full")

    NSM([0], [1], 1).save(path)
    monkeypatch.setattr(np, "savez", fail_half_way)
    with pytest.raises(OSError, match="full"):
        NSM([0], [2], 1).save(path)
    assert load(path)(0) == 1 and os.listdir(path.parent) == ["model"]
