# The two ways in which queries reach an evaluator: a batch, or one point at the least cost.

cdef double GIL_WORK = 5e4  # below this, releasing the GIL costs more than the search
cdef double THREAD_WORK = 2e6  # above this, one point is worth several threads


cdef class Queries(Job):
    cdef Evaluator evaluator
    cdef Answers answers
    cdef const double* points
    cdef Py_ssize_t count, tile, shares
    cdef int[::1] order
    cdef Winner* partial  # (shares, count, goals), when threads share out the samples

    def __init__(self, Evaluator evaluator, fields):
        self.evaluator = evaluator
        self.answers.wanted = len(fields)
        for at, field in enumerate(fields):
            self.answers.fields[at] = address_of(field)

    def __dealloc__(self):
        free(self.partial)

    cdef int answer(self, const double[:, ::1] points, int threads, report) except -1:
        cdef Py_ssize_t q, share, goals = self.evaluator.goal_count
        self.points, self.count = &points[0, 0], points.shape[0]
        if self.evaluator.method != SCAN and worth_ordering(&self.evaluator.index.samples, self.count):
            self.order = order_by_place(&self.evaluator.index.samples, self.points, self.count)
        else:
            self.order = np.arange(self.count, dtype=np.intc)
        self.shares = threads if self.count < 2 * threads and self.evaluator.method == SCAN else 1
        self.tile = tile_size(self.evaluator.work, self.count * self.shares, threads)
        if self.shares > 1:
            self.partial = <Winner*>allocate(self.shares * self.count * goals * sizeof(Winner))
        self.run(
            (self.count + self.tile - 1) // self.tile * self.shares,
            self.evaluator.scratch_size(self.tile) + self.tile * goals * sizeof(Winner),
            threads, report,
        )
        if self.shares > 1:
            for share in range(1, self.shares):
                for q in range(self.count * goals):
                    keep_first(self.partial + q, self.partial + share * self.count * goals + q)
            for q in range(self.count):
                self.evaluator.finish(self.partial + q * goals, &self.answers, q)
        return 0

    cdef void perform(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef Py_ssize_t q, share = task % self.shares, first = task // self.shares * self.tile
        cdef Py_ssize_t count = min(self.tile, self.count - first)
        cdef Py_ssize_t goals = self.evaluator.goal_count
        cdef Winner* winners = <Winner*>(scratch + self.evaluator.scratch_size(self.tile))
        if self.shares > 1:
            winners = self.partial + (share * self.count + first) * goals
        self.evaluator.find_winners(
            self.points, &self.order[first], count,
            Route(self.evaluator.method, share, self.shares), scratch, winners,
        )
        if self.shares == 1:
            for q in range(count):
                self.evaluator.finish(winners + q * goals, &self.answers, self.order[first + q])


cdef int read_point(Evaluator evaluator, query, double* point) except -1:
    """Copy the query if it is one float64 point within range, and say whether it was."""
    cdef Py_buffer view
    cdef Py_ssize_t j
    cdef bint clean = False
    if evaluator.inputs == 1:
        clean = isinstance(query, float)
        if clean:
            point[0] = query
    elif type(query) is ndarray:
        try:
            PyObject_GetBuffer(query, &view, PyBUF_STRIDES | PyBUF_FORMAT)
        except ValueError:  # dates have no buffer
            return False
        clean = view.ndim == 1 and view.shape[0] == evaluator.inputs
        clean = clean and strcmp(view.format, "d") == 0
        for j in range(evaluator.inputs if clean else 0):
            memcpy(point + j, <char*>view.buf + j * view.strides[0], sizeof(double))
        PyBuffer_Release(&view)
    for j in range(evaluator.inputs if clean else 0):
        clean &= fabs(point[j]) <= evaluator.largest_query
    return clean


cdef box_field(Evaluator evaluator, int field, void* values):
    kind = FIELD_TYPES[field]
    if evaluator.single_output:
        return float64((<double*>values)[0]) if kind is float64 else kind((<int64_t*>values)[0])
    array = empty(evaluator.outputs, kind)
    memcpy(address_of(array), values, evaluator.outputs * sizeof(double))
    return array


cdef answer_one_point(Evaluator evaluator, query, int wanted):
    cdef Answers answers
    cdef int field
    if evaluator.work > THREAD_WORK:
        return None
    cdef size_t search_size = evaluator.scratch_size(1)
    cdef char* scratch = <char*>allocate(
        search_size + evaluator.goal_count * sizeof(Winner)
        + (evaluator.inputs + wanted * evaluator.outputs) * sizeof(double)
    )
    cdef Winner* winners = <Winner*>(scratch + search_size)
    cdef double* point = <double*>(winners + evaluator.goal_count)
    try:
        if not read_point(evaluator, query, point):
            return None
        if evaluator.work < GIL_WORK:
            evaluator.find_winners(point, NULL, 1, Route(SCAN if evaluator.method == SCAN else TREE, 0, 1), scratch, winners)
        else:
            with nogil:
                evaluator.find_winners(point, NULL, 1, Route(SCAN if evaluator.method == SCAN else TREE, 0, 1), scratch, winners)
        answers.wanted = wanted
        for field in range(wanted):
            answers.fields[field] = point + evaluator.inputs + field * evaluator.outputs
        evaluator.finish(winners, &answers, 0)
        if wanted == 1:
            return box_field(evaluator, PREDICTION, answers.fields[PREDICTION])
        return [box_field(evaluator, field, answers.fields[field]) for field in range(wanted)]
    finally:
        free(scratch)
