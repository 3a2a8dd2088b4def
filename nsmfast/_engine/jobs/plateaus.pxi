# The least L from which no sample's cone cuts off the nearest one's. The search tries the largest
# value found so far as its L, so it wants only the samples that would raise it.

cdef struct Threshold:
    const Metric* metric
    double nearest, value


cdef inline void aim_at_threshold(const Threshold* threshold, Search* search) noexcept nogil:
    cdef int g
    for g in range(1, 3):
        set_slope(threshold.metric, search.goals + g, threshold.value)
        if threshold.value == INFINITY:
            search.goals[g].limit = -INFINITY
        else:
            search.goals[g].limit = threshold.value * threshold.nearest * (1 + DBL_EPSILON) - TINY


cdef void collect_rival(Search* search, Goal* goal, const Winner* rival) noexcept nogil:
    cdef Threshold* threshold = <Threshold*>search.collection
    cdef double value = (goal.base - rival.label) / (rival.distance - threshold.nearest)
    if value > threshold.value:
        threshold.value = value
        aim_at_threshold(threshold, search)


cdef class Thresholds(Batch):
    cdef Evaluator evaluator
    cdef Py_ssize_t metric
    cdef Goal goals[3]
    cdef const double[:, :] nearest
    cdef double[:] values

    def __init__(self, Evaluator evaluator, Py_ssize_t metric, Py_ssize_t column):
        self.evaluator, self.metric = evaluator, metric
        set_rival_goals(evaluator.indexes[metric], column, 0, self.goals)
        self.plan = evaluator.plans[metric]
        self.plan.goals, self.plan.goal_count = &self.goals[0], 3

    def fill(self, points, nearest, values, int threads, on_progress):
        """`nearest` holds the distance and the label of each point's nearest sample."""
        self.nearest, self.values = nearest, values
        coordinates = self.evaluator.transform.coordinates(points, self.metric)
        self.search(numbers_in(coordinates), len(points), 1, threads, on_progress)

    cdef void aim(self, Search* search, Py_ssize_t row) noexcept nogil:
        cdef Threshold* threshold = <Threshold*>search.collection
        threshold[0] = Threshold(&self.plan.samples.metric, self.nearest[row, 0], 0)
        search.collect = collect_rival
        set_rivalled_label(search, self.nearest[row, 1])
        aim_at_threshold(threshold, search)

    cdef void harvest(self, Search* search, Py_ssize_t row, Py_ssize_t share) noexcept nogil:
        self.values[row] = (<Threshold*>search.collection).value
