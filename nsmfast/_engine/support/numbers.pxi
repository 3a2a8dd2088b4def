# Small arithmetic.

cdef inline double clip(double value, double low, double high) noexcept nogil:
    return min(max(value, low), high)


cdef inline double picked(bint condition, double chosen, double otherwise) noexcept nogil:
    """Without a branch, for a condition that the processor could not predict."""
    cdef double both[2]
    both[0], both[1] = otherwise, chosen
    return both[condition]


cdef inline double finite(double value) noexcept nogil:
    return clip(value, -10 / TINY, 10 / TINY)


cdef inline void widen_range(
    const double* values, Py_ssize_t count, double* least, double* greatest
) noexcept nogil:
    """NaN, which marks what is spare, is passed over."""
    cdef double low = least[0], high = greatest[0]
    cdef Py_ssize_t at
    for at in range(count):
        low, high = min(low, values[at]), max(high, values[at])
    least[0], greatest[0] = low, high
