"""Trends that can be made of any rows, and that remember what they made."""

from collections.abc import Callable, Iterator, Sequence

from nsmfast._base.arrays import Floats
from nsmfast.fitting._data import Data
from nsmfast.fitting.trends import Curve, Sheet, affine, blended, bumps, hinges, monomials

Learner = Callable[[Data], Curve]
NEAR_ENOUGH = 1.3  # hinges are slow to validate, so they must promise about the least mean square


def learners(
    sheet: Sheet, data: Data, output: int, least: float, is_log: bool
) -> Iterator[Learner]:
    """Yield the affine learner, and then each kind that finds something in all the rows.

    `least` is the held-out mean square to beat, in the sheet's units.
    """

    def remembering(first: Curve, again: Callable[[Floats, Floats], Curve]) -> Learner:
        made = {data.rows.tobytes(): first}

        def learner(train: Data) -> Curve:
            if (key := train.rows.tobytes()) not in made:
                made[key] = again(train.X, train.labels[:, output])
            return made[key]

        return learner

    def afresh(learn: Callable[[Sheet], Curve | None]) -> Callable[[Floats, Floats], Curve]:
        """Choose the terms again too, as those that saw a row would flatter themselves on it."""
        return lambda X, y: learn(rows := sheet.with_rows(X, y)) or affine(rows)

    yield remembering(affine(sheet), afresh(affine))
    if curve := monomials(sheet):
        yield remembering(curve, afresh(monomials))
    if curve := bumps(sheet):
        # A few lengths can flatter themselves only on a log, which is a few stretches.
        yield remembering(curve, afresh(bumps) if is_log else curve.refitted)
    if curve := hinges(sheet, NEAR_ENOUGH * least):
        yield remembering(curve, afresh(hinges))


def blend(members: Sequence[Learner], weights: Sequence[float]) -> Learner:
    """Return the learner of a weighted mean."""
    return lambda train: blended([member(train) for member in members], weights)
