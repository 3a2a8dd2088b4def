"""One output of a model, stripped to the paper's formulas."""

from typing import Any

from nsmfast._model.nsm import NSM


def residual_model(model: NSM, output: int, lipschitz: float, rows: Any = slice(None)) -> NSM:
    """Return an unchecked model of what the baseline leaves over, in the output's own metric."""
    samples, weights = model._samples, model.weights
    return NSM(
        samples.X[rows],
        samples.residuals[rows, output],
        lipschitz,
        p=model.p,
        exponent=model.exponent,
        weights=weights[output] if weights is not None and weights.ndim == 3 else weights,
        origin=model.origin,
        method=model.method,
        check=False,
        progress=False,
    )
