"""A model as C: the fixed runtime, with the model's tables in it.

`_writer` leads. A description is scaled into a `_frame`, and its samples are put in a `_tree`.
`_rounding` says what float32 must allow for, `_tables` gathers the numbers in one of the `_reals`,
and `_text` spells them. A NARX adds its `_steps`, and `_lean` spares a caller who wants no bounds.

`_check` compares an export with Python, by running `_trials` in a `_program`.
`_flash` and `_work` say what it all costs.
"""

from nsmfast.export.c._work import Work
from nsmfast.export.c._writer import flash_bytes

__all__ = ["Work", "flash_bytes"]
