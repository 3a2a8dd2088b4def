# What happens to a leaf that may hold a winner.

cdef inline uint32_t lanes_at_most(const vec* keys, double limit) noexcept nogil:
    cdef uint32_t lanes = 0
    cdef int v
    for v in range(VECTORS):
        lanes |= v_at_most(keys[v], v_all(limit)) << (v * LANES)
    return lanes


cdef bint costly_distances(
    norm* policy, const Metric* metric, Search* search, const double* leaf, vec* distances
) noexcept nogil:
    """Distances that need a power, NaN where the screen spares it. False if it spares them all."""
    cdef uint32_t wanted = screen(policy, metric, search, search.goal_count, leaf)
    cdef const double* first
    cdef int v
    if not wanted:
        return False
    if norm is not General:
        leaf_sums(policy, metric, search.point, leaf, distances)
    for v in range(VECTORS):
        if not (wanted >> v * LANES) & 0xFF:
            distances[v] = v_all(NAN)
            continue
        if norm is General:
            first = leaf + v * LANES
            distances[v] = general_norm(metric, search.point, first, first, LEAF)
        else:
            distances[v] = rooted(policy, distances[v])
        if metric.exponent != 1:
            distances[v] = raised(distances[v], metric.exponent)
    return True


cdef inline vec unless_held_out(
    const Metric* metric, const Search* search, const double* first, vec distances
) noexcept nogil:
    cdef vec rows = v_load(first + (metric.inputs + metric.outputs) * LEAF)
    cdef vec outside = v_max(
        v_sub(v_all(search.held_out[0]), rows), v_sub(rows, v_all(search.held_out[1]))
    )
    return v_pick(outside, v_all(0), v_all(NAN), distances)


cdef inline double leaf_keys(
    const Goal* goal, const double* labels, const vec* distances, vec* keys
) noexcept nogil:
    """Lower bounds on the keys, NaN where there is no sample, and the least of them."""
    cdef vec label, least = v_all(INFINITY)
    cdef int v
    for v in range(VECTORS):
        label = v_fma(v_all(goal.weight), v_load(labels + v * LANES), v_all(-goal.base))
        keys[v] = v_fma(v_all(goal.slope), distances[v], label)
        least = v_min(keys[v], least)
    return v_least(least)


cdef void judge_exactly(
    const Metric* metric, Search* search, Goal* goal, const double* leaf, const vec* distances
) noexcept nogil:
    """Offer every sample that the goal still wants, the most promising first."""
    cdef const double* labels = leaf + (metric.inputs + goal.column) * LEAF
    cdef vec keys[VECTORS]
    cdef double lengths[LEAF]
    cdef int lane
    cdef uint32_t leaders = lanes_at_most(keys, leaf_keys(goal, labels, distances, keys))
    cdef uint32_t rest
    if not leaders:
        return
    settle(metric, search, goal)
    offer(metric, search, goal, leaf + lowest_bit(leaders))
    leaf_keys(goal, labels, distances, keys)  # a collector may have changed the slope
    rest = lanes_at_most(keys, goal.limit) & ~(<uint32_t>1 << lowest_bit(leaders))
    for lane in range(VECTORS):
        v_store(lengths + lane * LANES, v_mul(distances[lane], v_all(1 - metric.blur)))
    while rest:
        lane = lowest_bit(rest)
        rest &= rest - 1
        # A sample that is further than the winner, with no better label, loses even on equal keys.
        if lengths[lane] <= goal.best.distance or goal.sign * labels[lane] < goal.best.label:
            offer(metric, search, goal, leaf + lane)


cdef inline void visit_leaf(
    norm* policy, const Metric* metric, Search* search, Py_ssize_t goals, const double* leaf
) noexcept nogil:
    cdef vec distances[VECTORS]
    cdef vec keys[VECTORS]
    cdef vec spilled[VECTORS]  # lends its address, so that the others can stay in registers
    cdef Goal* goal
    cdef Py_ssize_t g, v
    cdef double least, at_worst
    cdef uint32_t leaders
    cdef size_t clear_lead, leader
    if search.soft != NULL:
        soften_leaf(policy, metric, search, leaf)
        return
    if norm is General or metric.exponent != 1:
        if not costly_distances(policy, metric, search, leaf, spilled):
            return
        for v in range(VECTORS):
            distances[v] = spilled[v]
    else:
        leaf_sums(policy, metric, search.point, leaf, distances)
        for v in range(VECTORS):
            distances[v] = rooted(policy, distances[v])
    if search.held_out != NULL:
        for v in range(VECTORS):
            distances[v] = unless_held_out(metric, search, leaf + v * LANES, distances[v])
    for g in range(goals):
        goal = search.goals + g
        least = leaf_keys(goal, leaf + (metric.inputs + goal.column) * LEAF, distances, keys)
        at_worst = least + (4 * metric.blur * fabs(least) + goal.doubt)
        leaders = lanes_at_most(keys, at_worst)
        clear_lead = (at_worst < goal.to_beat) & (leaders & (leaders - 1) == 0)
        if clear_lead | (least > goal.limit):  # without a branch on which of the two it is
            leader = <size_t>(leaf + lowest_bit(leaders | <uint32_t>1 << 31))
            goal.pending = <double*>(
                <size_t>goal.pending + clear_lead * (leader - <size_t>goal.pending)
            )
            goal.to_beat = min(goal.to_beat, least)
            goal.limit = min(goal.limit, at_worst)
        else:
            for v in range(VECTORS):
                spilled[v] = distances[v]
            judge_exactly(metric, search, goal, leaf, spilled)
