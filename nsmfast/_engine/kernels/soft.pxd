# The distance of a smoothed model: one without a kink, and longer by at most the radius.

from libc.math cimport INFINITY, exp, fabs, hypot, log, pow, sqrt

from nsmfast._engine.kernels.canonical cimport norm_between
from nsmfast._engine.kernels.layout cimport CHEBYSHEV, EUCLIDEAN, LEAF, MANHATTAN, Metric


cdef inline bint is_round(const Metric* metric) noexcept nogil:
    return metric.norm == EUCLIDEAN or metric.inputs == 1


cdef inline double round_length(
    const Metric* metric, const double* point, const double* sample, double radius, double* slopes
) noexcept nogil:
    cdef double gap, length, total = radius * radius
    cdef Py_ssize_t j
    for j in range(metric.inputs):
        gap = point[j] - sample[j * LEAF]
        total += gap * gap
    if 1e-280 < total < INFINITY:
        length = sqrt(total)
    else:
        length = hypot(radius, norm_between(metric, point, sample, LEAF))
    for j in range(metric.inputs if slopes else 0):
        slopes[j] = (point[j] - sample[j * LEAF]) / length
    return length


cdef inline double largest_gap(
    const Metric* metric, const double* point, const double* sample, double radius, double* slopes
) noexcept nogil:
    """The soft maximum of the gaps and their negatives."""
    cdef double gap, up, down, total = 0, softness = radius / log(2.0 * metric.inputs)
    cdef double peak = norm_between(metric, point, sample, LEAF)
    cdef Py_ssize_t j
    for j in range(metric.inputs):
        gap = point[j] - sample[j * LEAF]
        up, down = exp((gap - peak) / softness), exp((-gap - peak) / softness)
        total += up + down
        if slopes:
            slopes[j] = up - down
    for j in range(metric.inputs if slopes else 0):
        slopes[j] /= total
    return peak + softness * log(total)


cdef inline double soft_size(double gap, double radius) noexcept nogil:
    cdef double total = gap * gap + radius * radius
    return sqrt(total) if 1e-280 < total < INFINITY else hypot(gap, radius)


cdef inline double norm_of_sizes(
    const Metric* metric, const double* point, const double* sample, double radius, double* slopes
) noexcept nogil:
    """The norm of gaps that are each kept away from 0."""
    cdef double gap, size, length = 0, total = 0
    cdef Py_ssize_t j
    radius /= metric.inputs if metric.norm == MANHATTAN else pow(metric.inputs, 1 / metric.p)
    for j in range(metric.inputs):
        size = soft_size(point[j] - sample[j * LEAF], radius)
        length = length + size if metric.norm == MANHATTAN else max(length, size)
    if metric.norm != MANHATTAN:
        for j in range(metric.inputs):
            total += pow(soft_size(point[j] - sample[j * LEAF], radius) / length, metric.p)
        length *= pow(total, 1 / metric.p)
    for j in range(metric.inputs if slopes else 0):
        gap = point[j] - sample[j * LEAF]
        size = soft_size(gap, radius)
        slopes[j] = pow(size / length, metric.p - 1) * gap / size
    return length


cdef inline double soft_length(
    const Metric* metric, const double* point, const double* sample, double radius, double* slopes
) noexcept nogil:
    """To a sample in its leaf, before the exponent. Its gradient goes to `slopes`, unless NULL."""
    if is_round(metric):
        return round_length(metric, point, sample, radius, slopes)
    if metric.norm == CHEBYSHEV:
        return largest_gap(metric, point, sample, radius, slopes)
    return norm_of_sizes(metric, point, sample, radius, slopes)


cdef inline double with_exponent(const Metric* metric, double length) noexcept nogil:
    return length if metric.exponent == 1 else pow(length, metric.exponent)
