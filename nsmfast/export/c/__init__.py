"""A model as C: the fixed runtime, with the model's tables in it.

`_writer` leads. A description is scaled into a `_frame`, and its samples are put in a `_tree`.
`_rounding` says what float32 must allow for, `_tables` gathers the numbers in one of the `_reals`,
and `_text` spells them. A NARX adds its `_steps`.

`_check` compares an export with Python, by running `_trials` in a `_program`.
`_flash` says what it all takes.
"""

from nsmfast.export.c._writer import flash_bytes

__all__ = ["flash_bytes"]
