# One point or a few, at the least cost: read, searched and boxed in one call.

# In nanoseconds.
cdef double POINT_TIME = 80  # that each point takes beyond its search
cdef double GIL_TIME = 2e4  # less is not worth releasing the GIL for
cdef double NEIGHBOURS_TIME = 1.5e4  # more, for several points, repays the general path
cdef double ANSWERS_TIME = 3e5  # the same for answers, which can be a batch here too
cdef double THREAD_TIME = 1e5  # and more, for one point, is worth several threads
cdef double FEW_POINTS = 12  # go one by one, unless they are worth several threads

cdef tuple FIELD_KINDS = FIELD_TYPES
cdef tuple FIELD_NAMES = tuple([intern(name) for name in Result.__dataclass_fields__])
cdef object result_type = Result

cdef struct Call:
    Queries queries
    char* memory  # the caller frees it
    char* scratch
    double* results
    bint is_long


cdef inline bint is_count(number) noexcept:
    return type(number) is int and number > 0


cdef class PointCalls:
    """Each method answers a few clean queries, and returns None for anything else.

    `names` are those of the model's inputs. Arguments go by position, which is quicker.
    """

    cdef Evaluator evaluator
    cdef object names
    cdef Py_ssize_t outputs

    def __init__(self, Evaluator evaluator, names):
        self.evaluator, self.names, self.outputs = evaluator, names, evaluator.finisher.outputs

    cdef int begin(
        self, Call* call, query, threads, progress, double time, double most_time,
        Py_ssize_t results,
    ) except -1:
        """Say whether the call is taken. Each query needs this time and room for these results."""
        if not (progress is None or progress is False):
            return False
        if not (threads is None or is_count(threads)):
            return False
        call.queries.inputs = self.evaluator.transform.inputs
        time += POINT_TIME
        call.queries.most = <Py_ssize_t>max(most_time / time, min(FEW_POINTS, THREAD_TIME / time))
        if call.queries.most == 0:
            return False
        if not read_queries(query, self.names, self.evaluator.largest_query, &call.queries):
            return False
        cdef Py_ssize_t count = call.queries.shape.size
        cdef size_t scratch_size = self.evaluator.point_scratch
        call.memory = <char*>allocate(64 + scratch_size + count * results * sizeof(double))
        call.scratch = <char*>whole_lines(<size_t>call.memory)
        call.results = <double*>(call.scratch + scratch_size)
        call.is_long = count * time > GIL_TIME
        return True

    cdef inline Shape shape_of(self, const Call* call) noexcept:
        """That of the prediction."""
        if self.evaluator.single_output:
            return call.queries.shape
        return with_axis(call.queries.shape, self.outputs)

    cdef void answer_each(self, Call* call, int wanted, bint gradients) noexcept nogil:
        """The results are the gradients, or else one field after another."""
        cdef Py_ssize_t q, field, count = call.queries.shape.size, inputs = call.queries.inputs
        cdef Answers answers
        answers.wanted, answers.gradients = wanted, NULL
        for q in range(count):
            if gradients:
                answers.gradients = call.results + q * self.outputs * inputs
            for field in range(wanted):
                answers.fields[field] = call.results + (field * count + q) * self.outputs
            if wanted == FIELDS:  # its values are single bytes
                answers.fields[PLATEAU] = (
                    <char*>(call.results + PLATEAU * count * self.outputs) + q * self.outputs
                )
            self.evaluator.answer(call.queries.values + q * inputs, NULL, &answers, call.scratch)

    cdef int answer_together(self, Call* call, int wanted, bint gradients) except -1:
        cdef Py_ssize_t field, count = call.queries.shape.size
        cdef Answering batch
        try:
            batch = Answering.__new__(Answering)
            batch.answers.wanted = wanted
            batch.answers.gradients = call.results if gradients else NULL
            for field in range(wanted):
                batch.answers.fields[field] = call.results + field * count * self.outputs
            return batch.answer(self.evaluator, call.queries.values, count, 1, None)
        except BaseException:
            free(call.memory)
            raise

    cdef int answer(
        self, Call* call, query, threads, progress, int wanted, bint gradients
    ) except -1:
        cdef Py_ssize_t each = self.evaluator.transform.inputs if gradients else wanted
        cdef double time = self.evaluator.point_time
        if not self.begin(call, query, threads, progress, time, ANSWERS_TIME, each * self.outputs):
            return False
        if call.queries.shape.size >= FEW_POINTS:
            self.answer_together(call, wanted, gradients)
        elif call.is_long:
            with nogil:
                self.answer_each(call, wanted, gradients)
        else:
            self.answer_each(call, wanted, gradients)
        return True

    def predict(self, query, threads, progress, /):
        cdef Call call
        if not self.answer(&call, query, threads, progress, UP_TO_PREDICTION, False):
            return None
        cdef Shape shape = self.shape_of(&call)
        try:
            return box(call.results, float64, &shape)
        finally:
            free(call.memory)

    def bounds(self, query, bint measurement, threads, progress, /):
        cdef Call call
        if not self.answer(&call, query, threads, progress, UP_TO_CEILING, False):
            return None
        cdef Shape shape = self.shape_of(&call)
        cdef double* floor = call.results + FLOOR * shape.size
        cdef double* ceiling = call.results + CEILING * shape.size
        cdef const Rule* rule
        cdef Py_ssize_t at
        for at in range(shape.size if measurement else 0):
            rule = self.evaluator.finisher.rules + at % self.outputs
            floor[at] -= rule.margin * rule.noise
            ceiling[at] += rule.margin * rule.noise
        try:
            return box(floor, float64, &shape), box(ceiling, float64, &shape)
        finally:
            free(call.memory)

    def evaluate(self, query, threads, progress, /):
        cdef Call call
        if not self.answer(&call, query, threads, progress, FIELDS, False):
            return None
        cdef Shape shape = self.shape_of(&call)
        cdef Py_ssize_t field
        try:
            # As the frozen class's own __init__ would fill it.
            result = PyType_GenericAlloc(<PyTypeObject*>result_type, 0)
            for field in range(FIELDS):
                value = box(call.results + field * shape.size, FIELD_KINDS[field], &shape)
                PyObject_GenericSetAttr(result, FIELD_NAMES[field], value)
            return result
        finally:
            free(call.memory)

    def gradient(self, query, threads, progress, /):
        cdef Call call
        if not self.answer(&call, query, threads, progress, UP_TO_PREDICTION, True):
            return None
        cdef Shape shape = with_axis(self.shape_of(&call), call.queries.inputs)
        try:
            return box(call.results, float64, &shape)
        finally:
            free(call.memory)

    cdef int begin_neighbours(
        self, Call* call, query, k, threads, progress, Py_ssize_t further_results
    ) except -1:
        """The results begin with room for every query's k distances, and then for their rows."""
        if not (is_count(k) and k <= self.evaluator.plans.samples.size):
            return False
        cdef Py_ssize_t count = k
        cdef double time = self.evaluator.point_time + count * NEIGHBOUR_NANOSECONDS
        return self.begin(
            call, query, threads, progress, time, NEIGHBOURS_TIME, 2 * count + further_results
        )

    cdef void find_each(self, Call* call, Py_ssize_t metric, Py_ssize_t k) noexcept nogil:
        cdef Py_ssize_t q, count = call.queries.shape.size
        cdef int64_t* rows = <int64_t*>(call.results + count * k)
        for q in range(count):
            find_neighbours(
                self.evaluator, metric, call.queries.values + q * call.queries.inputs,
                Heap(call.results + q * k, rows + q * k, k), call.scratch,
            )

    cdef const int64_t* find(self, Call* call, Py_ssize_t metric, Py_ssize_t k) noexcept:
        """Returns the rows."""
        if call.is_long:
            with nogil:
                self.find_each(call, metric, k)
        else:
            self.find_each(call, metric, k)
        return <int64_t*>(call.results + call.queries.shape.size * k)

    def neighbours(self, query, k, threads, progress, /):
        cdef Call call
        if self.evaluator.transform.metrics > 1:
            return None
        if not self.begin_neighbours(&call, query, k, threads, progress, 0):
            return None
        cdef Shape shape = with_axis(call.queries.shape, k)
        cdef const int64_t* rows = self.find(&call, 0, k)
        try:
            return box(call.results, float64, &shape), box(rows, int64, &shape)
        finally:
            free(call.memory)

    def mean_of_nearest(self, query, k, labels, threads, progress, /):
        """`labels` are those of all the samples, in C order."""
        cdef Call call
        cdef const double* y = <const double*>address_of(labels)
        if not is_count(k) or k > MOST_AVERAGED:
            return None
        if not self.begin_neighbours(&call, query, k, threads, progress, self.outputs):
            return None
        cdef Shape shape = self.shape_of(&call)
        cdef Py_ssize_t q, output, size = k, columns = self.evaluator.finisher.columns
        cdef double* means = call.results + 2 * size * call.queries.shape.size
        cdef const int64_t* rows = NULL
        for output in range(self.outputs):
            if output % columns == 0:
                rows = self.find(&call, output // columns, size)
            for q in range(call.queries.shape.size):
                means[q * self.outputs + output] = mean_label(
                    y + output, self.outputs, rows + q * size, size
                )
        try:
            return box(means, float64, &shape)
        finally:
            free(call.memory)
