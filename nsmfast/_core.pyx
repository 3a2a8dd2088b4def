"""The only door from Python to the loops. Callers pass checked, C-ordered float64 arrays."""

from cpython.buffer cimport (
    PyBUF_FORMAT, PyBUF_SIMPLE, PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer,
)
from cpython.exc cimport PyErr_CheckSignals
from cpython.pycapsule cimport PyCapsule_GetPointer
from cython.parallel cimport prange, threadid
from libc.float cimport DBL_EPSILON, DBL_MIN
from libc.math cimport INFINITY, NAN, fabs, pow
from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset, strcmp
from openmp cimport omp_get_max_threads, omp_get_wtime

from nsmfast._kernels.canonical cimport *
from nsmfast._kernels.layout cimport *

from math import gcd

import numpy as np

from nsmfast._progress import part_of

include "_jobs/machine.pxi"
include "_jobs/memory.pxi"
include "_jobs/parallel.pxi"
include "_jobs/split.pxi"
include "_jobs/plane.pxi"
include "_jobs/metric.pxi"
include "_jobs/segment.pxi"
include "_jobs/index.pxi"
include "_jobs/search.pxi"
include "_jobs/ordering.pxi"
include "_jobs/batch.pxi"
include "_jobs/transform.pxi"
include "_jobs/finish.pxi"
include "_jobs/evaluator.pxi"
include "_jobs/point.pxi"
include "_jobs/pairs.pxi"
include "_jobs/neighbours.pxi"
include "_jobs/plateaus.pxi"
include "_jobs/simulation.pxi"
include "_jobs/gradient.pxi"
