"""Opens a saved model of any kind."""

import os
from pathlib import Path

from nsmfast._model import storage as _storage
from nsmfast._model.nsm import NSM
from nsmfast._model.smooth import SmoothNSM
from nsmfast.dynamics._narx import NARX


def load(path: str | os.PathLike[str]) -> NSM | SmoothNSM | NARX:
    """Open what a model's ``save`` wrote. Loading never runs code from the file.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    NSM, SmoothNSM or NARX
        It gives the bits of the model that was saved.

    Raises
    ------
    ValueError
        If the file is damaged, foreign, or from a newer version.
    """
    content = Path(path).read_bytes()
    try:
        state = _storage.read(content)
        lags, tolerances = state.pop("narx", None), state.pop("smoothed", None)
        model = NSM._restored(state)
        if lags is None:
            return model if tolerances is None else model.smoothed(tolerances)
        return NARX._restored(model, {name: _storage.tuples(value) for name, value in lags.items()})
    except MemoryError:
        raise
    except Exception as error:  # zip, numpy and JSON each report damage in several ways
        raise ValueError(f"{path} is not a model that this nsmfast can open: {error}") from error
