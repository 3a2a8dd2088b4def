# The k nearest samples. Each query's row of the result serves as its heap, the furthest on top.

cdef enum:
    NEIGHBOUR_NANOSECONDS = 100  # that each further neighbour costs
    PARTIAL_SUMS = 8  # that numpy keeps while it adds up to MOST_AVERAGED numbers
    MOST_AVERAGED = 128

NEIGHBOUR_TIME = NEIGHBOUR_NANOSECONDS

cdef struct Heap:
    double* distances
    int64_t* rows
    Py_ssize_t size


cdef inline bint further(
    const Heap* heap, Py_ssize_t at, double distance, int64_t row
) noexcept nogil:
    cdef double own = heap.distances[at]
    return (own > distance) | ((own == distance) & (heap.rows[at] > row))


cdef inline void replace_top(Heap* heap, double distance, int64_t row) noexcept nogil:
    cdef Py_ssize_t at = 0, child = 1
    while child < heap.size:
        if child + 1 < heap.size:
            child += further(heap, child + 1, heap.distances[child], heap.rows[child])
        if not further(heap, child, distance, row):
            break
        heap.distances[at], heap.rows[at] = heap.distances[child], heap.rows[child]
        at, child = child, 2 * child + 1
    heap.distances[at], heap.rows[at] = distance, row


cdef void collect_neighbour(Search* search, Goal* goal, const Winner* sample) noexcept nogil:
    cdef Heap* heap = <Heap*>search.collection
    if further(heap, 0, sample.distance, <int64_t>sample.row):
        replace_top(heap, sample.distance, <int64_t>sample.row)
        goal.best = Winner(heap.distances[0], heap.distances[0], 0, heap.rows[0])
        goal.limit = goal.best.distance + TINY


cdef inline void open_heap(Search* search, Heap heap) noexcept nogil:
    cdef Py_ssize_t at
    (<Heap*>search.collection)[0] = heap
    if heap.size > 1:  # one neighbour is a plain winner
        search.collect, search.goals.doubt = collect_neighbour, INFINITY
        for at in range(heap.size):
            heap.distances[at], heap.rows[at] = INFINITY, 0


cdef inline void sort_heap(Search* search) noexcept nogil:
    cdef Heap* heap = <Heap*>search.collection
    cdef double distance = search.goals.best.distance
    cdef int64_t last = <int64_t>search.goals.best.row
    if heap.size == 1:
        heap.distances[0], heap.rows[0] = distance, last
    while heap.size > 1:
        heap.size -= 1
        distance, last = heap.distances[heap.size], heap.rows[heap.size]
        heap.distances[heap.size], heap.rows[heap.size] = heap.distances[0], heap.rows[0]
        replace_top(heap, distance, last)


cdef void find_neighbours(
    Evaluator evaluator, Py_ssize_t metric, const double* x, Heap heap, char* scratch
) noexcept nogil:
    """One query, on the calling thread, with the evaluator's point_scratch bytes to work in."""
    cdef double* room = <double*>(scratch + evaluator.point_scratch) - evaluator.transform.width
    cdef Plan plan = evaluator.plans[metric]
    plan.goal_count = 1
    cdef Search* search = open_search(&plan, scratch, 1, 0)
    set_point(&plan, search, evaluator.transform.place(x, metric, room))
    open_heap(search, heap)
    locate(&plan, first_choice(&plan, True), scratch, 1, 0, 1)
    sort_heap(search)


cdef double mean_label(
    const double* labels, Py_ssize_t step, const int64_t* rows, Py_ssize_t count
) noexcept nogil:
    """Adds in numpy's order, so that a point gets the bits that it would get in a batch."""
    cdef double[PARTIAL_SUMS] sums
    cdef Py_ssize_t at, whole = count - count % PARTIAL_SUMS
    memset(sums, 0, sizeof(sums))
    for at in range(whole):
        sums[at % PARTIAL_SUMS] += labels[rows[at] * step]
    cdef double total = (sums[0] + sums[1]) + (sums[2] + sums[3])
    total += (sums[4] + sums[5]) + (sums[6] + sums[7])
    for at in range(whole, count):
        total += labels[rows[at] * step]
    return total / count


cdef class Neighbours(Batch):
    cdef Evaluator evaluator
    cdef Py_ssize_t metric
    cdef double[:, ::1] distances
    cdef int64_t[:, ::1] rows

    def __init__(self, Evaluator evaluator, Py_ssize_t metric):
        self.evaluator, self.metric = evaluator, metric
        self.plan = evaluator.plans[metric]
        self.plan.goal_count = 1

    def fill(self, points, distances, rows, int threads, on_progress):
        """Write (queries, k) distances and rows, nearest first."""
        self.distances, self.rows = distances, rows
        coordinates = self.evaluator.transform.coordinates(points, self.metric)
        self.search(numbers_in(coordinates), len(points), 1, threads, on_progress)

    cdef void aim(self, Search* search, Py_ssize_t row) noexcept nogil:
        open_heap(search, Heap(&self.distances[row, 0], &self.rows[row, 0], self.rows.shape[1]))

    cdef void harvest(self, Search* search, Py_ssize_t row, Py_ssize_t share) noexcept nogil:
        sort_heap(search)
