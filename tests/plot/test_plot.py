"""The pictures show what the model computes."""

import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from oracle import distances, paper_example, sines

from nsmfast import NARX, NSM, Affine, lipschitz_curve, plot
from nsmfast.analysis import discrepancy, tube

matplotlib.use("Agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def named(random):
    X, y, _ = sines(random, 200, 3)
    return NSM(pd.DataFrame(X, columns=["a", "b", "$"]), pd.DataFrame({"u": y, "v": -y}), 2)


def test_the_band_is_a_slice_with_the_names_on_its_axes(named):
    ax = plot.band(named, (2, 3), along="b", at=[1, 0, 5], output="v")
    x, drawn = ax.lines[0].get_data()
    np.testing.assert_array_equal(drawn, named(np.c_[0 * x + 1, x, 0 * x + 5])[:, 1])
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_xlim()) == ("b", "v", (2, 3))
    assert "a = 1" in ax.get_title()


def test_nearby_samples_keep_their_errors_and_lie_in_a_band(random):
    X, errors = random.uniform(0, 1, (400, 2)), random.uniform(-0.1, 0.1, 400)
    model = NSM(X, X @ [1, 50] + errors, 0.1, noise=0.1, shrink=0, baseline=Affine([1, 50], 0))
    ax = plot.band(model, at=[0, 0.5])
    x, y = ax.lines[1].get_data()
    assert len(x) > 20
    np.testing.assert_allclose(y, x + 25 + errors[np.isin(X[:, 0], x)])
    assert "moved" in ax.lines[1].get_label()
    bounds, of_measurements = (each.get_paths()[0] for each in ax.collections)
    assert of_measurements.contains_points(np.c_[x, y]).all()
    assert not bounds.contains_points(np.c_[x, y]).all()


def test_samples_on_the_slice_are_drawn_as_they_are():
    model = NSM([[0, 0], [1, 0], [0, 1]], [0.1, 0.7, 0.3], 1)
    marks = plot.band(model, at=[0, 0]).lines[1]
    assert (marks.get_label(), marks.get_xydata().tolist()) == ("samples", [[0, 0.1], [1, 0.7]])


@pytest.mark.parametrize("name", ["band", "surface"])
@pytest.mark.parametrize("columns", [1, 2])
def test_a_long_title_stays_in_its_place(name, columns, random):
    names = [f"temperature(t-{lag})" for lag in range(1, 8)]
    model = NSM(pd.DataFrame(random.uniform(40, 50, (5, 7)), columns=names), np.zeros(5), 1)
    figure = pyplot.figure(figsize=(2.2 + 3 * columns, 4), layout="constrained")
    ax = getattr(plot, name)(model, ax=figure.subplots(1, columns, squeeze=False)[0, 0])
    figure.canvas.draw()
    title = ax.title.get_window_extent()
    assert 0 < title.x0 < title.x1 < figure.bbox.width / columns
    assert ax.get_title().count("temperature") == 4


def test_maps_have_the_first_input_across():
    X, y = paper_example()
    model, box, corner = NSM(X, y, 2), [(0, 10), (0, 5)], [10.0, 0.0]
    nearest, result = y[distances([corner], X).argmin()], model.evaluate(corner)
    expected = [
        (plot.surface(model, box), result.prediction),
        (plot.discrepancy(model, box), (nearest - result.prediction) ** 2),
        (plot.cells(model, box, "voronoi"), nearest),
        (plot.cells(model, box, "ceiling"), y[result.ceiling_index]),
        (plot.cells(model, box, "floor"), y[result.floor_index]),
    ]
    for ax, value in expected:
        assert ax.images[0].get_array()[0, -1] == value
    flat = ~plot.cells(model, [(0, 10)] * 2).images[0].get_array().mask
    assert flat.mean() == pytest.approx(0.507, abs=0.005)


