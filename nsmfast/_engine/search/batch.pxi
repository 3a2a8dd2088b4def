# A search from each of many points, in tiles. Subclasses say what is sought and what is kept.

cdef class Batch(Job):
    cdef Plan plan
    cdef const double* points  # in the index's coordinates
    cdef int* order
    cdef Py_ssize_t count, tile, shares

    def __dealloc__(self):
        free(self.order)

    cdef void aim(self, Search* search, Py_ssize_t row) noexcept nogil:
        pass

    cdef void harvest(self, Search* search, Py_ssize_t row, Py_ssize_t share) noexcept nogil:
        pass

    cdef int search(
        self, const double* points, Py_ssize_t count, Py_ssize_t shares, int threads, on_progress
    ) except -1:
        """With several shares, each point is scanned for once in each share of the samples."""
        self.shares = shares
        if shares > 1:
            self.plan.method = SCAN
        cdef bint by_tree = first_choice(&self.plan, False) == TREE
        self.take(points, count, by_tree and worth_ordering(self.plan.samples, count), threads)
        self.tile = tile_size(&self.plan, count * shares, threads)
        return self.execute(
            groups_of(self.tile, count) * shares, scratch_size(&self.plan, self.tile, self.tile),
            threads, on_progress,
        )

    cdef inline const double* point(self, Py_ssize_t row) noexcept nogil:
        return self.points + row * self.plan.samples.metric.inputs

    cdef int take(
        self, const double* points, Py_ssize_t count, bint by_place, int threads
    ) except -1:
        """Keep the points, and decide their order."""
        cdef Py_ssize_t q
        self.points, self.count = points, count
        free(self.order)
        self.order = NULL
        self.order = <int*>allocate(count * sizeof(int))
        if by_place:
            return Sorter().sort(self.plan.samples, points, count, threads, self.order)
        for q in range(count):
            self.order[q] = q
        return 0

    cdef void perform(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef Py_ssize_t first = task // self.shares * self.tile
        cdef Py_ssize_t count = min(self.tile, self.count - first)
        self.search_tile(self.order + first, count, task % self.shares, scratch)

    cdef void search_tile(
        self, const int* rows, Py_ssize_t count, Py_ssize_t share, char* scratch
    ) noexcept nogil:
        cdef Search* search
        cdef Py_ssize_t q
        for q in range(count):
            search = open_search(&self.plan, scratch, count, q)
            set_point(&self.plan, search, self.point(rows[q]))
            self.aim(search, rows[q])
        locate(&self.plan, self.plan.method, scratch, count, share, self.shares)
        for q in range(count):
            self.harvest(searches_in(scratch) + q, rows[q], share)
