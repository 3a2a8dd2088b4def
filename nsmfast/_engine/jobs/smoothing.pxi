# A smoothed model. The winners of the plain search say how far a second search must go for every
# sample that a soft minimum feels. export/_softening.py states the formulas and their errors.

cdef struct Softness:  # of one output
    double unit, radius

cdef struct Blend:  # a soft maximum or clip
    double value
    double share  # its derivative by the first argument
    double error  # how far it can be from the hard one


cdef inline Blend soft_maximum(double a, double b, double softness) noexcept nogil:
    cdef double lesser = exp(-fabs(a - b) / softness)
    return Blend(
        max(a, b) + softness * log1p(lesser), (1 if a > b else lesser) / (1 + lesser),
        softness * M_LN2,
    )


cdef inline Blend soft_clip(double value, double low, double high, double unit) noexcept nogil:
    cdef double softness = min(unit, (high - low) / 50)  # so that neither limit feels the other
    cdef Blend lowered, clipped = Blend(value, 1, 0)
    if low == high:
        return Blend(low, 0, 0)
    if low > -INFINITY:
        clipped = soft_maximum(value, low, softness)
    if high < INFINITY:
        lowered = soft_maximum(-clipped.value, -high, softness)
        clipped = Blend(-lowered.value, clipped.share * lowered.share, lowered.error)
    return clipped


cdef inline double exact_total(const double* sums) noexcept nogil:
    cdef double coarse = 0, fine = 0
    cdef Py_ssize_t lane
    for lane in range(LANES):
        coarse, fine = coarse + sums[lane], fine + sums[LANES + lane]
    return coarse + fine


