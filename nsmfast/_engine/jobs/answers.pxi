# A batch of queries under one metric: finished answers, or winners that are yet to be merged.

cdef class Answering(Contest):
    cdef Evaluator evaluator
    cdef Answers answers

    def __init__(
        self, Evaluator evaluator, Py_ssize_t metric, queries, fields, gradients, held_out
    ):
        self.evaluator, self.metric = evaluator, metric
        self.queries, self.held_out = queries, held_out
        self.answers = answers_in(fields)
        if gradients is not None:
            self.answers.wanted = UP_TO_PREDICTION
            self.answers.gradients = <double*>address_of(gradients)
        self.plan = evaluator.plan_for(metric, self.answers.wanted)

    def fill(self, coordinates, int threads, on_progress):
        self.search(coordinates, 1, threads, on_progress)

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
        self.queries, self.held_out = coordinates, None
        self.search(coordinates, self.found.shape[0], threads, on_progress)

    cdef void deliver(self, const Found* found, Py_ssize_t count, Py_ssize_t share) noexcept nogil:
        cdef Py_ssize_t at
        for at in range(count):
            memcpy(
                &self.found[share, found[at].query, self.metric, 0, 0], found[at].winners,
                self.plan.goal_count * sizeof(Winner),
            )
