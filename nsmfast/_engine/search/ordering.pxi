# Sorts a batch of queries by place, so that neighbours share a packet, or at least the cache.

cdef enum:
    MOST_CELL_BITS = 16
    MOST_AXIS_BITS = 12
    MOST_SORTED_AXES = 16
    CELLS_PER_TASK = 4096
    PROBED_QUERIES = 256  # enough to find where the queries lie

cdef double CACHED_BYTES = 1e5  # a smaller index stays there anyway

cdef struct Axis:
    double low, scale, last_step
    int bits
    const uint16_t* spread  # for each step along it, its bits in a cell's number


cdef bint worth_ordering(const Samples* samples, Py_ssize_t count) noexcept:
    cdef double size = samples.size * leaf_size(&samples.metric) // LEAF * sizeof(double)
    return count >= 1024 and size > CACHED_BYTES


cdef inline void widen_to_root(
    const Metric* metric, const Segment* segment, Py_ssize_t j, double* low, double* high
) noexcept nogil:
    cdef const double* root = segment.levels[segment.height - 1]
    widen_range(root + j * LANES, LANES, low, high)
    widen_range(root + (metric.inputs + j) * LANES, LANES, low, high)


cdef class Sorter(Job):
    """A counting sort along a Z-order curve, whose every cut halves the longest side."""

    cdef const double* points
    cdef Py_ssize_t count, inputs, axis_count
    cdef Axis axes[MOST_SORTED_AXES]
    cdef uint16_t* cells
    cdef uint16_t* tables
    cdef int* starts

    def __dealloc__(self):
        free(self.cells)
        free(self.tables)
        free(self.starts)

    cdef int sort(
        self, const Samples* samples, const double* points, Py_ssize_t count, int threads,
        int* order,
    ) except -1:
        cdef int bits = min(int(count).bit_length() - 1, <int>MOST_CELL_BITS)
        cdef Py_ssize_t q, cell
        self.points, self.count, self.inputs = points, count, samples.metric.inputs
        self.axis_count = min(self.inputs, <Py_ssize_t>MOST_SORTED_AXES)
        self.cells = <uint16_t*>allocate(count * sizeof(uint16_t))
        self.tables = <uint16_t*>allocate((2 << MOST_AXIS_BITS) * sizeof(uint16_t))
        self.starts = <int*>allocate(((1 << bits) + 1) * sizeof(int))
        bits = self.cut(samples, bits)
        self.execute(groups_of(CELLS_PER_TASK, count), 0, threads, None)
        cdef const uint16_t* cells = self.cells
        cdef int* starts = self.starts
        with nogil:
            memset(starts, 0, ((1 << bits) + 1) * sizeof(int))
            for q in range(count):
                starts[cells[q] + 1] += 1
            for cell in range(1 << bits):
                starts[cell + 1] += starts[cell]
            for q in range(count):
                order[starts[cells[q]]] = q
                starts[cells[q]] += 1
        return 0

    cdef int cut(self, const Samples* samples, int bits) noexcept:
        """Share at most this many bits among the axes. Returns how many were used."""
        cdef double sides[MOST_SORTED_AXES]
        cdef int owners[MOST_CELL_BITS]
        cdef double low, high, least, greatest
        cdef uint16_t* table = self.tables
        cdef Axis* axis
        cdef Py_ssize_t j, q, longest, step = groups_of(PROBED_QUERIES, self.count)
        cdef int bit
        for j in range(self.axis_count):  # where the queries and the samples overlap
            low = least = INFINITY
            high = greatest = -INFINITY
            widen_to_root(&samples.metric, samples.segments, j, &low, &high)
            for q in range(groups_of(step, self.count)):
                widen_range(self.points + q * step * self.inputs + j, 1, &least, &greatest)
            low, high = clip(least, low, high), clip(greatest, low, high)
            sides[j] = max(high - low, 1e10 * TINY)
            self.axes[j] = Axis(low, 1 / sides[j], 0, 0, NULL)
        for bit in range(bits):
            longest = 0
            for j in range(self.axis_count):
                longest = j if sides[j] > sides[longest] else longest
            if self.axes[longest].bits == MOST_AXIS_BITS:
                bits = bit
                break
            owners[bit], sides[longest] = longest, sides[longest] / 2
            self.axes[longest].bits += 1
        for j in range(self.axis_count):
            axis, table[0], step = self.axes + j, 0, 1
            for bit in range(bits):  # from the last cut, which is the lowest bit
                for q in range(step if owners[bits - 1 - bit] == j else 0):
                    table[step + q] = table[q] | 1 << bit
                step <<= owners[bits - 1 - bit] == j
            axis.spread, axis.scale, axis.last_step = table, axis.scale * step, step - 1
            table += step
        return bits

    cdef void perform(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef Py_ssize_t j, q, first = task * CELLS_PER_TASK, inputs = self.inputs
        cdef Py_ssize_t count = min(<Py_ssize_t>CELLS_PER_TASK, self.count - first)
        cdef const double* points = self.points + first * inputs
        cdef uint16_t* cells = self.cells + first
        cdef Axis axis
        memset(cells, 0, count * sizeof(uint16_t))
        for j in range(self.axis_count):
            axis = self.axes[j]
            for q in range(count):
                cells[q] |= axis.spread[
                    <int>clip((points[q * inputs + j] - axis.low) * axis.scale, 0, axis.last_step)
                ]
