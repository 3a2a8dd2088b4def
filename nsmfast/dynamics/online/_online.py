"""`Online`: the one mutable object."""

from typing import Any

from numpy.typing import ArrayLike

from nsmfast._base.arguments import as_count
from nsmfast._base.arrays import Floats
from nsmfast._model import NSM, calibration_of, plain_model
from nsmfast.dynamics._narx import NARX
from nsmfast.dynamics.online._plants import DynamicPlant, StaticPlant
from nsmfast.dynamics.online._state import State
from nsmfast.fitting import FitReport

SHORTEST_WINDOW = 10


class Online:
    """Keeps a fitted model up to date, one sample at a time: its trend, samples and intervals.

    It pickles. Update it from one thread; its models may go to any.

    Parameters
    ----------
    model : NSM or NARX
        From `fit` or `NARX.fit`, or an earlier learner's `model`. It may have been saved.
    window : int, optional
        The most samples to keep; the oldest go first. Without one, nothing is forgotten.
    retune : bool
        Whether `update` calls `retune` when the samples have grown by half, or the plant has
        changed. Such an update takes as long as a fit.
    """

    def __init__(self, model: NSM | NARX, window: int | None = None, retune: bool = True) -> None:
        _require_fitted(model)
        if window is not None:
            window = as_count("window", window, SHORTEST_WINDOW)
        if retune not in (True, False):
            raise TypeError(f"retune must be True or False, not {retune!r}")
        plant = DynamicPlant.of(model) if isinstance(model, NARX) else StaticPlant()
        self._retunes = bool(retune)
        # Each call ends by assigning this once, so a fault or Ctrl-C leaves all as it was.
        self._now: tuple[State, tuple[Floats, ...]] = State.of(model, plant, window), ()
        self._published: tuple[State | None, Any] = None, None

    @property
    def model(self) -> Any:
        """The present NSM or NARX. It is immutable, and later updates leave it as it is."""
        state, _ = self._now
        published = self._published
        if published[0] is not state:
            published = self._published = state, state.published()
        return published[1]

    def update(self, x: ArrayLike | None, y: ArrayLike) -> bool:
        """Learn from one sample.

        A gross error is held back as a spike, unless more follow soon.

        Parameters
        ----------
        x : array_like, (d,)
            For a NARX, this step's u, or None if it has no input. Its first ``depth`` steps only
            fill the lags.
        y : float or array_like, (k,)

        Returns
        -------
        bool
            Whether the sample was a surprise: further from the prediction than about 99% of the
            latest ones.

        Raises
        ------
        ValueError
            If a value is missing or out of range, or the shapes or the names are wrong. The
            learner is then as it was. If a NARX's step is lost that way, call `mark_gap`.
        """
        state, past = self._now
        row, past = state.plant.read(state.model, past, x, y)
        is_surprise = False
        if row is not None:
            state, is_surprise = state.after(*row)
            if self._retunes and state.is_stale:
                state = state.retuned()
            elif state.is_due_for_a_refit:
                state = state.refitted()
        self._now = state, past
        return is_surprise

    def mark_gap(self) -> None:
        """Say that a NARX's next step does not follow the last, so that no row spans them."""
        self._now = self._now[0], ()

    def retune(self) -> None:
        """Fit the present samples anew. What was given to the first fit stays, as do the lags."""
        state, past = self._now
        self._now = state.retuned(), past

    def __repr__(self) -> str:
        return f"<Online: window={self._now[0].window}, retune={self._retunes}, {self.model}>"


def _require_fitted(model: Any) -> None:
    plain = plain_model(model)
    if not isinstance(model, NSM | NARX):
        raise TypeError(f"model must be an NSM or a NARX; pass the {type(model).__name__}'s model_")
    if not isinstance(plain.report, FitReport):
        raise ValueError(
            "Online needs a model straight from nsmfast.fit or NARX.fit, as it goes by their "
            "held-out errors; this one was made in another way. Give your constants to the "
            "fit, which keeps them. To add samples and nothing else, use with_samples"
        )
    if calibration_of(plain) is None:
        raise ValueError(
            "Online needs a model with intervals, but this one's fit had too few rows to hold any "
            "out, or it was saved by nsmfast 0.1. Fit again"
        )
