"""A model along one or two of its inputs."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from nsmfast._base.arguments import as_domain
from nsmfast._base.arrays import Floats, as_finite
from nsmfast._base.canvas import label, position
from nsmfast._base.names import Names
from nsmfast._base.tables import match_columns
from nsmfast._model import NSM

MOST_NAMED = 4  # held inputs in a title
NEAR = 0.05  # a sample is drawn when each held input is within this share of its range
LETTER_WIDTH = 0.55  # on average, as a share of the font's size
POINTS_PER_INCH = 72
BORDER = 0.04  # around the samples, as a share of their range


class Slice:
    """One output of a model on a grid over some of its inputs."""

    def __init__(
        self,
        model: NSM,
        along: Sequence[Hashable],
        domain: Any,
        at: Any,
        output: Hashable,
        side: int,
    ) -> None:
        X, names, outputs = model.X, model.input_names, model.y[0].size
        inputs = X.shape[1]
        if len(along) > inputs:
            raise ValueError("this picture needs two inputs; for one, use nsmfast.plot.band")
        self.along = [position("along", key, names, inputs) for key in along]
        if len(set(self.along)) < len(along):
            raise ValueError(f"along must name different inputs, not {along}")
        self.output = position("output", output, model.output_names, outputs)
        self.labels = [label("x", j, names, inputs) for j in self.along]
        self.output_label = label("y", self.output, model.output_names, outputs)
        self.box = self._box(X, domain, names)
        held = (
            np.median(X, axis=0) if at is None else as_finite("at", match_columns("at", at, names))
        )
        if held.shape != (inputs,):
            raise ValueError(f"at must be one point, ({inputs},), but has shape {held.shape}")
        others = [j for j in range(inputs) if j not in self.along]
        self._phrases = [
            f"{label('x', j, names, inputs)} = {held[j]:.3g}" for j in others[:MOST_NAMED]
        ]
        if len(others) > MOST_NAMED:
            self._phrases.append("…")
        self._model, self._held = model, held
        self.near = (np.abs(X - held) <= NEAR * np.ptp(X, axis=0))[:, others].all(axis=1)
        self.ticks = [np.linspace(low, high, side) for low, high in self.box]
        self.points = np.tile(held, (*[side] * len(along), 1))
        self.points[..., self.along] = np.stack(np.meshgrid(*self.ticks), axis=-1)
        self._several = model.y.ndim == 2

    def _box(self, X: Floats, domain: Any, names: Names | None) -> Floats:
        if domain is None:
            low, high = X[:, self.along].min(axis=0), X[:, self.along].max(axis=0)
            room = np.where(high > low, BORDER * (high - low), np.maximum(1, np.abs(low)))
            return np.c_[low - room, high + room]
        if np.size(domain) == 2 * X.shape[1] and X.shape[1] > len(self.along):
            return as_domain(domain, X.shape[1], names)[self.along]
        return as_domain(domain, len(self.along), names and tuple(names[j] for j in self.along))

    def of(self, values: Any) -> Any:
        """Return the chosen output of a field."""
        return values[..., self.output] if self._several else values

    def nearby_samples(self) -> tuple[Floats, Floats, bool]:
        """Return their places and outputs on the slice, and whether any had to be moved there.

        Even a small step in a held input can change the output by more than a band's width. So
        each sample moves with the prediction, and stays as far from it as it was.
        """
        X, labels = self._model.X[self.near], self.of(self._model.y)[self.near]
        moved = np.tile(self._held, (len(X), 1))
        moved[:, self.along] = X[:, self.along]
        is_any_moved = bool((moved != X).any())
        if is_any_moved:
            labels = labels + self.of(self._model.predict(moved) - self._model.predict(X))
        return X[:, self.along], labels, is_any_moved

    def frame(self, ax: Any) -> Any:
        """Label the axes and set their limits."""
        ax.set(xlabel=self.labels[0], xlim=self.box[0])
        if len(self.along) == 2:
            ax.set(ylabel=self.labels[1], ylim=self.box[1])
        else:
            ax.set_ylabel(self.output_label)
        if self._phrases:
            title = ax.set_title("", fontsize="medium")
            points = ax.bbox.width / ax.figure.dpi * POINTS_PER_INCH
            title.set_text(_title(self._phrases, points / (LETTER_WIDTH * title.get_fontsize())))
        return ax


def _title(phrases: list[str], letters: float) -> str:
    """Join the phrases in lines of at most so many letters, and break none of them."""
    lines = [f"at {phrases[0]}"]
    for phrase in phrases[1:]:
        if len(joined := f"{lines[-1]}, {phrase}") < letters:
            lines[-1] = joined
        else:
            lines.append(phrase)
    return ",\n".join(lines)
