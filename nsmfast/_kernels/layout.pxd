# The structures that the core and the kernels share.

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

# A leaf is inputs + outputs + 1 lines of LEAF doubles: coordinates, labels, and the caller's rows.
# The last leaf is filled up with copies of its last sample whose labels are NaN.
cdef struct Segment:
    const double* leaves
    Py_ssize_t leaf_count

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
    double limit
    Py_ssize_t column  # which labels
    double sign  # 1 for a ceiling, −1 for a floor, 0 for the nearest neighbour
    double lipschitz
    double label_scale  # the largest absolute label
    # A clear leader waits here, so that only the last one costs an exact distance.
    const double* pending
    double to_beat  # no key found so far is below this
    double doubt  # the absolute error of a vector key; infinite where nothing may wait
    Winner best
    # The screen's form of the limit: distance ≤ (gate − sign·label)·reach.
    double gate
    double reach

# Takes the samples of a search that looks for something other than winners.
ctypedef void (*Collector)(Search*, Goal*, const Winner*) noexcept nogil

cdef struct Search:
    const double* point
    Goal* goals  # the nearest neighbour, then a ceiling and a floor for each channel
    Py_ssize_t goal_count
    double radius  # the screen's form of the nearest neighbour's limit
    Collector collect
    void* collection

cdef struct Kernels:
    void (*scan)(const Metric*, const Segment*, Search*, Py_ssize_t) noexcept nogil


cdef inline Py_ssize_t leaf_size(const Metric* metric) noexcept nogil:
    return (metric.inputs + metric.outputs + 1) * LEAF


cdef inline Py_ssize_t scattering_step(Py_ssize_t count) noexcept nogil:
    """A step that visits each of count places once, and spreads any first few evenly."""
    cdef Py_ssize_t a, b, step = <Py_ssize_t>(0.618 * count)
    while True:
        a, b = count, step
        while b:
            a, b = b, a % b
        if a <= 1:
            return step
        step += 1
