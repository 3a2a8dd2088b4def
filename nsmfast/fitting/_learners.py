"""Trends that can be made of any rows, and that remember what they made."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from nsmfast._base.arrays import Floats
from nsmfast.fitting._data import Data
from nsmfast.fitting.trends import Curve, Sheet, affine, blended, bumps, hinges, monomials

Learner = Callable[[Data], Curve]
NEAR_ENOUGH = 1.3  # hinges are slow to validate, so they must promise about the least mean square


def learners(
    sheet: Sheet, data: Data, output: int, least: float, thorough: bool, is_serial: bool
) -> Iterator[Learner]:
    """Yield the affine learner, and then each kind that finds something in all the rows.

    `least` is the held-out mean square to beat, in the sheet's units. Unless `thorough`, bumps keep
    the lengths that all the rows gave them: among many independent rows, those flatter little.
    Serial rows repeat each other, so fewer of them will do.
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
    learn_bumps = partial(bumps, hurried=is_serial)
    if curve := learn_bumps(sheet):
        yield remembering(curve, afresh(learn_bumps) if thorough else curve.refitted)
    if curve := hinges(sheet, NEAR_ENOUGH * least):
        yield remembering(curve, afresh(hinges))


def blend(members: Sequence[Learner], weights: Sequence[float]) -> Learner:
    """Return the learner of a weighted mean."""
    return lambda train: blended([member(train) for member in members], weights)
