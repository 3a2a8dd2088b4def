# What a packet does at a leaf. packet.pxi has the idea.

cdef enum:
    AT_ONCE = 4  # samples whose distances are summed together
    ROOMY = 32  # roundings from the best key to the limit, under which its exact key must fit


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


cdef inline uint32_t within(
    norm* policy, floats total, floats reach, float widening
) noexcept nogil:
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


cdef inline void narrow_leaf(
    const Metric* metric, Packet* packet, const double* leaf
) noexcept nogil:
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
