# The screen: rules samples out on the powered distance of a dedicated norm, without any root.

cdef inline void set_gates(const Metric* metric, Search* search, Py_ssize_t goals) noexcept nogil:
    """Restate the limits as distances in the screen's norm, a little widened."""
    cdef Goal* goal
    cdef Py_ssize_t g
    cdef double scale = metric.screen_scale * (1 + 2 * metric.blur)
    for g in range(1, goals):
        goal = search.goals + g
        goal.gate = goal.limit + goal.base
        if goal.weight == 0:  # L = inf, where only nearest samples win
            goal.gate = -INFINITY
        elif goal.limit > -INFINITY:
            goal.gate += 4 * DBL_EPSILON * (fabs(goal.limit) + fabs(goal.base)) + TINY
        goal.reach = goal.inverse_slope * scale
    search.radius = max(search.goals[0].limit, 1 / MODERATE) * scale
    if metric.exponent != 1:
        undo_exponent(metric.exponent, metric.blur, search)


cdef void undo_exponent(double exponent, double blur, Search* search) noexcept nogil:
    """Up to the furthest gate, the convex gate^(1/exponent) lies under its chord."""
    cdef Goal* goal
    cdef Py_ssize_t g
    cdef double scale, furthest = max(search.goals[0].limit, 1 / MODERATE)
    for g in range(1, search.goal_count):
        goal = search.goals + g
        furthest = max(furthest, (goal.gate + goal.label_scale) * goal.inverse_slope)
    scale = max(pow(furthest * (1 + blur), 1 / exponent - 1), 1 / MODERATE) * (1 + blur / exponent)
    search.radius *= scale
    for g in range(1, search.goal_count):
        search.goals[g].reach *= scale


cdef inline vec widen_gates(
    vec gates, const Goal* ceiling, const double* least, const double* greatest
) noexcept nogil:
    """Extend to the distance within which labels from least to greatest matter to a channel."""
    cdef vec room = v_max(
        v_sub(v_all(ceiling.gate), v_load(least)), v_add(v_all(ceiling[1].gate), v_load(greatest))
    )
    return v_max(v_mul(room, v_all(ceiling.reach)), gates)


cdef inline uint32_t screen_with(
    norm* policy, const Metric* metric, const Search* search, Py_ssize_t goals, const double* leaf
) noexcept nogil:
    cdef vec totals[VECTORS]
    cdef vec gates[VECTORS]
    cdef const double* labels
    cdef uint32_t lanes = 0
    cdef Py_ssize_t g, v
    for v in range(VECTORS):
        gates[v] = v_all(search.radius)
    for g in range(1, goals, 2):
        for v in range(VECTORS):
            labels = leaf + (metric.inputs + search.goals[g].column) * LEAF + v * LANES
            gates[v] = widen_gates(gates[v], search.goals + g, labels, labels)
    leaf_sums(policy, metric, search.point, leaf, totals)
    for v in range(VECTORS):
        lanes |= v_at_most(totals[v], powered(policy, gates[v])) << v * LANES
    return lanes


cdef inline uint32_t screen(
    norm* policy, const Metric* metric, const Search* search, Py_ssize_t goals, const double* leaf
) noexcept nogil:
    """A bit for each sample of the leaf that is within its gate."""
    if norm is not General:
        return screen_with(policy, metric, search, goals, leaf)
    elif metric.screen == EUCLIDEAN:
        return screen_with(<Euclidean*>NULL, metric, search, goals, leaf)
    elif metric.screen == MANHATTAN:
        return screen_with(<Manhattan*>NULL, metric, search, goals, leaf)
    else:
        return screen_with(<Chebyshev*>NULL, metric, search, goals, leaf)
