"""The compiled core. Callers pass checked, C-ordered float64 arrays."""

from cpython.buffer cimport (
    PyBUF_FORMAT, PyBUF_SIMPLE, PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer,
)
from cpython.exc cimport PyErr_CheckSignals
from cpython.pycapsule cimport PyCapsule_GetPointer
from cython.parallel cimport prange, threadid
from libc.float cimport DBL_EPSILON, DBL_MIN
from libc.math cimport INFINITY, M_LN2, NAN, exp, fabs, log, log1p, pow
from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset, strcmp
from openmp cimport omp_get_max_threads, omp_get_wtime

from nsmfast._engine.kernels.canonical cimport *
from nsmfast._engine.kernels.layout cimport *
from nsmfast._engine.kernels.soft cimport soft_length, with_exponent

from math import gcd

import numpy as np

from nsmfast._base.progress import part_of

# Each file uses only what comes before it.
include "support/machine.pxi"
include "support/numbers.pxi"
include "support/memory.pxi"
include "support/parallel.pxi"

include "index/metric.pxi"
include "index/split.pxi"
include "index/plane.pxi"
include "index/packing.pxi"
include "index/index.pxi"

include "search/search.pxi"
include "search/ordering.pxi"
include "search/batch.pxi"

include "jobs/transform.pxi"
include "jobs/finish.pxi"
include "jobs/gradient.pxi"
include "jobs/evaluator.pxi"
include "jobs/smoothing.pxi"
include "jobs/answers.pxi"
include "jobs/point.pxi"
include "jobs/pairs.pxi"
include "jobs/neighbours.pxi"
include "jobs/plateaus.pxi"
include "jobs/free_run.pxi"
