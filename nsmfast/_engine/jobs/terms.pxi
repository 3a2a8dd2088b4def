# The nonlinear terms of a trend. _model/terms.py states the formulas, and checks the tables.

MOST_COORDINATES, BUMPS_END = MOST_RANK, BUMP_REACH

cdef double SETTLED = 256  # beyond this, z⁸ swamps 1, and a levelled coordinate is ±1
cdef double STRAIGHT = 1e9  # beyond this, w² swamps 1
cdef double LEVELLED_BEND = 2.14  # the largest second derivative of a levelled coordinate
cdef double SMOOTH_FOURTH = 1.07  # the largest fourth derivative of a smooth bump
cdef Py_ssize_t DEFINITE_RANK = 55  # up to this, Wendland showed the bumps to be positive definite
cdef double FEATURE_ROUNDINGS = 100  # at most, in one feature, apart from its coordinates'
RANGE_COST = 6  # of a range over a box, in values

cdef struct Enclosure:  # of a group over a box
    double value  # at the centre
    double below, above  # the range of what the tangent plane there leaves over
    double low, high  # the range of the group itself
    double rounding  # of all these, and of a value computed anywhere in the box

cdef struct Side:  # of a box, along one coordinate
    double radius
    double blur  # the rounding of that coordinate


cdef class Terms:
    """A group of terms: ``coefficients @ features(z)``, with ``z = matrix @ (x - centre)``."""

    cdef const double[::1] centre, coefficients
    cdef const double[:, ::1] matrix
    cdef readonly Py_ssize_t count
    cdef Py_ssize_t inputs, rank
    cdef double weight  # the sum of the absolute coefficients
    cdef readonly double time  # expected nanoseconds for each point

    def __init__(self, centre, matrix, coefficients, double term_time):
        self.centre, self.matrix, self.coefficients = centre, matrix, coefficients
        self.rank, self.inputs = matrix.shape
        self.count, self.weight = len(coefficients), np.abs(coefficients).sum()
        self.time = 0.5 * self.rank * self.inputs + term_time * self.count

    cdef inline double coordinate(self, const double* x, Py_ssize_t i) noexcept nogil:
        cdef double total = 0
        cdef Py_ssize_t j
        for j in range(self.inputs):
            total += self.matrix[i, j] * (x[j] - self.centre[j])
        return total

    cdef inline Side side(self, const double* x, const double* radii, Py_ssize_t i) noexcept nogil:
        cdef double radius = 0, size = 0
        cdef Py_ssize_t j
        for j in range(self.inputs):
            radius += fabs(self.matrix[i, j]) * radii[j]
            size += fabs(self.matrix[i, j]) * fabs(x[j] - self.centre[j])
        size = 2 * (self.inputs + self.rank + 4) * DBL_EPSILON * (size + radius)
        return Side(radius + size, size)

    cdef inline double rounding_of(self, double size) noexcept nogil:
        """That of a sum whose terms' sizes add up to this."""
        return 2 * (self.count + self.rank + FEATURE_ROUNDINGS) * DBL_EPSILON * size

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

    cdef int prepare_ranges(self) except -1:
        """Comes before `enclose`."""
        return 0

    cdef Enclosure enclose(
        self, const double* x, const double* radii, double* gradient
    ) noexcept nogil:
        """Bound it over a box, and add its gradient at the centre."""
        return Enclosure(0, 0, 0, 0, 0, 0)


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


cdef inline double levelled_bend(double z, double radius) noexcept nogil:
    """At least the second derivative, 9z⁷ / (1 + z⁸)^(17/8), all over an interval."""
    cdef double base = 1 + eighth_power(clip(fabs(z) - radius, 0, SETTLED))
    return min(LEVELLED_BEND, 9 * pow(fabs(z) + radius, 7) / (base * base))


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

    cdef void write_slopes(self, const double* s, double* slopes) noexcept nogil:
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
        self.write_slopes(self.level(x, room), &slopes[1])
        for i in range(self.rank):
            slopes[1 + i] *= factor * levelled_slope(self.coordinate(x, i))
            self.pull_back(i, slopes[1 + i], gradient)

    cdef double beyond_linear(self, const double* s, const double* moves) noexcept nogil:
        """The most that products of two or three moves of the levelled coordinates can add."""
        cdef double total = 0
        cdef Py_ssize_t term, a, b, c
        for term in range(self.count):
            a, b, c = self.factors[term, 0], self.factors[term, 1], self.factors[term, 2]
            total += fabs(self.coefficients[term]) * (
                moves[a] * moves[b] * (fabs(s[c]) + moves[c])
                + moves[c] * (moves[a] * fabs(s[b]) + moves[b] * fabs(s[a]))
            )
        return total

    cdef Enclosure enclose(
        self, const double* x, const double* radii, double* gradient
    ) noexcept nogil:
        cdef double room[MOST_RANK + 1]
        cdef double slopes[MOST_RANK + 1]
        cdef double moves[MOST_RANK + 1]
        cdef const double* s = self.level(x, room)
        cdef double z, slope, swing = 0, curved = 0, blur = 0, value = self.value(x, NULL)
        cdef Side side
        cdef Py_ssize_t i
        self.write_slopes(s, &slopes[1])
        moves[0] = 0
        for i in range(self.rank):
            z, side, slope = self.coordinate(x, i), self.side(x, radii, i), slopes[1 + i]
            moves[1 + i] = max(levelled(z + side.radius) - s[i], s[i] - levelled(z - side.radius))
            swing += fabs(slope) * moves[1 + i]
            blur = max(blur, side.blur)
            curved += fabs(slope) * min(
                moves[1 + i] + levelled_slope(z) * side.radius,
                0.5 * levelled_bend(z, side.radius) * side.radius * side.radius,
            )
            self.pull_back(i, slope * levelled_slope(z), gradient)
        cdef double products = self.beyond_linear(s, &moves[1])
        curved += products + 3 * self.weight * blur
        return Enclosure(
            value, -curved, curved, max(value - swing - products, -self.weight),
            min(value + swing + products, self.weight), 8 * self.rounding_of(self.weight),
        )


