"""A progress bar that costs nothing until a call turns out to be long."""

import sys
import time
from collections.abc import Callable
from typing import Any, Self

OnProgress = Callable[[float], None]
PATIENCE_SECONDS = 1.0


class Progress:
    """Takes the share of the work that is done, and shows it.

    With ``show=None`` the bar appears after a second, and only on a terminal or in a notebook.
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
            if not self._is_due():
                return
            from tqdm import tqdm

            self._bar = tqdm(
                desc=self._description,
                total=1.0,
                initial=done,
                leave=False,
                bar_format="{l_bar}{bar}| {elapsed}<{remaining}",
            )
        self._bar.update(max(0.0, min(done, 1.0) - self._bar.n))

    def _is_due(self) -> bool:
        if sys.stderr is None or getattr(sys.stderr, "closed", False):  # a program with no console
            return False
        if self._show is not None:
            return self._show
        return time.monotonic() - self._started > PATIENCE_SECONDS and _is_watched(sys.stderr)


def _is_watched(stream: Any) -> bool:
    """Return whether a person sees the stream. Jupyter's is no terminal, but draws a bar."""
    in_notebook = type(stream).__module__.startswith("ipykernel.")
    return in_notebook or (hasattr(stream, "isatty") and stream.isatty())


def stage_of(
    on_progress: OnProgress | None, start: float, size: float, total: float
) -> OnProgress | None:
    """Return a callback for one stage of a longer job."""
    return on_progress and (lambda done: on_progress((start + done * size) / total))
