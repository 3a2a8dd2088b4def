# The free run of a dynamic model: each prediction goes back into the series that feeds it.

cdef class FreeRun(Job):
    """`series` has the outputs in its first columns. Each input is a `tap`: a lag and a column."""

    cdef Evaluator evaluator
    cdef double[:, ::1] series
    cdef const int64_t[:, ::1] taps
    cdef const double[::1] held_out
    cdef Py_ssize_t time

    def __init__(self, Evaluator evaluator, series, taps, held_out=None):
        self.evaluator, self.series, self.taps, self.held_out = evaluator, series, taps, held_out

    def fill(self, Py_ssize_t start, on_progress):
        """Returns the time reached, which is short of the end if the run left the valid range."""
        self.time = start
        self.execute(
            self.series.shape[0] - start,
            self.evaluator.point_scratch + self.taps.shape[0] * sizeof(double), 1, on_progress,
        )
        return self.time

    cdef void perform(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef double* x = <double*>(scratch + self.evaluator.point_scratch)
        cdef const double* held_out = NULL
        cdef Answers answers
        cdef Py_ssize_t j
        for j in range(self.taps.shape[0]):
            x[j] = self.series[self.time - self.taps[j, 0], self.taps[j, 1]]
            if not fabs(x[j]) <= self.evaluator.largest_query:
                return
        if self.held_out is not None:
            held_out = &self.held_out[0]
        answers.wanted, answers.fields[PREDICTION] = UP_TO_PREDICTION, &self.series[self.time, 0]
        answers.gradients = NULL
        self.evaluator.answer(x, held_out, &answers, scratch)
        self.time += 1
