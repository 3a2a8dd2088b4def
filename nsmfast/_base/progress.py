"""A progress bar that costs nothing until a call turns out to be long."""

import time
from collections.abc import Callable
from typing import Any, Self

OnProgress = Callable[[float], None]
PATIENCE_SECONDS = 1.0


class Progress:
    """Takes the share of the work that is done, and shows it.

    With ``show=None`` the bar appears after a second, and only on a terminal.
    """

    def __init__(self, description: str, show: bool | None) -> None:
        self._description = description
        self._show = show
        self._started = time.monotonic()
        self._bar: Any = None

    def __enter__(self) -> Self:
        if self._show:
            self(0)
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def __call__(self, done: float) -> None:
        if self._bar is None:
            waited = time.monotonic() - self._started > PATIENCE_SECONDS
            if not (waited if self._show is None else self._show):
                return
            from tqdm import tqdm

            self._bar = tqdm(
                desc=self._description,
                total=1.0,
                initial=done,
                leave=False,
                disable=None if self._show is None else False,
                bar_format="{l_bar}{bar}| {elapsed}<{remaining}",
            )
        self._bar.update(max(0.0, min(done, 1.0) - self._bar.n))


def part_of(
    on_progress: OnProgress | None, start: float, size: float, total: float
) -> OnProgress | None:
    """Return a callback for one stretch of a longer job."""
    return on_progress and (lambda done: on_progress((start + done * size) / total))
