# Predictions of a model with a shrink, where less than a search for its bounds proves that they do
# not clip. The bits are those of the full answer. Each job marks the queries that it leaves open.

cdef enum:
    MOST_CLIPPERS = 512  # that are listed
    MOST_NEAR = 24  # clippers for a query to measure; a search is quicker than more
    ROWS_PER_TASK = 256

cdef double BOX_SLACK = 0.999  # covers the rounding of a distance to a box

cdef struct Clipper:  # a sample whose cone passes 0 on the wrong side, noise included
    const double* sample
    const Goal* goal
    double noise


cdef class BaselineAlone(Job):
    """With a shrink of 0 the prediction is the baseline, but for near a few samples."""

    cdef Evaluator evaluator
    cdef Py_ssize_t metric, count, clipper_count, near_count
    cdef const Samples* samples
    cdef Clipper clippers[MOST_CLIPPERS]
    cdef Clipper near[MOST_NEAR]
    cdef const double* queries
    cdef const double* points
    cdef double* predictions
    cdef char* is_open
    cdef double[:, ::1] box  # the low and the high corner, and the point nearest to a sample
    cdef bint serves

    def __init__(self, Evaluator evaluator, Py_ssize_t metric):
        cdef Finisher finisher = evaluator.finisher
        cdef const Goal* goals = evaluator.plans[metric].goals + 1 + finisher.to_bounds
        cdef const Rule* rule
        cdef Py_ssize_t g
        self.evaluator, self.metric = evaluator, metric
        self.samples = evaluator.plans[metric].samples
        for g in range(2 * finisher.columns):
            rule = finisher.rules + metric * finisher.columns + g // 2
            if rule.shrink != 0 or not self.list_clippers(goals + g, rule.margin * rule.noise):
                return
        self.box, self.serves = np.empty((3, evaluator.transform.width)), True

    cdef bint list_clippers(self, const Goal* goal, double noise) noexcept:
        """Returns whether there was room for all."""
        cdef const Metric* metric = &self.samples.metric
        cdef Py_ssize_t extreme = LEAST_LABEL if goal.sign > 0 else GREATEST_LABEL
        cdef const Segment* segment
        cdef const double* node
        cdef const double* sample
        cdef Py_ssize_t s, leaf, at
        for s in range(self.samples.segment_count):
            segment = self.samples.segments + s
            for leaf in range(segment.leaf_count):
                node = segment.levels[0] + leaf // LANES * node_size(metric)
                node += label_lines(metric, goal.column) + extreme * LANES
                if goal.sign * node[leaf % LANES] >= -noise:
                    continue
                for at in range(LEAF):
                    sample = segment.leaves + leaf * leaf_size(metric) + at
                    if goal.sign * sample[(metric.inputs + goal.column) * LEAF] < -noise:
                        if self.clipper_count == MOST_CLIPPERS:
                            return False
                        self.clippers[self.clipper_count] = Clipper(sample, goal, noise)
                        self.clipper_count += 1
        return True

    cdef bint pick_near(self) noexcept:
        """Keep the clippers that reach the box of the points. Returns whether they are few."""
        cdef const Metric* metric = &self.samples.metric
        cdef double* low = &self.box[0, 0]
        cdef double* high = &self.box[1, 0]
        cdef double* nearest = &self.box[2, 0]
        cdef Clipper clipper
        cdef Py_ssize_t at, j
        cdef double label, distance
        self.near_count = 0
        for j in range(metric.inputs):
            low[j], high[j] = INFINITY, -INFINITY
        for at in range(self.count):
            for j in range(metric.inputs):
                low[j] = min(low[j], self.points[at * metric.inputs + j])
                high[j] = max(high[j], self.points[at * metric.inputs + j])
        for at in range(self.clipper_count):
            clipper = self.clippers[at]
            for j in range(metric.inputs):
                nearest[j] = clip(clipper.sample[j * LEAF], low[j], high[j])
            distance = BOX_SLACK * distance_between(metric, nearest, clipper.sample, LEAF)
            label = clipper.sample[(metric.inputs + clipper.goal.column) * LEAF]
            if not contender(clipper.goal, label, distance, 0).key >= -clipper.noise:
                if self.near_count == MOST_NEAR:
                    return False
                self.near[self.near_count] = clipper
                self.near_count += 1
        return True

    cdef int attempt(
        self, const double* queries, Py_ssize_t count, double* room, double* predictions,
        char* is_open, int threads, on_progress,
    ) except -1:
        """Returns whether it did. The room holds the queries' coordinates."""
        if not self.serves:
            return False
        self.queries, self.count, self.predictions = queries, count, predictions
        self.is_open = is_open
        if self.clipper_count > 0:
            self.points = self.evaluator.transform.place_all(queries, count, self.metric, room)
            if not self.pick_near():
                return False
        self.execute(groups_of(ROWS_PER_TASK, count), 0, threads, on_progress)
        return True

    cdef void perform(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef const Metric* metric = &self.samples.metric
        cdef Py_ssize_t q, at, output, columns = self.evaluator.finisher.columns
        cdef const Rule* rule
        cdef Clipper* clipper
        cdef double value
        for q in range(task * ROWS_PER_TASK, min((task + 1) * ROWS_PER_TASK, self.count)):
            for at in range(self.near_count):
                clipper = self.near + at
                value = measured(
                    metric, self.points + q * metric.inputs, clipper.goal, clipper.sample
                ).key
                self.is_open[q] |= not value >= -clipper.noise
            if self.is_open[q]:
                continue
            for output in range(self.metric * columns, (self.metric + 1) * columns):
                rule = self.evaluator.finisher.rules + output
                value = self.evaluator.transform.baseline(
                    self.queries + q * self.evaluator.transform.inputs, output
                )
                self.is_open[q] |= value == 0  # the samples decide its sign
                self.predictions[q * self.evaluator.finisher.outputs + output] = clip(
                    value, rule.low, rule.high
                )


cdef class WithoutMargin(Contest):
    """Seeks only the prediction's winners. A margin can only move the bounds out from theirs."""

    cdef Evaluator evaluator
    cdef double* predictions
    cdef char* is_open

    def __init__(self, Evaluator evaluator):
        self.evaluator, self.inputs = evaluator, evaluator.transform.inputs

    cdef int attempt(
        self, Py_ssize_t metric, const double* queries, Py_ssize_t count, double* room,
        double* predictions, char* is_open, int threads, on_progress,
    ) except -1:
        self.metric, self.plan = metric, self.evaluator.plans[metric]
        self.plan.goal_count -= self.evaluator.finisher.to_bounds
        self.queries, self.predictions, self.is_open = queries, predictions, is_open
        cdef const double* points = self.evaluator.transform.place_all(queries, count, metric, room)
        return self.search(points, count, 1, threads, on_progress)

    cdef void deliver(self, const Found* found, Py_ssize_t count, Py_ssize_t share) noexcept nogil:
        cdef Py_ssize_t at, q, column, output, columns = self.evaluator.finisher.columns
        cdef const Winner* pair
        cdef const Rule* rule
        cdef double value, noise
        for column in range(columns):
            output = self.metric * columns + column
            rule = self.evaluator.finisher.rules + output
            noise = rule.margin * rule.noise
            for at in range(count):
                pair, q = found[at].winners + 1 + 2 * column, found[at].query
                value = rule.shrink * midpoint(pair, pair + 1, rule.lipschitz)
                if rule.shrink != 1 and not -pair[1].key - noise < value < pair[0].key + noise:
                    self.is_open[q] = True
                value += self.evaluator.transform.baseline(found[at].x, output)
                self.predictions[q * self.evaluator.finisher.outputs + output] = clip(
                    value, rule.low, rule.high
                )
