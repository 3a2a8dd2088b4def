# The way that searches go through an index: by scan, by tree, or by whichever proves faster.

cdef enum Method:
    AUTO, SCAN, TREE

METHODS = ("auto", "scan", "tree")

cdef enum:
    TRIALS = 8  # searches that tell what a tree costs

cdef struct Plan:
    const Samples* samples
    const Goal* goals  # what every search starts from
    Py_ssize_t goal_count
    size_t state_size  # the bytes that each search gets for its collection
    Method method
    double steps  # that a search through the tree is expected to take

cdef struct Found:  # all that is known of one query under one metric, after its search
    const Winner* winners
    const double** samples  # where each winner lies in its leaf
    const double* x
    const double* point  # x in the metric's coordinates
    Py_ssize_t metric, query
    char* room  # for the finish to work in

# What a thread has learned, under AUTO, of how the tree does on its queries.
cdef struct Navigator:
    bint started
    double credit  # what the tree has lately saved, in scans
    Py_ssize_t scans_due  # searches to scan before the tree is tried again


# Times are rough nanoseconds, fitted to benchmarks. They choose a route and never change a result.
cdef double tree_time(const Plan* plan, double steps, bint alone) noexcept nogil:
    cdef const Metric* metric = &plan.samples.metric
    cdef double step = 12 + 5 * plan.goal_count + 4.2 * metric.inputs
    return steps * step * (0.5 + 0.5 * kernels.slowness) * (1.15 if alone else 1)


cdef double scan_time(const Plan* plan, bint alone) noexcept nogil:
    cdef const Metric* metric = &plan.samples.metric
    cdef double sifted = 0.8 if metric.screen == EUCLIDEAN else 1.2
    cdef double leaf = 2 + metric.inputs * (2.6 if alone else sifted)
    return leaf * kernels.slowness * groups_of(LEAF, plan.samples.size) + tree_time(plan, 12, alone)


cdef inline Method first_choice(const Plan* plan, bint alone) noexcept nogil:
    if plan.method != AUTO:
        return plan.method
    return TREE if tree_time(plan, plan.steps, alone) < scan_time(plan, alone) else SCAN


cdef double expected_time(const Plan* plan, bint alone) noexcept nogil:
    if first_choice(plan, alone) == TREE:
        return tree_time(plan, plan.steps, alone)
    return scan_time(plan, alone)


cdef Py_ssize_t tile_size(const Plan* plan, Py_ssize_t searches, int threads) noexcept nogil:
    """Few enough searches that all threads get some, and that Ctrl-C is heard soon."""
    cdef double worst = tree_time(plan, groups_of(LEAF, plan.samples.size), False)
    if plan.samples.metric.norm == GENERAL:
        worst *= 8
    return <Py_ssize_t>max(1.0, min(<double>TILE, 2.5e8 / worst, <double>searches / threads))


# Scratch memory holds a Navigator, zero at first, then the searches, the scan's sieve, and each
# search's own room.
cdef inline Search* searches_in(char* scratch) noexcept nogil:
    return <Search*>(scratch + sizeof(Navigator))


cdef inline size_t sieve_offset(Py_ssize_t count) noexcept nogil:
    return whole_lines(sizeof(Navigator) + count * sizeof(Search))


cdef inline size_t scratch_size(
    const Plan* plan, Py_ssize_t count, Py_ssize_t rooms
) noexcept nogil:
    cdef size_t sieve = sieve_size(&plan.samples.metric) if count >= FEWEST_SIFTED else 0
    cdef size_t room = plan.samples.height * frame_size(plan.goal_count) * sizeof(double)
    room += plan.goal_count * sizeof(Goal) + plan.state_size
    return sieve_offset(count) + whole_lines(sieve) + rooms * whole_lines(room)


cdef inline Search* open_search(
    const Plan* plan, char* scratch, Py_ssize_t count, Py_ssize_t q
) noexcept nogil:
    """Set up search q of count, all but its point."""
    cdef Search* search = searches_in(scratch) + q
    search.frames = <double*>(scratch + scratch_size(plan, count, q))
    search.goals = <Goal*>(search.frames + plan.samples.height * frame_size(plan.goal_count))
    search.goal_count, search.collection = plan.goal_count, search.goals + plan.goal_count
    search.collect, search.held_out, search.soft = NULL, NULL, NULL
    search.boost, search.tied, search.steps = 1, False, 0
    memcpy(search.goals, plan.goals, plan.goal_count * sizeof(Goal))
    return search


cdef inline void set_point(const Plan* plan, Search* search, const double* point) noexcept nogil:
    cdef Py_ssize_t j
    cdef bint moderate = plan.samples.moderate
    for j in range(plan.samples.metric.inputs):
        moderate &= fabs(point[j]) < MODERATE
    search.point, search.moderate = point, moderate
    if not moderate:  # vector distances may be far too low
        for j in range(search.goal_count):
            search.goals[j].doubt = INFINITY


