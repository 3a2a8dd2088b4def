# The free run of a dynamic model: each prediction goes back into the series that feeds it.

cdef class FreeRun(Job):
    """`series` has the outputs in its first columns. Each input is a `tap`: a lag and a column."""

    cdef Evaluator evaluator
    cdef double[:, ::1] series
    cdef const int64_t[:, ::1] taps
    cdef const double[::1] hidden
    cdef Py_ssize_t time

    def __init__(self, Evaluator evaluator, series, taps, hidden=None):
        self.evaluator, self.series, self.taps, self.hidden = evaluator, series, taps, hidden

    def fill(self, Py_ssize_t start, report):
        """Returns the time reached, which is short of the end if the run left the valid range."""
        self.time = start
        self.run(
            self.series.shape[0] - start,
            self.evaluator.point_scratch + self.taps.shape[0] * sizeof(double), 1, report,
        )
        return self.time

    cdef void perform(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef double* x = <double*>(scratch + self.evaluator.point_scratch)
        cdef const double* hidden = NULL
        cdef Answers answers
        cdef Py_ssize_t j
        for j in range(self.taps.shape[0]):
            x[j] = self.series[self.time - self.taps[j, 0], self.taps[j, 1]]
            if not fabs(x[j]) <= self.evaluator.largest_query:
                return
        if self.hidden is not None:
            hidden = &self.hidden[0]
        answers.wanted, answers.fields[PREDICTION] = 1, &self.series[self.time, 0]
        self.evaluator.answer(x, hidden, &answers, scratch)
        self.time += 1
