# The scan: screen every sample, and visit the few leaves that pass.

cdef struct Single:
    char unused

cdef struct Several:
    char unused

ctypedef fused width:
    Single
    Several


cdef void scan_visit(
    norm* policy, const Metric* metric, Search* search, const double* leaf
) noexcept nogil:
    if metric.norm == GENERAL:
        visit_leaf(<General*>NULL, metric, search, leaf)
    else:
        visit_leaf(policy, metric, search, leaf)
    set_gates(metric, search)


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


cdef inline void store_leaf_gates(
    norm* policy, const Metric* metric, const Search* search, const double* node, double* gates
) noexcept nogil:
    cdef vec widest = v_all(search.radius)
    cdef const double* least
    cdef Py_ssize_t g
    for g in range(1, search.goal_count, 2):
        least = node + label_lines(metric, search.goals[g].column)
        widest = widen_gates(widest, search.goals + g, least, least + LANES)
    v_store(gates, powered(policy, widest))


cdef inline uint32_t pass_gates(
    norm* policy, width* how_many, const Metric* metric, const Search* searches,
    const double* leaf, const double* gates,
) noexcept nogil:
    """A bit for each search to which some sample of the leaf may matter."""
    cdef int q, v, queries = 1 if width is Single else QUERIES_PER_LOAD
    cdef Py_ssize_t j
    cdef vec totals[QUERIES_PER_LOAD][VECTORS]
    cdef vec gap, least
    cdef uint32_t passed = 0
    for q in range(queries):
        for v in range(VECTORS):
            totals[q][v] = empty_sum(policy)
    for j in range(metric.inputs):
        for q in range(queries):
            for v in range(VECTORS):
                gap = v_sub(v_all(searches[q].point[j]), v_load(leaf + j * LEAF + v * LANES))
                totals[q][v] = accumulate(policy, totals[q][v], gap)
    for q in range(queries):
        least = v_min(v_min(totals[q][0], totals[q][1]), v_min(totals[q][2], totals[q][3]))
        passed |= <uint32_t>(v_at_most(least, v_all(gates[q * LANES])) != 0) << q
    return passed


cdef void scan_with(
    norm* policy, const Metric* metric, const Segment* segment, Search* searches, Py_ssize_t count,
    Py_ssize_t first_node, Py_ssize_t end_node,
) noexcept nogil:
    cdef double gates[SCAN_TILE][LANES]
    cdef Py_ssize_t q, index, lane, grouped = count - count % QUERIES_PER_LOAD
    cdef const double* node
    cdef const double* leaf
    cdef uint32_t passed
    for q in range(count):
        set_gates(metric, searches + q)
        searches[q].home = home_leaf(policy, metric, segment, searches[q].point)
        scan_visit(policy, metric, searches + q, searches[q].home)
    for index in range(first_node, end_node):
        node = segment.levels[0] + index * node_size(metric)
        for q in range(count):
            store_leaf_gates(policy, metric, searches + q, node, gates[q])
        for lane in range(min(<Py_ssize_t>LANES, segment.leaf_count - index * LANES)):
            leaf = segment.leaves + (index * LANES + lane) * leaf_size(metric)
            passed = q = 0
            while q < grouped:
                passed |= pass_gates(
                    policy, <Several*>NULL, metric, searches + q, leaf, &gates[q][lane]
                ) << q
                q += QUERIES_PER_LOAD
            for q in range(grouped, count):
                passed |= pass_gates(
                    policy, <Single*>NULL, metric, searches + q, leaf, &gates[q][lane]
                ) << q
            while passed:
                q = lowest_bit(passed)
                passed &= passed - 1
                if leaf != searches[q].home and screen(policy, metric, searches + q, leaf):
                    scan_visit(policy, metric, searches + q, leaf)
                    store_leaf_gates(policy, metric, searches + q, node, gates[q])


cdef void scan(
    const Metric* metric, const Segment* segment, Search* searches, Py_ssize_t count,
    Py_ssize_t first_node, Py_ssize_t end_node,
) noexcept nogil:
    """Take up to SCAN_TILE searches through the leaves of the given nodes of level 0."""
    if metric.screen == EUCLIDEAN:
        scan_with(<Euclidean*>NULL, metric, segment, searches, count, first_node, end_node)
    elif metric.screen == MANHATTAN:
        scan_with(<Manhattan*>NULL, metric, segment, searches, count, first_node, end_node)
    else:
        scan_with(<Chebyshev*>NULL, metric, segment, searches, count, first_node, end_node)
