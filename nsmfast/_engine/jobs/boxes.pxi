# The floor and the ceiling over boxes. All over a box, the ceiling is under each sample's cone at
# the box's furthest corner, so the tree is searched for the sample that makes this lowest.

cdef double LABEL_ROUNDINGS = 16  # a bound takes a few additions, and so does its residual

cdef struct BoxBand:  # of one output, in the order of queries.py's BoxBands
    Range whole
    Range residual  # before the baseline, the limits and the domain

cdef struct BoxSearch:  # for one output
    const Metric* metric
    const double* centre  # these three are in the index's coordinates
    double* reach
    double* blur  # what the rounding of the coordinates can add to a gap
    double* gaps  # room for one sample's
    Norm screen
    double screen_scale
    bint tilted  # whether the nodes' planes can be used
    double lipschitz
    Py_ssize_t column
    Range keys  # the highest floor and the lowest ceiling so far, without the noise


cdef inline void screen_lengths(
    const BoxSearch* search, const double* lows, const double* highs, Py_ssize_t count,
    double* lengths,
) noexcept nogil:
    """For each of some boxes of samples, at most the length from any sample to its furthest corner.

    `lows` and `highs` have a line of `count` for each coordinate.
    """
    cdef double gap, centre, reach
    cdef Py_ssize_t j, at
    for at in range(count):
        lengths[at] = 0
    for j in range(search.metric.inputs):
        centre, reach = search.centre[j], search.reach[j]
        for at in range(count):
            if lows == highs:
                gap = reach + fabs(lows[j * count + at] - centre)
            else:
                gap = reach + fabs(
                    clip(centre, lows[j * count + at], highs[j * count + at]) - centre
                )
            if search.screen == EUCLIDEAN:
                lengths[at] += gap * gap
            elif search.screen == MANHATTAN:
                lengths[at] += gap
            else:
                lengths[at] = max(lengths[at], gap)
    for at in range(count if search.screen == EUCLIDEAN else 0):
        lengths[at] = sqrt(lengths[at])


cdef inline double least_rise(const BoxSearch* search, double screened) noexcept nogil:
    cdef double length = screened * search.screen_scale
    return rise_over(search.lipschitz, with_exponent(search.metric, length))


cdef inline bint can_narrow(const BoxSearch* search, Range keys) noexcept nogil:
    """Spare lanes have NaN, and cannot."""
    return keys.high < search.keys.high or keys.low > search.keys.low


cdef inline Range best_keys(
    const BoxSearch* search, const double* child, double screened
) noexcept nogil:
    """The highest floor and the lowest ceiling that a sample under a node's child could give."""
    cdef const double* lines = child + label_lines(search.metric, search.column)
    cdef double gradient, gain, rise = least_rise(search, screened)
    cdef double plane = lines[LEAST_LABEL * LANES]
    cdef Range keys = Range(lines[GREATEST_LABEL * LANES] - rise, plane + rise)
    cdef Py_ssize_t j
    if not (search.tilted and lines[STEEPNESS * LANES] <= search.lipschitz):
        return keys
    # A cone climbs faster than the labels' plane falls, so at each corner it is above that plane.
    gain = (search.lipschitz - lines[STEEPNESS * LANES]) * screened * search.screen_scale
    for j in range(search.metric.inputs):
        gradient = lines[(GRADIENT + j) * LANES]
        plane += gradient * (search.centre[j] - child[j * LANES])
        gain += fabs(gradient) * search.reach[j]
    return Range(
        min(keys.low, plane + lines[GREATEST_RESIDUAL * LANES] - gain),
        max(keys.high, plane + lines[LEAST_RESIDUAL * LANES] + gain),
    )


cdef void take_cone(
    BoxSearch* search, const double* sample, Py_ssize_t stride, double label
) noexcept nogil:
    """The sample may lie in the search's gaps."""
    cdef double rise = 0, zero = 0
    cdef bint apart = False
    cdef Py_ssize_t j, width = search.metric.inputs
    for j in range(width):
        search.gaps[j] = search.reach[j] + fabs(sample[j * stride] - search.centre[j])
        apart |= search.gaps[j] != 0
        search.gaps[j] += search.blur[j]
    if apart:  # a box that is just this sample keeps its label, even if L is infinite
        rise = rise_over(search.lipschitz, distance_between(search.metric, search.gaps, &zero, 0))
        rise *= 1 + 4 * (width + 8) * DBL_EPSILON
    search.keys = Range(max(search.keys.low, label - rise), min(search.keys.high, label + rise))


