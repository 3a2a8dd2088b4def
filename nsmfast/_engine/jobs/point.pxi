# One point, at the least cost.

cdef double GIL_TIME = 2e4  # nanoseconds; a shorter search is not worth releasing the GIL for
cdef double THREAD_TIME = 1e5  # and a longer one is worth several threads

cdef object ndarray = np.ndarray, empty = np.empty


cdef int read_point(Evaluator evaluator, query, double* point) except -1:
    """Copy the query if it is one float64 point within range, and say whether it was."""
    cdef Py_buffer view
    cdef Py_ssize_t j, inputs = evaluator.transform.inputs
    cdef bint clean = False
    if inputs == 1:
        clean = isinstance(query, float)
        if clean:
            point[0] = query
    elif type(query) is ndarray:
        try:
            PyObject_GetBuffer(query, &view, PyBUF_STRIDES | PyBUF_FORMAT)
        except ValueError:  # dates have no buffer
            return False
        clean = view.ndim == 1 and view.shape[0] == inputs and strcmp(view.format, "d") == 0
        for j in range(inputs if clean else 0):
            memcpy(point + j, <char*>view.buf + j * view.strides[0], sizeof(double))
        PyBuffer_Release(&view)
    elif type(query) is list or type(query) is tuple:
        clean = len(query) == inputs
        for j in range(inputs if clean else 0):
            value = query[j]
            if not isinstance(value, float):
                return False
            point[j] = value
    for j in range(inputs if clean else 0):
        clean &= fabs(point[j]) <= evaluator.largest_query
    return clean


cdef box_field(Evaluator evaluator, const Answers* answers, int field):
    cdef void* values = answers.fields[field]
    cdef size_t width = 1 if field == PLATEAU else sizeof(double)
    kind = float64 if field <= CEILING else FIELD_TYPES[field]
    if not evaluator.single_output:
        array = empty(evaluator.finisher.outputs, kind)
        memcpy(address_of(array), values, evaluator.finisher.outputs * width)
        return array
    if kind is float64:
        return float64((<double*>values)[0])
    return kind((<char*>values)[0] if field == PLATEAU else (<int64_t*>values)[0])


cdef answer_one_point(Evaluator evaluator, query, int wanted):
    cdef Answers answers
    cdef Py_ssize_t field, inputs = evaluator.transform.inputs, outputs = evaluator.finisher.outputs
    if evaluator.point_time > THREAD_TIME:
        return None
    cdef char* memory = <char*>allocate(
        64 + evaluator.point_scratch + (inputs + wanted * outputs) * sizeof(double)
    )
    cdef char* scratch = <char*>whole_lines(<size_t>memory)
    cdef double* point = <double*>(scratch + evaluator.point_scratch)
    answers.wanted, answers.gradients = wanted, NULL
    for field in range(wanted):
        answers.fields[field] = point + inputs + field * outputs
    try:
        if not read_point(evaluator, query, point):
            return None
        if evaluator.point_time < GIL_TIME:
            evaluator.answer(point, NULL, &answers, scratch)
        else:
            with nogil:
                evaluator.answer(point, NULL, &answers, scratch)
        if wanted == UP_TO_PREDICTION:
            return box_field(evaluator, &answers, PREDICTION)
        return [box_field(evaluator, &answers, field) for field in range(wanted)]
    finally:
        free(memory)


cdef class PointCalls:
    """Each answers one clean float64 point, and returns None for any other query."""

    cdef Evaluator evaluator

    def __init__(self, Evaluator evaluator):
        self.evaluator = evaluator

    def fields(self, query, int wanted, /):
        return answer_one_point(self.evaluator, query, wanted)

    def predict(self, query, /):
        """With one argument, Python builds no tuple for the call."""
        return answer_one_point(self.evaluator, query, UP_TO_PREDICTION)