def test_curves():
    model = NSM([0, 1, 3], [0, 1, -1], 1)
    ax = plot.convergence(discrepancy(model, (0, 3), [2, 1, 10]))
    np.testing.assert_allclose(ax.lines[0].get_ydata() ** 2, [3 / 4, 3 / 8, 3 / 40])
    curve = lipschitz_curve(model.X, model.y)
    for source in (model, curve):
        np.testing.assert_array_equal(
            plot.lipschitz_curve(source).lines[0].get_ydata(), curve.lipschitz
        )


@pytest.mark.parametrize(
    "name", ["band", "surface", "discrepancy", "cells", "convergence", "lipschitz_curve"]
)
def test_each_takes_axes_and_renders(name, named):
    figure, ax = pyplot.subplots()
    assert getattr(plot, name)(named, output="v", ax=ax) is ax
    figure.canvas.draw()


def test_refusals(named, monkeypatch):
    for options, message in [
        ({"along": ("a", "z")}, "'z'"),
        ({"along": (1, 1)}, "different"),
        ({"along": 1}, "two inputs"),
        ({"at": [1]}, "one point"),
        ({"output": 2}, "output"),
        ({"domain": [(1, 0), (0, 1)]}, "reversed"),
    ]:
        with pytest.raises(ValueError, match=message):
            plot.surface(named, **options)
    with pytest.raises(ValueError, match="band"):
        plot.surface(NSM([0], [0], 1))
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"nsmfast\[analysis\]"):
        plot.band(named)


@pytest.mark.parametrize(
    "name", ["band", "surface", "cells", "discrepancy", "convergence", "lipschitz_curve"]
)
def test_a_narx_is_drawn_by_its_rows(name):
    narx = NARX(NSM([[0, 0], [1, 2], [2, 1]], [0, 1, 0], 2), 1, 1)
    assert getattr(plot, name)(narx, ax=pyplot.subplots()[1]).has_data()


@pytest.mark.parametrize("gap", ["missing value", "skipped steps"])
def test_the_free_run_starts_again_after_a_gap(gap, random):
    """The model halves y and adds u, but the plant keeps more of y, so the two drift apart."""
    corners = np.array([[0, 0], [1, 0], [0, 1]])
    narx = NARX(NSM(corners, corners @ [0.5, 1], 0, baseline="affine"), 1, 1)
    u, y = random.uniform(-1, 1, 40), np.ones(40)
    for t in range(1, 40):
        y[t] = 0.9 * y[t - 1] + u[t - 1]
    expected = y.copy()
    for t in [*range(1, 20), *range(24, 40)]:
        expected[t] = 0.5 * expected[t - 1] + u[t - 1]
    log = pd.DataFrame({"u": u, "y": y, "expected": expected})
    log.loc[20:22, ["y", "expected"]] = np.nan
    if gap == "skipped steps":
        log = log.dropna().copy()
        log.loc[23, "expected"] = np.nan  # no line joins the two sides
    lines = {line.get_label(): line.get_ydata() for line in plot.narx(narx, log.u, log.y).lines}
    np.testing.assert_allclose(lines["free run"], log.expected, atol=1e-12)
    assert np.isnan(lines["one step"][log.index.get_loc(23)])


def test_a_tube_is_drawn_up_to_where_it_blows_up():
    found = tube(NSM([[0, 0], [1, 1], [1, 0]], [0, 1, 0.5], 4), 0.3, np.zeros(12))
    ax = plot.tube(found, np.zeros((3, 13)))
    outline = ax.collections[0].get_paths()[0].vertices
    assert outline.max(axis=0).tolist() == [
        found.blown_up_at - 1,
        found.high[found.blown_up_at - 1, 0],
    ]
    assert len(ax.lines) == 3
    assert f"blown up from step {found.blown_up_at}" in ax.get_legend_handles_labels()[1]
    with pytest.raises(ValueError, match="the tube's shape"):
        plot.tube(found, np.zeros(5))


def test_a_forecast_with_no_past_is_drawn_whole(random):
    u = random.uniform(-1, 1, 100)
    static = NARX.fit(u, 2 * u + random.normal(0, 0.01, 100), 0, [0])
    line = static.plot_forecast(u[:9], []).lines[0]
    np.testing.assert_array_equal(line.get_ydata(), static.simulate(u[:9], []))
