# The structures that the core and the kernels share.

from libc.stdint cimport uint32_t


cdef extern from *:
    """
    #define NSM_TINY 1e-300
    #define NSM_MODERATE 1e140
    """
    const double TINY "NSM_TINY"  # negligible, yet not subnormal
    const double MODERATE "NSM_MODERATE"  # below this, squares cannot overflow

cdef enum:
    LANES = 8
    LEAF = 32  # samples in a leaf
    VECTORS = 4  # LEAF / LANES
    TILE = 48  # the most searches that go through the samples together; a multiple of 16, up to 64
    FEWEST_SIFTED = 6  # searches that make the sieve worth its set-up
    PACKET = 16  # queries in the lanes of a float32 vector
    PADDED_LEAF = 48  # LEAF + PACKET
    FEW_LEAVES = 4  # a packet takes up to this many whole, and needs no order
    MOST_LEVELS = 20
    MOST_RANK = 256  # coordinates of a trend's monomials or bumps, which lie on the stack
    BUMP_REACH = 32  # where a bump ends, and the power of its taper
    SOFT_BITS = 46  # of a soft minimum's terms; 2³⁰ of them still add up exactly

cdef enum Norm:
    MANHATTAN
    EUCLIDEAN
    CHEBYSHEV
    GENERAL

cdef struct Metric:
    Py_ssize_t inputs
    Py_ssize_t outputs
    double p
    double exponent
    Norm norm
    Norm screen  # a dedicated norm that is at most screen_scale times the real one
    double screen_scale
    double blur  # bounds the relative error of a vector distance, and of the key made from it
    bint tilted  # whether nodes hold planes

# A leaf is inputs + outputs + 1 lines of LEAF doubles: coordinates, labels, and the caller's rows.
# The last leaf is filled up with copies of its last sample whose labels are NaN.
#
# The tree needs no pointers: node i of level 0 describes leaves 8i to 8i + 7, and node i of a
# higher level those nodes of the level below. A node is lines of LANES doubles, a lane for each
# child: the low corners of the boxes, the high corners, the lines of BoxLine, and for each output
# those of LabelLine. Spare lanes have a diameter of NaN.
cdef struct Segment:
    const double* leaves
    Py_ssize_t size, leaf_count
    const double* levels[MOST_LEVELS]
    int height

cdef enum BoxLine:
    DIAMETER, FIRST_ROW, BOX_LINES

# In a child, label = least label + gradient·(x − low corner) + a residual within the given range.
# The lines from LEAST_RESIDUAL on exist only in a tilted tree.
cdef enum LabelLine:
    LEAST_LABEL, GREATEST_LABEL, LEAST_RESIDUAL, GREATEST_RESIDUAL, STEEPNESS, GRADIENT

cdef struct Winner:
    double key  # label + L·distance, rounded
    double distance
    double label  # negated for a floor, so that every goal looks for a minimum
    double row

cdef struct Goal:
    # Wanted: the samples with weight·label − base + slope·distance ≤ limit.
    double weight
    double base
    double slope
    double inverse_slope
    double limit
    double tolerance  # the tree skips what could gain no more than this
    Py_ssize_t column  # which labels
    double sign  # 1 for a ceiling, −1 for a floor, 0 for the nearest neighbour
    double lipschitz
    double label_scale  # the largest absolute label
    # A clear leader waits here, so that only the last one costs an exact distance.
    const double* pending
    double to_beat  # no key found so far is below this
    double doubt  # the absolute error of a vector key; infinite where nothing may wait
    Winner best
    const double* sample  # where the best one lies in its leaf
    # The screen's form of the limit: distance ≤ (gate − sign·label)·reach.
    double gate
    double reach

# One goal's soft minimum: the sum of 2^(sharpness·(the winner's soft key − a sample's)).
cdef struct SoftSum:
    double terms[2 * LANES]  # a line of coarse sums, and one of fine sums
    double label, length, distance  # the winner's; the length is before the exponent
    double sharpness, radius
    double* slopes  # such lines for each coordinate, then room for LANES + 1 gradients; or NULL

# Takes the samples of a search that looks for something other than winners.
ctypedef void (*Collector)(Search*, Goal*, const Winner*) noexcept nogil