cdef double search_trees(const Samples* samples, Search* searches, Py_ssize_t count) noexcept nogil:
    """Returns the steps taken."""
    cdef Py_ssize_t s, q, steps = 0
    for s in range(samples.segment_count):
        kernels.descend(&samples.metric, samples.segments + s, searches, count)
    for q in range(count):
        steps += searches[q].steps
    return steps


cdef void scan_share(
    const Samples* samples, Search* searches, Py_ssize_t count, Py_ssize_t share, Py_ssize_t shares,
    char* sieve,
) noexcept nogil:
    """Scan one of several equal shares of the samples."""
    cdef Py_ssize_t s, nodes
    for s in range(samples.segment_count):
        nodes = groups_of(LANES, samples.segments[s].leaf_count)
        kernels.scan(
            &samples.metric, samples.segments + s, searches, count,
            nodes * share // shares, nodes * (share + 1) // shares, sieve,
        )


cdef void navigate(const Plan* plan, char* scratch, Py_ssize_t count) noexcept nogil:
    """Use the tree while it saves time, and now and then see whether it would again."""
    cdef Navigator* navigator = <Navigator*>scratch
    cdef Search* searches = searches_in(scratch)
    cdef char* sieve = scratch + sieve_offset(count)
    cdef Py_ssize_t size
    cdef double steps
    if not navigator.started:
        navigator.started = True
        navigator.scans_due = 2 * TILE if first_choice(plan, False) == SCAN else 0
    while count:
        if navigator.scans_due > 0:
            size = count
            scan_share(plan.samples, searches, size, 0, 1, sieve)
            navigator.scans_due -= size
        else:
            size = min(count, <Py_ssize_t>(4 + 16 * navigator.credit))
            steps = search_trees(plan.samples, searches, size)
            navigator.credit = min(navigator.credit, 8.0) + size
            navigator.credit -= tree_time(plan, steps, False) / scan_time(plan, False)
            if navigator.credit < 0:
                navigator.scans_due, navigator.credit = <Py_ssize_t>(32 - 32 * navigator.credit), 0
        searches, count = searches + size, count - size


cdef inline void locate(
    const Plan* plan, Method method, char* scratch, Py_ssize_t count, Py_ssize_t share,
    Py_ssize_t shares,
) noexcept nogil:
    """Run up to TILE searches to the end. Only a scan can take a share."""
    cdef Search* searches = searches_in(scratch)
    cdef Py_ssize_t q, g
    if method == SCAN:
        scan_share(plan.samples, searches, count, share, shares, scratch + sieve_offset(count))
    elif method == TREE:
        search_trees(plan.samples, searches, count)
    else:
        navigate(plan, scratch, count)
    for q in range(count):
        for g in range(plan.goal_count):
            settle(&plan.samples.metric, searches + q, searches[q].goals + g)


cdef inline Found found_by(
    const Search* search, const double* x, Py_ssize_t metric, Py_ssize_t query
) noexcept nogil:
    """A search's collection holds its winners, then their places, then the finish's room."""
    cdef Winner* winners = <Winner*>search.collection
    cdef const double** samples = <const double**>(winners + search.goal_count)
    cdef Py_ssize_t g
    for g in range(search.goal_count):
        winners[g], samples[g] = search.goals[g].best, search.goals[g].sample
    return Found(
        winners, samples, x, search.point, metric, query, <char*>(samples + search.goal_count)
    )


cdef double trial_steps(const Plan* plan) except -1:
    """The mean steps of a few searches, from points that lie among the samples but not on them."""
    cdef const Metric* metric = &plan.samples.metric
    cdef const Segment* segment = plan.samples.segments
    cdef size_t size = scratch_size(plan, 1, 1)
    cdef char* scratch = <char*>allocate(size + metric.inputs * sizeof(double))
    cdef double* point = <double*>(scratch + size)
    cdef const double* line
    cdef double steps = 0
    cdef Py_ssize_t j, trial = 0
    with nogil:
        # One search that is far slower than a scan says enough.
        while trial < TRIALS and tree_time(plan, steps, False) < 4 * scan_time(plan, False):
            line = segment.leaves + (
                (2 * (trial * 3 % TRIALS) + 1) * segment.leaf_count // (2 * TRIALS)
            ) * leaf_size(metric)
            for j in range(metric.inputs):
                point[j] = line[trial] + 0.7 * (line[trial + TRIALS] - line[trial + 2 * TRIALS])
                line += LEAF
            set_point(plan, open_search(plan, scratch, 1, 0), point)
            steps += search_trees(plan.samples, searches_in(scratch), 1)
            trial += 1
    free(scratch)
    return steps / trial
