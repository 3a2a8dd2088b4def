# Makes numpy's scalars and arrays, several times faster than a call of their types does. The
# layouts and the table of functions are numpy's binary interface, which its headers only spell out.

cdef extern from "Python.h":
    object PyType_GenericAlloc(PyTypeObject* kind, Py_ssize_t items)

cdef enum:
    NEW_FROM_DESCR = 94  # the place of PyArray_NewFromDescr in the table
    ALIGNED = 0x100  # among the flags of an array
    MOST_AXES = 3

ctypedef object (*NewArray)(
    PyObject* kind, PyObject* dtype, int axes, const Py_ssize_t* sizes, void* strides, void* data,
    int flags, void* parent,
)

cdef struct ScalarObject:  # np.float64 or np.int64
    PyObject head
    int64_t bits

cdef struct TypeOfCell:  # how np.dtype begins
    PyObject head
    PyTypeObject* scalar_type
    char kind, code, byte_order

cdef struct ArrayObject:  # how np.ndarray begins
    PyObject head
    char* data
    int axes
    Py_ssize_t* sizes
    Py_ssize_t* strides
    PyObject* base
    TypeOfCell* cell
    int flags

cdef struct Shape:
    int axes
    Py_ssize_t sizes[MOST_AXES]
    Py_ssize_t size

cdef object ndarray = np.ndarray, float64 = np.float64, int64 = np.int64, bool_ = np.bool_
cdef object true = np.True_, false = np.False_
cdef object FLOATS = np.dtype(float64), INTEGERS = np.dtype(int64), FLAGS = np.dtype(bool_)
cdef NewArray new_array = <NewArray>(<void**>PyCapsule_GetPointer(_ARRAY_API, NULL))[NEW_FROM_DESCR]


cdef inline Shape no_axes() noexcept:
    cdef Shape shape
    memset(&shape, 0, sizeof(Shape))
    shape.size = 1
    return shape


cdef inline Shape with_axis(Shape shape, Py_ssize_t size) noexcept:
    shape.sizes[shape.axes] = size
    shape.axes += 1
    shape.size *= size
    return shape


cdef box(const void* values, kind, const Shape* shape):
    """Copy values of the kind float64, int64 or bool_ into an array; without axes, a scalar."""
    if shape.axes == 0:
        if kind is bool_:
            return true if (<const char*>values)[0] else false
        scalar = PyType_GenericAlloc(<PyTypeObject*>kind, 0)
        memcpy(&(<ScalarObject*><PyObject*>scalar).bits, values, sizeof(int64_t))
        return scalar
    dtype = FLOATS if kind is float64 else INTEGERS if kind is int64 else FLAGS
    Py_INCREF(dtype)  # the array takes this reference
    array = new_array(
        <PyObject*>ndarray, <PyObject*>dtype, shape.axes, shape.sizes, NULL, NULL, 0, NULL
    )
    cdef size_t width = sizeof(char) if kind is bool_ else sizeof(double)
    memcpy((<ArrayObject*><PyObject*>array).data, values, shape.size * width)
    return array
