"""The only door to compiled code. It alone packs the tables that the core reads.

Callers pass checked float64 arrays. `_core.pyx` is one compilation unit, made of support/, index/,
search/ and jobs/ in that order. kernels/ holds the vector loops, built for each instruction set.
"""

from nsmfast._engine._core import (
    BUMPS_END,
    EVERY_FIELD,
    FIELD_TYPES,
    METHODS,
    MOST_COORDINATES,
    NEIGHBOUR_TIME,
    PREDICTION_ONLY,
    WITH_BOUNDS,
    largest_sizes,
    read_row,
)
from nsmfast._engine.finish import WINNER_FIELDS, Finish, Rule, Winners
from nsmfast._engine.index import Index, Trees
from nsmfast._engine.machine import show_config, threads_for
from nsmfast._engine.pairs import Pairs
from nsmfast._engine.queries import BoxBands, Engine, Softness
from nsmfast._engine.result import Result
from nsmfast._engine.space import BaselineTerms, Space, length_gradients
from nsmfast._engine.terms import PackedTerms, pack_bumps, pack_hinges, pack_monomials

__all__ = [
    "BUMPS_END",
    "EVERY_FIELD",
    "FIELD_TYPES",
    "METHODS",
    "MOST_COORDINATES",
    "NEIGHBOUR_TIME",
    "PREDICTION_ONLY",
    "WINNER_FIELDS",
    "WITH_BOUNDS",
    "BaselineTerms",
    "BoxBands",
    "Engine",
    "Finish",
    "Index",
    "PackedTerms",
    "Pairs",
    "Result",
    "Rule",
    "Softness",
    "Space",
    "Trees",
    "Winners",
    "largest_sizes",
    "length_gradients",
    "pack_bumps",
    "pack_hinges",
    "pack_monomials",
    "read_row",
    "show_config",
    "threads_for",
]
