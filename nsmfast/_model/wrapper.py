"""Finds the plain model in what a user passes to a tool."""

from abc import ABC, abstractmethod
from typing import Any, Self

from nsmfast._model.nsm import NSM
from nsmfast._model.smooth import SmoothNSM


class Wrapper(ABC):
    """Something built around one plain model, such as a NARX. Tools act on that model."""

    __slots__ = ()

    @property
    @abstractmethod
    def model(self) -> NSM:
        """The plain model."""

    @abstractmethod
    def with_model(self, model: NSM) -> Self:
        """Return the same, around another model of the same columns."""

    def __sizeof__(self) -> int:
        return self.model.__sizeof__()


def plain_model(model: Any) -> NSM:
    """Return the model itself, a NARX's model of its lagged rows, or a fitted estimator's."""
    if isinstance(model, Wrapper) and isinstance(model.model, SmoothNSM):
        raise TypeError("this needs the NARX before smoothing; keep the one that you smoothed")
    if isinstance(model, SmoothNSM):
        raise TypeError("this needs the model before smoothing; pass its .model")
    plain = model.model if isinstance(model, Wrapper) else getattr(model, "model_", model)
    if not isinstance(plain, NSM):
        advice = "; fit it first, and take a pipeline's last step" if hasattr(model, "fit") else ""
        raise TypeError(f"model must be an nsmfast.NSM, not {type(model).__name__}{advice}")
    return plain
