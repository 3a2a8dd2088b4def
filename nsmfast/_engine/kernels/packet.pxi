# A packet: sixteen neighbouring queries go through the tree together, one to a lane, in float32.
#
# Each goal keeps its best key, that sample's slot, and its second-best key. Only the best sample is
# then measured exactly. If its exact key lies under all that the others could have, it is the winner;
# if not, the lane is left to an ordinary search. So nothing before that last test can spoil a result.
#
# Coordinates are taken about the first query, labels about a sample near it, and keys are in units of
# length. With u = 2⁻²⁴, the key of a sample at distance D from the query q then comes out too high by
# less than (d + 8)·u·D + 2·u·(|q| + |key|). Distances are shortened to cover the first term.

cdef enum:
    AT_ONCE = 4  # samples whose distances are summed together
    ROOMY = 32  # a limit lies this many roundings above the best key, so that its exact one fits under

cdef float FAR = 1e15  # up to here, squares stay in range


cdef inline floats narrowed(vec first, vec second, double centre, double scale) noexcept nogil:
    return f_join(
        v_mul(v_sub(first, v_all(centre)), v_all(scale)),
        v_mul(v_sub(second, v_all(centre)), v_all(scale)),
    )


cdef inline void narrow_line(
    const double* line, double centre, double scale, float* target
) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(LEAF // PACKET):
        f_store(target, narrowed(v_load(line), v_load(line + LANES), centre, scale))
        line, target = line + PACKET, target + PACKET


cdef inline floats f_accumulate(norm* policy, floats total, floats gap) noexcept nogil:
    if norm is Manhattan:
        return f_add(total, f_abs(gap))
    elif norm is Euclidean:
        return f_fma(gap, gap, total)
    else:
        return f_max(total, f_abs(gap))


cdef inline uint32_t within(norm* policy, floats total, floats reach, float widening) noexcept nogil:
    reach = f_mul(reach, f_all(widening))
    return f_at_most(total, f_mul(reach, reach) if norm is Euclidean else reach)


cdef inline void set_packet_limits(Packet* packet) noexcept nogil:
    cdef floats best, span = f_add(f_load(packet.sizes), f_load(packet.standings[0].best))
    cdef Py_ssize_t g
    for g in range(packet.goal_count):
        best = f_load(packet.standings[g].best)
        f_store(
            packet.standings[g].limit,
            f_fma(f_add(span, f_abs(best)), f_all(ROOMY * packet.rounding), best),
        )


cdef inline void narrow_leaf(const Metric* metric, Packet* packet, const double* leaf) noexcept nogil:
    cdef const double* centre = packet.points[0]
    cdef const Channel* channel
    cdef float* target = packet.leaf
    cdef double scale = packet.scale
    cdef Py_ssize_t j
    for j in range(metric.inputs):
        narrow_line(leaf + j * LEAF, centre[j], scale, target + j * PADDED_LEAF)
    for j in range(packet.goal_count // 2):
        channel = packet.channels + j
        narrow_line(
            leaf + (metric.inputs + channel.column) * LEAF, channel.base, channel.factor,
            target + (metric.inputs + j) * PADDED_LEAF,
        )


cdef inline uint32_t samples_that_matter(
    norm* policy, Py_ssize_t inputs, Packet* packet, uint64_t lanes
) noexcept nogil:
    """A bit for each sample of the leaf that is within a limit of one of these lanes."""
    cdef floats totals[2]
    cdef floats reaches[2]
    cdef floats labels
    cdef const Standing* pair
    cdef const float* line
    cdef uint32_t samples = 0
    cdef Py_ssize_t q, j, half
    while lanes:
        q, line = pop_lowest(&lanes), packet.leaf
        packet.effort.lanes += 1
        for half in range(2):
            totals[half], reaches[half] = f_all(0), f_all(packet.standings[0].limit[q])
        for j in range(inputs):
            for half in range(2):
                totals[half] = f_accumulate(
                    policy, totals[half],
                    f_sub(f_load(line + half * PACKET), f_all(packet.lines[j * PACKET + q])),
                )
            line += PADDED_LEAF
        for j in range(packet.goal_count // 2):
            pair = packet.standings + 1 + 2 * j
            for half in range(2):
                labels = f_load(line + half * PACKET)
                reaches[half] = f_max(
                    f_max(
                        f_sub(f_all(pair[0].limit[q]), labels),
                        f_add(f_all(pair[1].limit[q]), labels),
                    ),
                    reaches[half],
                )
            line += PADDED_LEAF
        for half in range(2):
            samples |= within(policy, totals[half], reaches[half], 1 + packet.rounding) << 16 * half
    return samples


cdef struct Leaders:  # a Standing in registers
    floats best, second, slot


cdef inline Leaders leaders_in(const Standing* standing) noexcept nogil:
    cdef Leaders leaders
    leaders.best, leaders.second = f_load(standing.best), f_load(standing.second)
    leaders.slot = f_load(<float*>standing.slot)
    return leaders


cdef inline void keep_leaders(Standing* standing, Leaders leaders) noexcept nogil:
    f_store(standing.best, leaders.best)
    f_store(standing.second, leaders.second)
    f_store(<float*>standing.slot, leaders.slot)


cdef inline Leaders challenged(Leaders old, floats key, floats slot) noexcept nogil:
    old.slot = f_pick(old.best, key, old.slot, slot)
    old.second = f_min(old.second, f_max(old.best, key))
    old.best = f_min(old.best, key)
    return old


cdef inline void enter_samples(
    norm* policy, const Metric* metric, Packet* packet, const double* leaf, uint32_t first_slot,
    uint64_t samples,
) noexcept nogil:
    """Let some samples of the narrowed leaf challenge the leaders of all lanes."""
    cdef floats distances[LEAF]
    cdef floats totals[AT_ONCE]
    cdef Py_ssize_t listed[LEAF + AT_ONCE]
    cdef floats points, slot, label
    cdef Leaders ceiling, floor, nearest = leaders_in(packet.standings)
    cdef const float* line
    cdef float row
    cdef Py_ssize_t at, group, j, count = 0
    while samples:
        listed[count], count = pop_lowest(&samples), count + 1
    packet.effort.samples += count
    for at in range(AT_ONCE):
        listed[count + at] = LEAF  # the padding, which is never read again
    for group in range(groups_of(AT_ONCE, count)):
        line = packet.leaf
        for at in range(AT_ONCE):
            totals[at] = f_all(0)
        for j in range(metric.inputs):
            points = f_load(packet.lines + j * PACKET)
            for at in range(AT_ONCE):
                totals[at] = f_accumulate(
                    policy, totals[at], f_sub(points, f_all(line[listed[group * AT_ONCE + at]]))
                )
            line += PADDED_LEAF
        for at in range(AT_ONCE):
            distances[group * AT_ONCE + at] = f_mul(
                f_sqrt(totals[at]) if norm is Euclidean else totals[at], f_all(1 - packet.rounding)
            )
    for at in range(count if packet.holds_out else 0):
        row = <float>leaf[(metric.inputs + metric.outputs) * LEAF + listed[at]]
        distances[at] = f_pick(
            f_max(
                f_sub(f_load(packet.first_held_out), f_all(row)),
                f_sub(f_all(row), f_load(packet.last_held_out)),
            ),
            f_all(0), f_all(INFINITY), distances[at],
        )
    for j in range(packet.goal_count // 2):
        line = packet.leaf + (metric.inputs + j) * PADDED_LEAF
        ceiling = leaders_in(packet.standings + 1 + 2 * j)
        floor = leaders_in(packet.standings + 2 + 2 * j)
        for at in range(count):
            slot, label = f_bits(first_slot + listed[at]), f_all(line[listed[at]])
            ceiling = challenged(ceiling, f_add(distances[at], label), slot)
            floor = challenged(floor, f_sub(distances[at], label), slot)
            if j == 0:
                nearest = challenged(nearest, distances[at], slot)
        keep_leaders(packet.standings + 1 + 2 * j, ceiling)
        keep_leaders(packet.standings + 2 + 2 * j, floor)
    keep_leaders(packet.standings, nearest)
    set_packet_limits(packet)


cdef void visit_with_packet(
    norm* policy, const Metric* metric, const Segment* segment, Packet* packet, Py_ssize_t index,
    uint32_t lanes,
) noexcept nogil:
    """With no lanes named, every sample of the leaf is entered."""
    cdef const double* leaf = segment.leaves + index * leaf_size(metric)
    cdef uint64_t samples = (<uint64_t>1 << min(segment.size - index * LEAF, <Py_ssize_t>LEAF)) - 1
    packet.effort.leaves += 1
    narrow_leaf(metric, packet, leaf)
    if lanes:
        samples &= samples_that_matter(policy, metric.inputs, packet, lanes)
    if samples:
        enter_samples(policy, metric, packet, leaf, packet.first_slot + index * LEAF, samples)


cdef inline void box_totals(
    norm* policy, Py_ssize_t inputs, Packet* packet, const double* node, floats* totals
) noexcept nogil:
    """For each child, the lanes' distances to its box, before the root."""
    cdef float ends[PACKET]
    cdef floats points, nearest
    cdef Py_ssize_t j, child
    packet.effort.nodes += 1
    for child in range(LANES):
        totals[child] = f_all(0)
    for j in range(inputs):
        points = f_load(packet.lines + j * PACKET)
        f_store(ends, narrowed(
            v_load(node + j * LANES), v_load(node + (inputs + j) * LANES), packet.points[0][j],
            packet.scale,
        ))
        for child in range(LANES):
            nearest = f_min(f_max(points, f_all(ends[child])), f_all(ends[LANES + child]))
            totals[child] = f_accumulate(policy, totals[child], f_sub(nearest, points))


cdef inline Py_ssize_t children_of(
    const Segment* segment, Py_ssize_t level, Py_ssize_t index
) noexcept nogil:
    return min(<Py_ssize_t>LANES, (segment.leaf_count - 1 >> 3 * level) + 1 - index * LANES)


cdef void find_homes(
    norm* policy, const Metric* metric, const Segment* segment, Packet* packet, Py_ssize_t level,
    Py_ssize_t index, uint32_t lanes,
) noexcept nogil:
    """List the leaves that these lanes reach, if each always takes its nearest child."""
    cdef floats totals[LANES]
    cdef uint32_t takers[LANES]
    cdef floats least = f_all(INFINITY)
    cdef uint64_t taken = 0
    cdef Py_ssize_t child, children = children_of(segment, level, index)
    box_totals(
        policy, metric.inputs, packet, segment.levels[level] + index * node_size(metric), totals
    )
    for child in range(children):
        least = f_min(least, totals[child])
    for child in range(children):
        takers[child] = f_at_most(totals[child], least) & lanes
        lanes ^= takers[child]
        taken |= (takers[child] != 0) << child
    while taken:
        child = pop_lowest(&taken)
        if level:
            find_homes(
                policy, metric, segment, packet, level - 1, index * LANES + child, takers[child]
            )
        else:
            packet.homes[packet.home_count] = index * LANES + child
            packet.home_count += 1


cdef void sweep(
    norm* policy, const Metric* metric, const Segment* segment, Packet* packet, Py_ssize_t level,
    Py_ssize_t index,
) noexcept nogil:
    """Visit, from left to right, every leaf that some lane wants, other than the homes."""
    cdef const double* node = segment.levels[level] + index * node_size(metric)
    cdef const double* labels
    cdef const Channel* channel
    cdef floats totals[LANES]
    cdef floats reaches[LANES]
    cdef floats ceiling, floor
    cdef float ends[PACKET]
    cdef uint32_t takers[LANES]
    cdef uint64_t taken = 0
    cdef Py_ssize_t j, child
    box_totals(policy, metric.inputs, packet, node, totals)
    for child in range(LANES):
        reaches[child] = f_load(packet.standings[0].limit)
    for j in range(packet.goal_count // 2):
        channel = packet.channels + j
        labels = node + label_lines(metric, channel.column)
        f_store(ends, narrowed(v_load(labels), v_load(labels + LANES), channel.base, channel.factor))
        ceiling = f_load(packet.standings[1 + 2 * j].limit)
        floor = f_load(packet.standings[2 + 2 * j].limit)
        for child in range(LANES):
            reaches[child] = f_max(
                f_max(f_sub(ceiling, f_all(ends[child])), f_add(floor, f_all(ends[LANES + child]))),
                reaches[child],
            )
    for child in range(LANES):
        takers[child] = within(policy, totals[child], reaches[child], 1 + packet.rounding)
        taken |= (takers[child] != 0) << child
    taken &= (1 << children_of(segment, level, index)) - 1
    for j in range(packet.home_count if level == 0 else 0):
        taken &= ~(<uint64_t>(packet.homes[j] >> 3 == index) << (packet.homes[j] & LANES - 1))
    while taken:
        child = pop_lowest(&taken)
        if level:
            sweep(policy, metric, segment, packet, level - 1, index * LANES + child)
        else:
            visit_with_packet(policy, metric, segment, packet, index * LANES + child, takers[child])


cdef inline void open_packet(const Metric* metric, Packet* packet) noexcept nogil:
    cdef double line[PACKET]
    cdef floats points, sizes = f_all(1e-18)  # covers what underflow can add to a distance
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
        f_fma(f_add(f_load(packet.sizes), f_abs(others)), f_all(-4 * FLT_EPSILON), others),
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
