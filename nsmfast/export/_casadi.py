"""A smoothed model as a symbolic function."""

from typing import Any

from nsmfast._base.arguments import as_identifier
from nsmfast._base.extras import optional
from nsmfast._model import SmoothNSM, parts_of, plain_model
from nsmfast.export._softening import SoftOutput

MOST_SAMPLES = 5000  # each adds about a hundred operations, at every stage of a horizon


def to_casadi(model: SmoothNSM, name: str = "nsm") -> Any:
    """Return a smoothed model as a CasADi function, for use inside an optimisation problem.

    It is a plain expression, so it takes SX and MX, has exact derivatives of every order, and works
    with CasADi's code generation. Outside the model's domain, the bounds jump to the limits.

    Parameters
    ----------
    model : SmoothNSM
        From `NSM.smoothed`, with at most 5,000 samples.
    name : str

    Returns
    -------
    casadi.Function
        From ``x``, (d, 1), to ``prediction``, ``floor`` and ``ceiling``, each (k, 1).

    Raises
    ------
    ValueError
        If the model is not smoothed, or has too many samples.
    """
    smooth = isinstance(model, SmoothNSM)
    size, inputs = (model.model if smooth else plain_model(model)).X.shape
    if size > MOST_SAMPLES:
        raise ValueError(
            f"to_casadi takes at most {MOST_SAMPLES:,} samples, and this model has {size:,}; "
            "cut it with small, widening = nsmfast.thin(model, samples=500), "
            "then pass small.smoothed()"
        )
    if not smooth:
        raise ValueError(
            "this model has kinks and plateaus, on which solvers such as IPOPT fail; "
            "pass model.smoothed(), or narx.model.smoothed()"
        )
    name, casadi = as_identifier("name", name), optional("casadi")
    parts = parts_of(model)
    x = casadi.SX.sym("x", inputs)
    bands = [
        SoftOutput(output, softness, parts.settings.domain).band(casadi.vertsplit(x))
        for output, softness in zip(parts.outputs, parts.engine.softness or (), strict=True)
    ]
    fields = [casadi.vertcat(*field) for field in zip(*bands, strict=True)]
    return casadi.Function(name, [x], fields, ["x"], ["prediction", "floor", "ceiling"])
