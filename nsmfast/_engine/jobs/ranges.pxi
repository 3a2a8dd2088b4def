# What the baseline can be over a box, given by its centre and its half-sides.

cdef struct Range:
    double low, high


cdef inline double swing_of(
    const double* slopes, const double* radii, Py_ssize_t inputs
) noexcept nogil:
    """At least how far a plane moves from its value at the centre. NULL is a flat one."""
    cdef double swing = 0
    cdef Py_ssize_t j
    for j in range(inputs if slopes else 0):
        swing += fabs(slopes[j]) * radii[j]
    return swing * (1 + (inputs + 2) * DBL_EPSILON)


cdef inline Range clipped_range(Range free, double low, double high, double swing) noexcept nogil:
    """That of clip(f, low, high) − plane, from that of f − plane and the plane's swing."""
    return Range(
        clip(free.low, low - swing, high - swing), clip(free.high, low + swing, high + swing)
    )


cdef Range baseline_range(
    Transform transform, const double* x, const double* radii, const double* slopes,
    Py_ssize_t output, double* gradient,
) noexcept nogil:
    """Holds every value that the core computes in the box. `gradient` is room for one.

    Unless `slopes` is NULL, the plane with those slopes that is 0 at the centre is taken off.

    A small box is bounded best by the tangent plane of the whole sum, with each group's remainder,
    and a large one by each group's own range. Both hold, so this is what they share.
    """
    cdef double tilt = swing_of(slopes, radii, transform.inputs)
    if not transform.has_baseline:
        return Range(-tilt, tilt)
    cdef const Levels* levels = transform.levels_of(output)
    cdef void** group = transform.groups_for(output)
    cdef double value = transform.centred_dot(&transform.gains[output, 0], x) + levels.at_origin
    cdef double rounding, swing = 0, size = fabs(levels.at_origin), longest = 0
    cdef Enclosure part
    cdef Py_ssize_t j, additions = transform.inputs + 4
    for j in range(transform.inputs):
        gradient[j] = transform.gains[output, j] - (slopes[j] if slopes else 0)
        swing += fabs(gradient[j]) * radii[j]
        size += fabs(transform.gains[output, j]) * fabs(x[j] - transform.origin[j])
        longest = max(longest, radii[j])
    if longest == 0 and not slopes:
        value = transform.baseline(x, output)
        return Range(value, value)
    cdef Range apart = Range(value - swing, value + swing), tangent = Range(value, value)
    size, rounding = size + swing + tilt, 0
    while group[0]:
        part = (<Terms>group[0]).enclose(x, radii, gradient)
        apart = Range(apart.low + part.low, apart.high + part.high)
        tangent.low += part.value + part.below
        tangent.high += part.value + part.above
        size += max(fabs(part.low), fabs(part.high))
        rounding += part.rounding
        additions += 1
        group += 1
    swing = 0
    for j in range(transform.inputs):  # a gradient that was capped says nothing
        swing += fabs(gradient[j]) * radii[j] if fabs(gradient[j]) < 1 / TINY else INFINITY
    rounding += 2 * additions * DBL_EPSILON * size
    cdef Range shared = Range(
        max(apart.low, tangent.low - swing) - rounding,
        min(apart.high, tangent.high + swing) + rounding,
    )
    return clipped_range(shared, levels.low, levels.high, tilt)


cdef class BaselineRanges(Rowwise):
    """A row holds the low and the high end for each output in turn."""

    cdef Transform transform
    cdef const double[:, ::1] radii

    def of(self, Transform transform, centres, radii, Py_ssize_t outputs, int threads):
        self.transform, self.radii = transform, radii
        transform.prepare_ranges()
        return self.filled(
            centres, 2 * outputs, RANGE_COST * (transform.terms_time + transform.inputs),
            transform.inputs * sizeof(double), threads,
        )

    cdef void fill_row(self, Py_ssize_t row, char* scratch) noexcept nogil:
        cdef Range* ranges = <Range*>&self.table[row, 0]
        cdef Py_ssize_t output
        for output in range(self.table.shape[1] // 2):
            ranges[output] = baseline_range(
                self.transform, &self.points[row, 0], &self.radii[row, 0], NULL, output,
                <double*>scratch,
            )
