# A packet: sixteen neighbouring queries go through the tree together, one to a lane, in float32.
#
# Each goal keeps its best key, that sample's slot, and its second-best key. Only the best sample is
# then measured exactly. If its exact key lies under all that the others could have, it has won; if
# not, the lane is left to an ordinary search.
#
# Coordinates are taken about the first query, labels about a sample near it, and keys are in units
# of length. With a rounding of (d + 8)·2⁻²³, the key of a sample at distance D from the query q,
# or a box's bound on it, then comes out too high by less than rounding·(D + 2·|q| + 2·|key|).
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


cdef inline uint32_t measure_leaders(
    norm* policy, const Metric* given, const Segment* segments, Packet* packet, Py_ssize_t g
) noexcept nogil:
    """Measure one goal's best samples exactly, and return the lanes in which they have won."""
    cdef Metric metric = given[0]
    cdef Goal goal = packet.goals[g]
    cdef Channel channel = packet.channels[max(g - 1, 0) // 2]
    cdef const Standing* standing = packet.standings + g
    cdef const Segment* segment
    cdef const double* sample
    cdef Winner winner
    cdef float keys[PACKET]
    cdef double base = goal.sign * channel.base
    cdef Py_ssize_t q, slot, at = g
    cdef floats limit = f_load(standing.limit), others = f_min(f_load(standing.second), limit)
    metric.exponent = 1  # constants, for the compiler
    metric.norm = EUCLIDEAN if norm is Euclidean else MANHATTAN if norm is Manhattan else CHEBYSHEV
    for q in range(PACKET):
        segment, slot = segments, standing.slot[q]
        while slot >= segment.leaf_count * LEAF:
            slot, segment = slot - segment.leaf_count * LEAF, segment + 1
        sample = segment.leaves + <size_t>slot // LEAF * leaf_size(&metric) + <size_t>slot % LEAF
        winner = measured(&metric, packet.points[q], &goal, sample)
        packet.winners[at], packet.samples[at] = winner, sample
        keys[q] = <float>min(
            (winner.label - base) * channel.factor + winner.distance * packet.scale, <double>FAR
        )
        at += packet.goal_count
    # The doubt is the rounding of the exact keys themselves, which decides among near ties.
    others = f_sub(
        f_fma(f_add(f_load(packet.sizes), f_abs(others)), f_all(-2 * packet.rounding), others),
        f_all(channel.doubt if g else 0),
    )
    return f_at_most(f_load(keys), others) & f_at_most(limit, f_all(FAR / 2))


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
        decided &= measure_leaders(policy, metric, segments, packet, at)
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
