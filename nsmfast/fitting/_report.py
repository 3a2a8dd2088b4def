"""What `fit` chose and measured."""

import html
import math
import textwrap
from dataclasses import dataclass, fields
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from nsmfast._base.arrays import frozen
from nsmfast._model import Parts

MOSTLY = 0.8  # a share on plateaus from which the model is in effect a nearest-neighbour regressor
MOST_LISTED = 12


@dataclass(frozen=True, eq=False, repr=False)
class FitReport:
    """What `fit` chose, and what it measured on held-out rows. Print it, or show it in a notebook.

    Numbers are floats, or arrays with one for each output.

    Attributes
    ----------
    samples : int
        The rows that were passed.
    validation : str
        How rows were held out.
    input_names, output_names : tuple of str
    lipschitz, noise, margin, shrink
        The model's.
    influence : ndarray, (d,) or (k, d)
        The weighted length of one standard deviation of each input, relative to the longest.
    error, linear_error, nearest_error
        Root mean squares: of the model, of least squares, and of the nearest neighbour among
        standardised inputs.
    coverage, width
        The share of labels inside ``bounds(measurement=True)``, and that band's mean width.
    plateau_share
        The share of rows whose prediction comes from one sample.
    suspect_rows : tuple of int
        Rows whose labels the other samples cannot explain.
    suspects_dropped : bool
    steps_left_out : int
        The steps of a `NARX`'s records that gave no row, because of gaps.
    """

    samples: int
    validation: str
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]
    lipschitz: Any
    noise: Any
    margin: Any
    shrink: Any
    influence: Any
    error: Any
    linear_error: Any
    nearest_error: Any
    coverage: Any
    width: Any
    plateau_share: Any
    suspect_rows: tuple[int, ...]
    suspects_dropped: bool
    steps_left_out: int = 0

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, list | np.ndarray):
                self.__dict__[field.name] = frozen(value) if field.type is Any else tuple(value)

    def state(self) -> dict[str, Any]:
        """Return what a file keeps."""
        return self.as_dict()

    @classmethod
    def from_state(cls, state: dict[str, Any], parts: Parts) -> "FitReport":
        """Take a saved report, which must be that of such a model."""
        report = cls(**{k: list(v) if isinstance(v, tuple) else v for k, v in state.items()})
        report._require_fit(parts.samples.size, parts.geometry.inputs, parts.samples.output_shape)
        return report

    def _require_fit(self, size: int, inputs: int, output_shape: tuple[int, ...]) -> None:
        """Refuse a saved report that cannot be that of such a model."""
        for field in fields(self):
            value, shape = getattr(self, field.name), output_shape
            shape += (inputs,) * (field.name == "influence")
            if field.type is Any:
                fits = isinstance(value, float | np.ndarray) and np.shape(value) == shape
            elif entries := get_args(field.type):
                fits = type(value) is tuple and all(type(each) is entries[0] for each in value)
            else:
                fits = type(value) is field.type
            if not fits:
                raise ValueError(f"the report's {field.name} cannot be {value!r}")
        suspects = set(self.suspect_rows)
        if (
            (len(self.input_names), len(self.output_names)) != (inputs, math.prod(output_shape))
            or not all(0 <= row < self.samples for row in suspects)
            or self.samples != size + len(suspects) * self.suspects_dropped
        ):
            raise ValueError("the report's rows and columns are not the model's")

    def as_dict(self) -> dict[str, Any]:
        """Return the attributes as plain numbers, strings and lists."""
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FitReport) and repr(self.as_dict()) == repr(other.as_dict())

    def __hash__(self) -> int:
        return hash(repr(self.as_dict()))

    @property
    def kept_rows(self) -> NDArray[np.intp]:
        """For each row of ``model.X``, the row that was passed to `fit`."""
        return np.delete(np.arange(self.samples), list(self.suspect_rows) * self.suspects_dropped)

    def suspects_sentence(self) -> str:
        """Name the suspect rows, and say what became of them."""
        if not self.suspect_rows:
            return "No suspect rows."
        rows = ", ".join(map(str, self.suspect_rows[:MOST_LISTED]))
        if len(self.suspect_rows) > MOST_LISTED:
            rows += f" and {len(self.suspect_rows) - MOST_LISTED} more"
        fate = "kept, and widen the bounds"
        if self.suspects_dropped:
            fate = "left out; if they are right, the bounds miss them: pass drop_suspects=False"
        return f"Suspect rows, which the others cannot explain: {rows}. They were {fate}."

    def _sections(self) -> dict[str, list[list[str]]]:
        def row(name: str, values: Any, form: str = ".4g") -> list[str]:
            return [name, *(format(value, form) for value in np.atleast_1d(values))]

        influence = np.atleast_2d(self.influence).T
        shown = np.sort(np.argsort(-influence.max(axis=1), kind="stable")[:MOST_LISTED])
        weights = "Weights, for one standard deviation" + " (the largest)" * (
            len(influence) > MOST_LISTED
        )
        return {
            "Constants": [
                row(name, getattr(self, name))
                for name in ("lipschitz", "noise", "margin", "shrink")
            ],
            weights: [
                row(_named("input", self.input_names[j]), influence[j], ".3f") for j in shown
            ],
            "Held-out error (root mean square)": [
                row("this model", self.error),
                row("linear least squares", self.linear_error),
                row("nearest neighbour", self.nearest_error),
            ],
            "Held-out rows": [
                row("coverage of the measurement band", self.coverage, ".1%"),
                row("its mean width", self.width),
                row("on plateaus", self.plateau_share, ".1%"),
            ],
        }

    def _sentences(self) -> list[str]:
        sentences = [f"Validation: {self.validation}.", self.suspects_sentence()]
        if self.steps_left_out:
            sentences.append(f"Steps left out at gaps in the records: {self.steps_left_out:,}.")
        shares, shrinks = np.atleast_1d(self.plateau_share, self.shrink)
        for name, share, shrink in zip(self.output_names, shares, shrinks, strict=True):
            subject = "The model" if len(shares) == 1 else f"The model of {_named('output', name)}"
            if shrink == 0:
                sentences.append(
                    f"{subject} predicts with its baseline alone: nothing else held up."
                )
            elif share >= MOSTLY:
                sentences.append(
                    f"{subject} is acting as a nearest-neighbour regressor: L is so loose that "
                    f"{share:.0%} of its predictions repeat one sample."
                )
        return [
            *sentences,
            "The bounds rest on estimated constants: coverage is measured, not promised.",
        ]

    def _header(self) -> list[str]:
        names = [_named("output", name) for name in self.output_names]
        return [f"NSM fitted to {self.samples:,} rows", *(names if names != ["output 0"] else [""])]

    def __repr__(self) -> str:
        rows = [self._header()]
        for title, section in self._sections().items():
            rows += [[title], *([f"  {name}", *cells] for name, *cells in section)]
        left = max(len(row[0]) for row in rows if len(row) > 1)
        width = 2 + max(len(cell) for row in rows for cell in row[1:])
        lines = [
            row[0].ljust(left) + "".join(cell.rjust(width) for cell in row[1:]) for row in rows
        ]
        return "\n".join(
            [*map(str.rstrip, lines), *(textwrap.fill(s, 88) for s in self._sentences())]
        )

    def _repr_html_(self) -> str:
        def row(tag: str, name: str, *cells: str) -> str:
            first = f'<{tag} style="text-align: left">{html.escape(name)}</{tag}>'
            others = "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells)
            return f"<tr>{first}{others}</tr>"

        rows = [row("th", *self._header())]
        for title, section in self._sections().items():
            rows += [
                row("th", title, *[""] * len(self.output_names)),
                *(row("td", *cells) for cells in section),
            ]
        notes = "".join(f"<p>{html.escape(sentence)}</p>" for sentence in self._sentences())
        return f"<table>{''.join(rows)}</table>{notes}"


def _named(kind: str, name: str) -> str:
    return f"{kind} {name}" if name.isdigit() else name
