# A model's indexes and constants, ready for queries.

cdef class Evaluator:
    cdef readonly tuple indexes
    cdef readonly Finisher finisher
    cdef Transform transform
    cdef Plan* plans  # one for each metric
    cdef Goal* goals
    cdef bint single_output
    cdef double largest_query
    cdef readonly double batch_time, point_time  # expected nanoseconds for each query
    cdef size_t point_scratch

    def __init__(
        self, tuple indexes, Transform transform, Finisher finisher, bint single_output,
        double largest_query, method, double tolerance, Evaluator like,
    ):
        # `like` is an evaluator whose searches cost about the same, or None.
        cdef Py_ssize_t metric, count = finisher.goal_count
        cdef Index index
        cdef Plan* plan
        self.indexes, self.transform, self.finisher = indexes, transform, finisher
        self.single_output, self.largest_query = single_output, largest_query
        self.plans = <Plan*>allocate(len(indexes) * sizeof(Plan))
        self.goals = <Goal*>allocate(len(indexes) * count * sizeof(Goal))
        for metric in range(len(indexes)):
            index, plan = indexes[metric], self.plans + metric
            self.set_goals(index, metric, tolerance, self.goals + metric * count)
            plan[0] = Plan(
                &index.samples, self.goals + metric * count, count, count * sizeof(Winner),
                METHODS.index(method), 0,
            )
            if plan.method != SCAN:
                plan.steps = trial_steps(plan) if like is None else like.plans[metric].steps
            if tolerance > 0:  # the route now shows in the result, so it may not wander
                plan.method = first_choice(plan, False)
            self.batch_time += expected_time(plan, False)
            self.point_time += expected_time(plan, True)
            self.point_scratch = max(self.point_scratch, scratch_size(plan, 1, 1))
        self.point_scratch += transform.width * sizeof(double)

    def __dealloc__(self):
        free(self.plans)
        free(self.goals)

    cdef void set_goals(
        self, Index index, Py_ssize_t metric, double tolerance, Goal* goals
    ) noexcept:
        cdef Py_ssize_t g, column, columns = self.finisher.columns
        cdef const Rule* rule
        cdef double steepest = TINY
        for g in range(1, self.finisher.goal_count):
            column = (g - 1) // 2 % columns
            rule = self.finisher.rules + metric * columns + column
            goals[g] = winner_goal(
                &index.samples.metric, column, 1 if g % 2 else -1,
                rule.lipschitz * (rule.margin if g > 2 * columns else 1),
                index.label_scales[column],
            )
            steepest = max(steepest, goals[g].lipschitz)
            if goals[g].weight != 0:  # a little less, for rounding
                goals[g].tolerance = max(0.0, 0.999 * tolerance - 2 * goals[g].doubt)
        goals[0] = winner_goal(&index.samples.metric, 0, 0, 1, 0)
        goals[0].tolerance = min(0.999 * tolerance / steepest, 1 / TINY)

    cdef inline Plan plan_for(self, Py_ssize_t metric, int wanted) noexcept nogil:
        cdef Plan plan = self.plans[metric]
        plan.goal_count = self.finisher.goals_for(wanted)
        return plan

    cdef inline void finish(
        self, const Search* search, const double* x, Py_ssize_t metric, const Answers* answers,
        Py_ssize_t query,
    ) noexcept nogil:
        cdef Py_ssize_t column, output
        copy_winners(search, <Winner*>search.collection)
        for column in range(self.finisher.columns):
            output = metric * self.finisher.columns + column
            self.finisher.finish(
                <Winner*>search.collection, column, output, self.transform.baseline(x, output),
                answers, query,
            )

    cdef void answer(
        self, const double* x, const double* hidden, const Answers* answers, char* scratch
    ) noexcept nogil:
        """One query, on the calling thread, with point_scratch bytes to work in."""
        cdef double* room = <double*>(scratch + self.point_scratch) - self.transform.width
        cdef Py_ssize_t metric
        cdef Search* search
        cdef Plan plan
        for metric in range(self.transform.metrics):
            plan = self.plan_for(metric, answers.wanted)
            search = open_search(&plan, scratch, 1, 0)
            search.hidden = hidden
            set_point(&plan, search, self.transform.place(x, metric, room))
            locate(&plan, first_choice(&plan, True), scratch, 1, 0, 1)
            self.finish(search, x, metric, answers, 0)

    def one_point(self, query, int wanted, /):
        """The first fields for one clean float64 point, or None for any other query."""
        return answer_one_point(self, query, wanted)

    def predict_point(self, query, /):
        """The prediction alone. With one argument, Python builds no tuple for the call."""
        return answer_one_point(self, query, 1)

    def fill(self, points, fields, int threads, report, hidden=None):
        """Write the first fields of the result into the given (queries, outputs) arrays.

        Each query does without the rows from its hidden[0] to its hidden[1], if those are given.
        """
        if self.shares(len(points), threads) > 1 and hidden is None:
            baselines = self.transform.baselines(points, self.finisher.outputs)
            self.finisher.fill(self.winners(points, threads, report), baselines, fields)
            return
        for metric in range(len(self.indexes)):
            Answering(self, metric, points, fields, hidden).search(
                self.transform.coordinates(points, metric), 1, threads,
                part_of(report, metric, 1, len(self.indexes)),
            )

    cdef Py_ssize_t shares(self, Py_ssize_t queries, int threads) noexcept:
        """With few queries to scan for, threads share out the samples."""
        return threads if queries < 2 * threads and first_choice(self.plans, False) == SCAN else 1

    def winners(self, points, int threads, report):
        """Key, distance, label and row of every winner: (queries, metrics, goals, 4)."""
        shares = self.shares(len(points), threads)
        found = np.empty((shares, len(points), len(self.indexes), self.finisher.goal_count, 4))
        for metric in range(len(self.indexes)):
            Gathering(self, metric, found).search(
                self.transform.coordinates(points, metric), shares, threads,
                part_of(report, metric, 1, len(self.indexes)),
            )
        for share in range(1, shares):
            keep_first(found[0], found[share])
        return found[0]


cdef inline void copy_winners(const Search* search, Winner* winners) noexcept nogil:
    cdef Py_ssize_t g
    for g in range(search.goal_count):
        winners[g] = search.goals[g].best


cdef class Answering(Batch):
    cdef Evaluator evaluator
    cdef Py_ssize_t metric
    cdef const double[:, ::1] queries, hidden
    cdef Answers answers

    def __init__(self, Evaluator evaluator, Py_ssize_t metric, queries, fields, hidden):
        self.evaluator, self.metric, self.queries, self.hidden = evaluator, metric, queries, hidden
        self.answers = answers_in(fields)
        self.plan = evaluator.plan_for(metric, self.answers.wanted)

    cdef void aim(self, Search* search, Py_ssize_t row) noexcept nogil:
        if self.hidden is not None:
            search.hidden = &self.hidden[row, 0]

    cdef void harvest(self, Search* search, Py_ssize_t row, Py_ssize_t share) noexcept nogil:
        self.evaluator.finish(search, &self.queries[row, 0], self.metric, &self.answers, row)


cdef class Gathering(Batch):
    cdef Py_ssize_t metric
    cdef double[:, :, :, :, ::1] found

    def __init__(self, Evaluator evaluator, Py_ssize_t metric, found):
        self.plan, self.metric, self.found = evaluator.plans[metric], metric, found

    cdef void harvest(self, Search* search, Py_ssize_t row, Py_ssize_t share) noexcept nogil:
        copy_winners(search, <Winner*>&self.found[share, row, self.metric, 0, 0])
