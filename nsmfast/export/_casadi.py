"""A smoothed model as a symbolic function."""

from typing import Any

import numpy as np

from nsmfast._base.arguments import as_identifier
from nsmfast._base.extras import optional
from nsmfast._model import SmoothNSM, Wrapper, parts_of, plain_model
from nsmfast.export._softening import SoftOutput, band_function, numbers_of, rounding_of_terms
from nsmfast.export._trend_symbols import sum_of

MOST_SAMPLES = 5000  # each adds about a hundred operations, at every stage of a horizon


def to_casadi(model: Any, name: str = "nsm") -> Any:
    """Return a smoothed model as a CasADi function, for use inside an optimisation problem.

    It is a plain expression, so it takes SX and MX, has exact derivatives of every order, and works
    with CasADi's code generation. Outside the model's domain, the bounds jump to the limits.

    Parameters
    ----------
    model : SmoothNSM or NARX
        From ``smoothed()``, with at most 5,000 samples; `to_casadi_local` takes any number.
        A NARX's ``x`` is one of its `NARX.rows`.
    name : str
        That of the CasADi function.

    Returns
    -------
    casadi.Function
        From ``x``, (d, 1), to ``prediction``, ``floor`` and ``ceiling``, each (k, 1).

    Raises
    ------
    ValueError
        If the model is not smoothed, or has too many samples.

    Examples
    --------
    >>> import nsmfast
    >>> model = nsmfast.NSM([0, 1, 2], [0, 1, 0], lipschitz=2)
    >>> function = nsmfast.export.to_casadi(model.smoothed(tolerance=0.01))
    >>> prediction, floor, ceiling = function(0.5)
    >>> print(f"{float(prediction):.2f}")
    0.50

    With a symbol, it gives expressions for a cost or a constraint:

    >>> import casadi
    >>> prediction, floor, ceiling = function(casadi.SX.sym("x"))
    >>> type(ceiling).__name__
    'SX'
    """
    if isinstance(model, Wrapper):
        model = model.model
    smooth = isinstance(model, SmoothNSM)
    size, inputs = (model.model if smooth else plain_model(model)).X.shape
    if size > MOST_SAMPLES:
        raise ValueError(
            f"to_casadi takes at most {MOST_SAMPLES:,} samples, and this model has {size:,}; "
            "use to_casadi_local, or cut it with "
            "small, widening = nsmfast.thin(model, samples=500), then pass small.smoothed()"
        )
    if not smooth:
        raise ValueError(
            "this model has kinks and plateaus, on which solvers such as IPOPT fail; "
            "pass model.smoothed(), or use to_casadi_local"
        )
    name, casadi = as_identifier("name", name), optional("casadi")
    parts = parts_of(model)
    x = casadi.SX.sym("x", inputs)
    bands = []
    for output, softness in zip(parts.outputs, parts.engine.softness or (), strict=True):
        numbers = numbers_of(output, softness, parts.settings.domain)
        numbers |= {"points": output.points, "residuals": output.residuals}
        constants = {key: casadi.SX(np.array(value, float)) for key, value in numbers.items()}
        baseline, each = output.baseline, casadi.vertsplit(x)
        value = baseline.expression(each) + sum(sum_of(group, each) for group in baseline.groups)
        soft = SoftOutput(constants, parts.geometry.p, parts.geometry.exponent)
        bands.append(soft.band(x, casadi.SX(value), rounding_of_terms(baseline)))
    return band_function(name, {"x": x}, bands)