cdef class Bumps(Terms):
    cdef object blocks
    cdef BumpTable table
    cdef const double[:, ::1] points
    cdef double top_bend  # the curvature at a bump's top, which is its largest
    cdef double norm  # see prepare_ranges
    cdef bint is_prepared

    def __init__(self, centre, matrix, points, double bend, coefficients):
        cdef double bump_time = (0.3 + 0.04 * len(matrix)) * kernels.slowness
        Terms.__init__(self, centre, matrix, coefficients, bump_time)
        lines = np.zeros((groups_of(LANES, self.count) * LANES, self.rank + 1))
        lines[:self.count, :self.rank], lines[:self.count, self.rank] = points, coefficients
        self.blocks = aligned_empty(lines.size)
        self.blocks[:] = lines.reshape(-1, LANES, self.rank + 1).transpose(0, 2, 1).ravel()
        self.table = BumpTable(numbers_in(self.blocks), self.count, self.rank, bend)
        self.points, self.top_bend = points, 1 + 1.0 / BUMP_REACH - 2 * bend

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

    @cython.critical_section
    cdef int prepare_ranges(self) except -1:
        """Find the sum's norm √(cᵀKc), in the Hilbert space of which a bump is the kernel.

        Large coefficients that cancel leave it small. By Cauchy and Schwarz, a value, a slope or a
        remainder is at most the norm times that functional's own, which the kernel gives.
        """
        cdef double value, share = self.rounding_of(1), norm = INFINITY
        cdef Py_ssize_t term
        if self.is_prepared:
            return 0
        if self.weight > 0 and 0 < self.rank <= DEFINITE_RANK:
            for term in range(self.count):
                PyErr_CheckSignals()
                value = kernels.sum_bumps(&self.table, &self.points[term, 0], NULL)
                share += (self.coefficients[term] / self.weight) * (value / self.weight)
            norm = self.weight * sqrt(share)
        self.norm, self.is_prepared = norm, True  # other threads may be reading the norm
        return 0

    def steepest(self):
        """The most by which the sum changes for each unit of distance in z."""
        self.prepare_ranges()
        return min(self.norm, self.weight) * sqrt(self.top_bend)

    cdef Enclosure enclose(
        self, const double* x, const double* radii, double* gradient
    ) noexcept nogil:
        cdef double z[MOST_RANK]
        cdef double radius = 0, blur = 0, value = self.value(x, NULL)
        cdef Side side
        cdef Py_ssize_t i
        for i in range(self.rank):
            side = self.side(x, radii, i)
            radius, blur = radius + side.radius * side.radius, blur + side.blur
        radius = sqrt(radius + DBL_MIN)
        self.add_gradient(x, 1, gradient)
        cdef BumpRange apart = kernels.bound_bumps(
            &self.table, self.place(x, z), min(radius, MODERATE)
        )
        cdef double functional = sqrt(4.0 / 3 * radius) * radius
        if self.table.bend:
            functional = 0.5 * sqrt(SMOOTH_FOURTH) * radius * radius
        cdef double curved = min(INFINITY, 0.5 * self.top_bend * apart.bends * radius * radius)
        curved = min(curved, self.norm * functional) + self.weight * blur
        return Enclosure(
            value, -curved, curved, max(apart.low, -self.norm), min(apart.high, self.norm),
            self.rounding_of(self.weight * (1 + min(radius, <double>BUMP_REACH))),
        )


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

    cdef Enclosure enclose(
        self, const double* x, const double* radii, double* gradient
    ) noexcept nogil:
        """A hinge rises and is convex, so the ends of its interval say everything."""
        cdef Enclosure total = Enclosure(0, 0, 0, 0, 0, 0)
        cdef double w, factor, middle, slope, first, last, curved
        cdef Side side
        cdef Py_ssize_t term
        for term in range(self.count):
            w, side = self.coordinate(x, term) + self.offsets[term], self.side(x, radii, term)
            factor, middle = self.coefficients[term], hinge(w)
            first, last = hinge(w - side.radius), hinge(w + side.radius)
            slope = middle / hypotenuse(w)
            curved = max(last - slope * side.radius, first + slope * side.radius) - middle
            total.value += factor * middle
            total.below += min(factor * curved, 0)
            total.above += max(factor * curved, 0)
            total.low += min(factor * first, factor * last)
            total.high += max(factor * first, factor * last)
            total.rounding += fabs(factor) * (side.blur + self.rounding_of(last + side.radius))
            self.pull_back(term, factor * slope, gradient)
        return total


cdef class Rowwise(Job):
    """Fills a row of a table for each point."""

    cdef const double[:, ::1] points
    cdef double[:, ::1] table
    cdef Py_ssize_t step

    cdef void fill_row(self, Py_ssize_t row, char* scratch) noexcept nogil:
        pass

    cdef object filled(
        self, points, Py_ssize_t width, double time, size_t scratch_size, int threads,
        on_progress=None,
    ):
        """Each row takes about `time` nanoseconds."""
        table = np.empty((len(points), width))
        self.points, self.table = points, table
        self.step = 1 + <Py_ssize_t>(2e4 / (time + 1))  # a task outweighs its hand-over
        self.execute(groups_of(self.step, len(points)), scratch_size, threads, on_progress)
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
