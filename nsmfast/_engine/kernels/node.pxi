# What a node says of its eight children.

cdef double LANE_BITS[LANES]
cdef int lane_number
for lane_number in range(LANES):
    LANE_BITS[lane_number] = from_bits(lane_number)


cdef inline vec visiting_order(
    const Metric* metric, const double* node, vec sums
) noexcept nogil:
    """The sums, with each lane's number in their last bits; infinite in spare lanes."""
    cdef vec room_for_lane = v_all(from_bits(~<uint64_t>(LANES - 1)))
    cdef vec positive = v_min(v_add(sums, v_all(2 * TINY)), v_all(1 / TINY))
    cdef vec order = v_or(v_and(positive, room_for_lane), v_load(LANE_BITS))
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
    cdef vec floor_start = v_fma(v_all(floor.weight), greatest, v_all(-floor.base))
    cdef vec lower = v_fma(slope, distances, floor_start)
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
    v_store(bounds, v_add(upper, v_all(ceiling.tolerance)))
    v_store(bounds + LANES, v_add(lower, v_all(floor.tolerance)))


cdef bint wins_a_tie(
    const Metric* metric, Search* search, const double* child, const double* frame
) noexcept nogil:
    """Whether the best sample that a child could hold would come before a winner.

    Keys alone cannot prune repeated points, or equal labels when L = 0.
    """
    cdef double distance = frame[LANES], label
    cdef Winner ideal
    cdef Goal* goal
    cdef Py_ssize_t g
    if child[box_line(metric, DIAMETER)] == 0:
        distance = distance_between(metric, search.point, child, LANES)
    elif metric.norm != CHEBYSHEV or metric.exponent != 1:
        distance *= 1 - metric.blur
    for g in range(search.goal_count):
        goal = search.goals + g
        if frame[(2 + g) * LANES] > goal.limit:
            continue
        settle(metric, search, goal)
        label = child[label_lines(metric, goal.column) + (LANES if goal.sign < 0 else 0)]
        ideal = contender(goal, label, distance, child[box_line(metric, FIRST_ROW)])
        if precedes(&ideal, &goal.best):
            return True
    return False
