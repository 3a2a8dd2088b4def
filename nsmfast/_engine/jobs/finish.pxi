# From winners to answers.

cdef enum:  # the fields of a result, in the order of nsmfast.Result
    PREDICTION, FLOOR, CEILING, FLOOR_INDEX, CEILING_INDEX, NEAREST_INDEX, NEAREST_DISTANCE
    PLATEAU, FIELDS

# How many of the fields a query wants, from the first.
cdef enum:
    UP_TO_PREDICTION = 1
    UP_TO_CEILING = 3

PREDICTION_ONLY, WITH_BOUNDS, EVERY_FIELD = UP_TO_PREDICTION, UP_TO_CEILING, FIELDS

FIELD_TYPES = (float64, float64, float64, int64, int64, int64, float64, bool_)

cdef struct Answers:
    void* fields[FIELDS]  # each (queries, outputs)
    int wanted
    double* gradients  # (queries, outputs, inputs), in place of the fields; or NULL

cdef struct Rule:  # of one output
    double lipschitz, noise, margin, shrink, low, high
    double magnitude  # max|y| + max|baseline|

cdef struct Band:
    double prediction, floor, ceiling


cdef Answers answers_in(fields) except *:
    cdef Answers answers
    answers.wanted, answers.gradients = len(fields), NULL
    for at, field in enumerate(fields):
        answers.fields[at] = address_of(field)
    return answers


cdef inline double* numbers(const Answers* answers, int field) noexcept nogil:
    return <double*>answers.fields[field]


cdef inline double midpoint(
    const Winner* ceiling, const Winner* floor, double lipschitz
) noexcept nogil:
    """Eq. 13 of the paper, in which a large L cannot swamp the labels."""
    cdef double low = ceiling.label, high = -floor.label
    cdef double middle = 0.5 * (low + high)
    cdef double lead = ceiling.distance - floor.distance
    middle += picked(lead == 0, 0, 0.5 * lipschitz * lead)
    return picked(ceiling.row == floor.row, low, clip(middle, min(low, high), max(low, high)))


