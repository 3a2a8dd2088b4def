# A packet: sixteen neighbouring queries go through the tree together, one to a lane, in float32.
#
# Each goal keeps its best key, that sample's slot, and its second-best key. Only the best sample is
# then measured exactly. If its key lies under the others' by more than rounding, it has won; if
# not, the lane is left to an ordinary search.
#
# Coordinates are taken about the first query, labels about a sample near it, and keys are in units
# of length. With a rounding of (d + 8)·2⁻²³, the key of a sample at distance D from the query q,
# or a box's bound on it, is then off by less than rounding·(D + 2·|q| + 2·|key|).
# Distances are shortened to cover the first term, and the last test allows for the others.

cdef float FAR = 1e15  # up to here, squares stay in range


cdef inline void open_packet(const Metric* metric, Packet* packet) noexcept nogil:
    cdef double line[PACKET]
    cdef floats points, sizes = f_all(1e-12)  # covers what underflow can add to a distance
    cdef Leaders nobody
    cdef Py_ssize_t j, q
    nobody.best, nobody.second, nobody.slot = f_all(INFINITY), f_all(INFINITY), f_all(0)
    for j in range(metric.inputs):
        for q in range(PACKET):
            line[q] = packet.points[q][j]
        points = narrowed(v_load(line), v_load(line + LANES), line[0], packet.scale)
        f_store(packet.lines + j * PACKET, points)
        sizes = f_add(sizes, f_abs(points))
    f_store(packet.sizes, sizes)
    for j in range(packet.goal_count):
        keep_leaders(packet.standings + j, nobody)
    packet.rounding = (metric.inputs + 8) * FLT_EPSILON
    packet.first_slot = packet.home_count = 0


cdef inline void locate_leaders(
    const Metric* metric, const Segment* segments, const uint32_t* slots, bint one_segment,
    const double** samples,
) noexcept nogil:
    cdef const Segment* segment = segments
    cdef uint32_t slot, size = leaf_size(metric)
    cdef Py_ssize_t q
    if one_segment:  # this loop vectorises
        for q in range(PACKET):
            samples[q] = segments.leaves + <size_t>(slots[q] // LEAF) * size + slots[q] % LEAF
        return
    for q in range(PACKET):
        segment, slot = segments, slots[q]
        while slot >= segment.leaf_count * LEAF:
            slot, segment = slot - segment.leaf_count * LEAF, segment + 1
        samples[q] = segment.leaves + <size_t>(slot // LEAF) * size + slot % LEAF


cdef inline void measure_leaders(
    norm* policy, Metric metric, Py_ssize_t inputs, const Packet* packet, Py_ssize_t g,
    const double** samples, double* distances,
) noexcept nogil:
    cdef Goal goal = packet.goals[g]
    cdef Winner* winner = packet.winners + g
    cdef const double** sample = packet.samples + g
    cdef Py_ssize_t q, goals = packet.goal_count
    metric.inputs, metric.exponent = inputs, 1  # constants, for the compiler
    metric.norm = EUCLIDEAN if norm is Euclidean else MANHATTAN if norm is Manhattan else CHEBYSHEV
    for q in range(PACKET):
        winner[0], sample[0] = measured(&metric, packet.points[q], &goal, samples[q]), samples[q]
        distances[q] = winner.distance
        winner, sample = winner + goals, sample + goals


cdef inline uint32_t decide(
    norm* policy, const Metric* metric, const Segment* segments, bint one_segment, Packet* packet,
    Py_ssize_t g,
) noexcept nogil:
    """Measure one goal's best samples exactly, and return the lanes in which they have won."""
    cdef const Standing* standing = packet.standings + g
    cdef const double* samples[PACKET]
    cdef double distances[PACKET]
    cdef floats best, limit, others, terms
    locate_leaders(metric, segments, standing.slot, one_segment, samples)
    if metric.inputs == 1:
        measure_leaders(<Manhattan*>NULL, metric[0], 1, packet, g, samples, distances)
    elif metric.inputs == 2:
        measure_leaders(policy, metric[0], 2, packet, g, samples, distances)
    else:
        measure_leaders(policy, metric[0], metric.inputs, packet, g, samples, distances)
    best, limit = f_load(standing.best), f_load(standing.limit)
    others = f_min(f_load(standing.second), limit)
    # How far the best key can be too low, and the others too high.
    terms = f_add(
        f_add(narrowed(v_load(distances), v_load(distances + LANES), 0, packet.scale), f_abs(best)),
        f_fma(f_load(packet.sizes), f_all(2), f_abs(others)),
    )
    best = f_fma(terms, f_all(2 * packet.rounding), best)
    if g:  # the rounding of the exact keys themselves decides among near ties
        best = f_add(best, f_all(packet.channels[(g - 1) // 2].doubt))
    return f_at_most(best, others) & f_at_most(limit, f_all(FAR))


cdef uint32_t run_packet_with(
    norm* policy, const Metric* metric, const Segment* segments, Py_ssize_t count, Packet* packet
) noexcept nogil:
    cdef Channel* channel
    cdef uint32_t decided = 0xFFFF
    cdef Py_ssize_t at
    open_packet(metric, packet)
    if segments.leaf_count > FEW_LEAVES:
        find_homes(policy, metric, segments, packet, segments.height - 1, 0, 0xFFFF)
    else:
        packet.home_count = segments.leaf_count
        for at in range(segments.leaf_count):
            packet.homes[at] = at
    if packet.home_count == 0:  # the queries are too far apart for float32
        return 0
    for at in range(packet.goal_count // 2):
        channel = packet.channels + at
        channel.base = segments.leaves[
            packet.homes[0] * leaf_size(metric) + (metric.inputs + channel.column) * LEAF
        ]
    for at in range(packet.home_count):
        visit_with_packet(policy, metric, segments, packet, packet.homes[at], 0)
    for at in range(count):
        if packet.home_count < segments[at].leaf_count:
            sweep(policy, metric, segments + at, packet, segments[at].height - 1, 0)
        packet.first_slot += segments[at].leaf_count * LEAF
        packet.home_count = 0
    for at in range(packet.goal_count):
        decided &= decide(policy, metric, segments, count == 1, packet, at)
    return decided


cdef uint32_t run_packet(
    const Metric* metric, const Segment* segments, Py_ssize_t count, Packet* packet
) noexcept nogil:
    """Returns the lanes whose winners are found."""
    if metric.norm == EUCLIDEAN:
        return run_packet_with(<Euclidean*>NULL, metric, segments, count, packet)
    if metric.norm == MANHATTAN:
        return run_packet_with(<Manhattan*>NULL, metric, segments, count, packet)
    return run_packet_with(<Chebyshev*>NULL, metric, segments, count, packet)
