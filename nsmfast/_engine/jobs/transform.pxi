# Weights and baseline. Samples and queries take the same scalar steps, whatever the batch.

cdef struct Levels:  # of one output's baseline
    double at_origin, low, high


cdef void* NO_GROUP = NULL


cdef class Transform:
    """Weights are None, (d,) or (metrics, width, d); baselines have a row for each output."""

    cdef readonly Py_ssize_t inputs, width, metrics
    cdef const double[::1] origin, scales
    cdef const double[:, :, ::1] matrices
    cdef const double[:, ::1] gains, levels
    cdef bint scaled, mixed, has_baseline
    cdef tuple terms  # keeps the groups alive
    cdef void** groups  # of Terms: each output's, and then NULL
    cdef const int64_t[::1] first_groups
    cdef readonly double terms_time  # expected nanoseconds for each point

    def __init__(self, origin, weights, gains, levels, tuple terms):
        self.origin, self.gains, self.levels = origin, gains, levels
        self.has_baseline = gains is not None
        self.inputs = self.width = len(origin)
        self.metrics = 1
        if weights is not None and weights.ndim == 1:
            self.scales, self.scaled = weights, True
        elif weights is not None:
            self.matrices, self.mixed = weights, True
            self.metrics, self.width, _ = weights.shape
        if any(terms):
            self.keep_terms(terms)

    cdef int keep_terms(self, tuple terms) except -1:
        cdef Py_ssize_t at = 0
        cdef Terms group
        starts = np.cumsum([0] + [len(groups) + 1 for groups in terms], dtype=int64)
        self.terms, self.first_groups = terms, starts
        self.groups = <void**>allocate(starts[len(terms)] * sizeof(void*))
        for groups in terms:
            for group in groups:
                self.groups[at] = <void*>group
                self.terms_time += group.time
                at += 1
            self.groups[at] = NULL
            at += 1
        return 0

    cdef int prepare_ranges(self) except -1:
        cdef Terms group
        for groups in self.terms or ():
            for group in groups:
                group.prepare_ranges()
        return 0

    def __dealloc__(self):
        free(self.groups)

    cdef inline void** groups_for(self, Py_ssize_t output) noexcept nogil:
        return self.groups + self.first_groups[output] if self.groups else &NO_GROUP

    cdef inline double centred_dot(self, const double* factors, const double* x) noexcept nogil:
        cdef double total = 0
        cdef Py_ssize_t j
        for j in range(self.inputs):
            total += factors[j] * (x[j] - self.origin[j])
        return total

    cdef inline const double* place(
        self, const double* x, Py_ssize_t metric, double* room
    ) noexcept nogil:
        """The weighted coordinates, which are written to the room unless they are x itself."""
        cdef Py_ssize_t j
        if self.scaled:
            for j in range(self.width):
                room[j] = self.scales[j] * (x[j] - self.origin[j])
        elif self.mixed:
            for j in range(self.width):
                room[j] = self.centred_dot(&self.matrices[metric, j, 0], x)
        else:
            return x
        return room

    cdef const double* place_all(
        self, const double* points, Py_ssize_t count, Py_ssize_t metric, double* room
    ) noexcept nogil:
        cdef Py_ssize_t row
        if not (self.scaled or self.mixed):
            return points
        for row in range(count):
            self.place(points + row * self.inputs, metric, room + row * self.width)
        return room

    cdef inline const Levels* levels_of(self, Py_ssize_t output) noexcept nogil:
        return <const Levels*>&self.levels[output, 0]

    cdef inline double unclipped(self, const double* x, Py_ssize_t output) noexcept nogil:
        cdef double total = self.centred_dot(&self.gains[output, 0], x)
        cdef void** group = self.groups_for(output)
        while group[0]:
            total += (<Terms>group[0]).value(x, NULL)
            group += 1
        return total + self.levels_of(output).at_origin

    cdef inline double baseline(self, const double* x, Py_ssize_t output) noexcept nogil:
        if not self.has_baseline:
            return -0.0  # adding this changes no bit, not even of −0
        cdef const Levels* levels = self.levels_of(output)
        return clip(self.unclipped(x, output), levels.low, levels.high)

    cdef void pull_back(
        self, const double* x, Py_ssize_t metric, Py_ssize_t output, const double* slopes,
        double of_baseline, double* gradient,
    ) noexcept nogil:
        """The gradient of a function with these slopes, plus a share of the unclipped baseline."""
        cdef Py_ssize_t i, j
        cdef bint sloped = self.has_baseline and of_baseline != 0
        cdef void** group = self.groups_for(output)
        for j in range(self.inputs):
            gradient[j] = of_baseline * self.gains[output, j] if sloped else 0
            for i in range(self.width if self.mixed else 0):
                gradient[j] = finite(gradient[j] + self.matrices[metric, i, j] * slopes[i])
            if not self.mixed:
                gradient[j] += finite(slopes[j] * (self.scales[j] if self.scaled else 1))
        while sloped and group[0]:
            (<Terms>group[0]).add_gradient(x, of_baseline, gradient)
            group += 1

    def coordinates(self, points, Py_ssize_t metric):
        if not (self.scaled or self.mixed):
            return points
        placed = np.empty((len(points), self.width))
        cdef const double* source = numbers_in(points)
        cdef double* room = <double*>address_of(placed)
        cdef Py_ssize_t count = len(points)
        with nogil:
            self.place_all(source, count, metric, room)
        return placed


cdef class Baselines(Rowwise):
    cdef Transform transform

    def of(self, Transform transform, points, Py_ssize_t outputs, int threads):
        self.transform = transform
        return self.filled(points, outputs, transform.terms_time + transform.inputs, 0, threads)

    cdef void fill_row(self, Py_ssize_t row, char* scratch) noexcept nogil:
        cdef Py_ssize_t output
        for output in range(self.table.shape[1]):
            self.table[row, output] = self.transform.baseline(&self.points[row, 0], output)


cdef void raise_sizes(const double[:, :] table, double* sizes) noexcept nogil:
    cdef Py_ssize_t row, column
    for row in range(table.shape[0]):
        for column in range(table.shape[1]):
            sizes[column] = max(sizes[column], fabs(table[row, column]))


def largest_sizes(const double[:, :] labels, baselines, /):
    """The largest absolute label and baseline of each output, (2, k), from tables (N, k)."""
    sizes = np.zeros((2, labels.shape[1]))
    cdef double* of_labels = <double*>address_of(sizes)
    raise_sizes(labels, of_labels)
    if baselines is not None:
        raise_sizes(baselines, of_labels + labels.shape[1])
    return sizes
