"""The compiled core. Callers pass checked, C-ordered float64 arrays."""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject, PyObject_GenericSetAttr, PyTypeObject
from cpython.pycapsule cimport PyCapsule_GetPointer
from cpython.ref cimport Py_INCREF
from cython.parallel cimport prange, threadid
from libc.float cimport DBL_EPSILON, DBL_MIN
from libc.math cimport INFINITY, M_LN2, NAN, exp, fabs, log, log1p, pow, sqrt
from libc.stdint cimport int64_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcmp, memcpy, memset
from openmp cimport omp_get_max_threads, omp_get_wtime

from nsmfast._engine.kernels.canonical cimport *
from nsmfast._engine.kernels.layout cimport *
from nsmfast._engine.kernels.simd cimport pop_lowest, prefetch
from nsmfast._engine.kernels.soft cimport soft_length, with_exponent

from math import gcd
from sys import intern

import numpy as np
from numpy._core._multiarray_umath import _ARRAY_API

from nsmfast._base.plain_frames import plain_values
from nsmfast._base.progress import stage_of
from nsmfast._engine.result import Result

# Each file uses only what comes before it.
include "support/machine.pxi"
include "support/numbers.pxi"
include "support/memory.pxi"
include "support/parallel.pxi"
include "support/boxing.pxi"
include "support/reading.pxi"

include "index/metric.pxi"
include "index/split.pxi"
include "index/plane.pxi"
include "index/packing.pxi"
include "index/index.pxi"

include "search/search.pxi"
include "search/ordering.pxi"
include "search/batch.pxi"
include "search/contest.pxi"

include "jobs/terms.pxi"
include "jobs/transform.pxi"
include "jobs/ranges.pxi"
include "jobs/finish.pxi"
include "jobs/gradient.pxi"
include "jobs/evaluator.pxi"
include "jobs/smoothing.pxi"
include "jobs/answers.pxi"
include "jobs/pairs.pxi"
include "jobs/neighbours.pxi"
include "jobs/boxes.pxi"
include "jobs/plateaus.pxi"
include "jobs/unclipped.pxi"
include "jobs/free_run.pxi"
include "jobs/point.pxi"
