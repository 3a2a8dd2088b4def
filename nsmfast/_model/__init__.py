"""The model, and all that other folders may know of it: `parts_of` and `model_of`."""

from nsmfast._model.adapting import adapted
from nsmfast._model.affine import Affine
from nsmfast._model.affine_fit import least_squares, standardised
from nsmfast._model.baseline import Baseline, centred_dot
from nsmfast._model.boxes import box_bands
from nsmfast._model.calibration import Calibration, expected_error
from nsmfast._model.cones import Rounding, rise_over
from nsmfast._model.lipschitz import (
    LipschitzCurve,
    lipschitz_curve,
    smallest_lipschitz,
    smallest_noise,
    steepest_pair,
)
from nsmfast._model.nsm import NSM, model_of
from nsmfast._model.output import Output
from nsmfast._model.pairs import PAIR_ROUNDING, FalsifiedError, PairSearch
from nsmfast._model.parts import Parts, calibration_of, parts_of
from nsmfast._model.queries import answer_queries
from nsmfast._model.residual import residual_model
from nsmfast._model.samples import Samples, Segment
from nsmfast._model.settings import RANGES, Settings
from nsmfast._model.shards import ShardResult, merge_shards
from nsmfast._model.smooth import SmoothNSM, usual_softness
from nsmfast._model.storage import Saved, read_model, write_model
from nsmfast._model.terms import Bumps, Hinges, Monomials, Terms
from nsmfast._model.trend import Trend
from nsmfast._model.wrapper import Wrapper, plain_model

__all__ = [
    "NSM",
    "PAIR_ROUNDING",
    "RANGES",
    "Affine",
    "Baseline",
    "Bumps",
    "Calibration",
    "FalsifiedError",
    "Hinges",
    "LipschitzCurve",
    "Monomials",
    "Output",
    "PairSearch",
    "Parts",
    "Rounding",
    "Samples",
    "Saved",
    "Segment",
    "Settings",
    "ShardResult",
    "SmoothNSM",
    "Terms",
    "Trend",
    "Wrapper",
    "adapted",
    "answer_queries",
    "box_bands",
    "calibration_of",
    "centred_dot",
    "expected_error",
    "least_squares",
    "lipschitz_curve",
    "merge_shards",
    "model_of",
    "parts_of",
    "plain_model",
    "read_model",
    "residual_model",
    "rise_over",
    "smallest_lipschitz",
    "smallest_noise",
    "standardised",
    "steepest_pair",
    "usual_softness",
    "write_model",
]
