# Sorts a batch of queries by place, so that neighbours find the tree's nodes still in the cache.

cdef double CACHED_BYTES = 1e5  # a smaller index stays there anyway


cdef bint worth_ordering(const Samples* samples, Py_ssize_t count) noexcept:
    cdef double size = samples.size * leaf_size(&samples.metric) // LEAF * sizeof(double)
    return count >= 1024 and size > CACHED_BYTES


cdef int[::1] order_by_place(const Samples* samples, const double* points, int count):
    """A counting sort along a Z-order curve through the samples' box."""
    cdef Py_ssize_t d = samples.metric.inputs, axes = min(d, 12), j, q, step
    cdef int cell, bit, bits = max(1, min(int(count).bit_length() - 1, 16) // axes)
    cdef const double* root = samples.segments.levels[samples.segments.height - 1]
    cdef double low, high, scale, last_step = (1 << bits) - 1
    cdef int[::1] cells = np.zeros(count, np.intc), order = np.empty(count, np.intc)
    cdef int[::1] spread = np.zeros(1 << bits, np.intc)
    cdef int[::1] starts = np.zeros((1 << bits * axes) + 1, np.intc)
    with nogil:
        for step in range(1 << bits):
            for bit in range(bits):
                spread[step] |= (step >> bit & 1) << bit * axes
        for j in range(axes):
            low, high = INFINITY, -INFINITY
            widen_range(root + j * LANES, LANES, &low, &high)
            widen_range(root + (d + j) * LANES, LANES, &low, &high)
            scale = (1 << bits) / max(high - low, TINY)
            for q in range(count):
                step = <Py_ssize_t>min(max(0.0, (points[q * d + j] - low) * scale), last_step)
                cells[q] |= spread[step] << j
        for q in range(count):
            starts[cells[q] + 1] += 1
        for cell in range(1, starts.shape[0]):
            starts[cell] += starts[cell - 1]
        for q in range(count):
            order[starts[cells[q]]] = q
            starts[cells[q]] += 1
    return order
