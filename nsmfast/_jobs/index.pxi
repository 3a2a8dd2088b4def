# All the samples under one metric, and the way that searches go through them.

cdef enum:
    TILE = 32  # searches that share each pass over the samples

cdef double TASK_WORK = 2e8  # coordinates that a task may compare, so that Ctrl-C is heard soon

cdef struct Samples:
    Metric metric
    Segment* segments
    Py_ssize_t segment_count
    Py_ssize_t size
    bint moderate  # no coordinate is large enough for its square to overflow


cdef class Index:
    cdef Samples samples
    cdef readonly tuple parts
    cdef const double[::1] label_scales

    def __init__(self, tuple parts, double largest_coordinate, const double[::1] label_scales):
        cdef Packed part
        self.parts, self.label_scales = parts, label_scales
        self.samples.segments = <Segment*>allocate(len(parts) * sizeof(Segment))
        self.samples.moderate = largest_coordinate < MODERATE
        for part in parts:
            self.samples.metric = part.metric
            self.samples.segments[self.samples.segment_count] = part.segment
            self.samples.segment_count += 1
            self.samples.size += part.size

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
    search.collect = NULL
    for j in range(samples.metric.inputs):
        moderate &= fabs(point[j]) < MODERATE
    if not moderate:  # vector distances may be far too low
        for j in range(goal_count):
            goals[j].doubt = INFINITY


cdef void locate(
    const Samples* samples, Search* searches, Py_ssize_t count, Py_ssize_t share, Py_ssize_t shares
) noexcept nogil:
    """Run the searches to the end, on one of several equal shares of the samples."""
    cdef Py_ssize_t s, q, g, first
    cdef Segment segment
    for s in range(samples.segment_count):
        segment = samples.segments[s]
        first = segment.leaf_count * share // shares
        segment.leaves += first * leaf_size(&samples.metric)
        segment.leaf_count = segment.leaf_count * (share + 1) // shares - first
        kernels.scan(&samples.metric, &segment, searches, count)
    for q in range(count):
        for g in range(searches[q].goal_count):
            settle(&samples.metric, searches + q, searches[q].goals + g)