cdef void search_box_leaf(BoxSearch* search, const double* leaf) noexcept nogil:
    cdef const double* labels = leaf + (search.metric.inputs + search.column) * LEAF
    cdef double lengths[LEAF]
    cdef double rise
    cdef Py_ssize_t at
    screen_lengths(search, leaf, leaf, LEAF, lengths)
    for at in range(LEAF):
        rise = least_rise(search, lengths[at])
        if can_narrow(search, Range(labels[at] - rise, labels[at] + rise)):
            take_cone(search, leaf + at, LEAF, labels[at])


cdef void search_box_node(
    BoxSearch* search, const Segment* segment, int level, Py_ssize_t index
) noexcept nogil:
    """Open the children that can narrow the band, nearest first."""
    cdef const Metric* metric = search.metric
    cdef const double* node = segment.levels[level] + index * node_size(metric)
    cdef double lengths[LANES]
    cdef Range hopes[LANES]
    cdef Py_ssize_t order[LANES]
    cdef Py_ssize_t lane, at, count = 0
    screen_lengths(search, node, node + metric.inputs * LANES, LANES, lengths)
    for lane in range(LANES):
        hopes[lane] = best_keys(search, node + lane, lengths[lane])
        if can_narrow(search, hopes[lane]):
            at, count = count, count + 1
            while at > 0 and lengths[order[at - 1]] > lengths[lane]:
                order[at] = order[at - 1]
                at -= 1
            order[at] = lane
    for at in range(count):
        lane = order[at]
        if not can_narrow(search, hopes[lane]):
            continue
        if level == 0:
            search_box_leaf(search, segment.leaves + (index * LANES + lane) * leaf_size(metric))
        else:
            search_box_node(search, segment, level - 1, index * LANES + lane)


cdef void search_box(BoxSearch* search, const Samples* samples) noexcept nogil:
    cdef bint moderate = samples.moderate
    cdef Py_ssize_t at
    for at in range(samples.metric.inputs):
        moderate &= fabs(search.centre[at]) + search.reach[at] < MODERATE
    search.tilted = samples.metric.tilted and moderate and search.lipschitz < MODERATE
    search.screen = samples.metric.screen if moderate else CHEBYSHEV  # which squares nothing
    search.screen_scale = (1 - samples.metric.blur) / samples.metric.screen_scale
    for at in range(samples.segment_count):
        search_box_node(search, samples.segments + at, samples.segments[at].height - 1, 0)


