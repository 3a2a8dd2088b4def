"""The loops, compiled for AVX2 with FMA."""

include "loops.pxi"
