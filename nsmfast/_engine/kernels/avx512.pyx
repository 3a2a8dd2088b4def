"""The loops, compiled for AVX-512 F and DQ."""

include "loops.pxi"
