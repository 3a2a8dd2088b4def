"""Models for use outside Python: as C, or as a CasADi function."""

from nsmfast.export._c import CExport, to_c
from nsmfast.export._casadi import to_casadi

__all__ = ["CExport", "to_c", "to_casadi"]
