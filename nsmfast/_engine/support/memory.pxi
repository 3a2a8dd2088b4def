# Raw memory.

cdef void* allocate(size_t size) except NULL:
    cdef void* memory = malloc(size + 1)
    if memory == NULL:
        raise MemoryError(f"nsmfast could not allocate {size} bytes")
    return memory


cdef size_t whole_lines(size_t size) noexcept nogil:
    """Round up to cache lines, which threads must not share."""
    return (size + 63) // 64 * 64


cdef void* address_of(array) except? NULL:
    """The data of a contiguous array, which the caller keeps alive."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)
    PyBuffer_Release(&view)
    return view.buf


cdef inline const double* numbers_in(array) except? NULL:
    if array is None:
        return NULL
    return <const double*>address_of(array)


cdef aligned_empty(Py_ssize_t size):
    memory = np.empty(size + LANES)
    cdef size_t address = <size_t>address_of(memory)
    cdef Py_ssize_t start = (whole_lines(address) - address) // sizeof(double)
    return memory[start:start + size]
