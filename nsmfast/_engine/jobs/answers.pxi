# A batch of queries: finished answers, or winners that are yet to be merged.

cdef class Answering(Contest):
    cdef Evaluator evaluator
    cdef Answers answers

    cdef int answer(
        self, Evaluator evaluator, const double* queries, Py_ssize_t count, int threads, on_progress
    ) except -1:
        """Fill the answers, a metric at a time."""
        cdef Transform transform = evaluator.transform
        cdef double* room = <double*>allocate(count * transform.width * sizeof(double))
        cdef const double* points
        cdef Py_ssize_t metric
        self.evaluator, self.queries, self.inputs = evaluator, queries, transform.inputs
        try:
            for metric in range(transform.metrics):
                self.metric = metric
                self.plan = evaluator.plan_for(self.metric, self.answers.wanted)
                with nogil:
                    points = transform.place_all(queries, count, self.metric, room)
                told = on_progress and stage_of(on_progress, self.metric, 1, transform.metrics)
                self.search(points, count, 1, threads, told)
        finally:
            free(room)
        return 0

    def fill(self, Evaluator evaluator, queries, fields, held_out, int threads, on_progress):
        self.answers, self.held_out = answers_in(fields), numbers_in(held_out)
        self.answer(evaluator, numbers_in(queries), len(queries), threads, on_progress)

    def fill_gradients(self, Evaluator evaluator, queries, gradients, int threads, on_progress):
        self.answers.wanted = UP_TO_PREDICTION
        self.answers.gradients = <double*>address_of(gradients)
        self.answer(evaluator, numbers_in(queries), len(queries), threads, on_progress)

    cdef void deliver(self, const Found* found, Py_ssize_t count, Py_ssize_t share) noexcept nogil:
        self.evaluator.finish(found, count, &self.answers)

    cdef void fetch(self, const int* rows, Py_ssize_t count) noexcept nogil:
        """And the places that this packet's answers will go to."""
        cdef Py_ssize_t q, field, outputs = self.evaluator.finisher.outputs
        Contest.fetch(self, rows, count)
        for field in range(0 if self.answers.gradients else min(self.answers.wanted, <int>PLATEAU)):
            for q in range(min(count, <Py_ssize_t>PACKET)):
                prefetch(numbers(&self.answers, field) + rows[q] * outputs)


cdef class Gathering(Contest):
    cdef double[:, :, :, :, ::1] found  # (shares, queries, metrics, goals, 4)

    def __init__(self, Evaluator evaluator, Py_ssize_t metric, found):
        self.plan, self.metric, self.found = evaluator.plans[metric], metric, found

    def fill(self, coordinates, int threads, on_progress):
        self.queries = numbers_in(coordinates)
        self.search(self.queries, len(coordinates), self.found.shape[0], threads, on_progress)

    cdef void deliver(self, const Found* found, Py_ssize_t count, Py_ssize_t share) noexcept nogil:
        cdef Py_ssize_t at
        for at in range(count):
            memcpy(
                &self.found[share, found[at].query, self.metric, 0, 0], found[at].winners,
                self.plan.goal_count * sizeof(Winner),
            )
