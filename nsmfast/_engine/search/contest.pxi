# A batch that seeks winners. Its queries go in packets for as long as that is quicker; what a
# packet leaves undecided goes to an ordinary search.

cdef enum:
    PACKETS_PER_TASK = 12
    FEWEST_PACKED = 8  # queries
    CACHED_QUERIES = 15_000
    SPARSEST = 128  # samples for each query, beyond which packets share too little

cdef double SEARCH_TIME = 80  # what an ordinary search costs before its first step
cdef double PATIENCE = 16  # a loss of one search's time buys ordinary searches this many queries

# What a thread has learned of how packets do on its queries.
cdef struct Account:
    double credit  # what they have lately saved, in searches
    Py_ssize_t searches_due  # queries to search for before packets are tried again


cdef inline double packet_time(const Plan* plan, const Effort* effort) noexcept nogil:
    """In the rough nanoseconds of tree_time."""
    cdef double d = plan.samples.metric.inputs, goals = plan.goal_count
    return (0.3 + 0.7 * kernels.slowness) * (
        effort.nodes * (15 + 6 * d + 2 * goals) + effort.leaves * (15 + 3 * d + goals)
        + effort.lanes * (0.5 + 0.5 * d + 0.3 * goals) + effort.samples * (0.3 * d + 0.6 * goals)
    )