def keep_first(winners, others):
    """Merge the winners among other samples into these. Both are (..., 4)."""
    cdef Winner* best = <Winner*>address_of(winners)
    cdef const Winner* other = <const Winner*>address_of(others)
    cdef Py_ssize_t at
    for at in range(<Py_ssize_t>winners.size // 4):
        if precedes(other + at, best + at):
            best[at] = other[at]


cdef class Finisher:
    """Knows the outputs' rules, and where their winners lie.

    Each metric serves `columns` outputs. Its winners are the nearest sample, a ceiling and a floor
    for each prediction, and then, if there is a margin, the same again for each pair of bounds.
    """

    cdef const double[:, ::1] table, domain
    cdef const Rule* rules
    cdef readonly Py_ssize_t goal_count
    cdef Py_ssize_t outputs, columns, to_bounds
    cdef bint shrinks
    cdef double blur

    def __init__(
        self, const double[:, ::1] rules, domain, Py_ssize_t metrics, Py_ssize_t width, double p,
        double exponent,
    ):
        cdef Py_ssize_t output
        self.table, self.rules = rules, <const Rule*>&rules[0, 0]
        self.outputs, self.domain = rules.shape[0], domain
        self.columns = self.outputs // metrics
        self.blur = make_metric(width, 0, p, exponent).blur
        for output in range(self.outputs):
            self.shrinks |= self.rules[output].shrink != 1
            if self.rules[output].margin != 1:
                self.to_bounds = 2 * self.columns
        self.goal_count = 1 + 2 * self.columns + self.to_bounds

    cdef inline Py_ssize_t goals_for(self, int wanted) noexcept nogil:
        return self.goal_count - (0 if self.needs_bounds(wanted) else self.to_bounds)

    cdef inline bint needs_bounds(self, int wanted) noexcept nogil:
        return wanted > UP_TO_PREDICTION or self.shrinks

    cdef inline bint in_domain(self, const double* x) noexcept nogil:
        cdef Py_ssize_t j
        if self.domain is not None:
            for j in range(self.domain.shape[0]):
                if not self.domain[j, 0] <= x[j] <= self.domain[j, 1]:
                    return False
        return True

    def are_in_domain(self, const double[:, ::1] points):
        cdef Py_ssize_t row
        inside = np.empty(points.shape[0], np.bool_)
        cdef char* target = <char*>address_of(inside)
        for row in range(points.shape[0]):
            target[row] = self.in_domain(&points[row, 0])
        return inside

    cdef inline Band residual_band(
        self, const Rule* rule, const Winner* pair, bint with_bounds
    ) noexcept nogil:
        """Before the baseline and the limits; `pair` is the prediction's ceiling and floor."""
        cdef Band band = Band(midpoint(pair, pair + 1, rule.lipschitz), -INFINITY, INFINITY)
        cdef double rounding, miss, noise = rule.margin * rule.noise
        if not with_bounds:
            return band
        pair += self.to_bounds
        band.ceiling, band.floor = pair[0].key + noise, -pair[1].key - noise
        if not band.floor <= band.prediction <= band.ceiling:
            rounding = 12 * DBL_EPSILON * rule.margin * (rule.magnitude + rule.noise)
            rounding += 4 * TIE_BLURS * self.blur * rise_over(
                rule.margin * rule.lipschitz, pair[0].distance + pair[1].distance
            )
            # A larger miss comes from falsified data, whose formulas stand as they are.
            miss = max(band.floor - band.prediction, band.prediction - band.ceiling)
            if max(miss, band.floor - band.ceiling) <= rounding:
                band.floor = min(band.floor, band.prediction)
                band.ceiling = max(band.ceiling, band.prediction)
        if rule.shrink != 1:
            band.prediction = clip(rule.shrink * band.prediction, band.floor, band.ceiling)
        return band

    cdef inline void finish(
        self, const Rule* rule, const Winner* winners, Py_ssize_t column, double baseline,
        bint in_domain, const Answers* answers, Py_ssize_t at,
    ) noexcept nogil:
        cdef const Winner* pair = winners + 1 + 2 * column
        cdef Band band = self.residual_band(rule, pair, self.needs_bounds(answers.wanted))
        numbers(answers, PREDICTION)[at] = clip(band.prediction + baseline, rule.low, rule.high)
        if answers.wanted >= UP_TO_CEILING:
            if not in_domain:
                band.floor, band.ceiling = -INFINITY, INFINITY
            numbers(answers, FLOOR)[at] = clip(band.floor + baseline, rule.low, rule.high)
            numbers(answers, CEILING)[at] = clip(band.ceiling + baseline, rule.low, rule.high)
        if answers.wanted == FIELDS:
            (<int64_t*>answers.fields[CEILING_INDEX])[at] = <int64_t>pair[self.to_bounds].row
            (<int64_t*>answers.fields[FLOOR_INDEX])[at] = <int64_t>pair[self.to_bounds + 1].row
            (<int64_t*>answers.fields[NEAREST_INDEX])[at] = <int64_t>winners.row
            numbers(answers, NEAREST_DISTANCE)[at] = winners.distance
            (<char*>answers.fields[PLATEAU])[at] = pair[0].row == pair[1].row

    def fill(
        self, const double[:, :, :, ::1] winners, const double[:, ::1] baselines, in_domain, fields
    ):
        """Write the first fields of the result, from winners (queries, metrics, goals, 4)."""
        cdef Answers answers = answers_in(fields)
        cdef const char* inside = <const char*>address_of(in_domain)
        cdef Py_ssize_t query, output
        with nogil:
            for query in range(winners.shape[0]):
                for output in range(self.outputs):
                    self.finish(
                        self.rules + output,
                        <const Winner*>&winners[query, output // self.columns, 0, 0],
                        output % self.columns, baselines[query, output], inside[query], &answers,
                        query * self.outputs + output,
                    )
