# All of the package's OpenMP: a job is a number of independent tasks.

cdef double POLL_SECONDS = 0.05


cdef class Job:
    cdef object on_progress
    cdef object error
    cdef bint stopped
    cdef double next_poll

    cdef void perform(self, Py_ssize_t task, char* scratch) noexcept nogil:
        pass

    cdef void poll(self, double done) noexcept with gil:
        try:
            PyErr_CheckSignals()
            if self.on_progress is not None:
                self.on_progress(done)
        except BaseException as error:
            self.error = error
            self.stopped = True

    cdef void attend(
        self, Py_ssize_t task, Py_ssize_t tasks, char* scratch, bint calling_thread
    ) noexcept nogil:
        if self.stopped:
            return
        self.perform(task, scratch)
        if calling_thread and omp_get_wtime() > self.next_poll:
            self.poll(<double>task / tasks)
            self.next_poll = omp_get_wtime() + POLL_SECONDS

    cdef int execute(
        self, Py_ssize_t tasks, size_t scratch_size, int threads, on_progress
    ) except -1:
        """Perform the tasks without the GIL, telling the share that is done and obeying Ctrl-C."""
        cdef Py_ssize_t task
        threads = max(1, min(threads, tasks))
        scratch_size = whole_lines(scratch_size)
        cdef char* memory = <char*>allocate(threads * scratch_size + 64)
        cdef char* scratch = <char*>whole_lines(<size_t>memory)
        memset(scratch, 0, threads * scratch_size)
        self.on_progress = on_progress
        self.next_poll = omp_get_wtime() + POLL_SECONDS
        with nogil:
            if threads == 1:  # OpenMP costs microseconds to enter, and hangs after a fork
                for task in range(tasks):
                    self.attend(task, tasks, scratch, True)
            else:
                for task in prange(tasks, schedule="dynamic", num_threads=threads):
                    self.attend(task, tasks, scratch + threadid() * scratch_size, threadid() == 0)
        free(memory)
        if self.stopped:
            try:
                raise self.error
            finally:
                self.error = None  # its traceback refers to this job
        return 0
