# All the samples under one metric, and the way that searches go through them.

cdef double TASK_WORK = 1e9  # coordinates that a task may compare, so that Ctrl-C is heard soon

cdef enum Method:
    AUTO, SCAN, TREE

METHODS = ("auto", "scan", "tree")

cdef struct Route:
    Method method
    Py_ssize_t share  # a scan may take one of several equal shares of the samples
    Py_ssize_t shares

# What a thread has learned, under AUTO, of how the tree does on its queries.
cdef struct Navigator:
    double credit  # what the tree has lately saved, in scans
    Py_ssize_t scans_due  # searches to scan before the tree is tried again

cdef struct Samples:
    Metric metric
    Segment* segments
    Py_ssize_t segment_count
    Py_ssize_t size
    int height  # of the tallest tree
    bint moderate  # no coordinate is large enough for its square to overflow


cdef class Index:
    cdef Samples samples
    cdef readonly tuple parts
    cdef const double[::1] label_scales

    def __init__(self, tuple parts, const double[::1] label_scales):
        cdef Packed part
        self.parts, self.label_scales = parts, label_scales
        self.samples.segments = <Segment*>allocate(len(parts) * sizeof(Segment))
        self.samples.moderate = True
        for part in parts:
            self.samples.metric = part.metric
            self.samples.segments[self.samples.segment_count] = part.segment
            self.samples.segment_count += 1
            self.samples.size += part.size
            self.samples.height = max(self.samples.height, part.segment.height)
            self.samples.moderate &= part.largest_coordinate < MODERATE

    def __dealloc__(self):
        free(self.samples.segments)


cdef double scan_work(const Samples* samples, Py_ssize_t goals) noexcept nogil:
    """What one search costs at worst, counted in compared coordinates."""
    cdef double per_sample = samples.metric.inputs + goals
    return samples.size * per_sample * (8 if samples.metric.norm == GENERAL else 1)


cdef Py_ssize_t tile_size(double work, Py_ssize_t searches, int threads) noexcept nogil:
    return <Py_ssize_t>max(1.0, min(<double>TILE, TASK_WORK / work, <double>searches / threads))


cdef inline void start_search(
    const Samples* samples, Search* search, const double* point, Goal* goals, Py_ssize_t goal_count
) noexcept nogil:
    cdef Py_ssize_t j
    cdef bint moderate = samples.moderate
    search.point, search.goals, search.goal_count = point, goals, goal_count
    search.collect, search.boost, search.tied, search.steps = NULL, 1, False, 0
    for j in range(samples.metric.inputs):
        moderate &= fabs(point[j]) < MODERATE
    search.moderate = moderate
    if not moderate:  # vector distances may be far too low
        for j in range(goal_count):
            goals[j].doubt = INFINITY


cdef double scans_worth(
    const Samples* samples, const Search* searches, Py_ssize_t count, bint alone
) noexcept nogil:
    """The cost of finished tree searches, in scans. The constants are measured nanoseconds."""
    cdef double d = samples.metric.inputs, channels = searches.goal_count // 2, steps = 0
    cdef double step = 12 + 8 * channels + 0.9 * d
    cdef double leaf = (1 + d * (0.8 if alone else 0.55)) * kernels.slowness
    cdef Py_ssize_t q
    for q in range(count):
        steps += searches[q].steps
    return steps * step / (leaf * groups_of(LEAF, samples.size) + 8 * step)


cdef inline Py_ssize_t frames_size(const Samples* samples, Py_ssize_t goals) noexcept nogil:
    return samples.height * frame_size(goals)


cdef inline size_t locator_size(
    const Samples* samples, Py_ssize_t count, Py_ssize_t goals
) noexcept nogil:
    """The scratch that locate needs; it must start with zeros."""
    return whole_lines(sizeof(Navigator)) + count * frames_size(samples, goals) * sizeof(double)


cdef inline void search_trees(
    const Samples* samples, Search* searches, Py_ssize_t count, char* scratch
) noexcept nogil:
    cdef double* frames = <double*>(scratch + whole_lines(sizeof(Navigator)))
    cdef Py_ssize_t s, q
    for q in range(count):
        searches[q].frames = frames + q * frames_size(samples, searches.goal_count)
    for s in range(samples.segment_count):
        kernels.descend(&samples.metric, samples.segments + s, searches, count)


cdef void scan_share(
    const Samples* samples, Search* searches, Py_ssize_t count, Route route
) noexcept nogil:
    cdef Py_ssize_t s, nodes
    for s in range(samples.segment_count):
        nodes = groups_of(LANES, samples.segments[s].leaf_count)
        kernels.scan(
            &samples.metric, samples.segments + s, searches, count,
            nodes * route.share // route.shares, nodes * (route.share + 1) // route.shares,
        )


cdef void locate(
    const Samples* samples, Search* searches, Py_ssize_t count, Route route, char* scratch
) noexcept nogil:
    """Run up to TILE searches to the end. The method cannot change a bit, so AUTO may switch."""
    cdef Navigator* navigator = <Navigator*>scratch
    cdef Py_ssize_t g, size, q = 0
    while q < count:
        size = count - q
        if route.method == SCAN or route.method == AUTO and navigator.scans_due > 0:
            size = min(size, <Py_ssize_t>SCAN_TILE)
            scan_share(samples, searches + q, size, route)
            navigator.scans_due -= size
        elif route.method == TREE:
            search_trees(samples, searches + q, size, scratch)
        else:
            size = min(size, <Py_ssize_t>(4 + 16 * navigator.credit))
            search_trees(samples, searches + q, size, scratch)
            navigator.credit = min(navigator.credit + size, 8.0 + size)
            navigator.credit -= scans_worth(samples, searches + q, size, False)
            if navigator.credit < 0:
                navigator.scans_due, navigator.credit = <Py_ssize_t>(32 - 32 * navigator.credit), 0
        q += size
    for q in range(count):
        for g in range(searches[q].goal_count):
            settle(&samples.metric, searches + q, searches[q].goals + g)