cdef class BoxBounds(Rowwise):
    """A row holds a BoxBand for each output. The points are the boxes' low corners."""

    cdef Evaluator evaluator
    cdef Transform transform
    cdef Finisher finisher
    cdef const double* highs
    cdef const double* extents
    cdef const double* slopes
    cdef const double[:, :, :, ::1] cones

    def of(
        self, Evaluator evaluator, lows, highs, extents, slopes, cones, int threads, on_progress
    ):
        self.evaluator = evaluator
        self.transform, self.finisher = evaluator.transform, evaluator.finisher
        self.highs, self.extents = numbers_in(highs), numbers_in(extents)
        self.slopes, self.cones = numbers_in(slopes), cones
        self.transform.prepare_ranges()
        return self.filled(
            lows, self.finisher.outputs * sizeof(BoxBand) // sizeof(double),
            RANGE_COST * evaluator.point_time,
            (3 * self.transform.inputs + 4 * self.transform.width) * sizeof(double), threads,
            on_progress,
        )

    cdef void fill_row(self, Py_ssize_t row, char* scratch) noexcept nogil:
        cdef Py_ssize_t j, output, inputs = self.transform.inputs
        cdef const double* low = &self.points[row, 0]
        cdef const double* high = self.highs + row * inputs
        cdef double* centre = <double*>scratch
        cdef double* radii = centre + inputs
        cdef double* room = radii + inputs
        cdef BoxBand* bands = <BoxBand*>&self.table[row, 0]
        cdef bint in_domain = self.finisher.in_domain(low) and self.finisher.in_domain(high)
        for j in range(inputs):
            centre[j] = 0.5 * (low[j] + high[j])
            radii[j] = max(high[j] - centre[j], centre[j] - low[j]) * (1 + 2 * DBL_EPSILON)
        for output in range(self.finisher.outputs):
            bands[output].residual = self.residual_range(row, centre, radii, output, room)
            bands[output].whole = self.finished(
                bands[output].residual if in_domain else Range(-INFINITY, INFINITY),
                centre, radii, output, room,
            )

    cdef void place_box(
        self, const double* x, const double* radii, Py_ssize_t metric, BoxSearch* search
    ) noexcept nogil:
        """Write the reach and the blur of each weighted coordinate."""
        cdef double weight, size
        cdef Py_ssize_t i, j
        for i in range(self.transform.width):
            search.reach[i] = size = 0
            if self.transform.mixed:
                for j in range(self.transform.inputs):
                    weight = fabs(self.transform.matrices[metric, i, j])
                    search.reach[i] += weight * radii[j]
                    # A sample's coordinate may be a small sum of large terms, and rounded as they.
                    size += weight * (fabs(x[j] - self.transform.origin[j]) + self.extents[j])
            elif self.transform.scaled:
                search.reach[i] = fabs(self.transform.scales[i]) * radii[i]
                size = fabs(search.centre[i])
            else:
                search.reach[i] = radii[i]
            search.blur[i] = (self.transform.inputs + 4) * DBL_EPSILON * (size + search.reach[i])

    cdef void take_given_cones(
        self, Py_ssize_t row, Py_ssize_t output, BoxSearch* search
    ) noexcept nogil:
        cdef Py_ssize_t at, metric = output // self.finisher.columns
        cdef const double* cone
        for at in range(self.cones.shape[2]):
            cone = &self.cones[row, output, at, 0]
            take_cone(
                search, self.transform.place(cone, metric, search.gaps), 1,
                cone[self.transform.inputs],
            )

    cdef Range residual_range(
        self, Py_ssize_t row, const double* x, const double* radii, Py_ssize_t output, double* room
    ) noexcept nogil:
        cdef Py_ssize_t at, metric = output // self.finisher.columns, width = self.transform.width
        cdef const Samples* samples = self.evaluator.plans[metric].samples
        cdef const Rule* rule = self.finisher.rules + output
        cdef BoxSearch search
        search.metric, search.column = &samples.metric, output % self.finisher.columns
        search.centre = self.transform.place(x, metric, room)
        search.reach, search.blur, search.gaps = room + width, room + 2 * width, room + 3 * width
        search.lipschitz, search.keys = rule.margin * rule.lipschitz, Range(-INFINITY, INFINITY)
        self.place_box(x, radii, metric, &search)
        if self.cones is None:
            search_box(&search, samples)
        else:
            self.take_given_cones(row, output, &search)
        cdef double slack = rule.margin * rule.noise
        slack += LABEL_ROUNDINGS * DBL_EPSILON * (rule.magnitude + slack)
        for at in range(self.transform.inputs if self.transform.has_baseline else 0):
            slack += (self.transform.inputs + 2) * DBL_EPSILON * (  # of the samples' baselines
                fabs(self.transform.gains[output, at]) * self.extents[at]
            )
        return Range(search.keys.low - slack, search.keys.high + slack)

    cdef Range finished(
        self, Range residual, const double* x, const double* radii, Py_ssize_t output, double* room
    ) noexcept nogil:
        """With the baseline and the limits, and less the tilt."""
        cdef const Rule* rule = self.finisher.rules + output
        cdef const double* slopes = NULL
        if self.slopes:
            slopes = self.slopes + output * self.transform.inputs
        cdef Range baseline = baseline_range(self.transform, x, radii, slopes, output, room)
        cdef double rounding = 2 * DBL_EPSILON * max(fabs(baseline.low), fabs(baseline.high))
        return clipped_range(
            Range(residual.low + baseline.low - rounding, residual.high + baseline.high + rounding),
            rule.low, rule.high, swing_of(slopes, radii, self.transform.inputs),
        )