cdef class SoftEvaluator(Evaluator):
    cdef const double[:, ::1] softness_table
    cdef const Softness* softness
    cdef size_t search_size, slopes_size

    def __init__(self, Evaluator plain, method, const double[:, ::1] softness):
        Evaluator.__init__(
            self, plain.indexes, plain.transform, plain.finisher, plain.single_output,
            plain.largest_query, method, 0, plain,
        )
        self.softness_table, self.softness = softness, <const Softness*>&softness[0, 0]
        self.batch_time += 2 * self.point_time
        self.point_time *= 3
        # The room holds the second search, then each goal's sum, then each goal's slopes.
        self.search_size = whole_lines(self.point_scratch)
        self.slopes_size = (3 * LANES + 1) * self.transform.width
        self.set_room(
            64 + self.search_size
            + self.finisher.goal_count * (sizeof(SoftSum) + self.slopes_size * sizeof(double))
        )

    cdef void finish(self, const Found* found, Py_ssize_t count, const Answers* to) noexcept nogil:
        cdef Py_ssize_t at
        if to.wanted == FIELDS:  # the rows, which are the plain model's
            Evaluator.finish(self, found, count, to)
        for at in range(count):
            self.soften(found + at, to)

    cdef void soften(self, const Found* found, const Answers* answers) noexcept nogil:
        cdef Plan plan = self.plan_for(found.metric, answers.wanted)
        cdef char* scratch = <char*>whole_lines(<size_t>found.room)
        cdef Search* search = open_search(&plan, scratch, 1, 0)
        cdef Py_ssize_t g, column
        set_point(&plan, search, found.point)
        search.soft = <SoftSum*>(scratch + self.search_size)
        search.goals[0].limit = -INFINITY
        for g in range(1, plan.goal_count):
            self.aim(search, found, g, answers.gradients != NULL)
        locate(&plan, first_choice(&plan, True), scratch, 1, 0, 1)
        for column in range(self.finisher.columns):
            self.finish_output(search, found, column, answers)

    cdef void aim(
        self, Search* search, const Found* found, Py_ssize_t g, bint with_slopes
    ) noexcept nogil:
        cdef const Metric* metric = &self.plans[found.metric].samples.metric
        cdef Goal* goal = search.goals + g
        cdef SoftSum* soft = search.soft + g
        cdef Softness softness = self.softness[found.metric * self.finisher.columns + goal.column]
        cdef double key = found.winners[g].key
        memset(soft, 0, sizeof(SoftSum))
        soft.radius, soft.sharpness = softness.radius, 1 / (M_LN2 * softness.unit)
        soft.length = soft_length(metric, found.point, found.samples[g], soft.radius, NULL)
        soft.label, soft.distance = found.winners[g].label, with_exponent(metric, soft.length)
        if with_slopes:
            soft.slopes = <double*>(search.soft + search.goal_count) + g * self.slopes_size
            memset(soft.slopes, 0, self.slopes_size * sizeof(double))
        # One unit for the winner's own softer distance, and then down to the finest grid.
        goal.limit = key + softness.unit * (1 + (SOFT_BITS + 2) * M_LN2)
        goal.limit += 8 * metric.blur * (fabs(key) + goal.label_scale)

    cdef void finish_output(
        self, Search* search, const Found* found, Py_ssize_t column, const Answers* answers
    ) noexcept nogil:
        cdef Py_ssize_t output = found.metric * self.finisher.columns + column
        cdef const Rule* rule = self.finisher.rules + output
        cdef double unit = self.softness[output].unit
        cdef const SoftSum* pair = search.soft + 1 + 2 * column
        cdef const SoftSum* bounds = pair + self.finisher.to_bounds
        cdef double odds = exact_total(pair[0].terms) / exact_total(pair[1].terms)
        cdef Band band = Band(0, -INFINITY, INFINITY)
        cdef Blend raised = Blend(0, 1, 0), lowered = raised, baseline = raised, limited
        band.prediction = 0.5 * (
            pair[0].label - pair[1].label
            + rule.lipschitz * (pair[0].distance - pair[1].distance) - unit * log(odds)
        )
        if self.finisher.needs_bounds(answers.wanted):
            band.ceiling = self.envelope(bounds, output)
            band.floor = -self.envelope(bounds + 1, output)
        if rule.shrink != 1:
            raised = soft_maximum(rule.shrink * band.prediction, band.floor, unit)
            lowered = soft_maximum(-raised.value, -band.ceiling, unit)
            band.prediction, band.floor = -lowered.value, band.floor - lowered.error
        if self.transform.has_baseline:
            baseline = soft_clip(
                self.transform.unclipped(found.x, output), self.transform.levels_of(output).low,
                self.transform.levels_of(output).high, unit,
            )
        limited = soft_clip(band.prediction + baseline.value, rule.low, rule.high, unit)
        if answers.gradients:
            # The chain rule, from the prediction's two sums and the bounds' two.
            self.differentiate(
                found, output, pair, answers, limited.share * baseline.share,
                limited.share * lowered.share * raised.share * rule.shrink / 2,
                limited.share * (1 - lowered.share),
                limited.share * lowered.share * (1 - raised.share),
            )
            return
        output += found.query * self.finisher.outputs
        numbers(answers, PREDICTION)[output] = limited.value
        if answers.wanted < UP_TO_CEILING:
            return
        if self.finisher.in_domain(found.x):
            band.floor += baseline.value - baseline.error
            band.ceiling += baseline.value + baseline.error
            band.floor = soft_clip(band.floor, rule.low, rule.high, unit).value - limited.error
            band.ceiling = soft_clip(band.ceiling, rule.low, rule.high, unit).value + limited.error
        else:
            band.floor, band.ceiling = rule.low, rule.high
        numbers(answers, FLOOR)[output] = band.floor
        numbers(answers, CEILING)[output] = band.ceiling

    cdef double envelope(self, const SoftSum* soft, Py_ssize_t output) noexcept nogil:
        """A soft minimum of the bounds' cones, raised so that it encloses as floats do too."""
        cdef const Rule* rule = self.finisher.rules + output
        cdef double unit = self.softness[output].unit
        cdef double rounding = 4 * (self.transform.width + 8) * DBL_EPSILON
        cdef double height = rule.margin * (rule.lipschitz * soft.distance + rule.noise)
        height -= unit * log(exact_total(soft.terms) / self.plans.samples.size)
        return soft.label + height + rounding * (fabs(height) + rule.magnitude + 4 * unit)

    cdef void differentiate(
        self, const Found* found, Py_ssize_t output, const SoftSum* pair, const Answers* answers,
        double of_baseline, double of_pair, double of_ceiling, double of_floor,
    ) noexcept nogil:
        cdef const Rule* rule = self.finisher.rules + output
        cdef const SoftSum* bounds = pair + self.finisher.to_bounds
        cdef double* total = pair.slopes + 2 * LANES * self.transform.width  # now spare
        memset(total, 0, self.transform.width * sizeof(double))
        self.add_slopes(pair, of_pair * rule.lipschitz, total)
        self.add_slopes(pair + 1, -of_pair * rule.lipschitz, total)
        if rule.shrink != 1:
            self.add_slopes(bounds, of_ceiling * rule.margin * rule.lipschitz, total)
            self.add_slopes(bounds + 1, -of_floor * rule.margin * rule.lipschitz, total)
        self.transform.pull_back(
            found.x, found.metric, output, total, of_baseline,
            gradient_of(answers, self.transform, self.finisher, found.query, output),
        )

    cdef void add_slopes(self, const SoftSum* soft, double factor, double* total) noexcept nogil:
        cdef double exponent = self.plans.samples.metric.exponent
        cdef Py_ssize_t j
        factor = finite(factor * exponent * pow(soft.length, exponent - 1))
        factor /= exact_total(soft.terms)
        for j in range(self.transform.width):
            total[j] += factor * exact_total(soft.slopes + 2 * LANES * j)

    def shares(self, Py_ssize_t queries, int threads):
        """Winners that were merged could not be finished here."""
        return 1