cdef struct Search:
    const double* point
    Goal* goals  # the nearest neighbour, then a ceiling and a floor for each channel
    Py_ssize_t goal_count
    double radius  # the screen's form of the nearest neighbour's limit
    double boost  # the tree multiplies slopes by this; above 1, it skips what merely ties
    bint moderate  # neither the point nor a sample has a coordinate beyond MODERATE
    bint tied  # equal keys were met, so that boxes are worth judging by the total order
    const double* held_out  # the first and last of the rows to do without, or NULL
    const double* home  # the leaf that the scan began with
    double* frames  # the tree search's path, and its place
    Py_ssize_t level, index
    Py_ssize_t steps  # leaves and nodes that the tree opened
    Collector collect
    void* collection
    SoftSum* soft  # one for each goal, if the search adds samples up and looks for no winner

cdef struct Standing:  # of one goal, in each lane of a packet
    float best[PACKET]
    float second[PACKET]
    float limit[PACKET]  # the key beyond which a sample is not wanted
    uint32_t slot[PACKET]  # the best sample's place, counted through all the leaves

cdef struct Channel:  # how a packet turns the labels of a ceiling and its floor into lengths
    Py_ssize_t column
    double base, factor, doubt

cdef struct Effort:  # what packets have opened, tested against a leaf, and entered
    Py_ssize_t nodes, leaves, lanes, samples

cdef struct Packet:
    const double* points[PACKET]
    bint holds_out
    float first_held_out[PACKET]
    float last_held_out[PACKET]
    const Goal* goals
    Py_ssize_t goal_count
    double scale
    Channel* channels
    # What it finds, with each lane's goals together.
    Winner* winners
    const double** samples
    Effort effort
    # What it works in.
    float rounding
    float sizes[PACKET]  # of the points, about the first
    float* lines  # of PACKET, for each coordinate
    float* leaf  # a line of PADDED_LEAF for each coordinate, then for each channel
    float* node  # for each channel, two more lines of PACKET than there are coordinates
    Standing* standings
    Py_ssize_t homes[PACKET]  # the leaves that it began with
    Py_ssize_t home_count, first_slot
    char* room  # for the finish

# A block is a line of LANES doubles for each coordinate of its points, and one of coefficients.
# Spare lanes hold zeros.
cdef struct BumpTable:
    const double* blocks
    Py_ssize_t count, rank
    double bend  # the factor of the squared distance

cdef struct BumpRange:
    double low, high
    double bends  # the largest curvature, in units of one bump's at its top

cdef struct Kernels:
    void (*scan)(
        const Metric*, const Segment*, Search*, Py_ssize_t, Py_ssize_t, Py_ssize_t, char*
    ) noexcept nogil
    void (*descend)(const Metric*, const Segment*, Search*, Py_ssize_t) noexcept nogil
    uint32_t (*run_packet)(const Metric*, const Segment*, Py_ssize_t, Packet*) noexcept nogil
    double (*sum_bumps)(const BumpTable*, const double*, double*) noexcept nogil
    void (*slope_bumps)(const BumpTable*, const double*, double*) noexcept nogil
    BumpRange (*bound_bumps)(const BumpTable*, const double*, double) noexcept nogil
    double slowness  # of the scan, relative to AVX-512's


cdef inline Py_ssize_t leaf_size(const Metric* metric) noexcept nogil:
    return (metric.inputs + metric.outputs + 1) * LEAF


cdef inline Py_ssize_t box_line(const Metric* metric, BoxLine line) noexcept nogil:
    return (2 * metric.inputs + line) * LANES


cdef inline Py_ssize_t label_lines(const Metric* metric, Py_ssize_t column) noexcept nogil:
    cdef Py_ssize_t lines = GRADIENT + metric.inputs if metric.tilted else LEAST_RESIDUAL
    return box_line(metric, BOX_LINES) + column * lines * LANES


cdef inline Py_ssize_t node_size(const Metric* metric) noexcept nogil:
    return label_lines(metric, metric.outputs)


cdef inline Py_ssize_t frame_size(Py_ssize_t goal_count) noexcept nogil:
    """The doubles that a tree search keeps for each level."""
    return (2 + goal_count) * LANES


cdef inline size_t sieve_size(const Metric* metric) noexcept nogil:
    """The bytes that a scan needs for its sieve."""
    return (metric.inputs + 1) * ((LEAF + TILE) * sizeof(float) + sizeof(double))


cdef inline Py_ssize_t groups_of(Py_ssize_t size, Py_ssize_t count) noexcept nogil:
    return (count + size - 1) // size
