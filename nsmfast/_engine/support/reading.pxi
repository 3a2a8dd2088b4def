# Reads a few clean queries as float64. It declines all else, and leaves every message to _base/.

cdef enum:
    MOST_VALUES = 4096  # they lie on the stack

cdef struct Queries:
    Py_ssize_t inputs, most  # of each query; and how many queries may be read
    Shape shape  # no axes for one point, or one for a batch
    double values[MOST_VALUES]

cdef frozenset NUMBER_TYPES = frozenset(
    [int, bool, *[np.dtype(code).type for code in "?bBhHiIlLqQef"]]
)


cdef inline bint is_sequence(query) noexcept:
    return type(query) is list or type(query) is tuple


cdef inline int read_number(number, double* value) except -1:
    if not (isinstance(number, float) or type(number) in NUMBER_TYPES):
        return False
    try:
        value[0] = number
    except OverflowError:
        return False
    return True


cdef inline double read_cell(const char* cell, char code) noexcept:
    """The value of a cell with one of numpy's type codes for numbers; NaN for other codes."""
    if code == b"d":
        return (<const double*>cell)[0]
    if code == b"f":
        return (<const float*>cell)[0]
    if code == b"l":
        return (<const long*>cell)[0]
    if code == b"q":
        return (<const long long*>cell)[0]
    if code == b"i":
        return (<const int*>cell)[0]
    if code == b"h":
        return (<const short*>cell)[0]
    if code == b"b":
        return (<const signed char*>cell)[0]
    if code == b"L":
        return (<const unsigned long*>cell)[0]
    if code == b"Q":
        return (<const unsigned long long*>cell)[0]
    if code == b"I":
        return (<const unsigned int*>cell)[0]
    if code == b"H":
        return (<const unsigned short*>cell)[0]
    if code == b"B":
        return (<const unsigned char*>cell)[0]
    return NAN


cdef bint read_array(array, double* values, Py_ssize_t room, Shape* shape) noexcept:
    """Copy an np.ndarray of up to two axes, if it fits and its cells are the machine's own."""
    cdef const ArrayObject* view = <const ArrayObject*><PyObject*>array
    cdef Py_ssize_t row, column, rows = 1, columns = 1, row_step = 0, column_step = 0
    if view.axes > 2 or not view.flags & ALIGNED or view.cell.byte_order not in b"=|":
        return False
    shape[0] = no_axes()
    if view.axes == 2:
        rows, row_step = view.sizes[0], view.strides[0]
        shape[0] = with_axis(shape[0], rows)
    if view.axes > 0:
        columns, column_step = view.sizes[view.axes - 1], view.strides[view.axes - 1]
        shape[0] = with_axis(shape[0], columns)
    if not 0 < shape.size <= room:
        return False
    for row in range(rows):
        for column in range(columns):
            values[row * columns + column] = read_cell(
                view.data + row * row_step + column * column_step, view.cell.code
            )
    return True


cdef int read_numbers(numbers, double* values, Py_ssize_t room, Shape* shape) except -1:
    """Copy a flat list or tuple, if it fits."""
    cdef Py_ssize_t at, count = len(numbers)
    if count > room:
        return False
    for at in range(count):
        if not read_number(numbers[at], values + at):
            return False
    shape[0] = with_axis(no_axes(), count)
    return True


cdef int read_rows(rows, double* values, Py_ssize_t room, Shape* shape) except -1:
    """Copy a list or tuple of flat rows of one length, if it fits."""
    cdef Py_ssize_t at, count = len(rows), width = 0
    cdef bint read
    for at in range(count):
        row = rows[at]
        if type(row) is ndarray:
            read = read_array(row, values + at * width, room // count, shape)
        else:
            read = is_sequence(row) and read_numbers(row, values + at * width, room // count, shape)
        if not read or shape.axes != 1 or (at > 0 and shape.size != width):
            return False
        width = shape.size
    shape[0] = with_axis(with_axis(no_axes(), count), width)
    return True


cdef int read_values(query, names, Queries* queries, Shape* shape) except -1:
    cdef Py_ssize_t room = min(<Py_ssize_t>MOST_VALUES, queries.most * queries.inputs)
    if type(query) is ndarray:
        return read_array(query, queries.values, room, shape)
    if is_sequence(query):
        return (
            read_numbers(query, queries.values, room, shape)
            or read_rows(query, queries.values, room, shape)
        )
    if read_number(query, queries.values):
        shape[0] = no_axes()
        return True
    array = plain_values(query, names, room)
    return array is not None and read_array(array, queries.values, room, shape)


cdef int read_queries(query, names, double largest, Queries* queries) except -1:
    """Say whether the query was read: one point or a flat batch, all within ±largest."""
    cdef Shape given
    cdef Py_ssize_t at
    if not read_values(query, names, queries, &given) or given.size == 0:
        return False
    if queries.inputs == 1 and given.axes < 2:
        queries.shape = given
    elif given.axes > 0 and given.sizes[given.axes - 1] == queries.inputs:
        queries.shape = with_axis(no_axes(), given.sizes[0]) if given.axes == 2 else no_axes()
    else:
        return False
    for at in range(given.size):
        if not fabs(queries.values[at]) <= largest:
            return False
    return True


def read_row(row, names, Py_ssize_t width, double largest, /):
    """Return a copy of one clean row as (1, width), or None for anything else."""
    cdef Queries queries
    queries.inputs, queries.most = width, 1
    if not read_queries(row, names, largest, &queries):
        return None
    cdef Shape shape = with_axis(with_axis(no_axes(), 1), width)
    return box(queries.values, float64, &shape)
