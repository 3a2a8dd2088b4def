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
        self.batch_time = self.point_time = transform.terms_time
        for metric in range(len(indexes)):
            index, plan = indexes[metric], self.plans + metric
            self.set_goals(index, metric, tolerance, self.goals + metric * count)
            plan[0] = Plan(
                &index.samples, self.goals + metric * count, count, 0, METHODS.index(method), 0
            )
            if plan.method != SCAN:
                plan.steps = trial_steps(plan) if like is None else like.plans[metric].steps
            if tolerance > 0:  # the route now shows in the result, so it may not wander
                plan.method = first_choice(plan, False)
            self.batch_time += expected_time(plan, False)
            self.point_time += expected_time(plan, True)
        self.set_room(2 * transform.width * sizeof(double))

    cdef void set_room(self, size_t size) noexcept:
        """Give each search the bytes for what it found, and this many for the finish."""
        cdef Py_ssize_t metric
        size += self.finisher.goal_count * (sizeof(Winner) + sizeof(double*))
        for metric in range(self.transform.metrics):
            self.plans[metric].state_size = size
            self.point_scratch = max(self.point_scratch, scratch_size(self.plans + metric, 1, 1))
        self.point_scratch += self.transform.width * sizeof(double)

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

    cdef void finish(self, const Found* found, Py_ssize_t count, const Answers* to) noexcept nogil:
        """Answer some queries under one metric."""
        cdef Answers answers = to[0]  # copies, which no answer that is written can alias
        cdef Rule rule
        cdef Py_ssize_t at, column, output
        for column in range(self.finisher.columns if count else 0):
            output = found.metric * self.finisher.columns + column
            rule = self.finisher.rules[output]
            for at in range(count if answers.gradients else 0):
                differentiate(
                    &self.plans[found.metric].samples.metric, self.transform, self.finisher,
                    found + at, column, to,
                )
            for at in range(0 if answers.gradients else count):
                self.finisher.finish(
                    &rule, found[at].winners, column, self.transform.baseline(found[at].x, output),
                    self.finisher.in_domain(found[at].x), &answers,
                    found[at].query * self.finisher.outputs + output,
                )

    cdef void answer(
        self, const double* x, const double* held_out, const Answers* answers, char* scratch
    ) noexcept nogil:
        """One query, on the calling thread, with point_scratch bytes to work in."""
        cdef double* room = <double*>(scratch + self.point_scratch) - self.transform.width
        cdef Py_ssize_t metric
        cdef Search* search
        cdef Plan plan
        cdef Found found
        for metric in range(self.transform.metrics):
            plan = self.plan_for(metric, answers.wanted)
            search = open_search(&plan, scratch, 1, 0)
            search.held_out = held_out
            set_point(&plan, search, self.transform.place(x, metric, room))
            locate(&plan, first_choice(&plan, True), scratch, 1, 0, 1)
            found = found_by(search, x, metric, 0)
            self.finish(&found, 1, answers)

    def shares(self, Py_ssize_t queries, int threads):
        """With few queries to scan for, threads share out the samples."""
        return threads if queries < 2 * threads and first_choice(self.plans, False) == SCAN else 1
