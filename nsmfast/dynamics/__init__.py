"""Models of dynamic systems: records, their lagged rows, and `NARX`."""

from nsmfast.dynamics._forecast import Forecast
from nsmfast.dynamics._lags import Lags
from nsmfast.dynamics._narx import NARX, lags_of
from nsmfast.dynamics._records import read_start
from nsmfast.dynamics.online import Online

__all__ = ["NARX", "Forecast", "Lags", "Online", "lags_of", "read_start"]
