"""Models of dynamic systems: records, their lagged rows, and `NARX`."""

from nsmfast.dynamics._narx import NARX
from nsmfast.dynamics.online import Online

__all__ = ["NARX", "Online"]
