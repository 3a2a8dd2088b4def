# The nonlinear terms of a trend. _model/terms.py states the formulas, and checks the tables.

MOST_COORDINATES, BUMPS_END = MOST_RANK, BUMP_REACH

cdef double SETTLED = 256  # beyond this, z⁸ swamps 1, and a levelled coordinate is ±1
cdef double STRAIGHT = 1e9  # beyond this, w² swamps 1


cdef class Terms:
    """A group of terms: ``coefficients @ features(z)``, with ``z = matrix @ (x - centre)``."""

    cdef const double[::1] centre, coefficients
    cdef const double[:, ::1] matrix
    cdef readonly Py_ssize_t count
    cdef Py_ssize_t inputs, rank
    cdef readonly double time  # expected nanoseconds for each point

    def __init__(self, centre, matrix, coefficients, double term_time):
        self.centre, self.matrix, self.coefficients = centre, matrix, coefficients
        self.rank, self.inputs = matrix.shape
        self.count = len(coefficients)
        self.time = 0.5 * self.rank * self.inputs + term_time * self.count

    cdef inline double coordinate(self, const double* x, Py_ssize_t i) noexcept nogil:
        cdef double total = 0
        cdef Py_ssize_t j
        for j in range(self.inputs):
            total += self.matrix[i, j] * (x[j] - self.centre[j])
        return total

    cdef inline void pull_back(self, Py_ssize_t i, double slope, double* gradient) noexcept nogil:
        """Add to the gradient what this slope along one coordinate gives."""
        cdef Py_ssize_t j
        for j in range(self.inputs):
            gradient[j] = finite(gradient[j] + self.matrix[i, j] * slope)

    cdef double value(self, const double* x, double* features) noexcept nogil:
        """Also writes the features, unless they are NULL."""
        return 0

    cdef void add_gradient(self, const double* x, double factor, double* gradient) noexcept nogil:
        pass


cdef inline double eighth_power(double z) noexcept nogil:
    z *= z
    z *= z
    return z * z


cdef inline double levelled(double z) noexcept nogil:
    z = clip(z, -SETTLED, SETTLED)
    return z / sqrt(sqrt(sqrt(1 + eighth_power(z))))


cdef inline double levelled_slope(double z) noexcept nogil:
    cdef double base = 1 + eighth_power(z)
    return 1 / (base * sqrt(sqrt(sqrt(base))))


cdef class Monomials(Terms):
    cdef const int64_t[:, ::1] factors

    def __init__(self, centre, matrix, factors, coefficients):
        Terms.__init__(self, centre, matrix, coefficients, 1.5)
        self.factors = factors
        self.time += 10 * self.rank

    cdef inline const double* level(self, const double* x, double* room) noexcept nogil:
        """The levelled coordinates, with a 1 at the index −1."""
        cdef Py_ssize_t i
        room[0] = 1
        for i in range(self.rank):
            room[1 + i] = levelled(self.coordinate(x, i))
        return room + 1

    cdef double value(self, const double* x, double* features) noexcept nogil:
        cdef double room[MOST_RANK + 1]
        cdef const double* s = self.level(x, room)
        cdef double feature, total = 0
        cdef Py_ssize_t term
        for term in range(self.count):
            feature = s[self.factors[term, 0]] * s[self.factors[term, 1]] * s[self.factors[term, 2]]
            total += self.coefficients[term] * feature
            if features:
                features[term] = feature
        return total

    cdef void differentiate(self, const double* s, double* slopes) noexcept nogil:
        """Write the gradient by the levelled coordinates. The index −1 is spare."""
        cdef Py_ssize_t term, a, b, c
        memset(slopes - 1, 0, (self.rank + 1) * sizeof(double))
        for term in range(self.count):
            a, b, c = self.factors[term, 0], self.factors[term, 1], self.factors[term, 2]
            slopes[a] += self.coefficients[term] * s[b] * s[c]
            slopes[b] += self.coefficients[term] * s[a] * s[c]
            slopes[c] += self.coefficients[term] * s[a] * s[b]

    cdef void add_gradient(self, const double* x, double factor, double* gradient) noexcept nogil:
        cdef double room[MOST_RANK + 1]
        cdef double slopes[MOST_RANK + 1]
        cdef Py_ssize_t i
        self.differentiate(self.level(x, room), &slopes[1])
        for i in range(self.rank):
            slopes[1 + i] *= factor * levelled_slope(self.coordinate(x, i))
            self.pull_back(i, slopes[1 + i], gradient)


