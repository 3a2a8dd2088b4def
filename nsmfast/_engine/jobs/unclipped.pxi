# Predictions of a model with a shrink, where less than a search for its bounds proves that they do
# not clip. The bits are those of the full answer. Each job marks the queries that it leaves open.

cdef enum:
    WORD = 64  # bits
    CLIPPER_WORDS = 4
    MOST_CLIPPERS = CLIPPER_WORDS * WORD
    MOST_MEASURED = 24  # clippers for one query; a search is quicker than more
    SIEVED_AXES = 8
    SLOTS = 32  # along each of those
    ROWS_PER_TASK = 256

cdef double REACH_SLACK = 1.001  # covers the rounding of a distance

cdef struct Clipper:  # a sample whose cone passes 0 on the wrong side, noise included
    const double* sample
    const Goal* goal
    double noise


cdef class BaselineAlone(Job):
    """With a shrink of 0 the prediction is the baseline, except near a few samples.

    Each slot along an axis has a bit for every clipper that reaches it. A query measures only
    those that reach its slots on all the axes.
    """

    cdef Evaluator evaluator
    cdef Py_ssize_t metric, count, clipper_count, axis_count
    cdef const Samples* samples
    cdef Clipper clippers[MOST_CLIPPERS]
    cdef uint64_t reaching[SIEVED_AXES][SLOTS][CLIPPER_WORDS]
    cdef double lows[SIEVED_AXES]
    cdef double scales[SIEVED_AXES]
    cdef const double* queries
    cdef double* predictions
    cdef char* is_open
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
        self.mark_slots()
        self.serves = True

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

    cdef inline Py_ssize_t slot_of(self, Py_ssize_t axis, double value) noexcept nogil:
        return <Py_ssize_t>clip((value - self.lows[axis]) * self.scales[axis], 0, SLOTS - 1)

    cdef void mark_slots(self) noexcept:
        cdef const Metric* metric = &self.samples.metric
        cdef Clipper* clipper
        cdef Py_ssize_t at, j, slot
        cdef double low, high, label, reach
        self.axis_count = min(metric.inputs, <Py_ssize_t>SIEVED_AXES)
        for j in range(self.axis_count):
            low, high = INFINITY, -INFINITY
            widen_to_root(metric, self.samples.segments, j, &low, &high)
            self.lows[j], self.scales[j] = low, SLOTS / max(high - low, 1e10 * TINY)
        for at in range(self.clipper_count):
            clipper = self.clippers + at
            label = clipper.goal.sign * clipper.sample[(metric.inputs + clipper.goal.column) * LEAF]
            reach = REACH_SLACK * (-clipper.noise - label) / clipper.goal.lipschitz + TINY
            if metric.exponent != 1:
                reach = REACH_SLACK * pow(reach, 1 / metric.exponent) + TINY
            for j in range(self.axis_count):
                low, high = clipper.sample[j * LEAF] - reach, clipper.sample[j * LEAF] + reach
                for slot in range(self.slot_of(j, low), self.slot_of(j, high) + 1):
                    self.reaching[j][slot][at // WORD] |= <uint64_t>1 << at % WORD

    cdef inline bint may_clip(self, const double* point) noexcept nogil:
        cdef uint64_t near[CLIPPER_WORDS]
        cdef Clipper* clipper
        cdef Py_ssize_t j, word, slot, spent = 0
        cdef double key
        memcpy(near, self.reaching[0][self.slot_of(0, point[0])], sizeof(near))
        for j in range(1, self.axis_count):
            slot = self.slot_of(j, point[j])
            for word in range(CLIPPER_WORDS):
                near[word] &= self.reaching[j][slot][word]
        for word in range(CLIPPER_WORDS):
            while near[word]:
                clipper, spent = self.clippers + word * WORD + pop_lowest(near + word), spent + 1
                key = measured(&self.samples.metric, point, clipper.goal, clipper.sample).key
                if spent == MOST_MEASURED or not key >= -clipper.noise:
                    return True
        return False

    cdef int attempt(
        self, const double* queries, Py_ssize_t count, double* predictions, char* is_open,
        int threads, on_progress,
    ) except -1:
        cdef size_t room = self.evaluator.transform.width * sizeof(double)
        self.queries, self.count, self.predictions = queries, count, predictions
        self.is_open = is_open
        return self.execute(groups_of(ROWS_PER_TASK, count), room, threads, on_progress)

    cdef void perform(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef Py_ssize_t q, output, columns = self.evaluator.finisher.columns
        cdef const Rule* rule
        cdef const double* x
        cdef double value
        for q in range(task * ROWS_PER_TASK, min((task + 1) * ROWS_PER_TASK, self.count)):
            x = self.queries + q * self.evaluator.transform.inputs
            if self.clipper_count > 0:
                self.is_open[q] |= self.may_clip(
                    self.evaluator.transform.place(x, self.metric, <double*>scratch)
                )
            if self.is_open[q]:
                continue
            for output in range(self.metric * columns, (self.metric + 1) * columns):
                rule = self.evaluator.finisher.rules + output
                value = self.evaluator.transform.baseline(x, output)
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
