# The scan: test every sample cheaply, and visit the few leaves that pass.

cdef void scan_visit(
    norm* policy, const Metric* metric, Search* search, const double* leaf
) noexcept nogil:
    if metric.norm == GENERAL:
        visit_leaf(<General*>NULL, metric, search, search.goal_count, leaf)
    else:
        visit_leaf(policy, metric, search, search.goal_count, leaf)
    set_gates(metric, search, search.goal_count)


cdef inline const double* home_leaf(
    norm* policy, const Metric* metric, const Segment* segment, const double* point
) noexcept nogil:
    """A leaf near the point. Starting there, the scan meets few new leaders."""
    cdef Py_ssize_t level, index = 0
    cdef const double* node
    cdef vec order
    for level in range(segment.height - 1, -1, -1):
        node = segment.levels[level] + index * node_size(metric)
        order = visiting_order(metric, node, box_sums(policy, metric, point, node))
        index = index * LANES + (to_bits(v_least(order)) & (LANES - 1))
    return segment.leaves + index * leaf_size(metric)


cdef inline vec leaf_gates(
    const Metric* metric, const Search* search, const double* node
) noexcept nogil:
    """For each leaf of a node, the distance beyond which none of its samples matters."""
    cdef vec widest = v_all(search.radius)
    cdef const double* least
    cdef Py_ssize_t g
    for g in range(1, search.goal_count, 2):
        least = node + label_lines(metric, search.goals[g].column)
        widest = widen_gates(widest, search.goals + g, least, least + LANES)
    return widest


cdef inline uint32_t near_leaves(
    norm* policy, const Metric* metric, const Search* search, const double* node,
    const double* leaves, Py_ssize_t count,
) noexcept nogil:
    """A bit for each leaf of a node that has a sample within the leaf's gate."""
    cdef double gates[LANES]
    cdef vec totals[VECTORS]
    cdef vec least
    cdef uint32_t near = 0
    cdef Py_ssize_t lane
    v_store(gates, powered(policy, leaf_gates(metric, search, node)))
    for lane in range(count):
        leaf_sums(policy, metric, search.point, leaves + lane * leaf_size(metric), totals)
        least = v_min(v_min(totals[0], totals[1]), v_min(totals[2], totals[3]))
        near |= <uint32_t>(v_at_most(least, v_all(gates[lane])) != 0) << lane
    return near


cdef inline void consider(
    norm* policy, const Metric* metric, Search* search, const double* leaf
) noexcept nogil:
    if leaf != search.home and screen(policy, metric, search, search.goal_count, leaf):
        scan_visit(policy, metric, search, leaf)


cdef void scan_with(
    norm* policy, const Metric* metric, const Segment* segment, Search* searches, Py_ssize_t count,
    Py_ssize_t first_node, Py_ssize_t end_node, char* room,
) noexcept nogil:
    cdef Sieve sieve
    cdef Py_ssize_t q, index, lane, leaf_count, size = leaf_size(metric)
    cdef bint sifted = count >= FEWEST_SIFTED
    cdef const double* node
    cdef const double* leaves
    cdef uint64_t passed
    for q in range(count):
        set_gates(metric, searches + q, searches.goal_count)
        searches[q].home = home_leaf(policy, metric, segment, searches[q].point)
        scan_visit(policy, metric, searches + q, searches[q].home)
    if sifted:
        open_sieve(policy, metric, segment, searches, count, room, &sieve)
    for index in range(first_node, end_node):
        node = segment.levels[0] + index * node_size(metric)
        leaves = segment.leaves + index * LANES * size
        leaf_count = min(<Py_ssize_t>LANES, segment.leaf_count - index * LANES)
        for q in range(count):
            if sifted:
                set_limits(policy, &sieve, q, leaf_gates(metric, searches + q, node))
                continue
            passed = near_leaves(policy, metric, searches + q, node, leaves, leaf_count)
            while passed:
                consider(policy, metric, searches + q, leaves + pop_lowest(&passed) * size)
        for lane in range(leaf_count if sifted else 0):
            load_leaf(policy, metric.inputs, leaves + lane * size, &sieve)
            passed = 0
            for q in range(0, count, 16):
                passed |= <uint64_t>sift(policy, metric.inputs, &sieve, lane, q) << q
            while passed:
                consider(policy, metric, searches + pop_lowest(&passed), leaves + lane * size)


cdef void scan(
    const Metric* metric, const Segment* segment, Search* searches, Py_ssize_t count,
    Py_ssize_t first, Py_ssize_t end, char* room,
) noexcept nogil:
    """Take up to TILE searches through the leaves of nodes first to end of level 0."""
    if metric.screen == EUCLIDEAN:
        scan_with(<Euclidean*>NULL, metric, segment, searches, count, first, end, room)
    elif metric.screen == MANHATTAN:
        scan_with(<Manhattan*>NULL, metric, segment, searches, count, first, end, room)
    else:
        scan_with(<Chebyshev*>NULL, metric, segment, searches, count, first, end, room)