cdef class Bumps(Terms):
    cdef object blocks
    cdef BumpTable table

    def __init__(self, centre, matrix, points, double bend, coefficients):
        Terms.__init__(self, centre, matrix, coefficients, 1 + 0.1 * len(matrix))
        lines = np.zeros((groups_of(LANES, self.count) * LANES, self.rank + 1))
        lines[:self.count, :self.rank], lines[:self.count, self.rank] = points, coefficients
        self.blocks = aligned_empty(lines.size)
        self.blocks[:] = lines.reshape(-1, LANES, self.rank + 1).transpose(0, 2, 1).ravel()
        self.table = BumpTable(numbers_in(self.blocks), self.count, self.rank, bend)

    cdef inline const double* place(self, const double* x, double* z) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.rank):
            z[i] = self.coordinate(x, i)
        return z

    cdef double value(self, const double* x, double* features) noexcept nogil:
        cdef double z[MOST_RANK]
        return kernels.sum_bumps(&self.table, self.place(x, z), features)

    cdef void add_gradient(self, const double* x, double factor, double* gradient) noexcept nogil:
        cdef double z[MOST_RANK]
        cdef double slopes[MOST_RANK]
        cdef Py_ssize_t i
        kernels.slope_bumps(&self.table, self.place(x, z), slopes)
        for i in range(self.rank):
            self.pull_back(i, factor * slopes[i], gradient)


cdef inline double hypotenuse(double w) noexcept nogil:
    return sqrt(w * w + 1) if fabs(w) < STRAIGHT else fabs(w)


cdef inline double hinge(double w) noexcept nogil:
    """(w + √(w² + 1)) / 2, as a ramp and what rounds its corner, so that nothing cancels."""
    return 0.5 * (w + fabs(w)) + 0.5 / (fabs(w) + hypotenuse(w))


cdef class Hinges(Terms):
    cdef const double[::1] offsets

    def __init__(self, centre, matrix, offsets, coefficients):
        Terms.__init__(self, centre, matrix, coefficients, 4)
        self.offsets = offsets

    cdef double value(self, const double* x, double* features) noexcept nogil:
        cdef double feature, total = 0
        cdef Py_ssize_t term
        for term in range(self.count):
            feature = hinge(self.coordinate(x, term) + self.offsets[term])
            total += self.coefficients[term] * feature
            if features:
                features[term] = feature
        return total

    cdef void add_gradient(self, const double* x, double factor, double* gradient) noexcept nogil:
        cdef double w
        cdef Py_ssize_t term
        for term in range(self.count):
            w = self.coordinate(x, term) + self.offsets[term]
            w = hinge(w) / hypotenuse(w)
            self.pull_back(term, factor * self.coefficients[term] * w, gradient)


cdef class Rowwise(Job):
    """Fills a row of a table for each point."""

    cdef const double[:, ::1] points
    cdef double[:, ::1] table
    cdef Py_ssize_t step

    cdef void fill_row(self, Py_ssize_t row, char* scratch) noexcept nogil:
        pass

    cdef object filled(
        self, points, Py_ssize_t width, double time, size_t scratch_size, int threads
    ):
        """Each row takes about `time` nanoseconds."""
        table = np.empty((len(points), width))
        self.points, self.table = points, table
        self.step = 1 + <Py_ssize_t>(2e4 / (time + 1))  # a task outweighs its hand-over
        self.execute(groups_of(self.step, len(points)), scratch_size, threads, None)
        return table

    cdef void perform(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef Py_ssize_t row
        for row in range(task * self.step, min((task + 1) * self.step, self.points.shape[0])):
            self.fill_row(row, scratch)


cdef class TermTable(Rowwise):
    """One group's features, or else its values in one column."""

    cdef Terms terms
    cdef bint of_features

    def of(self, Terms terms, points, bint of_features, int threads):
        self.terms, self.of_features = terms, of_features
        return self.filled(points, terms.count if of_features else 1, terms.time, 0, threads)

    cdef void fill_row(self, Py_ssize_t row, char* scratch) noexcept nogil:
        if self.of_features:
            self.terms.value(&self.points[row, 0], &self.table[row, 0])
        else:
            self.table[row, 0] = self.terms.value(&self.points[row, 0], NULL)
