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
    cdef double* rows  # the queries of this step
    cdef double* room
    cdef double* predictions
    cdef Py_ssize_t* row_of  # each run's, or −1 once it has its outputs for this step
    cdef char* is_open
    cdef list baselines  # a BaselineAlone for each metric
    cdef WithoutMargin without_margin
    cdef bint has_shortcuts

    def __init__(self, Evaluator evaluator, series, taps):
        cdef Transform transform = evaluator.transform
        cdef Py_ssize_t runs = len(series)
        self.evaluator, self.series, self.taps = evaluator, series, taps
        self.rows = <double*>allocate(runs * transform.inputs * sizeof(double))
        self.room = <double*>allocate(runs * transform.width * sizeof(double))
        self.predictions = <double*>allocate(runs * evaluator.finisher.outputs * sizeof(double))
        self.row_of = <Py_ssize_t*>allocate(runs * sizeof(Py_ssize_t))
        self.is_open = <char*>allocate(runs)
        self.answers.wanted, self.answers.fields[PREDICTION] = UP_TO_PREDICTION, self.predictions
        # They give the plain model's prediction.
        self.has_shortcuts = evaluator.finisher.shrinks and not isinstance(evaluator, SoftEvaluator)
        if self.has_shortcuts:
            self.baselines = [BaselineAlone(evaluator, at) for at in range(transform.metrics)]
            self.without_margin = WithoutMargin(evaluator)

    def __dealloc__(self):
        free(self.rows)
        free(self.room)
        free(self.predictions)
        free(self.row_of)
        free(self.is_open)

    def run(self, Py_ssize_t start, reached, int threads, on_progress):
        """`reached` starts at T, and is lowered for a run that leaves the valid range."""
        cdef Py_ssize_t time, count, steps = self.series.shape[1] - start
        cdef double next_poll = omp_get_wtime() + POLL_SECONDS
        self.reached = reached
        for time in range(start, start + steps):
            told = on_progress and step_teller(on_progress, time - start, steps)
            count = self.gather(time, True)
            if count > 0 and self.has_shortcuts:
                self.take_shortcuts(count, threads, told)
                self.scatter(time)
                count = self.gather(time, False)
                self.has_shortcuts = 2 * count <= self.series.shape[0]  # or they cost more
            if count > 0:
                self.answer(self.evaluator, self.rows, count, threads, told)
                self.scatter(time)
            PyErr_CheckSignals()
            if on_progress is not None and omp_get_wtime() > next_poll:
                told(1.0)
                next_poll = omp_get_wtime() + POLL_SECONDS

    cdef int take_shortcuts(self, Py_ssize_t count, int threads, on_progress) except -1:
        cdef BaselineAlone baseline
        for baseline in self.baselines:
            if baseline.serves:
                baseline.attempt(
                    self.rows, count, self.predictions, self.is_open, threads, on_progress
                )
            else:
                self.without_margin.attempt(
                    baseline.metric, self.rows, count, self.room, self.predictions, self.is_open,
                    threads, on_progress,
                )
        return 0

    cdef Py_ssize_t gather(self, Py_ssize_t time, bint is_new_step) noexcept:
        """Write the rows of the runs that still lack this step, and return how many there are."""
        cdef Py_ssize_t run, j, count = 0, inputs = self.taps.shape[0]
        cdef double* step
        cdef double* x
        for run in range(self.series.shape[0]):
            if not is_new_step and self.row_of[run] < 0:
                continue
            step, x = &self.series[run, time, 0], self.rows + count * inputs
            if self.reached[run] <= time or not read_taps(
                self.evaluator, step, self.series.shape[2], &self.taps[0, 0], x
            ):
                self.reached[run], self.row_of[run] = min(self.reached[run], time), -1
                for j in range(self.evaluator.finisher.outputs):
                    step[j] = INFINITY
            elif count > 0 and x[0] == x[-inputs] and not memcmp(
                x, x - inputs, inputs * sizeof(double)
            ):
                self.row_of[run] = count - 1  # plans from one past agree until their inputs act
            else:
                self.row_of[run], self.is_open[count] = count, False
                count += 1
        return count

    cdef void scatter(self, Py_ssize_t time) noexcept:
        cdef Py_ssize_t run, row, output, outputs = self.evaluator.finisher.outputs
        for run in range(self.series.shape[0]):
            row = self.row_of[run]
            if row >= 0 and not self.is_open[row]:
                self.row_of[run] = -1
                for output in range(outputs):
                    self.series[run, time, output] = self.predictions[row * outputs + output]


cdef step_teller(on_progress, Py_ssize_t step, Py_ssize_t steps):
    """As stage_of, without the call into Python at every step."""
    return lambda done: on_progress((step + done) / steps)
