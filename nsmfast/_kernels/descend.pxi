# The tree search: nearest child first, for as long as some goal could gain from a child.

cdef double LANE_BITS[LANES]
for lane_number in range(LANES):
    LANE_BITS[lane_number] = from_bits(lane_number)


cdef inline vec visiting_order(
    const Metric* metric, const double* node, vec lengths
) noexcept nogil:
    """The lengths, with each lane's number in their last bits; infinite in spare lanes."""
    cdef vec room_for_lane = v_all(from_bits(~<uint64_t>(LANES - 1)))
    cdef vec order = v_or(v_and(v_add(lengths, v_all(TINY)), room_for_lane), v_load(LANE_BITS))
    return v_pick(v_all(0), v_load(node + box_line(metric, DIAMETER)), order, v_all(INFINITY))


cdef inline void bound_channel(
    const Metric* metric, const Search* search, const Goal* ceiling, const double* node,
    vec distances, double* bounds,
) noexcept nogil:
    """For each child, lower bounds on the keys of a ceiling and of the floor that follows it."""
    cdef const Goal* floor = ceiling + 1
    cdef const double* lines = node + label_lines(metric, ceiling.column)
    cdef vec slope = v_all(ceiling.slope * search.boost)
    cdef vec least = v_load(lines + LEAST_LABEL * LANES)
    cdef vec greatest = v_load(lines + GREATEST_LABEL * LANES)
    cdef vec start = v_fma(v_all(ceiling.weight), least, v_all(-ceiling.base))
    cdef vec upper = v_fma(slope, distances, start)
    cdef vec lower = v_fma(slope, distances, v_fma(v_all(floor.weight), greatest, v_all(-floor.base)))
    cdef vec plane = v_all(0), spare, gain
    cdef Py_ssize_t j
    if metric.tilted and search.moderate and ceiling.weight != 0:
        # A cone climbs at L and the plane falls at no more than its steepness, so a key exceeds
        # the plane's value at the point by the difference, times the distance.
        for j in range(metric.inputs):
            plane = v_fma(
                v_load(lines + (GRADIENT + j) * LANES),
                v_sub(v_all(search.point[j]), v_load(node + j * LANES)),
                plane,
            )
        spare = v_sub(slope, v_load(lines + STEEPNESS * LANES))
        gain = v_mul(v_min(spare, v_all(0)), v_load(node + box_line(metric, DIAMETER)))
        gain = v_fma(spare, distances, gain)
        upper = v_max(
            v_add(start, v_add(gain, v_add(plane, v_load(lines + LEAST_RESIDUAL * LANES)))), upper
        )
        lower = v_max(
            v_sub(
                v_sub(gain, v_add(plane, v_load(lines + GREATEST_RESIDUAL * LANES))),
                v_add(least, v_all(floor.base)),
            ),
            lower,
        )
    v_store(bounds, upper)
    v_store(bounds + LANES, lower)


cdef bint wins_a_tie(
    const Metric* metric, Search* search, const double* child, const double* bounds
) noexcept nogil:
    """Whether the best sample that a child could hold would come before a winner.

    Keys alone cannot prune repeated points, or equal labels when L = 0.
    """
    cdef double distance = bounds[0], label
    cdef Winner ideal
    cdef Goal* goal
    cdef Py_ssize_t g
    if child[box_line(metric, DIAMETER)] == 0:
        distance = distance_between(metric, search.point, child, LANES)
    elif metric.norm != CHEBYSHEV or metric.exponent != 1:
        distance *= 1 - metric.blur
    for g in range(search.goal_count):
        goal = search.goals + g
        if g and bounds[g * LANES] > goal.limit:
            continue
        settle(metric, search, goal)
        label = child[label_lines(metric, goal.column) + (LANES if goal.sign < 0 else 0)]
        ideal = contender(goal, label, distance, child[box_line(metric, FIRST_ROW)])
        if goal.limit > -INFINITY and precedes(&ideal, &goal.best):
            return True
    return False


cdef void descend_from(
    norm* policy, const Metric* metric, const Segment* segment, Search* search, int level,
    Py_ssize_t index, double* bounds,
) noexcept nogil:
    cdef const double* node = segment.levels[level] + index * node_size(metric)
    cdef vec distances = box_lengths(policy, metric, search.point, node)
    cdef vec wanted, order = visiting_order(metric, node, distances)
    cdef const Goal* goals = search.goals
    cdef Py_ssize_t g, lane
    cdef double first, limit
    if metric.exponent != 1:
        distances = raised(distances, metric.exponent)
    v_store(bounds, distances)
    for g in range(1, search.goal_count, 2):
        bound_channel(metric, search, goals + g, node, distances, bounds + g * LANES)
    distances = v_mul(distances, v_all(goals.slope))
    while True:
        wanted = v_pick(distances, v_all(goals.limit - goals.tolerance), order, v_all(INFINITY))
        for g in range(1, search.goal_count):
            limit = goals[g].limit - goals[g].tolerance
            wanted = v_pick(v_load(bounds + g * LANES), v_all(limit), order, wanted)
        first = v_least(wanted)
        if first == INFINITY:
            return
        order = v_pick(order, v_all(first), v_all(INFINITY), order)
        lane = to_bits(first) & (LANES - 1)
        if search.tied and not wins_a_tie(metric, search, node + lane, bounds + lane):
            continue
        search.steps += 1
        if level:
            descend_from(
                policy, metric, segment, search, level - 1, index * LANES + lane,
                bounds + search.goal_count * LANES,
            )
        else:
            visit_leaf(
                policy, metric, search, segment.leaves + (index * LANES + lane) * leaf_size(metric)
            )


cdef void descend(
    const Metric* metric, const Segment* segment, Search* search, double* bounds
) noexcept nogil:
    """Search the tree. The bounds have room for LANES doubles for each goal and level."""
    cdef int top = segment.height - 1
    if metric.norm == EUCLIDEAN:
        descend_from(<Euclidean*>NULL, metric, segment, search, top, 0, bounds)
    elif metric.norm == MANHATTAN:
        descend_from(<Manhattan*>NULL, metric, segment, search, top, 0, bounds)
    elif metric.norm == CHEBYSHEV:
        descend_from(<Chebyshev*>NULL, metric, segment, search, top, 0, bounds)
    else:
        descend_from(<General*>NULL, metric, segment, search, top, 0, bounds)
