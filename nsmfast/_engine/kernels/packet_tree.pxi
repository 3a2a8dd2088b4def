# A packet's way through the tree: first to each lane's own leaf, then to all others that matter.

cdef enum:
    CACHED_DOUBLES = 1 << 21


cdef inline void box_totals(
    norm* policy, Py_ssize_t inputs, Packet* packet, const double* node, floats* totals
) noexcept nogil:
    """For each child, the lanes' distances to its box, before the root."""
    cdef float* ends = packet.node
    cdef floats points, nearest
    cdef Py_ssize_t j, child
    packet.effort.nodes += 1
    for j in range(inputs):
        f_store(ends + j * PACKET, narrowed(
            v_load(node + j * LANES), v_load(node + (inputs + j) * LANES), packet.points[0][j],
            packet.scale,
        ))
    for child in range(LANES):
        totals[child] = f_all(FLT_MIN)  # for 0, compilers would call a slow memset
    for j in range(inputs):
        points = f_load(packet.lines + j * PACKET)
        for child in range(LANES):
            nearest = f_min(f_max(points, f_all(ends[child])), f_all(ends[LANES + child]))
            totals[child] = f_accumulate(policy, totals[child], f_sub(nearest, points))
        ends += PACKET


cdef inline Py_ssize_t children_of(
    const Segment* segment, Py_ssize_t level, Py_ssize_t index
) noexcept nogil:
    return min(<Py_ssize_t>LANES, (segment.leaf_count - 1 >> 3 * level) + 1 - index * LANES)


