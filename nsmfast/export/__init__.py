"""Models for use outside Python: as C, or as a CasADi function."""

from nsmfast.export._casadi import to_casadi
from nsmfast.export._local import LocalPlant, to_casadi_local
from nsmfast.export.c._check import CCheck
from nsmfast.export.c._writer import CExport, to_c

__all__ = ["CCheck", "CExport", "LocalPlant", "to_c", "to_casadi", "to_casadi_local"]
