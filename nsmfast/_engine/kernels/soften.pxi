# Adds a leaf's samples to the soft minima of a smoothed model.
#
# Here vector code decides a result, so it fuses nothing, and every instruction set rounds alike.
# Each term is cut into two parts on fixed grids, whose sums are exact. So the order of the samples
# does not matter, and neither does visiting one whose term is below the finer grid.

cdef double COARSE = 1.5 * 2.0 ** (52 - SOFT_BITS // 2)  # adding this rounds to the grid
cdef double FINE = 1.5 * 2.0 ** (52 - SOFT_BITS)


cdef inline void add_exactly(double* sums, vec terms) noexcept nogil:
    """Add to a line of coarse sums, and to the line of fine ones after it."""
    cdef vec coarse = v_sub(v_add(terms, v_all(COARSE)), v_all(COARSE))
    cdef vec fine = v_sub(v_add(v_sub(terms, coarse), v_all(FINE)), v_all(FINE))
    v_store(sums, v_add(v_load(sums), coarse))
    v_store(sums + LANES, v_add(v_load(sums + LANES), fine))


cdef inline void soft_distances(
    norm* policy, const Metric* metric, const Search* search, const double* leaf, double radius,
    double* distances,
) noexcept nogil:
    cdef Py_ssize_t j, v, lane
    cdef vec gap, total
    if is_round(metric) and metric.exponent == 1 and search.moderate and radius > 10 / MODERATE:
        for v in range(VECTORS):  # round_length, step for step
            total = v_all(radius * radius)
            for j in range(metric.inputs):
                gap = v_sub(v_all(search.point[j]), v_load(leaf + j * LEAF + v * LANES))
                total = v_add(total, v_mul(gap, gap))
            v_store(distances + v * LANES, v_sqrt(total))
        return
    cdef uint32_t wanted = screen(policy, metric, search, search.goal_count, leaf)
    for lane in range(LEAF):
        distances[lane] = NAN
        if wanted >> lane & 1:
            distances[lane] = with_exponent(
                metric, soft_length(metric, search.point, leaf + lane, radius, NULL)
            )


cdef void add_slopes(
    const Metric* metric, const Search* search, SoftSum* soft, const double* first, vec terms,
    uint64_t lanes,
) noexcept nogil:
    """Add the gradients of eight samples' distances, each times its term."""
    cdef double weights[LANES]
    cdef double* slopes = soft.slopes + 2 * LANES * metric.inputs
    cdef double* lines = slopes + metric.inputs
    cdef double length
    cdef Py_ssize_t j, lane
    v_store(weights, terms)
    for j in range(metric.inputs):
        v_store(lines + j * LANES, v_all(0))
    while lanes:
        lane = pop_lowest(&lanes)
        length = soft_length(metric, search.point, first + lane, soft.radius, slopes)
        if metric.exponent != 1:
            weights[lane] *= pow(length / soft.length, metric.exponent - 1)
        for j in range(metric.inputs):
            lines[j * LANES + lane] = weights[lane] * slopes[j]
    for j in range(metric.inputs):
        add_exactly(soft.slopes + 2 * LANES * j, v_load(lines + j * LANES))


cdef void soften_leaf(
    norm* policy, const Metric* metric, Search* search, const double* leaf
) noexcept nogil:
    cdef double distances[LEAF]
    cdef const Goal* goal
    cdef const double* labels
    cdef SoftSum* soft
    cdef Py_ssize_t g, v
    cdef vec nearer, lead, terms
    cdef uint32_t counted
    for g in range(1, search.goal_count):
        goal, soft = search.goals + g, search.soft + g
        labels = leaf + (metric.inputs + goal.column) * LEAF
        if g == 1 or soft.radius != (soft - 1).radius:
            soft_distances(policy, metric, search, leaf, soft.radius, distances)
        for v in range(VECTORS):
            # By differences from the winner, in which a loose L cannot swamp the labels.
            nearer = v_sub(v_all(soft.distance), v_load(distances + v * LANES))
            lead = v_add(
                v_sub(v_all(soft.label), v_mul(v_all(goal.sign), v_load(labels + v * LANES))),
                v_mul(v_all(goal.lipschitz), nearer),
            )
            lead = v_mul(lead, v_all(soft.sharpness))
            counted = v_at_most(v_all(-SOFT_BITS - 2), lead)
            if not counted:
                continue
            # Only rounding can put a sample further ahead of the winner than one unit.
            lead = v_min(v_max(lead, v_all(-2 * SOFT_BITS)), v_all(1 / M_LN2))
            terms = exponential(lead, False)
            add_exactly(soft.terms, terms)
            if soft.slopes:
                add_slopes(metric, search, soft, leaf + v * LANES, terms, counted)
