"""`Online`: the one mutable object."""

from typing import Any

from numpy.typing import ArrayLike

from nsmfast._base.arguments import as_count
from nsmfast._model import NSM, calibration_of, plain_model
from nsmfast.dynamics._narx import NARX, lags_of
from nsmfast.dynamics.online._plants import DynamicPlant, Past, StaticPlant
from nsmfast.dynamics.online._state import State
from nsmfast.fitting import FitReport

SHORTEST_WINDOW = 10


class Online:
    """Keeps a fitted model up to date while the plant runs, one sample at a time.

    Each sample joins the model, and its baseline and its intervals follow. Call `update` from one
    thread only; the models that it hands out may be used by any thread. It can be pickled.

    Parameters
    ----------
    model : NSM or NARX
        A model from `fit` or `NARX.fit`, or the `model` of an earlier `Online`. It may have been
        saved and loaded.
    window : int, optional
        The most samples to keep; the oldest go first. Without one, nothing is forgotten, so give
        one if the plant may change.
    retune : bool
        Whether `update` calls `retune` by itself, when the samples have grown by half or the plant
        has changed. Such an update takes as long as a fit, so in a real-time loop pass False.

    Examples
    --------
    The plant's gain changes from 2 to 3, and the model follows.

    >>> import numpy as np, nsmfast
    >>> random = np.random.default_rng(0)
    >>> x = random.uniform(0, 1, 60)
    >>> model = nsmfast.fit(x, 2 * x + random.normal(0, 0.01, 60))
    >>> online = nsmfast.Online(model, window=60)
    >>> for x in random.uniform(0, 1, 100):
    ...     surprise = online.update(x, 3 * x + random.normal(0, 0.01))
    >>> print(f"{model.predict(0.5):.1f} before, and {online.model.predict(0.5):.1f} now")
    1.0 before, and 1.5 now
    """

    def __init__(self, model: NSM | NARX, window: int | None = None, retune: bool = True) -> None:
        _require_fitted(model)
        if window is not None:
            window = as_count("window", window, SHORTEST_WINDOW)
        if retune not in (True, False):
            raise TypeError(f"retune must be True or False, not {retune!r}")
        plant = DynamicPlant(lags_of(model)) if isinstance(model, NARX) else StaticPlant()
        self._retunes = bool(retune)
        # Each call ends by assigning this once, so a fault or Ctrl-C leaves all as it was.
        self._now: tuple[State, Past] = State.of(model, plant, window), ()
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

        A sample with a gross error is taken for a spike, and is not learned. If more such samples
        follow soon, the plant has changed, and they are all learned.

        Parameters
        ----------
        x : array_like, (d,)
            The inputs. For a NARX, pass this step's u, or None if it has no input. Learning then
            starts after ``depth`` steps, when the lagged values are known.
        y : float or array_like, (k,)
            The measured outputs.

        Returns
        -------
        bool
            Whether the sample was a surprise: further from its prediction than about 99% of the
            recent samples were from theirs.

        Raises
        ------
        ValueError
            If a value is missing or out of range, or the shapes or the names are wrong. Nothing
            is changed then. If you skip that step of a NARX, call `mark_gap`.

        Examples
        --------
        >>> import numpy as np, nsmfast
        >>> random = np.random.default_rng(0)
        >>> x = random.uniform(0, 1, 60)
        >>> model = nsmfast.fit(x, 2 * x + random.normal(0, 0.01, 60))
        >>> online = nsmfast.Online(model)
        >>> online.update(0.5, 1.0)
        False
        >>> online.update(0.5, 7.0)
        True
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
        """Say that steps were missed, so that a NARX does not learn across the gap.

        Examples
        --------
        >>> import numpy as np, nsmfast
        >>> from scipy.signal import lfilter
        >>> u = np.random.default_rng(0).uniform(-1, 1, 200)
        >>> y = lfilter([0, 0.5], [1, -0.8], u)  # y(t) = 0.8 y(t-1) + 0.5 u(t-1)
        >>> y += np.random.default_rng(1).normal(0, 0.01, 200)
        >>> narx = nsmfast.NARX.fit(u, y, output_lags=1, input_lags=1)
        >>> online = nsmfast.Online(narx)
        >>> online.update(1.0, 0.0), online.update(0.0, 0.5)
        (False, False)
        >>> online.mark_gap()
        >>> online.update(0.0, -1.0)  # this jump would otherwise be a surprise
        False
        """
        self._now = self._now[0], ()

    def retune(self) -> None:
        """Choose the settings again, by a new fit to the present samples.

        The settings that you gave to the first fit stay, and so do the lags of a NARX.

        Examples
        --------
        >>> import numpy as np, nsmfast
        >>> random = np.random.default_rng(0)
        >>> x = random.uniform(0, 1, 60)
        >>> model = nsmfast.fit(x, 2 * x + random.normal(0, 0.01, 60))
        >>> online = nsmfast.Online(model, retune=False)
        >>> for x in random.uniform(0, 1, 20):
        ...     surprise = online.update(x, 2 * x + random.normal(0, 0.01))
        >>> online.retune()  # at a moment when there is time for it
        >>> online.model.report.samples, online.model.report.is_carried_over
        (80, False)
        """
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
            "Online needs a model straight from nsmfast.fit or NARX.fit, as it uses their held-out "
            "errors; this one was made in another way. If you have constants of your own, give "
            "them to the fit, which keeps them. To add samples and nothing else, use with_samples"
        )
    if calibration_of(plain) is None:
        raise ValueError(
            "Online needs a model with intervals, but this one's fit had too few rows to hold any "
            "out, or it was saved by nsmfast 0.1. Fit again"
        )