cdef double packet_scale(const Plan* plan, Py_ssize_t queries) noexcept:
    """What takes the samples to a range of 1, or 0 if packets cannot serve or would not pay."""
    cdef const Samples* samples = plan.samples
    cdef const Goal* goal
    cdef double low, high, extent = 0
    cdef Py_ssize_t j, s
    if (
        samples.metric.norm == GENERAL or samples.metric.exponent != 1 or not samples.moderate
        or samples.metric.inputs > MOST_TILTED_INPUTS or plan.method == SCAN
        or plan.goals.tolerance > 0
        or samples.size >= 1 << 24  # float32 must hold each row's number
        or queries < max(<Py_ssize_t>FEWEST_PACKED, samples.size // SPARSEST)
    ):
        return 0
    for j in range(samples.metric.inputs):
        low, high = INFINITY, -INFINITY
        for s in range(samples.segment_count):
            widen_to_root(&samples.metric, samples.segments + s, j, &low, &high)
        extent = max(extent, high - low)
    for j in range(1, plan.goal_count):
        goal = plan.goals + j
        if not (goal.doubt < INFINITY and goal.label_scale < 1e12 * goal.lipschitz * extent):
            return 0
    return 1 / extent if extent > 1e-100 else 0


cdef class Contest(Batch):
    """Subclasses say what becomes of each query's winners."""

    cdef const double* queries  # as they were given
    cdef const double* held_out  # a first and a last row for each, or NULL
    cdef Py_ssize_t inputs, metric, per_task
    cdef double scale
    cdef size_t searches_size
    cdef bint is_scattered  # whether the queries are taken out of order, and too many for the cache

    cdef void deliver(self, const Found* found, Py_ssize_t count, Py_ssize_t share) noexcept nogil:
        pass

    cdef void fetch(self, const int* rows, Py_ssize_t count) noexcept nogil:
        """Start the next packet's points on their way from memory."""
        cdef Py_ssize_t q
        for q in range(PACKET, min(count, <Py_ssize_t>2 * PACKET)):
            prefetch(self.point(rows[q]))

    cdef void aim(self, Search* search, Py_ssize_t row) noexcept nogil:
        if self.held_out != NULL:
            search.held_out = self.held_out + 2 * row

    cdef void harvest(self, Search* search, Py_ssize_t row, Py_ssize_t share) noexcept nogil:
        cdef Found found = found_by(search, self.queries + row * self.inputs, self.metric, row)
        self.deliver(&found, 1, share)

    cdef int search(
        self, const double* points, Py_ssize_t count, Py_ssize_t shares, int threads, on_progress
    ) except -1:
        self.scale = packet_scale(&self.plan, count) if shares == 1 else 0
        if self.scale == 0:
            return Batch.search(self, points, count, shares, threads, on_progress)
        cdef bint by_place = self.plan.samples.size > FEW_LEAVES * LEAF
        self.is_scattered = by_place and count > CACHED_QUERIES
        self.take(points, count, by_place, threads)
        self.tile, self.shares = tile_size(&self.plan, count, 1), 1
        self.per_task = PACKET * groups_of(PACKET * threads, count)
        self.per_task = min(self.per_task, <Py_ssize_t>PACKETS_PER_TASK * PACKET)
        if self.tile < min(count, <Py_ssize_t>TILE):  # searches are slow, and Ctrl-C must be heard
            self.per_task = PACKET
        self.searches_size = scratch_size(&self.plan, self.tile, self.tile)
        return self.execute(
            groups_of(self.per_task, count),
            self.searches_size + sizeof(Account) + self.lay_out(NULL, NULL), threads, on_progress,
        )

    cdef size_t lay_out(self, Packet* packet, char* room) noexcept nogil:
        """Give a packet its arrays, the finish's room last. Returns the bytes that they take."""
        cdef Py_ssize_t goals = self.plan.goal_count, inputs = self.plan.samples.metric.inputs
        cdef size_t lines = goals * sizeof(Standing)
        cdef size_t leaf = lines + inputs * PACKET * sizeof(float)
        cdef size_t node = leaf + (inputs + goals // 2) * PADDED_LEAF * sizeof(float)
        cdef size_t winners = node + goals // 2 * (inputs + 2) * PACKET * sizeof(float)
        cdef size_t samples = winners + PACKET * goals * sizeof(Winner)
        cdef size_t channels = samples + PACKET * goals * sizeof(double*)
        cdef size_t end = channels + goals // 2 * sizeof(Channel)
        if packet:
            packet.standings, packet.lines = <Standing*>room, <float*>(room + lines)
            packet.leaf, packet.winners = <float*>(room + leaf), <Winner*>(room + winners)
            packet.node = <float*>(room + node)
            packet.samples = <const double**>(room + samples)
            packet.channels, packet.room = <Channel*>(room + channels), room + end
        return end + self.plan.state_size

    cdef void perform(self, Py_ssize_t task, char* scratch) noexcept nogil:
        if self.scale == 0:
            Batch.perform(self, task, scratch)
            return
        cdef Packet packet
        cdef int left[PACKETS_PER_TASK * PACKET]
        cdef const int* rows = self.order + task * self.per_task
        cdef Py_ssize_t count = min(self.per_task, self.count - task * self.per_task)
        cdef char* room = scratch + self.searches_size
        cdef Account* account = <Account*>(room + self.lay_out(&packet, room))
        cdef Py_ssize_t undecided
        if account.searches_due > 0:
            account.searches_due -= count
            self.search_all(rows, count, scratch)
            return
        undecided = self.pack(&packet, rows, count, left)
        self.search_all(left, undecided, scratch)
        account.credit = min(account.credit, 4.0 * count) + (count - undecided)
        account.credit -= packet_time(&self.plan, &packet.effort) / (
            SEARCH_TIME + expected_time(&self.plan, False)
        )
        if account.credit < 0:
            account.searches_due = <Py_ssize_t>min(-PATIENCE * account.credit, 1e9)
            account.credit = 0

    cdef void search_all(self, const int* rows, Py_ssize_t count, char* scratch) noexcept nogil:
        while count > 0:
            self.search_tile(rows, min(count, self.tile), 0, scratch)
            rows, count = rows + self.tile, count - self.tile

    cdef Py_ssize_t pack(
        self, Packet* packet, const int* rows, Py_ssize_t count, int* left
    ) noexcept nogil:
        """Deliver what packets decide. The other rows go to `left`; returns how many."""
        cdef const Samples* samples = self.plan.samples
        cdef const Goal* goal
        cdef Found found[PACKET]
        cdef uint32_t decided
        cdef Py_ssize_t q, row, delivered, undecided = 0, goals = self.plan.goal_count
        cdef double factor
        packet.goals, packet.goal_count, packet.scale = self.plan.goals, goals, self.scale
        packet.effort = Effort(0, 0, 0, 0)
        packet.holds_out = self.held_out != NULL
        for q in range(goals // 2):
            goal = self.plan.goals + 1 + 2 * q
            factor = self.scale / goal.lipschitz
            packet.channels[q] = Channel(goal.column, 0, factor, goal.doubt * factor)
        while count > 0:
            for q in range(PACKET):  # the last query fills any spare lanes
                row = rows[min(q, count - 1)]
                packet.points[q] = self.point(row)
                if packet.holds_out:
                    packet.first_held_out[q] = <float>self.held_out[2 * row]
                    packet.last_held_out[q] = <float>self.held_out[2 * row + 1]
            if self.is_scattered:
                self.fetch(rows, count)
            decided = kernels.run_packet(
                &samples.metric, samples.segments, samples.segment_count, packet
            )
            delivered = 0
            for q in range(min(count, <Py_ssize_t>PACKET)):
                if decided >> q & 1:
                    found[delivered] = Found(
                        packet.winners + q * goals, packet.samples + q * goals,
                        self.queries + rows[q] * self.inputs, packet.points[q], self.metric,
                        rows[q], packet.room,
                    )
                    delivered += 1
                else:
                    left[undecided], undecided = rows[q], undecided + 1
            self.deliver(found, delivered, 0)
            rows, count = rows + PACKET, count - PACKET
        return undecided
