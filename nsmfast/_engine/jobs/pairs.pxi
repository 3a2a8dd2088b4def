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


cdef void set_rival_goals(Index index, Py_ssize_t column, double lipschitz, Goal* goals) noexcept:
    """Goals that want no nearest sample, but those whose cones reach past a given label."""
    cdef int g
    goals[0] = open_goal(&index.samples.metric, column, 0, 1, 0)
    goals[0].limit = -INFINITY
    for g in range(1, 3):
        goals[g] = open_goal(
            &index.samples.metric, column, 3 - 2 * g, lipschitz, index.label_scales[column]
        )


cdef inline void set_rivalled_label(Search* search, double label) noexcept nogil:
    search.goals[1].base, search.goals[2].base = label, -label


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
        if rise > hunt.allowed:  # a slope that underflows is still a slope
            value = max(value, DBL_MIN)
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
    cdef Plan plan
    cdef Goal goals[3]
    cdef Py_ssize_t column, tile, tiles_per_leaf, first_leaf, step
    cdef PairHunt hunt
    cdef double[:, ::1] found
    cdef readonly double slack  # slopes this close, relatively, may be taken for tied
    cdef readonly double time  # expected nanoseconds, at the least

    def __init__(self, Index index, Packed probes, Py_ssize_t column):
        self.index, self.probes, self.column = index, probes, column
        self.hunt.metric = &index.samples.metric
        self.plan = Plan(
            &index.samples, &self.goals[0], 3,
            sizeof(PairHunt) + self.hunt.metric.inputs * sizeof(double), AUTO, 0,
        )
        self.slack = TIE_BLURS * self.hunt.metric.blur if index.samples.size > MANY_SAMPLES else 0
        self.time = probes.size * tree_time(&self.plan, 12, False)
        self.step = scattering_step(probes.segment.leaf_count)
        self.tile = tile_size(&self.plan, min(<Py_ssize_t>LEAF, probes.size), 1)
        self.tiles_per_leaf = groups_of(self.tile, min(<Py_ssize_t>LEAF, probes.size))

    def steepest(self, double above, double noise, double rounding, int threads, on_progress):
        """The largest slope beyond the noise and its rows, which are −1 if none is above."""
        self.hunt.steepest, self.hunt.allowed, self.hunt.rounding = True, 2 * noise, rounding
        return self.search_rounds(above, above, threads, on_progress)

    def largest_excess(self, double above, double lipschitz, int threads, on_progress):
        """The largest rise − L·distance and its rows, which are −1 if none is above."""
        self.hunt.steepest = False
        return self.search_rounds(above, lipschitz, threads, on_progress)

    cdef search_rounds(self, double above, double lipschitz, int threads, on_progress):
        cdef Py_ssize_t task, leaves, total = self.probes.segment.leaf_count
        set_rival_goals(self.index, self.column, lipschitz, self.goals)
        if self.probes.size == self.index.samples.size:  # each pair is met from its higher label
            self.goals[2].limit = -INFINITY
        self.hunt.worst = Pair(above, -1, -1)
        self.first_leaf = 0
        while self.first_leaf < total and self.hunt.worst.value < INFINITY:
            leaves = min(max(1, 2 * self.first_leaf), total - self.first_leaf)
            self.found = np.empty((leaves * self.tiles_per_leaf, 3))
            self.execute(
                self.found.shape[0], scratch_size(&self.plan, self.tile, self.tile), threads,
                stage_of(on_progress, self.first_leaf, leaves, total),
            )
            for task in range(self.found.shape[0]):
                if self.found[task, 0] > self.hunt.worst.value:
                    self.hunt.worst = (<Pair*>&self.found[task, 0])[0]
            self.first_leaf += leaves
        return self.hunt.worst.value, int(self.hunt.worst.row), int(self.hunt.worst.other_row)

    cdef void start_probe(self, Search* search, const double* sample) noexcept nogil:
        cdef const Metric* metric = self.hunt.metric
        cdef PairHunt* hunt = <PairHunt*>search.collection
        cdef double* point = <double*>(hunt + 1)
        cdef Py_ssize_t j
        for j in range(metric.inputs):
            point[j] = sample[j * LEAF]
        set_point(&self.plan, search, point)
        hunt[0] = self.hunt
        hunt.worst.row = sample[(metric.inputs + metric.outputs) * LEAF]
        set_rivalled_label(search, sample[(metric.inputs + self.column) * LEAF])
        search.collect, search.boost = collect_pair, 1 + self.slack
        aim_at_pairs(hunt, search)

    cdef void perform(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef Pair* worst = <Pair*>&self.found[task, 0]
        cdef const PairHunt* hunt
        cdef Py_ssize_t turn = self.first_leaf + task // self.tiles_per_leaf
        cdef Py_ssize_t q, leaf = turn * self.step % self.probes.segment.leaf_count
        cdef Py_ssize_t lane = task % self.tiles_per_leaf * self.tile
        cdef Py_ssize_t count = min(self.tile, LEAF - lane, self.probes.size - leaf * LEAF - lane)
        cdef const double* first = self.probes.segment.leaves + leaf * leaf_size(self.hunt.metric)
        worst[0] = self.hunt.worst
        if count <= 0:
            return
        for q in range(count):
            self.start_probe(open_search(&self.plan, scratch, count, q), first + lane + q)
        memset(scratch, 0, sizeof(Navigator))  # among ties, the route decides which pair is named
        locate(&self.plan, AUTO, scratch, count, 0, 1)
        for q in range(count):
            hunt = <PairHunt*>searches_in(scratch)[q].collection
            if hunt.worst.value > worst.value:
                worst[0] = hunt.worst
