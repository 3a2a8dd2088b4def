"""One output of a model, stripped to the paper's formulas."""

from typing import Any

from nsmfast._model.nsm import NSM
from nsmfast._model.output import Output


def residual_model(
    output: Output, lipschitz: float, method: str = "auto", rows: Any = slice(None)
) -> NSM:
    """Return an unchecked model of what the baseline leaves over, in the output's own metric."""
    geometry = output.samples.geometry
    return NSM(
        output.samples.X[rows],
        output.residuals[rows],
        lipschitz,
        p=geometry.p,
        exponent=geometry.exponent,
        weights=geometry.weights if geometry.metrics == 1 else output.matrix,
        origin=geometry.origin,
        method=method,
        check=False,
        progress=False,
    )
