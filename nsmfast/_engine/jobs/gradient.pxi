# Derivatives, from the winners.

cdef void add_distance_gradient(
    const Metric* metric, const double* gap, double factor, double* total
) noexcept nogil:
    """Add factor·∇D. At a kink this takes one of the slopes there, and at the sample 0."""
    cdef double zero = 0, share, length = norm_between(metric, gap, &zero, 0)
    cdef Py_ssize_t j
    if length == 0 or factor == 0:
        return
    if metric.exponent != 1:
        factor *= metric.exponent * pow(length, metric.exponent - 1)
    factor = clip(factor, -1 / TINY, 1 / TINY)
    for j in range(metric.inputs):
        share = fabs(gap[j]) / length
        if metric.norm == CHEBYSHEV and share == 1:
            total[j] += factor if gap[j] > 0 else -factor
            return
        if metric.norm != CHEBYSHEV and gap[j] != 0:
            share = share if metric.norm == EUCLIDEAN else pow(share, metric.p - 1)
            total[j] += share * (factor if gap[j] > 0 else -factor)


def distance_gradients(const double[:, ::1] gaps, double p, double exponent):
    cdef Metric metric = make_metric(gaps.shape[1], 0, p, exponent)
    cdef Py_ssize_t row
    gradients = np.zeros((gaps.shape[0], gaps.shape[1]))
    cdef double[:, ::1] target = gradients
    with nogil:
        for row in range(gaps.shape[0]):
            add_distance_gradient(&metric, &gaps[row, 0], 1, &target[row, 0])
    return gradients


cdef class Gradients(Batch):
    """Of the prediction, for the outputs of one metric. X holds the samples as they were given."""

    cdef Evaluator evaluator
    cdef Transform transform
    cdef Py_ssize_t metric
    cdef const double[:, ::1] X, queries
    cdef double[:, :, ::1] gradients

    def __init__(self, Evaluator evaluator, Py_ssize_t metric, X):
        self.evaluator, self.transform = evaluator, evaluator.transform
        self.metric, self.X = metric, X
        self.plan = evaluator.plan_for(metric, UP_TO_PREDICTION)
        self.plan.state_size += 2 * self.transform.width * sizeof(double)

    def fill(self, points, gradients, int threads, on_progress):
        self.queries, self.gradients = points, gradients
        self.search(self.transform.coordinates(points, self.metric), 1, threads, on_progress)

    cdef void add_cone(
        self, const Search* search, const Winner* winner, double slope, double* total
    ) noexcept nogil:
        cdef double* gap = total + self.transform.width
        cdef const double* sample = self.transform.place(
            &self.X[<Py_ssize_t>winner.row, 0], self.metric, gap
        )
        cdef Py_ssize_t j
        for j in range(self.transform.width):
            gap[j] = search.point[j] - sample[j]
        if fabs(slope) < INFINITY:  # an infinite L leaves only plateaus and jumps
            add_distance_gradient(&self.plan.samples.metric, gap, slope, total)

    cdef void harvest(self, Search* search, Py_ssize_t row, Py_ssize_t share) noexcept nogil:
        cdef Py_ssize_t column
        copy_winners(search, <Winner*>search.collection)
        for column in range(self.evaluator.finisher.columns):
            self.differentiate(search, row, column)

    cdef void differentiate(self, Search* search, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
        cdef Py_ssize_t output = self.metric * self.evaluator.finisher.columns + column
        cdef const Rule* rule = self.evaluator.finisher.rules + output
        cdef const Winner* pair = <Winner*>search.collection + 1 + 2 * column
        cdef const Winner* bounds = pair + self.evaluator.finisher.to_bounds
        cdef double* total = <double*>(<Winner*>search.collection + search.goal_count)
        cdef double* gradient = &self.gradients[row, output, 0]
        cdef const double* x = &self.queries[row, 0]
        cdef double residual = self.evaluator.finisher.residual_band(
            rule, pair, self.evaluator.finisher.shrinks
        ).prediction
        cdef double unclipped = rule.shrink * midpoint(pair, pair + 1, rule.lipschitz)
        memset(total, 0, self.transform.width * sizeof(double))
        if residual < unclipped:
            self.add_cone(search, bounds, rule.margin * rule.lipschitz, total)
        elif residual > unclipped:
            self.add_cone(search, bounds + 1, -rule.margin * rule.lipschitz, total)
        elif pair[0].row != pair[1].row:
            self.add_cone(search, pair, 0.5 * rule.shrink * rule.lipschitz, total)
            self.add_cone(search, pair + 1, -0.5 * rule.shrink * rule.lipschitz, total)
        if rule.low <= residual + self.transform.baseline(x, output) <= rule.high:
            self.transform.pull_back(x, self.metric, output, total, gradient)
        else:
            memset(gradient, 0, self.transform.inputs * sizeof(double))
