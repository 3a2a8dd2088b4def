# All the samples under one metric: a few packed segments, which models share.

cdef struct Samples:
    Metric metric
    Segment* segments
    Py_ssize_t segment_count
    Py_ssize_t size
    int height  # of the tallest tree
    bint moderate  # no coordinate is large enough for its square to overflow


cdef class Index:
    cdef Samples samples
    cdef readonly tuple segments
    cdef double[::1] label_scales  # the largest absolute label of each column

    def __init__(self, tuple segments):
        cdef Packed packed = segments[0]
        cdef Py_ssize_t column
        cdef double largest
        self.segments = segments
        self.label_scales = np.zeros(packed.metric.outputs)
        self.samples.metric = packed.metric
        self.samples.segments = <Segment*>allocate(len(segments) * sizeof(Segment))
        self.samples.moderate = True
        for packed in segments:
            self.samples.segments[self.samples.segment_count] = packed.segment
            self.samples.segment_count += 1
            self.samples.size += packed.size
            self.samples.height = max(self.samples.height, packed.segment.height)
            self.samples.moderate &= packed.largest_in(0, 2 * packed.metric.inputs) < MODERATE
            for column in range(packed.metric.outputs):
                largest = packed.largest_in(label_lines(&packed.metric, column), 2)
                self.label_scales[column] = max(self.label_scales[column], largest)

    def __dealloc__(self):
        free(self.samples.segments)
