# The tree search: nearest child first, for as long as some goal could gain from a child.
#
# One search is a chain of dependent steps and unpredictable branches. So a tile of searches moves
# in rounds: each picks its next child without a branch, and then the nodes and the leaves that were
# picked are opened in two straight loops, whose iterations the processor can overlap.
#
# For each level on its path a search keeps a frame of vectors: the visiting order of the children
# not yet taken, their distances, and their bounds for each goal after the first.

cdef inline double* frame_of(const Search* search) noexcept nogil:
    return search.frames + search.level * (search.goal_count + 1) * LANES


cdef inline const double* node_of(
    const Metric* metric, const Segment* segment, const Search* search
) noexcept nogil:
    return segment.levels[search.level] + search.index * node_size(metric)


cdef inline void open_node(
    norm* policy, const Metric* metric, const Segment* segment, Search* search
) noexcept nogil:
    cdef const double* node = node_of(metric, segment, search)
    cdef double* frame = frame_of(search)
    cdef vec distances = box_lengths(policy, metric, search.point, node)
    cdef Py_ssize_t g
    v_store(frame, visiting_order(metric, node, distances))
    if metric.exponent != 1:
        distances = raised(distances, metric.exponent)
    v_store(frame + LANES, distances)
    for g in range(1, search.goal_count, 2):
        bound_channel(metric, search, search.goals + g, node, distances, frame + (g + 1) * LANES)


cdef inline double take_next_child(Search* search) noexcept nogil:
    """The visiting order of the nearest child that is still wanted, or infinity."""
    cdef double* frame = frame_of(search)
    cdef const Goal* goals = search.goals
    cdef vec order = v_load(frame), none = v_all(INFINITY)
    cdef vec bounds = v_mul(v_load(frame + LANES), v_all(goals.slope))
    cdef vec wanted = v_pick(bounds, v_all(goals.limit - goals.tolerance), order, none)
    cdef Py_ssize_t g
    for g in range(1, search.goal_count):
        bounds = v_load(frame + (g + 1) * LANES)
        wanted = v_pick(bounds, v_all(goals[g].limit - goals[g].tolerance), order, wanted)
    cdef double first = v_least(wanted)
    v_store(frame, v_pick(order, v_all(first), none, order))
    return first


cdef void descend_with(
    norm* policy, const Metric* metric, const Segment* segment, Search* searches, Py_ssize_t count
) noexcept nogil:
    cdef Search* active[TILE]
    cdef Search* at_node[TILE]
    cdef Search* at_leaf[TILE]
    cdef const double* leaves[TILE]
    cdef Search* search
    cdef Py_ssize_t q, lane, child, remaining, node_count = count, leaf_count = 0
    cdef Py_ssize_t exhausted, entered, goes_down
    cdef double first
    for q in range(count):
        active[q] = at_node[q] = searches + q
        searches[q].level, searches[q].index = segment.height - 1, 0
    while count:
        for q in range(node_count):
            open_node(policy, metric, segment, at_node[q])
        for q in range(leaf_count):
            visit_leaf(policy, metric, at_leaf[q], leaves[q])
        node_count = leaf_count = remaining = 0
        for q in range(count):
            search = active[q]
            first = take_next_child(search)
            lane = to_bits(first) & (LANES - 1)
            exhausted = to_bits(first) == to_bits(INFINITY)
            entered = 1 - exhausted
            if search.tied:
                entered = entered and wins_a_tie(
                    metric, search, node_of(metric, segment, search) + lane,
                    frame_of(search) + LANES + lane,
                )
            child = search.index * LANES + lane
            goes_down = entered & (search.level > 0)
            at_leaf[leaf_count] = at_node[node_count] = active[remaining] = search
            leaves[leaf_count] = segment.leaves + child * leaf_size(metric)
            leaf_count += entered - goes_down
            node_count += goes_down
            search.index = (search.index >> 3 * exhausted) + goes_down * (child - search.index)
            search.level += exhausted - goes_down
            search.steps += entered
            remaining += search.level < segment.height
        count = remaining


cdef void descend(
    const Metric* metric, const Segment* segment, Search* searches, Py_ssize_t count
) noexcept nogil:
    """Take up to TILE searches through the tree."""
    if metric.norm == EUCLIDEAN:
        descend_with(<Euclidean*>NULL, metric, segment, searches, count)
    elif metric.norm == MANHATTAN:
        descend_with(<Manhattan*>NULL, metric, segment, searches, count)
    elif metric.norm == CHEBYSHEV:
        descend_with(<Chebyshev*>NULL, metric, segment, searches, count)
    else:
        descend_with(<General*>NULL, metric, segment, searches, count)
