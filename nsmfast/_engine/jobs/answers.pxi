# A batch of queries under one metric: finished answers, or winners that are yet to be merged.

cdef class Answering(Batch):
    cdef Evaluator evaluator
    cdef Py_ssize_t metric
    cdef const double[:, ::1] queries, held_out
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

    cdef void aim(self, Search* search, Py_ssize_t row) noexcept nogil:
        if self.held_out is not None:
            search.held_out = &self.held_out[row, 0]

    cdef void harvest(self, Search* search, Py_ssize_t row, Py_ssize_t share) noexcept nogil:
        cdef Found found = found_by(search, &self.queries[row, 0], self.metric, row)
        self.evaluator.finish(&found, &self.answers)


cdef class Gathering(Batch):
    cdef Py_ssize_t metric
    cdef double[:, :, :, :, ::1] found  # (shares, queries, metrics, goals, 4)

    def __init__(self, Evaluator evaluator, Py_ssize_t metric, found):
        self.plan, self.metric, self.found = evaluator.plans[metric], metric, found

    def fill(self, coordinates, int threads, on_progress):
        self.search(coordinates, self.found.shape[0], threads, on_progress)

    cdef void harvest(self, Search* search, Py_ssize_t row, Py_ssize_t share) noexcept nogil:
        cdef Winner* winners = <Winner*>&self.found[share, row, self.metric, 0, 0]
        cdef Py_ssize_t g
        for g in range(search.goal_count):
            winners[g] = search.goals[g].best
