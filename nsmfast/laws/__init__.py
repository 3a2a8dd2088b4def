"""Turns a solver into a law that fits a budget.

`_approximate` leads. `_solver` calls the user's function at the points of `_sampling`. A `_network`
of hinges learns each output, `_corrections` picks the samples that pay, and `_assembly` makes a
model of both. `_validation` measures it, for the `_report`.
"""

from nsmfast.laws._approximate import approximate
from nsmfast.laws._report import LawReport

__all__ = ["LawReport", "approximate"]
