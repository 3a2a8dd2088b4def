"""Opens a saved model of any kind."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from nsmfast._model import NSM, Saved, SmoothNSM, model_of, read_model
from nsmfast.dynamics import NARX
from nsmfast.fitting import FitReport, saved_fit_report
from nsmfast.laws import LawReport

# For each kind in a file, what builds it from its plain model and its own state.
KINDS: dict[str, Callable[[NSM, Any], Any]] = {
    "plain": lambda model, _: model,
    "smoothed": SmoothNSM,
    "narx": NARX.from_state,
    "smoothed narx": lambda model, state: NARX.from_state(model, state["lags"]).smoothed(
        state["tolerances"]
    ),
}


def _report_of(saved: Saved) -> FitReport | LawReport | None:
    if saved.report is None:
        return None
    if saved.report.get("kind") == "law":
        return LawReport.from_state(saved.report)
    return saved_fit_report(saved.report, saved.parts)


def load(path: str | os.PathLike[str]) -> NSM | SmoothNSM[NSM] | NARX:
    """Open a model that was written by its ``save``. Loading never runs code from the file.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    NSM, SmoothNSM or NARX
        It gives exactly the same results as the model that was saved.

    Raises
    ------
    ValueError
        If the file is damaged, is not a saved model, or is from a newer version of nsmfast.

    Examples
    --------
    >>> import nsmfast
    >>> nsmfast.NSM([0, 1, 2], [0, 1, 0], lipschitz=2).save("model.nsm")
    >>> model = nsmfast.load("model.nsm")
    >>> print(model.predict(0.5))
    0.5
    """
    content = Path(path).read_bytes()
    try:
        saved = read_model(content)
        report = _report_of(saved)
        return KINDS[saved.kind](model_of(saved.parts, report, saved.calibration), saved.state)
    except MemoryError:
        raise
    except Exception as error:  # zip, numpy and JSON each report damage in several ways
        raise ValueError(f"{path} is not a model that this nsmfast can open: {error}") from error
