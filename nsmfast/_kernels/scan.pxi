# The scan: screen every leaf on its powered distances, and visit the few that pass.

cdef enum:
    CHUNK_DOUBLES = 2048  # leaves that stay in the first-level cache while the queries go by

cdef struct Single:
    char unused

cdef struct Several:
    char unused

ctypedef fused width:
    Single
    Several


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


cdef inline uint32_t within_gates(
    norm* policy, const Metric* metric, const Search* search, const double* leaf, const vec* totals
) noexcept nogil:
    cdef vec gates[VECTORS]
    cdef vec label, room
    cdef const Goal* ceiling = search.goals + 1
    cdef uint32_t lanes = 0
    cdef int v
    for v in range(VECTORS):
        gates[v] = v_all(search.radius)
    while ceiling < search.goals + search.goal_count:
        for v in range(VECTORS):
            label = v_load(leaf + (metric.inputs + ceiling.column) * LEAF + v * LANES)
            room = v_max(v_sub(v_all(ceiling.gate), label), v_add(v_all(ceiling[1].gate), label))
            gates[v] = v_max(v_mul(room, v_all(ceiling.reach)), gates[v])
        ceiling += 2
    for v in range(VECTORS):
        lanes |= v_at_most(totals[v], powered(policy, gates[v])) << (v * LANES)
    return lanes


cdef void scan_chunk(
    norm* policy, width* how_many, const Metric* metric, Search* searches, const double* leaf,
    const double* end,
) noexcept nogil:
    cdef int q, v, queries = 1 if width is Single else QUERIES_PER_LOAD
    cdef Py_ssize_t j
    cdef vec totals[QUERIES_PER_LOAD][VECTORS]
    cdef vec gap
    cdef uint32_t passed[QUERIES_PER_LOAD]
    cdef uint32_t any_passed
    while leaf < end:
        for q in range(queries):
            for v in range(VECTORS):
                totals[q][v] = empty_sum(policy)
        for j in range(metric.inputs):
            for q in range(queries):
                for v in range(VECTORS):
                    gap = v_sub(v_all(searches[q].point[j]), v_load(leaf + j * LEAF + v * LANES))
                    totals[q][v] = accumulate(policy, totals[q][v], gap)
        any_passed = 0
        for q in range(queries):
            passed[q] = within_gates(policy, metric, searches + q, leaf, totals[q])
            any_passed |= passed[q]
        if any_passed:
            for q in range(queries):
                if not passed[q]:
                    continue
                if metric.norm == GENERAL:
                    visit_leaf(<General*>NULL, metric, searches + q, leaf, passed[q])
                else:
                    visit_leaf(policy, metric, searches + q, leaf, passed[q])
                set_gates(metric, searches + q)
        leaf += leaf_size(metric)


cdef void scan_with(
    norm* policy, const Metric* metric, const Segment* segment, Search* searches, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t size = leaf_size(metric), per_chunk = max(1, CHUNK_DOUBLES // size)
    cdef Py_ssize_t chunks = (segment.leaf_count + per_chunk - 1) // per_chunk
    # Taken in order, sorted samples would give a new leader in every leaf.
    cdef Py_ssize_t q, chunk = 0, step = scattering_step(chunks)
    cdef const double* first
    cdef const double* end
    for q in range(count):
        set_gates(metric, searches + q)
    for _ in range(chunks):
        first = segment.leaves + chunk * per_chunk * size
        end = segment.leaves + min((chunk + 1) * per_chunk, segment.leaf_count) * size
        for q in range(count // QUERIES_PER_LOAD):
            scan_chunk(policy, <Several*>NULL, metric, searches + q * QUERIES_PER_LOAD, first, end)
        for q in range(count - count % QUERIES_PER_LOAD, count):
            scan_chunk(policy, <Single*>NULL, metric, searches + q, first, end)
        chunk = (chunk + step) % chunks


cdef void scan(
    const Metric* metric, const Segment* segment, Search* searches, Py_ssize_t count
) noexcept nogil:
    if metric.screen == EUCLIDEAN:
        scan_with(<Euclidean*>NULL, metric, segment, searches, count)
    elif metric.screen == MANHATTAN:
        scan_with(<Manhattan*>NULL, metric, segment, searches, count)
    else:
        scan_with(<Chebyshev*>NULL, metric, segment, searches, count)
