# A search from each of many points, in tiles. Subclasses say what is sought and what is kept.

cdef class Batch(Job):
    cdef Plan plan
    cdef const double[:, ::1] points  # in the index's coordinates
    cdef const int[::1] order
    cdef Py_ssize_t tile, shares

    cdef void aim(self, Search* search, Py_ssize_t row) noexcept nogil:
        pass

    cdef void harvest(self, Search* search, Py_ssize_t row, Py_ssize_t share) noexcept nogil:
        pass

    cdef int search(
        self, const double[:, ::1] points, Py_ssize_t shares, int threads, on_progress
    ) except -1:
        """With several shares, each point is scanned for once in each share of the samples."""
        cdef int count = points.shape[0]
        self.points, self.shares = points, shares
        if shares > 1:
            self.plan.method = SCAN
        if first_choice(&self.plan, False) == TREE and worth_ordering(self.plan.samples, count):
            self.order = order_by_place(self.plan.samples, &points[0, 0], count)
        else:
            self.order = np.arange(count, dtype=np.intc)
        self.tile = tile_size(&self.plan, count * shares, threads)
        return self.execute(
            groups_of(self.tile, count) * shares, scratch_size(&self.plan, self.tile, self.tile),
            threads, on_progress,
        )

    cdef void perform(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef Py_ssize_t q, share = task % self.shares, first = task // self.shares * self.tile
        cdef Py_ssize_t count = min(self.tile, self.points.shape[0] - first)
        cdef Search* search
        for q in range(count):
            search = open_search(&self.plan, scratch, count, q)
            set_point(&self.plan, search, &self.points[self.order[first + q], 0])
            self.aim(search, self.order[first + q])
        locate(&self.plan, self.plan.method, scratch, count, share, self.shares)
        for q in range(count):
            self.harvest(searches_in(scratch) + q, self.order[first + q], share)
