# Puts samples in the tree's order. Splits go by count, so no data can make the tree deep.

cdef enum:
    WIDTH_SAMPLES = 48  # enough to find a wide coordinate
    TASK_LEAVES = 1024  # a task finishes a range this short by itself

cdef struct Item:
    double key
    Py_ssize_t row


cdef inline bint item_before(Item a, Item b) noexcept nogil:
    # Rows break ties: equal keys cannot slow the selection, and repeated points end up by row.
    return (a.key < b.key) | ((a.key == b.key) & (a.row < b.row))


cdef void select_smallest(Item* items, Py_ssize_t count, Py_ssize_t wanted) noexcept nogil:
    """Move the smallest items to the front: quickselect, partitioning without branches."""
    cdef uint64_t random = count
    cdef Py_ssize_t at, below
    cdef Item pivot, item
    while 0 < wanted < count:
        for at in range(3):
            random = random * 6364136223846793005ULL + 1442695040888963407ULL
            below = (random >> 32) * count >> 32 if count >> 32 == 0 else random % <uint64_t>count
            items[at % count], items[below] = items[below], items[at % count]
        if count > 2 and item_before(items[0], items[1]) == item_before(items[0], items[2]):
            at = 1 if item_before(items[1], items[0]) == item_before(items[2], items[1]) else 2
            items[0], items[at] = items[at], items[0]
        pivot, below = items[0], 1
        for at in range(1, count):
            item = items[at]
            items[at] = items[below]
            items[below] = item
            below += item_before(item, pivot)
        items[0], items[below - 1] = items[below - 1], pivot
        if wanted < below:
            count = below - 1
        else:
            items, count, wanted = items + below, count - below, wanted - below


cdef Py_ssize_t leaves_on_the_left(Py_ssize_t leaves) noexcept nogil:
    """Half of a node's children, so that every child but the last is full."""
    cdef Py_ssize_t child = 1
    while child * LANES < leaves:
        child *= LANES
    return groups_of(child, leaves) // 2 * child


cdef class Splitter(Job):
    cdef const double[:, ::1] points
    cdef Item* items
    cdef const Py_ssize_t[:, ::1] ranges  # the first leaf and the leaf count of each task

    def __dealloc__(self):
        free(self.items)

    cdef int sort(self, const double[:, ::1] points, int threads, on_progress) except -1:
        cdef Py_ssize_t row, first, leaves, left, size = points.shape[0]
        self.points = points
        self.items = <Item*>allocate(size * sizeof(Item))
        for row in range(size):
            self.items[row].row = row
        ranges = [(0, groups_of(LEAF, size))]
        rounds = (ranges[0][1] // TASK_LEAVES).bit_length()
        done = 0
        while ranges:
            self.ranges = np.array(ranges, dtype=np.intp)
            this_round = stage_of(on_progress, min(done, rounds), 1, rounds + 2)
            self.execute(len(ranges), 0, threads, this_round)
            halves = []
            for first, leaves in ranges:
                if leaves > TASK_LEAVES:
                    left = leaves_on_the_left(leaves)
                    halves += [(first, left), (first + left, leaves - left)]
            ranges, done = halves, done + 1
        return 0

    cdef void perform(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef Py_ssize_t leaves = self.ranges[task, 1]
        self.split(self.ranges[task, 0], leaves, leaves <= TASK_LEAVES)

    cdef void split(self, Py_ssize_t first, Py_ssize_t leaves, bint all_the_way) noexcept nogil:
        if leaves < 2:
            return
        cdef Item* items = self.items + first * LEAF
        cdef Py_ssize_t at, count = min(leaves * LEAF, self.points.shape[0] - first * LEAF)
        cdef Py_ssize_t left = leaves_on_the_left(leaves)
        cdef Py_ssize_t axis = self.widest_axis(items, count, max(1, count // WIDTH_SAMPLES))
        if axis < 0:
            axis = max(0, self.widest_axis(items, count, 1))
        for at in range(count):
            items[at].key = self.points[items[at].row, axis]
        select_smallest(items, count, left * LEAF)
        if all_the_way:
            self.split(first, left, True)
            self.split(first + left, leaves - left, True)

    cdef Py_ssize_t widest_axis(
        self, const Item* items, Py_ssize_t count, Py_ssize_t step
    ) noexcept nogil:
        """Judged on every step-th item; −1 if those are all one point."""
        cdef Py_ssize_t at, j, axis = -1
        cdef double low, high, value, widest = 0
        for j in range(self.points.shape[1]):
            low, high, at = INFINITY, -INFINITY, 0
            while at < count:
                value = self.points[items[at].row, j]
                low, high, at = min(low, value), max(high, value), at + step
            if high - low > widest:
                axis, widest = j, high - low
        return axis
