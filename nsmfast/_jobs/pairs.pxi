# The worst pair of samples: the steepest, or the one that most exceeds a given slope.

cdef struct Pair:
    double value
    double row
    double other_row

cdef struct PairHunt:
    const Metric* metric
    bint steepest
    double allowed  # for the steepest pair: the rise that noise explains
    double rounding  # and the further rise that repeated inputs may have
    Pair worst


cdef inline void aim_at_pairs(const PairHunt* hunt, Search* search) noexcept nogil:
    """Have the goals want only the samples that could make a worse pair."""
    cdef Goal* goal
    cdef int g
    cdef double rise = hunt.allowed if hunt.steepest else hunt.worst.value
    for g in range(1, 3):
        goal = search.goals + g
        if hunt.steepest:
            set_slope(hunt.metric, goal, hunt.worst.value)
        if hunt.worst.value == INFINITY:
            goal.limit = -INFINITY
        elif goal.limit > -INFINITY:
            goal.limit = -rise * (1 - 4 * DBL_EPSILON) - TINY


cdef void collect_pair(Search* search, Goal* goal, const Winner* other) noexcept nogil:
    cdef PairHunt* hunt = <PairHunt*>search.collection
    cdef double value, rise = goal.base - other.label
    if not hunt.steepest:
        value = rise - rise_over(goal.lipschitz, other.distance)
    elif other.distance > 0:
        value = (rise - hunt.allowed) / other.distance
    else:
        value = INFINITY if rise - hunt.allowed > hunt.rounding else 0
    if value > hunt.worst.value:
        hunt.worst.value, hunt.worst.other_row = value, other.row
        aim_at_pairs(hunt, search)


cdef Py_ssize_t scattering_step(Py_ssize_t count) noexcept:
    """A step that visits each of count places once, and spreads any first few evenly."""
    step = int(0.618 * count)
    while gcd(step, count) > 1:
        step += 1
    return step


cdef class Pairs(Job):
    """Pairs each sample of `probes` with every sample of an index, for one output.

    Leaves of probes go in rounds of growing size, each starting from the worst pair of the rounds
    before. So the search soon prunes well, and its result does not depend on the threads.
    """

    cdef Index index
    cdef Packed probes
    cdef Py_ssize_t column, tile, tiles_per_leaf, first_leaf, step
    cdef bint both_ways
    cdef double lipschitz
    cdef Method method
    cdef PairHunt hunt
    cdef double[:, ::1] found

    def __init__(self, Index index, Packed probes, Py_ssize_t column, method):
        self.index, self.probes, self.column = index, probes, column
        self.method = METHODS.index(method)
        # When every sample is a probe, each pair is met from its higher label.
        self.both_ways = probes.size < index.samples.size
        self.hunt.metric = &index.samples.metric
        self.step = scattering_step(probes.segment.leaf_count)
        self.tile = tile_size(scan_work(&index.samples, 3), LEAF, 1)
        self.tiles_per_leaf = (LEAF + self.tile - 1) // self.tile

    def steepest(self, double above, double noise, double rounding, int threads, report):
        """The largest slope beyond the noise and its rows, which are −1 if none is above."""
        self.hunt.steepest, self.hunt.allowed, self.hunt.rounding = True, 2 * noise, rounding
        return self.search_rounds(above, threads, report)

    def largest_excess(self, double above, double lipschitz, int threads, report):
        """The largest rise − L·distance and its rows, which are −1 if none is above."""
        self.hunt.steepest, self.lipschitz = False, lipschitz
        return self.search_rounds(above, threads, report)

    cdef search_rounds(self, double above, int threads, report):
        cdef Py_ssize_t task, leaves, total = self.probes.segment.leaf_count
        cdef size_t scratch_size = locator_size(&self.index.samples, self.tile, 3) + self.tile * (
            sizeof(Search) + 3 * sizeof(Goal) + sizeof(PairHunt)
            + self.hunt.metric.inputs * sizeof(double)
        )
        self.hunt.worst = Pair(above, -1, -1)
        self.first_leaf = 0
        while self.first_leaf < total and self.hunt.worst.value < INFINITY:
            leaves = min(max(1, 2 * self.first_leaf), total - self.first_leaf)
            self.found = np.empty((leaves * self.tiles_per_leaf, 3))
            self.run(
                self.found.shape[0], scratch_size, threads,
                part_of(report, self.first_leaf, leaves, total),
            )
            for task in range(self.found.shape[0]):
                if self.found[task, 0] > self.hunt.worst.value:
                    self.hunt.worst = (<Pair*>&self.found[task, 0])[0]
            self.first_leaf += leaves
        return self.hunt.worst.value, int(self.hunt.worst.row), int(self.hunt.worst.other_row)

    cdef void start_probe(
        self, const double* sample, Search* search, Goal* goals, PairHunt* hunt, double* point
    ) noexcept nogil:
        cdef const Metric* metric = self.hunt.metric
        cdef Py_ssize_t j
        for j in range(metric.inputs):
            point[j] = sample[j * LEAF]
        hunt[0] = self.hunt
        hunt.worst.row = sample[(metric.inputs + metric.outputs) * LEAF]
        goals[0] = open_goal(metric, self.column, 0, 1, 0)
        goals[0].limit = -INFINITY
        for j in range(1, 3):
            goals[j] = open_goal(
                metric, self.column, 3 - 2 * j, self.lipschitz, self.index.label_scales[self.column]
            )
            goals[j].base = goals[j].sign * sample[(metric.inputs + self.column) * LEAF]
        if not self.both_ways:
            goals[2].limit = -INFINITY
        start_search(&self.index.samples, search, point, goals, 3)
        search.collect, search.collection = collect_pair, hunt
        search.boost += TIE_BLURS * metric.blur
        aim_at_pairs(hunt, search)

    cdef void perform(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef const Metric* metric = self.hunt.metric
        cdef Search* searches = <Search*>(scratch + locator_size(&self.index.samples, self.tile, 3))
        cdef Goal* goals = <Goal*>(searches + self.tile)
        cdef PairHunt* hunts = <PairHunt*>(goals + 3 * self.tile)
        cdef double* points = <double*>(hunts + self.tile)
        cdef Pair* worst = <Pair*>&self.found[task, 0]
        cdef Py_ssize_t turn = self.first_leaf + task // self.tiles_per_leaf
        cdef Py_ssize_t q, leaf = turn * self.step % self.probes.segment.leaf_count
        cdef Py_ssize_t lane = task % self.tiles_per_leaf * self.tile
        cdef Py_ssize_t count = min(self.tile, LEAF - lane, self.probes.size - leaf * LEAF - lane)
        cdef const double* first = self.probes.segment.leaves + leaf * leaf_size(metric) + lane
        worst[0] = self.hunt.worst
        if count <= 0:
            return
        for q in range(count):
            self.start_probe(
                first + q, searches + q, goals + 3 * q, hunts + q, points + q * metric.inputs
            )
        locate(&self.index.samples, searches, count, Route(self.method, 0, 1), scratch)
        for q in range(count):
            if hunts[q].worst.value > worst.value:
                worst[0] = hunts[q].worst
