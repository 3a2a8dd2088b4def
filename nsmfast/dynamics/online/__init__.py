"""Learning in the loop.

`_online` holds the one mutable object, and swaps one immutable `_state` for the next. `_plants`
turns steps into rows and fits them anew, `_errors` judges each row and keeps the intervals true,
`_suspects` holds back spikes, `_coefficients` moves the trend, and `_constants` keeps the model
unfalsified.

What a later version of a model may change:

- any update: the samples, ``lipschitz``, ``noise``, the ``domain`` and the calibration;
- every so many updates: the trend's gain, offset and coefficients, but not its terms;
- a retune: also the terms (their kinds, count and coordinates; an `Affine` may become a `Trend`,
  or the reverse), the trend's clip, the weights and their shape, the origin, margin and shrink.

The columns and their names, a NARX's lags, ``p``, ``exponent``, ``limits`` and ``method`` never
change. Nor do weights, a baseline, a margin or a shrink that the user gave to the fit.
"""

from nsmfast.dynamics.online._online import Online

__all__ = ["Online"]
