# Packs samples into leaves.

LEAF_SAMPLES = LEAF


cdef aligned_empty(shape):
    size = np.prod(shape, dtype=object)
    memory = np.empty(size + LANES)
    start = -memory.__array_interface__["data"][0] % 64 // 8
    return memory[start:start + size].reshape(shape)


cdef class Packed:
    """An immutable run of samples, laid out for the kernels."""

    cdef Metric metric
    cdef Segment segment
    cdef readonly object leaves
    cdef readonly Py_ssize_t size

    def __init__(
        self, const double[:, ::1] points, const double[:, ::1] labels, Py_ssize_t first_row,
        double p, double exponent,
    ):
        cdef Py_ssize_t place, row, j, d = points.shape[1], k = labels.shape[1]
        cdef double* sample
        self.metric = make_metric(d, k, p, exponent)
        self.size = points.shape[0]
        self.segment.leaf_count = (self.size + LEAF - 1) // LEAF
        self.leaves = aligned_empty((self.segment.leaf_count, d + k + 1, LEAF))
        cdef double[:, :, ::1] leaves = self.leaves
        self.segment.leaves = &leaves[0, 0, 0]
        with nogil:
            for place in range(self.segment.leaf_count * LEAF):
                row = min(place, self.size - 1)
                sample = &leaves[place // LEAF, 0, place % LEAF]
                for j in range(d):
                    sample[j * LEAF] = points[row, j]
                for j in range(k):
                    sample[(d + j) * LEAF] = labels[row, j] if place < self.size else NAN
                sample[(d + k) * LEAF] = first_row + row
