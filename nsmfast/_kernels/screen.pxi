# The screen: rules samples out on the powered distance of a dedicated norm, without any root.

cdef void set_gates(const Metric* metric, Search* search) noexcept nogil:
    """Restate the limits as distances in the screen's norm, a little widened."""
    cdef Goal* goal
    cdef Py_ssize_t g
    cdef double scale = metric.screen_scale * (1 + 2 * metric.blur)
    cdef double radius = max(search.goals[0].limit, 1 / MODERATE), furthest = radius
    for g in range(1, search.goal_count):
        goal = search.goals + g
        goal.gate = goal.limit + goal.base
        if goal.weight == 0:  # L = inf, where only nearest samples win
            goal.gate = -INFINITY
        elif goal.limit > -INFINITY:
            goal.gate += 4 * DBL_EPSILON * (fabs(goal.limit) + fabs(goal.base)) + TINY
        goal.reach = 1 / goal.slope
        furthest = max(furthest, (goal.gate + goal.label_scale) * goal.reach)
    if metric.exponent != 1:
        # Up to the furthest gate, the convex gate^(1/exponent) lies under its chord.
        scale *= max(pow(furthest * (1 + metric.blur), 1 / metric.exponent - 1), 1 / MODERATE)
        scale *= 1 + metric.blur / metric.exponent
    search.radius = radius * scale
    for g in range(1, search.goal_count):
        search.goals[g].reach *= scale


cdef inline vec gates_for(
    norm* policy, const Search* search, const double* least, const double* greatest,
    Py_ssize_t stride,
) noexcept nogil:
    """The powered distance beyond which labels from least to greatest cannot matter."""
    cdef vec room, gates = v_all(search.radius)
    cdef const Goal* ceiling = search.goals + 1
    while ceiling < search.goals + search.goal_count:
        room = v_max(
            v_sub(v_all(ceiling.gate), v_load(least + ceiling.column * stride)),
            v_add(v_all(ceiling[1].gate), v_load(greatest + ceiling.column * stride)),
        )
        gates = v_max(v_mul(room, v_all(ceiling.reach)), gates)
        ceiling += 2
    return powered(policy, gates)


cdef inline uint32_t screen_with(
    norm* policy, const Metric* metric, const Search* search, const double* leaf
) noexcept nogil:
    cdef vec totals[VECTORS]
    cdef const double* labels
    cdef uint32_t lanes = 0
    cdef int v
    leaf_sums(policy, metric, search.point, leaf, totals)
    for v in range(VECTORS):
        labels = leaf + metric.inputs * LEAF + v * LANES
        lanes |= v_at_most(totals[v], gates_for(policy, search, labels, labels, LEAF)) << v * LANES
    return lanes


cdef uint32_t screen(const Metric* metric, Search* search, const double* leaf) noexcept nogil:
    """The samples of a leaf that are worth a power."""
    set_gates(metric, search)
    if metric.screen == EUCLIDEAN:
        return screen_with(<Euclidean*>NULL, metric, search, leaf)
    if metric.screen == MANHATTAN:
        return screen_with(<Manhattan*>NULL, metric, search, leaf)
    return screen_with(<Chebyshev*>NULL, metric, search, leaf)
