"""Models of dynamic systems: records, their lagged rows, and `NARX`."""

from nsmfast.dynamics._narx import NARX

__all__ = ["NARX"]
