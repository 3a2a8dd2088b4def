# Describes a distance to the kernels, and sets up goals under it.

cdef enum:
    MOST_TILTED_INPUTS = 12  # beyond this, a leaf's plane fits little but chance

cdef double POWER_ERROR = 1e-12  # of the kernels' vector pow, with room to spare

# Among many samples, slopes that differ by less than this many blurs count as tied when the tree
# looks for pairs. Without that, exactly linear data would have most pairs compared.
cdef double TIE_BLURS = 16
cdef Py_ssize_t MANY_SAMPLES = 4096


cdef Metric make_metric(
    Py_ssize_t inputs, Py_ssize_t outputs, double p, double exponent
) noexcept:
    cdef Metric metric
    metric.inputs, metric.outputs, metric.p, metric.exponent = inputs, outputs, p, exponent
    if p == 1 or inputs == 1:
        metric.norm = MANHATTAN
    elif p == 2:
        metric.norm = EUCLIDEAN
    elif p == INFINITY:
        metric.norm = CHEBYSHEV
    else:
        metric.norm = GENERAL
    metric.screen, metric.screen_scale = metric.norm, 1
    if metric.norm == GENERAL:  # Hölder's inequality, from whichever norm is usually tightest
        if p < 1.8:
            metric.screen, metric.screen_scale = MANHATTAN, pow(inputs, 1 - 1 / p)
        elif p < 5:
            metric.screen, metric.screen_scale = EUCLIDEAN, pow(inputs, max(0.0, 0.5 - 1 / p))
        else:
            metric.screen = CHEBYSHEV
    metric.tilted = exponent == 1 and inputs <= MOST_TILTED_INPUTS
    metric.blur = (inputs + 8) * DBL_EPSILON
    if metric.norm == GENERAL or exponent != 1:
        metric.blur += POWER_ERROR
    return metric


cdef inline void set_slope(const Metric* metric, Goal* goal, double lipschitz) noexcept nogil:
    goal.lipschitz = lipschitz
    goal.slope = min(lipschitz, 1 / TINY) * (1 - metric.blur)
    goal.inverse_slope = 1 / goal.slope


cdef Goal open_goal(
    const Metric* metric, Py_ssize_t column, double sign, double lipschitz, double label_scale
) noexcept nogil:
    """A goal that has found nothing yet, and has every sample that it wants judged exactly."""
    cdef Goal goal
    goal.column, goal.sign, goal.weight, goal.label_scale = column, sign, sign, label_scale
    goal.base = goal.tolerance = goal.gate = goal.reach = 0
    goal.limit = goal.to_beat = goal.doubt = INFINITY
    goal.pending = goal.sample = NULL
    goal.best = Winner(INFINITY, INFINITY, INFINITY, INFINITY)
    set_slope(metric, &goal, lipschitz)
    return goal


cdef Goal winner_goal(
    const Metric* metric, Py_ssize_t column, double sign, double lipschitz, double label_scale
) noexcept nogil:
    """A goal that looks for the first sample in the total order."""
    cdef Goal goal = open_goal(metric, column, sign, lipschitz, label_scale)
    if lipschitz == INFINITY:  # the keys say nothing, so distance decides
        set_slope(metric, &goal, 1)
        goal.weight, goal.lipschitz = 0, INFINITY
    if lipschitz <= 1 / TINY or lipschitz == INFINITY:
        goal.doubt = 4 * metric.blur * fabs(goal.weight) * label_scale + TINY
        goal.doubt += goal.slope * pow(1 / MODERATE, metric.exponent)
    return goal


def distances(const double[:, ::1] gaps, double p, double exponent):
    """The length of each row, as the kernels measure it."""
    cdef Metric metric = make_metric(gaps.shape[1], 0, p, exponent)
    cdef double zero = 0
    cdef Py_ssize_t row
    lengths = np.empty(gaps.shape[0])
    cdef double[::1] target = lengths
    with nogil:
        for row in range(gaps.shape[0]):
            target[row] = distance_between(&metric, &gaps[row, 0], &zero, 0)
    return lengths
