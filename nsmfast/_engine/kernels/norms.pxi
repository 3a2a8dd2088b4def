# Vector distances: one small policy for each norm. They are accurate to metric.blur, and where
# the range of doubles runs out they err low.

cdef struct Manhattan:
    char unused

cdef struct Euclidean:
    char unused

cdef struct Chebyshev:
    char unused

cdef struct General:
    char unused

ctypedef fused norm:
    Manhattan
    Euclidean
    Chebyshev
    General


cdef inline vec empty_sum(norm* policy) noexcept nogil:
    # Subnormal squares can round up; starting below zero takes that back.
    return v_all(-TINY if norm is Euclidean else 0)


cdef inline vec accumulate(norm* policy, vec total, vec gap) noexcept nogil:
    if norm is Manhattan:
        return v_add(total, v_abs(gap))
    elif norm is Euclidean:
        return v_fma(gap, gap, total)
    else:
        return v_max(total, v_abs(gap))


cdef inline vec powered(norm* policy, vec length) noexcept nogil:
    if norm is Euclidean:
        return v_mul(length, length)
    else:
        return length


cdef inline vec rooted(norm* policy, vec total) noexcept nogil:
    if norm is Euclidean:
        return v_sqrt(v_min(v_max(total, v_all(0)), v_all(1 / TINY)))
    else:
        return total


cdef inline void leaf_sums(
    norm* policy, const Metric* metric, const double* point, const double* leaf, vec* totals
) noexcept nogil:
    cdef Py_ssize_t j, v
    cdef vec gap
    for v in range(VECTORS):
        totals[v] = empty_sum(policy)
    for j in range(metric.inputs):
        for v in range(VECTORS):
            gap = v_sub(v_all(point[j]), v_load(leaf + j * LEAF + v * LANES))
            totals[v] = accumulate(policy, totals[v], gap)


cdef inline vec gap_to_box(const double* low, const double* high, double at) noexcept nogil:
    return v_sub(v_min(v_max(v_all(at), v_load(low)), v_load(high)), v_all(at))


cdef vec general_norm(
    const Metric* metric, const double* point, const double* low, const double* high,
    Py_ssize_t stride,
) noexcept nogil:
    """The distances to eight boxes, for any p. A sample is a box with low == high."""
    cdef Py_ssize_t j
    cdef vec gap, scale, largest = v_all(0), total = v_all(0)
    for j in range(metric.inputs):
        gap = gap_to_box(low + j * stride, high + j * stride, point[j])
        largest = v_max(largest, v_abs(gap))
    scale = v_div(v_all(1), v_max(largest, v_all(TINY)))
    for j in range(metric.inputs):
        gap = gap_to_box(low + j * stride, high + j * stride, point[j])
        total = v_add(total, power(v_min(v_mul(v_abs(gap), scale), v_all(1)), metric.p))
    return v_mul(largest, power(v_max(total, v_all(1)), 1 / metric.p))


cdef vec raised(vec length, double exponent) noexcept nogil:
    cdef vec fade = v_min(v_mul(length, v_all(1 / TINY)), v_all(1))  # so that 0 gives 0
    return v_mul(power(length, exponent), fade)


cdef inline vec box_sums(
    norm* policy, const Metric* metric, const double* point, const double* node
) noexcept nogil:
    """The distances to a node's boxes, before the root."""
    cdef const double* high = node + metric.inputs * LANES
    cdef vec gap, total = empty_sum(policy)
    cdef Py_ssize_t j
    if norm is General:
        return general_norm(metric, point, node, high, LANES)
    else:
        for j in range(metric.inputs):
            gap = gap_to_box(node + j * LANES, high + j * LANES, point[j])
            total = accumulate(policy, total, gap)
        return total
