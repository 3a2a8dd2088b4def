# A least-squares plane through the labels of a node's child. Any plane gives valid bounds.

cdef enum:
    PLANE_SAMPLES = 64

cdef double RIDGE = 1e-8


cdef inline double dot(const double* a, const double* b, Py_ssize_t count) noexcept nogil:
    cdef double sums[LANES]
    cdef Py_ssize_t lane, block
    for lane in range(LANES):
        sums[lane] = 0
    for block in range(count // LANES):
        for lane in range(LANES):
            sums[lane] += a[block * LANES + lane] * b[block * LANES + lane]
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))


cdef Py_ssize_t centred_line(
    const double* line, Py_ssize_t size, Py_ssize_t count, double low, double width, double* values
) noexcept nogil:
    """Evenly spaced values of a line that runs through leaves, scaled; returns how many."""
    cdef Py_ssize_t at, place, taken = min(count, <Py_ssize_t>PLANE_SAMPLES), step = count // taken
    cdef double mean = 0, scale = 1 / width if width > TINY else 0
    for at in range(taken):
        place = at * step
        values[at] = (line[<size_t>place // LEAF * size + <size_t>place % LEAF] - low) * scale
        mean += values[at]
    mean /= taken
    for at in range(groups_of(LANES, taken) * LANES):
        values[at] = values[at] - mean if at < taken else 0
    return groups_of(LANES, taken) * LANES


cdef void solve_normal_equations(
    Py_ssize_t d, const double (*gram)[MOST_TILTED_INPUTS], const double* moments, double* solution
) noexcept nogil:
    """By LDLᵀ with a ridge; refinement removes its bias, as linear labels need."""
    cdef double factor[MOST_TILTED_INPUTS][MOST_TILTED_INPUTS]
    cdef double inverse[MOST_TILTED_INPUTS]
    cdef double step[MOST_TILTED_INPUTS]
    cdef Py_ssize_t i, j, m
    for i in range(d):
        solution[i] = 0
        for j in range(i + 1):
            step[j] = gram[i][j] + (RIDGE if i == j else 0)
            for m in range(j):
                step[j] -= step[m] * factor[j][m]
            if i == j:
                inverse[i] = 1 / step[i]
            factor[i][j] = step[j] * inverse[j]
    for _ in range(2):
        for i in range(d):
            step[i] = moments[i]
            for j in range(d):
                step[i] -= gram[i][j] * solution[j]
            for j in range(i):
                step[i] -= factor[i][j] * step[j]
        for i in range(d - 1, -1, -1):
            step[i] *= inverse[i]
            for j in range(i + 1, d):
                step[i] -= factor[j][i] * step[j]
            solution[i] += step[i]


cdef void bound_residuals(
    const Metric* metric, const double* leaves, Py_ssize_t count, Py_ssize_t column, double* child
) noexcept nogil:
    cdef double* lines = child + label_lines(metric, column)
    cdef double residuals[LEAF]
    cdef double low, gradient, least = INFINITY, greatest = -INFINITY
    cdef Py_ssize_t j, lane
    for _ in range(groups_of(LEAF, count)):
        low = lines[LEAST_LABEL * LANES]
        for lane in range(LEAF):
            residuals[lane] = leaves[(metric.inputs + column) * LEAF + lane] - low
        for j in range(metric.inputs):
            low, gradient = child[j * LANES], lines[(GRADIENT + j) * LANES]
            for lane in range(LEAF):
                residuals[lane] -= gradient * (leaves[j * LEAF + lane] - low)
        widen_range(residuals, LEAF, &least, &greatest)
        leaves += leaf_size(metric)
    # Room for the rounding of these residuals, and of the plane's value in a search.
    cdef double rounding = 2 * metric.blur * (
        lines[GREATEST_LABEL * LANES] - lines[LEAST_LABEL * LANES]
        + lines[STEEPNESS * LANES] * child[box_line(metric, DIAMETER)]
    ) + lines[STEEPNESS * LANES] / MODERATE
    lines[LEAST_RESIDUAL * LANES] = least - rounding
    lines[GREATEST_RESIDUAL * LANES] = greatest + rounding


cdef void fit_planes(
    const Metric* metric, const Metric* dual, const double* leaves, Py_ssize_t count, double* child
) noexcept nogil:
    """Fill in the tilted lines of a child whose box and label ranges are known."""
    cdef double lines[MOST_TILTED_INPUTS + 1][PLANE_SAMPLES]
    cdef double gram[MOST_TILTED_INPUTS][MOST_TILTED_INPUTS]
    cdef double widths[MOST_TILTED_INPUTS]
    cdef double moments[MOST_TILTED_INPUTS]
    cdef double gradient[MOST_TILTED_INPUTS]
    cdef double spread, steepness, zero = 0
    cdef double* target
    cdef Py_ssize_t i, j, column, taken = 0, d = metric.inputs, size = leaf_size(metric)
    for i in range(d):
        widths[i] = child[(d + i) * LANES] - child[i * LANES]
        taken = centred_line(leaves + i * LEAF, size, count, child[i * LANES], widths[i], lines[i])
        for j in range(i + 1):
            gram[i][j] = gram[j][i] = dot(lines[i], lines[j], taken)
    for column in range(metric.outputs):
        target = child + label_lines(metric, column)
        spread = target[GREATEST_LABEL * LANES] - target[LEAST_LABEL * LANES]
        centred_line(leaves + (d + column) * LEAF, size, count, target[0], spread, lines[d])
        for i in range(d):
            moments[i] = dot(lines[i], lines[d], taken)
        solve_normal_equations(d, gram, moments, gradient)
        for i in range(d):
            gradient[i] *= spread / widths[i]
            if not fabs(gradient[i]) < MODERATE:
                gradient[i] = 0
            target[(GRADIENT + i) * LANES] = gradient[i]
        steepness = norm_between(dual, gradient, &zero, 0)
        target[STEEPNESS * LANES] = steepness * (1 + 2 * metric.blur)
        bound_residuals(metric, leaves, count, column, child)
