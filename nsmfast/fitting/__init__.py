"""From measured data to a model.

Start with `fit_rows` in `_fit`, which takes these steps:

1. `_options`: what the user gave, and what is left to choose.
2. `_folds`: which rows are held out together, going by `_resemblance`.
3. `_wild_inputs` and `_suspects`: the gross errors, which `_agreement` tells from rare structure.
4. `_choices`: a `_recipe` of settings, picked from what `_tuning` finds on a `_scaling`.
5. `_selection`: the `trends` that challenge it, as `_learners`. `_judging` has the last word.
6. `_held_out`: models that have each not seen one portion of the rows.
7. `_assessment`: from those, the `_band`, the intervals' scale in `_calibrating`, and the figures,
   which `_report` holds, `_wording` puts into words, and `_saved_report` reads from a file.
"""

from nsmfast.fitting._data import Data, StandIn, StandIns
from nsmfast.fitting._fit import Source, fit, fit_rows
from nsmfast.fitting._folds import contiguous_folds
from nsmfast.fitting._options import FitOptions, is_auto
from nsmfast.fitting._report import FitReport, SuspectRowsWarning, warn_of_suspects
from nsmfast.fitting._saved_report import saved_fit_report

__all__ = [
    "Data",
    "FitOptions",
    "FitReport",
    "Source",
    "StandIn",
    "StandIns",
    "SuspectRowsWarning",
    "contiguous_folds",
    "fit",
    "fit_rows",
    "is_auto",
    "saved_fit_report",
    "warn_of_suspects",
]
