# The scalar arithmetic that decides every result. Nothing here may depend on the instruction set.

from libc.math cimport INFINITY, fabs, pow, sqrt

from nsmfast._engine.kernels.layout cimport (
    CHEBYSHEV, EUCLIDEAN, LEAF, MANHATTAN, TINY, Goal, Metric, Search, Winner,
)


cdef inline double norm_between(
    const Metric* metric, const double* point, const double* sample, Py_ssize_t stride
) noexcept nogil:
    cdef Py_ssize_t j
    cdef double gap, total = 0, largest = 0
    if metric.norm == MANHATTAN:
        for j in range(metric.inputs):
            total += fabs(point[j] - sample[j * stride])
        return total
    if metric.norm == EUCLIDEAN:
        for j in range(metric.inputs):
            gap = point[j] - sample[j * stride]
            total += gap * gap
        if 1e-280 < total < INFINITY:
            return sqrt(total)
    for j in range(metric.inputs):
        largest = max(largest, fabs(point[j] - sample[j * stride]))
    if metric.norm == CHEBYSHEV or largest == 0:
        return largest
    # Relative to the largest gap, no power overflows, and none that matters underflows.
    total = 0
    for j in range(metric.inputs):
        total += pow(fabs(point[j] - sample[j * stride]) / largest, metric.p)
    return largest * pow(total, 1 / metric.p)


cdef inline double distance_between(
    const Metric* metric, const double* point, const double* sample, Py_ssize_t stride
) noexcept nogil:
    cdef double length = norm_between(metric, point, sample, stride)
    return length if metric.exponent == 1 else pow(length, metric.exponent)


cdef inline double rise_over(double lipschitz, double distance) noexcept nogil:
    """L·distance, with inf·0 = 0."""
    return 0 if distance == 0 else lipschitz * distance


cdef inline Winner contender(
    const Goal* goal, double label, double distance, double row
) noexcept nogil:
    label = goal.sign * label
    return Winner(label + rise_over(goal.lipschitz, distance), distance, label, row)


cdef inline bint precedes(const Winner* a, const Winner* b) noexcept nogil:
    """The one total order of samples."""
    if a.key != b.key:
        return a.key < b.key
    if a.distance != b.distance:
        return a.distance < b.distance
    if a.label != b.label:
        return a.label < b.label
    return a.row < b.row


cdef inline Winner measured(
    const Metric* metric, const double* point, const Goal* goal, const double* sample
) noexcept nogil:
    """A sample is given by the address of its first coordinate in its leaf."""
    return contender(
        goal,
        sample[(metric.inputs + goal.column) * LEAF],
        distance_between(metric, point, sample, LEAF),
        sample[(metric.inputs + metric.outputs) * LEAF],
    )


cdef inline void offer(
    const Metric* metric, Search* search, Goal* goal, const double* sample
) noexcept nogil:
    """Judge a sample exactly."""
    cdef Winner candidate = measured(metric, search.point, goal, sample)
    search.tied |= candidate.key == goal.best.key
    if search.collect != NULL:
        search.collect(search, goal, &candidate)
    elif precedes(&candidate, &goal.best):
        goal.best, goal.sample = candidate, sample
        goal.to_beat = candidate.key if goal.weight != 0 else candidate.distance
        goal.limit = goal.to_beat + TINY


cdef inline void settle(const Metric* metric, Search* search, Goal* goal) noexcept nogil:
    if goal.pending != NULL:
        offer(metric, search, goal, goal.pending)
        goal.pending = NULL
