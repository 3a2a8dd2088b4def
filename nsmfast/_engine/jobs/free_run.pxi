# The free run of a dynamic model: each prediction goes back into the series that feeds it.

cdef inline bint read_taps(
    Evaluator evaluator, const double* step, Py_ssize_t columns, const int64_t* taps, double* x
) noexcept nogil:
    """Write the row for a step of a series. Returns whether it is in the valid range."""
    cdef Py_ssize_t j
    for j in range(evaluator.transform.inputs):
        x[j] = step[taps[2 * j + 1] - taps[2 * j] * columns]
        if not fabs(x[j]) <= evaluator.largest_query:
            return False
    return True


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
        cdef double* step = &self.series[self.time, 0]
        if not read_taps(self.evaluator, step, self.series.shape[1], &self.taps[0, 0], x):
            return
        if self.held_out is not None:
            held_out = &self.held_out[0]
        answers.wanted, answers.fields[PREDICTION] = UP_TO_PREDICTION, step
        answers.gradients = NULL
        self.evaluator.answer(x, held_out, &answers, scratch)
        self.time += 1


cdef class FreeRuns(Answering):
    """Many runs, (runs, T, columns), in step with each other, so that each step is one batch."""

    cdef double[:, :, ::1] series
    cdef const int64_t[:, ::1] taps
    cdef int64_t[::1] reached
    cdef double[:, ::1] rows, predictions  # of the runs that are asked for at this step
    cdef int64_t[::1] asked

    def __init__(self, Evaluator evaluator, series, taps):
        self.evaluator, self.series, self.taps = evaluator, series, taps
        self.rows = np.empty((len(series), len(taps)))
        self.predictions = np.empty((len(series), evaluator.finisher.outputs))
        self.asked = np.empty(len(series), int64)
        self.answers.wanted = UP_TO_PREDICTION
        self.answers.fields[PREDICTION] = &self.predictions[0, 0]

    def run(self, Py_ssize_t start, reached, int threads, on_progress):
        """`reached` starts at T, and is lowered for a run that leaves the valid range."""
        cdef Py_ssize_t time, count, steps = self.series.shape[1] - start
        self.reached = reached
        for time in range(start, start + steps):
            with nogil:
                count = self.gather(time)
            if count > 0:
                told = on_progress and part_of(on_progress, time - start, 1, steps)
                self.answer(self.evaluator, &self.rows[0, 0], count, threads, told)
                self.scatter(time, count)
            PyErr_CheckSignals()
            if on_progress is not None:
                on_progress(<double>(time + 1 - start) / steps)

    cdef Py_ssize_t gather(self, Py_ssize_t time) noexcept nogil:
        """Write the rows that need a search, and return how many there are."""
        cdef Py_ssize_t run, j, count = 0
        cdef double* x
        for run in range(self.series.shape[0]):
            x = &self.rows[count, 0]
            if self.reached[run] > time and not read_taps(
                self.evaluator, &self.series[run, time, 0], self.series.shape[2],
                &self.taps[0, 0], x,
            ):
                self.reached[run] = time
            if self.reached[run] <= time:
                for j in range(self.predictions.shape[1]):
                    self.series[run, time, j] = INFINITY
            else:
                self.asked[count] = run
                count += 1
        return count

    cdef void scatter(self, Py_ssize_t time, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t at, output
        for at in range(count):
            for output in range(self.predictions.shape[1]):
                self.series[self.asked[at], time, output] = self.predictions[at, output]
