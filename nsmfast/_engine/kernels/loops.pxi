# The whole of a kernel module.

from cpython.pycapsule cimport PyCapsule_New
from libc.float cimport DBL_EPSILON, DBL_MAX, FLT_EPSILON, FLT_MIN
from libc.math cimport INFINITY, M_LN2, M_SQRT2, NAN, fabs, pow
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from nsmfast._engine.kernels.canonical cimport *
from nsmfast._engine.kernels.layout cimport *
from nsmfast._engine.kernels.simd cimport *
from nsmfast._engine.kernels.soft cimport is_round, soft_length, with_exponent

include "power.pxi"
include "norms.pxi"
include "screen.pxi"
include "soften.pxi"
include "leaf.pxi"
include "node.pxi"
include "descend.pxi"
include "sieve.pxi"
include "scan.pxi"
include "packet_leaf.pxi"
include "packet_tree.pxi"
include "packet.pxi"
include "bumps.pxi"

cdef Kernels table = Kernels(
    scan, descend, run_packet, sum_bumps, slope_bumps, bound_bumps, 0.4 + 0.6 * PARTS
)
kernels = PyCapsule_New(&table, "nsmfast.kernels", NULL)
