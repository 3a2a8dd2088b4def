# The tree search: nearest child first, for as long as some goal could gain from a child.
#
# One search is a chain of dependent steps and unpredictable branches. So a tile of searches moves
# in rounds: each picks its next child without a branch, and then the nodes and the leaves that were
# picked are opened in two straight loops, whose iterations the processor can overlap.
#
# For each level on its path a search keeps a frame: a Choice, then the children's distances, then
# their bounds for each goal.

cdef struct Choice:
    uint64_t nearer  # byte i marks the children that come no later than child i
    uint32_t untaken


# The usual search has three goals. Compiled for that number, its loops unroll and it gains a tenth.
cdef struct ThreeGoals:
    char unused

cdef struct AnyGoals:
    char unused

ctypedef fused quest:
    ThreeGoals
    AnyGoals


cdef inline double* frame_of(const Search* search, Py_ssize_t goals) noexcept nogil:
    return search.frames + search.level * frame_size(goals)


cdef inline const double* node_of(
    const Metric* metric, const Segment* segment, const Search* search
) noexcept nogil:
    return segment.levels[search.level] + search.index * node_size(metric)


cdef inline void open_node(
    norm* policy, const Metric* metric, const Segment* segment, Search* search, Py_ssize_t goals
) noexcept nogil:
    cdef const double* node = node_of(metric, segment, search)
    cdef double* frame = frame_of(search, goals)
    cdef vec sums = box_sums(policy, metric, search.point, node)
    cdef vec distances = rooted(policy, sums), order = visiting_order(metric, node, sums)
    cdef Choice* choice = <Choice*>frame
    cdef double* bounds = frame + 2 * LANES
    cdef Py_ssize_t g, lane
    v_store(bounds, order)
    for lane in range(LANES):
        (<uint8_t*>&choice.nearer)[lane] = v_at_most(order, v_all(bounds[lane]))
    choice.untaken = v_at_most(order, v_all(DBL_MAX))
    if metric.exponent != 1:
        distances = raised(distances, metric.exponent)
    v_store(frame + LANES, distances)
    v_store(bounds, v_fma(distances, v_all(search.goals.slope), v_all(search.goals.tolerance)))
    for g in range(1, goals, 2):
        bound_channel(metric, search, search.goals + g, node, distances, bounds + g * LANES)


cdef inline Py_ssize_t take_next_child(Search* search, Py_ssize_t goals) noexcept nogil:
    """The nearest child that is still wanted, or LANES if there is none."""
    cdef Choice* choice = <Choice*>frame_of(search, goals)
    cdef const double* bounds = frame_of(search, goals) + 2 * LANES
    cdef uint64_t every_byte = 0x0101010101010101ULL, wanted = 0, others
    cdef Py_ssize_t g, lane
    for g in range(goals):
        wanted |= v_at_most(v_load(bounds + g * LANES), v_all(search.goals[g].limit))
    wanted &= choice.untaken
    # Only the nearest wanted child has nothing but itself in its byte. Find that zero byte.
    others = (choice.nearer & wanted * every_byte) ^ 0x8040201008040201ULL
    others = (others - every_byte) & ~others & (every_byte << 7)
    lane = (lowest_bit(others | <uint64_t>1 << 63) >> 3) + (wanted == 0)
    choice.untaken = wanted & ~(1 << lane)
    return lane


cdef void descend_with(
    norm* policy, quest* kind, const Metric* metric, const Segment* segment, Search* searches,
    Py_ssize_t count,
) noexcept nogil:
    cdef Py_ssize_t goals = 3 if quest is ThreeGoals else searches.goal_count
    # Sets of searches are bits, which is faster than compacting lists of them in every round.
    cdef uint64_t active = ~<uint64_t>0 >> 64 - count, at_node = active, at_leaf = 0, rest
    cdef const double* leaves[TILE]
    cdef Py_ssize_t lanes[TILE]
    cdef Search* search
    cdef Py_ssize_t q, child
    cdef uint64_t exhausted, entered, goes_down
    for q in range(count):
        searches[q].level, searches[q].index = segment.height - 1, 0
        leaves[q] = segment.leaves
        set_gates(metric, searches + q, goals)
    if segment.leaf_count == 1:  # there is nothing to choose
        at_leaf, active, at_node = active, 0, 0
    while active | at_leaf:
        while at_node:
            open_node(policy, metric, segment, searches + pop_lowest(&at_node), goals)
        rest = 0
        while at_leaf:
            q = pop_lowest(&at_leaf)
            rest |= <uint64_t>(screen(policy, metric, searches + q, goals, leaves[q]) != 0) << q
        at_leaf = rest
        while rest:
            q = pop_lowest(&rest)
            visit_leaf(policy, metric, searches + q, goals, leaves[q])
        while at_leaf:
            set_gates(metric, searches + pop_lowest(&at_leaf), goals)
        rest = active
        while rest:
            q = pop_lowest(&rest)
            lanes[q] = take_next_child(searches + q, goals)
        rest = active
        while rest:
            q = pop_lowest(&rest)
            search = searches + q
            entered = lanes[q] < LANES
            if search.tied:
                entered = entered and wins_a_tie(
                    metric, search, node_of(metric, segment, search) + lanes[q],
                    frame_of(search, goals) + lanes[q],
                )
            child = search.index * LANES + lanes[q]
            goes_down = entered & (search.level > 0)
            exhausted = ((<Choice*>frame_of(search, goals)).untaken == 0) & (1 - goes_down)
            leaves[q] = segment.leaves + child * leaf_size(metric)
            at_leaf |= (entered - goes_down) << q
            at_node |= goes_down << q
            search.index = (search.index >> 3 * exhausted) + goes_down * (child - search.index)
            search.level += exhausted - goes_down
            search.steps += entered
            active ^= <uint64_t>(search.level == segment.height) << q


cdef void descend(
    const Metric* metric, const Segment* segment, Search* searches, Py_ssize_t count
) noexcept nogil:
    """Take up to TILE searches through the tree."""
    if metric.norm == EUCLIDEAN and searches.goal_count == 3:
        descend_with(<Euclidean*>NULL, <ThreeGoals*>NULL, metric, segment, searches, count)
    elif metric.norm == EUCLIDEAN:
        descend_with(<Euclidean*>NULL, <AnyGoals*>NULL, metric, segment, searches, count)
    elif metric.norm == MANHATTAN:
        descend_with(<Manhattan*>NULL, <AnyGoals*>NULL, metric, segment, searches, count)
    elif metric.norm == CHEBYSHEV:
        descend_with(<Chebyshev*>NULL, <AnyGoals*>NULL, metric, segment, searches, count)
    else:
        descend_with(<General*>NULL, <AnyGoals*>NULL, metric, segment, searches, count)
