# A trend's bumps. These loops decide results, so they fuse nothing, and each bump has a fixed lane.

cdef inline vec lengths_to(const double* block, Py_ssize_t rank, const double* z) noexcept nogil:
    cdef vec gap, squares = v_all(0)
    cdef Py_ssize_t j
    for j in range(rank):
        gap = v_sub(v_all(z[j]), v_load(block + j * LANES))
        squares = v_add(squares, v_mul(gap, gap))
    return v_sqrt(squares)


cdef inline vec reaches(const double* block, Py_ssize_t rank, const double* z) noexcept nogil:
    """The distances to a block's points, up to where bumps end."""
    return v_min(lengths_to(block, rank, z), v_all(BUMP_REACH))


cdef inline vec squared(vec a) noexcept nogil:
    return v_mul(a, a)


cdef inline vec fifteenth_power(vec a) noexcept nogil:
    cdef vec cube = v_mul(squared(a), a)
    return v_mul(squared(squared(cube)), cube)


cdef inline vec taper(vec rho) noexcept nogil:
    return v_sub(v_all(1), v_mul(rho, v_all(1.0 / BUMP_REACH)))


cdef inline vec heights(vec rho, double bend) noexcept nogil:
    cdef vec rise = v_add(v_all(1), v_mul(rho, v_add(v_all(1), v_mul(v_all(bend), rho))))
    return v_mul(squared(squared(squared(squared(squared(taper(rho)))))), rise)


cdef inline vec slopes_per_length(vec rho, double bend) noexcept nogil:
    """The derivative of the height by the distance, over the distance. It is finite at 0."""
    cdef vec power = v_mul(squared(fifteenth_power(taper(rho))), taper(rho))
    return v_mul(power, v_sub(
        v_all(2 * bend - 1 - 1.0 / BUMP_REACH), v_mul(v_all(bend * (1 + 2.0 / BUMP_REACH)), rho)
    ))


cdef inline double lane_total(const double* lanes) noexcept nogil:
    cdef double first = (lanes[0] + lanes[1]) + (lanes[2] + lanes[3])
    return first + ((lanes[4] + lanes[5]) + (lanes[6] + lanes[7]))


cdef double sum_bumps(const BumpTable* bumps, const double* z, double* features) noexcept nogil:
    """Also writes the features, unless they are NULL."""
    cdef double lanes[LANES]
    cdef const double* block = bumps.blocks
    cdef Py_ssize_t at, lane, rank = bumps.rank
    cdef vec height, total = v_all(0)
    for at in range(groups_of(LANES, bumps.count)):
        height = heights(reaches(block, rank, z), bumps.bend)
        total = v_add(total, v_mul(height, v_load(block + rank * LANES)))
        block += (rank + 1) * LANES
        if features and (at + 1) * LANES <= bumps.count:
            v_store(features + at * LANES, height)
        elif features:
            v_store(lanes, height)
            for lane in range(bumps.count - at * LANES):
                features[at * LANES + lane] = lanes[lane]
    v_store(lanes, total)
    return lane_total(lanes)


cdef void slope_bumps(const BumpTable* bumps, const double* z, double* slopes) noexcept nogil:
    """Write the sum's gradient by z."""
    cdef double sums[MOST_RANK * LANES]
    cdef const double* block = bumps.blocks
    cdef Py_ssize_t _, j, rank = bumps.rank
    cdef vec factor, gap
    for j in range(rank):
        v_store(sums + j * LANES, v_all(0))
    for _ in range(groups_of(LANES, bumps.count)):
        factor = slopes_per_length(reaches(block, rank, z), bumps.bend)
        factor = v_mul(factor, v_load(block + rank * LANES))
        for j in range(rank):
            gap = v_sub(v_all(z[j]), v_load(block + j * LANES))
            v_store(sums + j * LANES, v_add(v_load(sums + j * LANES), v_mul(factor, gap)))
        block += (rank + 1) * LANES
    for j in range(rank):
        slopes[j] = lane_total(sums + j * LANES)


cdef BumpRange bound_bumps(const BumpTable* bumps, const double* z, double radius) noexcept nogil:
    """Bound the sum over a ball, a bump at a time. The radius is at most MODERATE."""
    cdef double lanes[3 * LANES]
    cdef const double* block = bumps.blocks
    cdef Py_ssize_t _, rank = bumps.rank
    cdef vec rho, near, far, factor, first, second, growth
    cdef vec zero = v_all(0), one = v_all(1), end = v_all(BUMP_REACH)
    cdef vec low = zero, high = zero, bends = zero
    for _ in range(groups_of(LANES, bumps.count)):
        rho = v_min(lengths_to(block, rank, z), v_all(MODERATE))
        near = v_min(v_max(v_sub(rho, v_all(radius)), zero), end)
        far = v_min(v_add(rho, v_all(radius)), end)
        factor = v_load(block + rank * LANES)
        first = v_mul(factor, heights(near, bumps.bend))
        second = v_mul(factor, heights(far, bumps.bend))
        low, high = v_add(low, v_min(first, second)), v_add(high, v_max(first, second))
        # As a share of the top's, no curvature passes taper³⁰ times this.
        if bumps.bend:
            growth = v_max(v_add(one, far), squared(far))
        else:
            growth = v_max(one, v_sub(far, one))
        growth = v_min(v_mul(squared(fifteenth_power(taper(near))), growth), one)
        bends = v_add(bends, v_mul(v_abs(factor), growth))
        block += (rank + 1) * LANES
    v_store(lanes, low)
    v_store(lanes + LANES, high)
    v_store(lanes + 2 * LANES, bends)
    return BumpRange(lane_total(lanes), lane_total(lanes + LANES), lane_total(lanes + 2 * LANES))
