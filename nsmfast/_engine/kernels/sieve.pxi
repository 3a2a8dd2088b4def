# The sieve: a first, coarse test of a leaf against sixteen searches at once, in float32.
#
# Coordinates are taken about a centre near the searches, and scaled to ±1 for the samples. With
# u = 2⁻²⁴, a powered distance D from a point q then comes out too high by less than
# 8·(d + 8)·u·(D + |q|), where |q| is powered too. That holds for the Euclidean |x|² − 2q·x + |q|²,
# which costs half the operations, and the limits are widened by as much.

cdef struct Sieve:
    double scale, gate_scale
    double offsets[TILE]  # what each search's limit needs on top of its gate
    float limits[LANES][TILE]  # for each leaf of a node
    double* centre
    float* points  # a line of TILE for each coordinate
    float* leaf  # a line of LEAF for each coordinate, and one of squared lengths


cdef inline void open_sieve(
    norm* policy, const Metric* metric, const Segment* segment, const Search* searches,
    Py_ssize_t count, char* room, Sieve* sieve,
) noexcept nogil:
    cdef const double* root = segment.levels[segment.height - 1]
    cdef Py_ssize_t j, q, d = metric.inputs
    cdef double low, high, at, size, extent = 1e10 * TINY, error = (d + 8) * 4.0 * FLT_EPSILON
    sieve.leaf = <float*>room
    sieve.points = sieve.leaf + (d + 1) * LEAF
    sieve.centre = <double*>(sieve.points + d * TILE)
    for j in range(d):
        low = v_least(v_min(v_load(root + j * LANES), v_all(INFINITY)))
        high = -v_least(v_min(v_sub(v_all(0), v_load(root + (d + j) * LANES)), v_all(INFINITY)))
        sieve.centre[j] = min(max(searches.point[j], low), high)
        extent = max(extent, high - low)
    sieve.scale, sieve.gate_scale = 1 / extent, (1 + error) / extent
    for q in range(TILE):
        size = 0
        for j in range(d):
            at = (searches[q].point[j] - sieve.centre[j]) * sieve.scale if q < count else 0
            at = min(max(at, -1e12), 1e12)  # nearer to every sample, and safe to square
            sieve.points[j * TILE + q] = <float>(-2 * at if norm is Euclidean else at)
            size += at * at if norm is Euclidean else fabs(at)
        sieve.offsets[q] = error * (size + 1e-28) - (size if norm is Euclidean else 0)
        for j in range(LANES):
            sieve.limits[j][q] = NAN


cdef inline void set_limits(norm* policy, Sieve* sieve, Py_ssize_t q, vec gates) noexcept nogil:
    """Take a search's gates for the leaves of a node."""
    cdef float limits[LANES]
    cdef Py_ssize_t lane
    gates = powered(policy, v_mul(gates, v_all(sieve.gate_scale)))
    v_store_floats(limits, v_add(gates, v_all(sieve.offsets[q])))
    for lane in range(LANES):
        sieve.limits[lane][q] = limits[lane]


cdef inline void load_leaf(
    norm* policy, Py_ssize_t inputs, const double* leaf, const Sieve* sieve
) noexcept nogil:
    cdef vec at, centre, scale = v_all(sieve.scale)
    cdef vec squares[VECTORS]
    cdef float* target = sieve.leaf
    cdef const double* centres = sieve.centre
    cdef Py_ssize_t j, v
    for v in range(VECTORS):
        squares[v] = v_all(0)
    for j in range(inputs):
        centre = v_all(centres[j])
        for v in range(VECTORS):
            at = v_mul(v_sub(v_load(leaf + j * LEAF + v * LANES), centre), scale)
            v_store_floats(target + j * LEAF + v * LANES, at)
            squares[v] = v_fma(at, at, squares[v])
    if norm is Euclidean:
        for v in range(VECTORS):
            v_store_floats(target + inputs * LEAF + v * LANES, squares[v])


cdef inline uint32_t sift(
    norm* policy, Py_ssize_t inputs, const Sieve* sieve, Py_ssize_t lane, Py_ssize_t first
) noexcept nogil:
    """A bit for each of sixteen searches to which the loaded leaf may matter."""
    cdef floats totals[SAMPLES_PER_LOAD]
    cdef floats points, sample, least = f_all(INFINITY)
    cdef const float* samples = sieve.leaf
    cdef Py_ssize_t j, s
    for _ in range(LEAF // SAMPLES_PER_LOAD):
        for s in range(SAMPLES_PER_LOAD):
            totals[s] = f_all(samples[inputs * LEAF + s] if norm is Euclidean else 0)
        for j in range(inputs):
            points = f_load(sieve.points + j * TILE + first)
            for s in range(SAMPLES_PER_LOAD):
                sample = f_all(samples[j * LEAF + s])
                if norm is Euclidean:
                    totals[s] = f_fma(sample, points, totals[s])
                elif norm is Manhattan:
                    totals[s] = f_add(totals[s], f_abs(f_sub(points, sample)))
                else:
                    totals[s] = f_max(totals[s], f_abs(f_sub(points, sample)))
        for s in range(SAMPLES_PER_LOAD // 2):
            least = f_min(least, f_min(totals[2 * s], totals[2 * s + 1]))
        samples += SAMPLES_PER_LOAD
    return f_at_most(least, f_load(&sieve.limits[lane][first]))
