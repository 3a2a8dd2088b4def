# From queries to winners, and from winners to answers.

cdef enum:  # the fields of a result, in the order of nsmfast.Result
    PREDICTION, FLOOR, CEILING, FLOOR_INDEX, CEILING_INDEX, NEAREST_INDEX, NEAREST_DISTANCE, FIELDS

cdef struct Answers:
    void* fields[FIELDS]  # each (queries, outputs)
    int wanted  # how many of the fields, from the first

cdef object ndarray = np.ndarray, float64 = np.float64, int64 = np.int64, empty = np.empty
FIELD_TYPES = (float64, float64, float64, int64, int64, int64, float64)


cdef inline double midpoint(
    const Winner* ceiling, const Winner* floor, double lipschitz
) noexcept nogil:
    """Eq. 13 of the paper, in which a large L cannot swamp the labels."""
    cdef double low = ceiling.label, high = -floor.label
    if ceiling.row == floor.row:
        return low
    cdef double middle = 0.5 * (low + high)
    middle += rise_over(0.5 * lipschitz, ceiling.distance - floor.distance)
    return min(max(middle, min(low, high)), max(low, high))


cdef inline void keep_first(Winner* best, const Winner* other) noexcept nogil:
    if precedes(other, best):
        best[0] = other[0]


cdef class Evaluator:
    """A model's index and constants, ready for queries."""

    cdef Index index
    cdef Py_ssize_t inputs, outputs, goal_count
    cdef const double[::1] lipschitz, noise
    cdef Goal* goals
    cdef bint single_output
    cdef Method method
    cdef readonly double largest_query
    cdef readonly double work

    def __init__(
        self, Index index, const double[::1] lipschitz, const double[::1] noise,
        bint single_output, double largest_query, method,
    ):
        cdef const Metric* metric = &index.samples.metric
        cdef Py_ssize_t output, side
        self.index, self.lipschitz, self.noise = index, lipschitz, noise
        self.method = METHODS.index(method)
        self.single_output, self.largest_query = single_output, largest_query
        self.inputs, self.outputs = metric.inputs, metric.outputs
        self.goal_count = 1 + 2 * self.outputs
        self.work = scan_work(&index.samples, self.goal_count)
        self.goals = <Goal*>allocate(self.goal_count * sizeof(Goal))
        self.goals[0] = winner_goal(metric, 0, 0, 1, 0)
        for output in range(self.outputs):
            for side in range(2):
                self.goals[1 + 2 * output + side] = winner_goal(
                    metric, output, 1 - 2 * side, lipschitz[output], index.label_scales[output]
                )

    def __dealloc__(self):
        free(self.goals)

    cdef size_t scratch_size(self, Py_ssize_t count) noexcept nogil:
        return locator_size(&self.index.samples, count, self.goal_count) + count * (
            sizeof(Search) + self.goal_count * sizeof(Goal)
        )

    cdef void find_winners(
        self, const double* points, const int* rows, Py_ssize_t count, Route route,
        char* scratch, Winner* winners,
    ) noexcept nogil:
        cdef Search* searches = <Search*>(scratch + locator_size(&self.index.samples, count, self.goal_count))
        cdef Goal* goals = <Goal*>(searches + count)
        cdef Py_ssize_t q, g
        for q in range(count):
            memcpy(goals + q * self.goal_count, self.goals, self.goal_count * sizeof(Goal))
            start_search(
                &self.index.samples, searches + q, points + (rows[q] if rows else q) * self.inputs,
                goals + q * self.goal_count, self.goal_count,
            )
        locate(&self.index.samples, searches, count, route, scratch)
        for g in range(count * self.goal_count):
            winners[g] = goals[g].best

    cdef void finish(
        self, const Winner* winners, const Answers* answers, Py_ssize_t query
    ) noexcept nogil:
        cdef Py_ssize_t output, at
        cdef const Winner* upper
        cdef const Winner* lower
        cdef double prediction, ceiling, floor, rounding, noise
        for output in range(self.outputs):
            upper, lower = winners + 1 + 2 * output, winners + 2 + 2 * output
            noise = self.noise[output]
            prediction = midpoint(upper, lower, self.lipschitz[output])
            ceiling, floor = upper.key + noise, -lower.key - noise
            if not floor <= prediction <= ceiling:
                rounding = 12 * DBL_EPSILON * (self.index.label_scales[output] + noise)
                rounding += (TIE_BLURS + 2) * self.index.samples.metric.blur * rise_over(
                    self.lipschitz[output], upper.distance + lower.distance
                )
                if floor - ceiling <= rounding:
                    floor, ceiling = min(floor, prediction), max(ceiling, prediction)
            at = query * self.outputs + output
            (<double*>answers.fields[PREDICTION])[at] = prediction
            if answers.wanted > CEILING:
                (<double*>answers.fields[FLOOR])[at] = floor
                (<double*>answers.fields[CEILING])[at] = ceiling
            if answers.wanted == FIELDS:
                (<int64_t*>answers.fields[FLOOR_INDEX])[at] = <int64_t>lower.row
                (<int64_t*>answers.fields[CEILING_INDEX])[at] = <int64_t>upper.row
                (<int64_t*>answers.fields[NEAREST_INDEX])[at] = <int64_t>winners.row
                (<double*>answers.fields[NEAREST_DISTANCE])[at] = winners.distance

    def one_point(self, query, int wanted):
        """The first fields for one clean float64 point, or None for any other query."""
        return answer_one_point(self, query, wanted)

    def fill(self, const double[:, ::1] points, fields, int threads, report):
        """Write the first fields of the result into the given (queries, outputs) arrays."""
        Queries(self, fields).answer(points, threads, report)
