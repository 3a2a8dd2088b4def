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


cdef inline double* gradient_of(
    const Answers* answers, Transform transform, Finisher finisher, Py_ssize_t query,
    Py_ssize_t output,
) noexcept nogil:
    return answers.gradients + (query * finisher.outputs + output) * transform.inputs


cdef void add_cone(
    const Metric* metric, const Found* found, Py_ssize_t goal, double slope
) noexcept nogil:
    """Add the slopes of a winner's cone to the total, which lies first in the room."""
    cdef double* total = <double*>found.room
    cdef double* gap = total + metric.inputs
    cdef Py_ssize_t j
    for j in range(metric.inputs):
        gap[j] = found.point[j] - found.samples[goal][j * LEAF]
    if fabs(slope) < INFINITY:  # an infinite L leaves only plateaus and jumps
        add_distance_gradient(metric, gap, slope, total)


cdef void differentiate(
    const Metric* metric, Transform transform, Finisher finisher, const Found* found,
    Py_ssize_t column, const Answers* answers,
) noexcept nogil:
    """Write the gradient of one output's prediction. The room holds two points."""
    cdef Py_ssize_t output = found.metric * finisher.columns + column
    cdef Py_ssize_t first = 1 + 2 * column, bounds = first + finisher.to_bounds
    cdef const Rule* rule = finisher.rules + output
    cdef const Winner* pair = found.winners + first
    cdef double* gradient = gradient_of(answers, transform, finisher, found.query, output)
    cdef double residual = finisher.residual_band(rule, pair, finisher.shrinks).prediction
    cdef double unclipped = rule.shrink * midpoint(pair, pair + 1, rule.lipschitz)
    cdef double baseline = transform.baseline(found.x, output)
    cdef bint sloped = transform.has_baseline and (
        transform.levels_of(output).low < baseline < transform.levels_of(output).high
    )
    memset(found.room, 0, metric.inputs * sizeof(double))
    if residual < unclipped:
        add_cone(metric, found, bounds, rule.margin * rule.lipschitz)
    elif residual > unclipped:
        add_cone(metric, found, bounds + 1, -rule.margin * rule.lipschitz)
    elif pair[0].row != pair[1].row:
        add_cone(metric, found, first, 0.5 * rule.shrink * rule.lipschitz)
        add_cone(metric, found, first + 1, -0.5 * rule.shrink * rule.lipschitz)
    if rule.low <= residual + baseline <= rule.high:
        transform.pull_back(found.x, found.metric, output, <double*>found.room, sloped, gradient)
    else:
        memset(gradient, 0, transform.inputs * sizeof(double))
