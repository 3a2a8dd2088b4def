# Packs samples into leaves, and summarises those in nodes. layout.pxd describes both.

cdef enum:
    NODES_PER_TASK = 16


cdef class Packed:
    """An immutable segment of the samples with its tree. It does not depend on L or the noise."""

    cdef Metric metric
    cdef Segment segment
    cdef readonly object leaves, nodes
    cdef readonly Py_ssize_t size

    def __init__(
        self, const double[:, ::1] points, const double[:, ::1] labels, Py_ssize_t first_row,
        double p, double exponent, int threads, on_progress,
    ):
        cdef Py_ssize_t at
        cdef int level
        self.metric = make_metric(points.shape[1], labels.shape[1], p, exponent)
        self.size = self.segment.size = points.shape[0]
        self.segment.leaf_count = groups_of(LEAF, self.size)
        counts = [groups_of(LANES, self.segment.leaf_count)]
        while counts[len(counts) - 1] > 1:
            counts.append(groups_of(LANES, counts[len(counts) - 1]))
        self.segment.height = len(counts)
        self.leaves = aligned_empty(self.segment.leaf_count * leaf_size(&self.metric))
        self.nodes = aligned_empty(sum(counts) * node_size(&self.metric))
        self.segment.leaves = <double*>address_of(self.leaves)
        self.segment.levels[0] = <double*>address_of(self.nodes)
        for level in range(1, self.segment.height):
            at = counts[level - 1] * node_size(&self.metric)
            self.segment.levels[level] = self.segment.levels[level - 1] + at

        cdef Packer packer = Packer()
        packer.packed, packer.labels, packer.first_row = self, labels, first_row
        packer.dual = make_metric(points.shape[1], 0, 1 + 1 / (p - 1), 1)
        packer.order = Splitter()
        packer.order.sort(points, threads, stage_of(on_progress, 0, 4, 5))
        for level in range(self.segment.height):
            packer.level, packer.nodes = level, counts[level]
            packer.execute(
                groups_of(NODES_PER_TASK, counts[level]) if level == 0 else counts[level] * LANES,
                points.shape[1] * sizeof(double), threads,
                stage_of(on_progress, 4 * len(counts) + level, 1, 5 * len(counts)),
            )
        self.leaves.flags.writeable = self.nodes.flags.writeable = False

    cdef double largest_in(self, Py_ssize_t offset, Py_ssize_t lines) noexcept:
        """The largest absolute value in some lines of the root."""
        cdef const double* root = self.segment.levels[self.segment.height - 1]
        cdef double least = 0, greatest = 0
        widen_range(root + offset, lines * LANES, &least, &greatest)
        return max(-least, greatest)


cdef class Packer(Job):
    """Fills one level of nodes, and with level 0 the leaves."""

    cdef Packed packed
    cdef Splitter order
    cdef const double[:, ::1] labels
    cdef Metric dual
    cdef Py_ssize_t first_row, nodes
    cdef int level

    cdef void perform(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef Py_ssize_t leaf, first = task * NODES_PER_TASK
        if self.level:
            self.describe(task, <double*>scratch)
            return
        for leaf in range(first * LANES, min(first + NODES_PER_TASK, self.nodes) * LANES):
            if leaf < self.packed.segment.leaf_count:
                self.fill_leaf(leaf)
            self.describe(leaf, <double*>scratch)

    cdef void fill_leaf(self, Py_ssize_t index) noexcept nogil:
        cdef const Metric* metric = &self.packed.metric
        cdef double* leaf = <double*>self.packed.segment.leaves + index * leaf_size(metric)
        cdef Py_ssize_t lane, row, j, d = metric.inputs, k = metric.outputs
        cdef Py_ssize_t count = self.packed.size - index * LEAF
        for lane in range(LEAF):
            row = self.order.items[index * LEAF + min(lane, count - 1)].row
            for j in range(d):
                leaf[j * LEAF + lane] = self.order.points[row, j]
            for j in range(k):
                leaf[(d + j) * LEAF + lane] = self.labels[row, j] if lane < count else NAN
            leaf[(d + k) * LEAF + lane] = self.first_row + row

    cdef void describe(self, Py_ssize_t index, double* low_corner) noexcept nogil:
        """Write the lane of this level that stands for the given leaf, or node below."""
        cdef const Metric* metric = &self.packed.metric
        cdef const Segment* segment = &self.packed.segment
        cdef Py_ssize_t j, d = metric.inputs, leaves = (<Py_ssize_t>1) << 3 * self.level
        cdef Py_ssize_t count = min(leaves * LEAF, self.packed.size - index * leaves * LEAF)
        cdef double* child = <double*>segment.levels[self.level] + index % LANES
        cdef const double* first_leaf = segment.leaves + index * leaves * leaf_size(metric)
        cdef double unused
        child += index // LANES * node_size(metric)
        if count <= 0:
            for j in range(node_size(metric) // LANES):
                child[j * LANES] = NAN
            return
        for j in range(d):
            self.set_range(index, j, j * LANES, (d + j) * LANES, child, child + (d + j) * LANES)
        for j in range(metric.outputs):
            self.set_range(
                index, d + j, label_lines(metric, j), label_lines(metric, j) + LANES, child,
                child + label_lines(metric, j) + LANES,
            )
        j = box_line(metric, FIRST_ROW)
        self.set_range(index, d + metric.outputs, j, j, child, &unused)
        for j in range(d):
            low_corner[j] = child[j * LANES]
        child[box_line(metric, DIAMETER)] = (1 + metric.blur) * norm_between(
            metric, low_corner, child + d * LANES, LANES
        )
        if metric.tilted:
            fit_planes(metric, &self.dual, first_leaf, count, child)

    cdef void set_range(
        self, Py_ssize_t index, Py_ssize_t line, Py_ssize_t low_at, Py_ssize_t high_at,
        double* child, double* greatest,
    ) noexcept nogil:
        """The range of a line of the leaves, which nodes keep at the two given offsets."""
        cdef const Metric* metric = &self.packed.metric
        cdef const double* below
        child[low_at], greatest[0] = INFINITY, -INFINITY
        if self.level == 0:
            below = self.packed.segment.leaves + index * leaf_size(metric)
            widen_range(below + line * LEAF, LEAF, child + low_at, greatest)
        else:
            below = self.packed.segment.levels[self.level - 1] + index * node_size(metric)
            widen_range(below + low_at, LANES, child + low_at, greatest)
            widen_range(below + high_at, LANES, child + low_at, greatest)