cdef inline void fetch_leaf(
    const Metric* metric, const Segment* segment, Py_ssize_t index
) noexcept nogil:
    """Start a leaf on its way from memory, if the cache cannot hold them all."""
    cdef Py_ssize_t line, size = leaf_size(metric)
    for line in range(size // LANES if segment.leaf_count * size > CACHED_DOUBLES else 0):
        prefetch(segment.leaves + index * size + line * LANES)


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
            fetch_leaf(metric, segment, index * LANES + child)


cdef inline void narrow_planes(
    const Metric* metric, const Packet* packet, const Channel* channel, const double* node,
    float* target,
) noexcept nogil:
    """Write the children's planes as lines of PACKET: the least and the greatest value at the first
    query, then what L has to spare over the steepness, then each gradient."""
    cdef const double* lines = node + label_lines(metric, channel.column)
    cdef double to_share = channel.factor / packet.scale
    cdef vec gradient, low, high, value = v_load(lines + LEAST_LABEL * LANES)
    cdef vec spare = v_fma(
        v_load(lines + STEEPNESS * LANES), v_all(-to_share), v_all(1 - 4 * packet.rounding)
    )
    cdef Py_ssize_t j
    value = v_sub(value, v_all(channel.base))
    for j in range(metric.inputs):
        gradient = v_load(lines + (GRADIENT + j) * LANES)
        value = v_fma(gradient, v_sub(v_all(packet.points[0][j]), v_load(node + j * LANES)), value)
        gradient = v_min(v_max(v_mul(gradient, v_all(to_share)), v_all(-1)), v_all(1))
        v_store_floats(target + (2 + j) * PACKET, gradient)
    low = v_mul(v_add(value, v_load(lines + LEAST_RESIDUAL * LANES)), v_all(channel.factor))
    high = v_mul(v_add(value, v_load(lines + GREATEST_RESIDUAL * LANES)), v_all(channel.factor))
    # A plane that is steeper than L rules nothing out.
    v_store_floats(target, v_pick(v_all(0), spare, low, v_all(-INFINITY)))
    v_store_floats(target + LANES, v_pick(v_all(0), spare, high, v_all(INFINITY)))
    v_store_floats(target + PACKET, v_max(spare, v_all(0)))


cdef inline uint32_t lanes_that_want(
    const Metric* metric, const Packet* packet, Py_ssize_t child, floats distance
) noexcept nogil:
    """By a child's narrowed planes; node.pxi has the argument."""
    cdef const float* planes = packet.node + child
    cdef const Standing* pair = packet.standings + 1
    cdef uint32_t lanes = f_at_most(distance, f_load(packet.standings[0].limit))
    cdef floats value, gain
    cdef Py_ssize_t j
    for _ in range(packet.goal_count // 2):
        value, gain = f_all(0), f_mul(distance, f_all(planes[PACKET]))
        for j in range(metric.inputs):
            value = f_fma(f_load(packet.lines + j * PACKET), f_all(planes[(2 + j) * PACKET]), value)
        lanes |= f_at_most(f_add(f_add(gain, f_all(planes[0])), value), f_load(pair[0].limit))
        lanes |= f_at_most(f_sub(f_sub(gain, f_all(planes[LANES])), value), f_load(pair[1].limit))
        planes, pair = planes + (2 + metric.inputs) * PACKET, pair + 2
    return lanes


cdef inline uint64_t wanted_children(
    norm* policy, const Metric* metric, Packet* packet, const double* node, uint64_t children,
    uint32_t* takers,
) noexcept nogil:
    """Those of some children that a lane wants, with the lanes that want each."""
    cdef const double* labels
    cdef const Channel* channel
    cdef floats totals[LANES]
    cdef floats reaches[LANES]
    cdef floats ceiling, floor, distance
    cdef float* ends = packet.node
    cdef uint64_t near = 0
    cdef Py_ssize_t j, child
    box_totals(policy, metric.inputs, packet, node, totals)
    for j in range(packet.goal_count // 2):
        channel = packet.channels + j
        labels = node + label_lines(metric, channel.column)
        f_store(
            ends + j * PACKET,
            narrowed(v_load(labels), v_load(labels + LANES), channel.base, channel.factor),
        )
    for child in range(LANES):
        reaches[child] = f_load(packet.standings[0].limit)
    for j in range(packet.goal_count // 2):
        ceiling = f_load(packet.standings[1 + 2 * j].limit)
        floor = f_load(packet.standings[2 + 2 * j].limit)
        for child in range(LANES):
            reaches[child] = f_max(
                f_max(f_sub(ceiling, f_all(ends[child])), f_add(floor, f_all(ends[LANES + child]))),
                reaches[child],
            )
        ends += PACKET
    for child in range(LANES):
        takers[child] = within(policy, totals[child], reaches[child], 1 + packet.rounding)
        near |= (takers[child] != 0) << child
    near, children = near & children, 0
    for j in range(packet.goal_count // 2 if near else 0):
        ends = packet.node + j * (2 + metric.inputs) * PACKET
        narrow_planes(metric, packet, packet.channels + j, node, ends)
    while near:
        child = pop_lowest(&near)
        distance = f_sqrt(totals[child]) if norm is Euclidean else totals[child]
        takers[child] &= lanes_that_want(metric, packet, child, distance)
        children |= (takers[child] != 0) << child
    return children


cdef void sweep(
    norm* policy, const Metric* metric, const Segment* segment, Packet* packet, Py_ssize_t level,
    Py_ssize_t index,
) noexcept nogil:
    """Visit, from left to right, every leaf that some lane wants, other than the homes."""
    cdef const double* node = segment.levels[level] + index * node_size(metric)
    cdef uint64_t children = (1 << children_of(segment, level, index)) - 1
    cdef uint32_t takers[LANES]
    cdef Py_ssize_t at, child
    for at in range(packet.home_count if level == 0 else 0):
        children &= ~(<uint64_t>(packet.homes[at] >> 3 == index) << (packet.homes[at] & LANES - 1))
    children = wanted_children(policy, metric, packet, node, children, takers)
    cdef uint64_t leaves = children if level == 0 else 0
    while leaves:
        fetch_leaf(metric, segment, index * LANES + pop_lowest(&leaves))
    while children:
        child = pop_lowest(&children)
        if level:
            sweep(policy, metric, segment, packet, level - 1, index * LANES + child)
        else:
            visit_with_packet(policy, metric, segment, packet, index * LANES + child, takers[child])
