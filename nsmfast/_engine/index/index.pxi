# All the samples under one metric: a few packed runs, which models share.

cdef struct Samples:
    Metric metric
    Segment* segments
    Py_ssize_t segment_count
    Py_ssize_t size
    int height  # of the tallest tree
    bint moderate  # no coordinate is large enough for its square to overflow


cdef class Index:
    cdef Samples samples
    cdef readonly tuple parts
    cdef double[::1] label_scales  # the largest absolute label of each column

    def __init__(self, tuple parts):
        cdef Packed part = parts[0]
        cdef Py_ssize_t column
        self.parts = parts
        self.label_scales = np.zeros(part.metric.outputs)
        self.samples.metric = part.metric
        self.samples.segments = <Segment*>allocate(len(parts) * sizeof(Segment))
        self.samples.moderate = True
        for part in parts:
            self.samples.segments[self.samples.segment_count] = part.segment
            self.samples.segment_count += 1
            self.samples.size += part.size
            self.samples.height = max(self.samples.height, part.segment.height)
            self.samples.moderate &= part.largest_in(0, 2 * part.metric.inputs) < MODERATE
            for column in range(part.metric.outputs):
                self.label_scales[column] = max(
                    self.label_scales[column], part.largest_in(label_lines(&part.metric, column), 2)
                )

    def __dealloc__(self):
        free(self.samples.segments)
