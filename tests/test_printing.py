"""What a user prints is ASCII. On Windows, a pipe or a file refuses much else, such as an arrow."""

import numpy as np
import pytest

import nsmfast
from nsmfast import analysis, export


def printables(folder):
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, (60, 2))
    y = np.sin(2 * X[:, 0]) + X[:, 1] + random.normal(0, 0.01, len(X))
    y[7] += 50  # so that the report has a suspect to tell of
    with pytest.warns(nsmfast.SuspectRowsWarning) as warned:
        model = nsmfast.fit(X, y)
    yield from (model, model.report, model.baseline, model.smoothed(), warned[0].message)

    u = random.uniform(-1, 1, 100)
    narx = nsmfast.NARX.fit(u, np.convolve(u, [0, 1, 0.5])[:100], 1, 2, baseline="affine")
    yield from (narx, narx.report, narx.forecast(u[:5], [0, 0]), nsmfast.Online(narx))
    yield analysis.tube(narx, [0, 0], u[:5])

    law = nsmfast.approximate(lambda x: min(2 * x[0], 1), [(-1, 1)], tolerance=0.01)
    yield from (law, law.report, law.baseline, export.to_c(model, folder, budget=8))


def test_models_and_reports_print_as_ascii(tmp_path):
    for each in printables(tmp_path):
        for text in (str(each), repr(each)):
            assert text.isascii(), text
