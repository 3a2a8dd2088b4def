#include "nsm.h"

#include <float.h>
#include <math.h>
#include <stdint.h>

/* Some compilers assume that no number is infinite or NaN, so none here ever is. NSM_BEYOND stands
 * for infinity, nothing can overflow, and inputs and results cross the door as bits. */

#ifdef __FAST_MATH__
#error "compile this file without -ffast-math, which would void its bounds and its checks"
#endif

#if defined(__GNUC__) && __GNUC__ >= 8
#define NSM_UNROLLED _Pragma("GCC unroll 8")
#else
#define NSM_UNROLLED
#endif

/* The values of NSM_NORM: p is 1, 2, any other finite number, or infinity. */
#define NSM_SUM 1
#define NSM_EUCLIDEAN 2
#define NSM_GENERAL 3
#define NSM_MAXIMUM 4

/* One output's settings. Each limit is rounded both ways. */
typedef struct {
    nsm_real noise, shrink;
    nsm_real magnitude; /* of the numbers whose rounding can put the prediction outside a bound */
    nsm_real low_down, low_up, high_down, high_up;
} nsm_rule;

/* A Lipschitz constant. An infinite one has a slope and a longest distance of 0. */
typedef struct {
    nsm_real slope;
    nsm_real longest; /* the distance over which it rises by NSM_BEYOND */
    nsm_real inverse; /* 1 / slope, capped so that no gap between labels makes it overflow */
    nsm_real top;     /* above the size of every label */
} nsm_cone;

/* A baseline's value at the origin, and its limits. */
typedef struct {
    nsm_real at_origin, low, high;
} nsm_offset;

typedef struct {
    nsm_real low, high;
} nsm_interval;

/* A group of a trend's terms. Each field of the first line is a whole number. */
typedef struct {
    nsm_real output, kind, rank, count, first;
    nsm_real blur, growth; /* a term's relative error, and what a bump's gains with distance */
} nsm_group;

/* The best sample so far. A floor's label is negated, so that both bounds look for a minimum. */
typedef struct {
    nsm_real label, distance;
} nsm_winner;

/* GENERATED */

#if NSM_BITS == 32
typedef uint32_t nsm_bits;
#define NSM_MATH(function) function##f
#define NSM_INFINITY_BITS UINT32_C(0x7F800000)
#elif DBL_MANT_DIG == 53
typedef uint64_t nsm_bits;
#define NSM_MATH(function) function
#define NSM_INFINITY_BITS UINT64_C(0x7FF0000000000000)
#else
#error "double does not have 64 bits here; export the model again as float32"
#endif

#define NSM_SIGN_BIT ((nsm_bits)1 << (NSM_BITS - 1))

/* Always volatile, so that the compiler cannot reason from the number to its bits. */
typedef union {
    nsm_real value;
    nsm_bits bits;
} nsm_word;

/* A metric serves NSM_COLUMNS outputs. Each has a channel for its prediction and, if there is a
 * margin, a later one for its bounds. */
#define NSM_CHANNELS (NSM_COLUMNS * NSM_SLOPES)
#define NSM_SAMPLE_SIZE (NSM_WIDTH + NSM_COLUMNS)

typedef struct {
    nsm_real point[NSM_WIDTH];
    nsm_winner winners[NSM_CHANNELS][2]; /* the ceiling's and the floor's */
    const nsm_cone *cones;
    int lean;  /* no bound is wanted, so only what the prediction needs is searched for */
    long left; /* of the budget's distances */
} nsm_search;

static int nsm_first_channel(const nsm_search *search) { return search->lean ? NSM_LEAN_FIRST : 0; }

static int nsm_end_channel(const nsm_search *search)
{
    return search->lean ? NSM_LEAN_END : NSM_CHANNELS;
}

static nsm_real nsm_larger(nsm_real a, nsm_real b) { return a > b ? a : b; }

static nsm_real nsm_smaller(nsm_real a, nsm_real b) { return a < b ? a : b; }

static nsm_real nsm_clip(nsm_real value, nsm_real low, nsm_real high)
{
    return nsm_smaller(nsm_larger(value, low), high);
}

/* Without their signs, the bits of numbers are in order, and infinity and NaN come last. */
static int nsm_is_valid(const nsm_real *x)
{
    volatile nsm_word word, largest;
    word.value = *x;
    largest.value = NSM_LARGEST_INPUT;
    return (word.bits & ~NSM_SIGN_BIT) <= largest.bits;
}

/* Writes a bound. One that is near NSM_BEYOND becomes the infinity that it stands for. */
static void nsm_store(nsm_real *place, nsm_real bound)
{
    volatile nsm_word word;
    word.value = bound;
    if (NSM_MATH(fabs)(bound) >= NSM_BEYOND / 2)
        word.bits = (word.bits & NSM_SIGN_BIT) | NSM_INFINITY_BITS;
    *place = word.value;
}

/* The slope times a distance of either sign, within +-NSM_BEYOND. Over no distance it is 0. */
static nsm_real nsm_rise(const nsm_cone *cone, nsm_real distance)
{
    if (NSM_MATH(fabs)(distance) <= cone->longest)
        return cone->slope * distance;
    return distance > 0 ? NSM_BEYOND : -NSM_BEYOND;
}

/* Distances. A "measure" is cheap, and is compared with a gate before any root or power is taken:
 * the sum of squares for p = 2, the sum for p = 1, and otherwise the largest gap. */

#if NSM_NORM == NSM_EUCLIDEAN
#define NSM_ACCUMULATE(total, gap) ((total) + (gap) * (gap))
#elif NSM_NORM == NSM_SUM
#define NSM_ACCUMULATE(total, gap) ((total) + NSM_MATH(fabs)(gap))
#else
#define NSM_ACCUMULATE(total, gap) nsm_larger(total, NSM_MATH(fabs)(gap))
#endif

#if NSM_HOLDER
#define NSM_RAISED(length) NSM_MATH(pow)(length, NSM_EXPONENT)
#define NSM_LOWERED(distance) NSM_MATH(pow)(distance, 1 / NSM_EXPONENT)
#else
#define NSM_RAISED(length) (length)
#define NSM_LOWERED(distance) (distance)
#endif

static nsm_real nsm_distance(const nsm_real *point, const nsm_real *sample, nsm_real measure)
{
#if NSM_NORM == NSM_EUCLIDEAN
    measure = NSM_MATH(sqrt)(measure);
#elif NSM_NORM == NSM_GENERAL
    nsm_real total = 0; /* relative to the largest gap, no power overflows */
    for (int j = 0; j < NSM_WIDTH && measure > 0; ++j)
        total += NSM_MATH(pow)(NSM_MATH(fabs)(point[j] - sample[j]) / measure, NSM_P);
    measure *= NSM_MATH(pow)(total, 1 / NSM_P);
#endif
    (void)point;
    (void)sample;
    return NSM_RAISED(measure);
}

/* The measure beyond which no sample can win, given the least and greatest label of each column.
 * It is negative if none can. It errs on the long side, so that it never decides a tie. */
static nsm_real nsm_gate(const nsm_search *search, const nsm_real *ranges)
{
    const int last = nsm_end_channel(search) - 1;
    nsm_real reach = -1;
    for (int channel = nsm_first_channel(search); channel <= last; ++channel) {
        const nsm_winner *best = search->winners[channel];
        const nsm_real *range = ranges + 2 * (channel % NSM_COLUMNS);
        const nsm_real inverse = search->cones[channel].inverse;
        const nsm_real up = inverse * (best[0].label - range[0]);
        const nsm_real down = inverse * (best[1].label + range[1]);
        reach = nsm_larger(reach, best[0].distance * (1 + NSM_BLUR) + up);
        reach = nsm_larger(reach, best[1].distance * (1 + NSM_BLUR) + down);
    }
    if (reach < 0)
        return reach;
    reach = NSM_LOWERED(nsm_smaller(reach * (1 + NSM_BLUR), NSM_FURTHEST)) * (1 + NSM_BLUR);
    return NSM_NORM == NSM_EUCLIDEAN ? reach * reach : reach;
}

/* Compares by differences, in which a large constant cannot swamp the labels. */
static int nsm_offer(nsm_winner *best, const nsm_cone *cone, nsm_real label, nsm_real distance)
{
    if (nsm_rise(cone, distance - best->distance) >= best->label - label)
        return 0;
    best->label = label;
    best->distance = distance;
    return 1;
}

static void nsm_scan(nsm_search *search, const nsm_real *sample, long count, const nsm_real *ranges,
                     nsm_real gate)
{
    const nsm_real *const end = sample + count * NSM_SAMPLE_SIZE;
    const int first = nsm_first_channel(search), last = nsm_end_channel(search) - 1;
    for (; sample != end; sample += NSM_SAMPLE_SIZE) {
        nsm_real measure = 0, distance;
        int improved = 0;
        NSM_UNROLLED
        for (int j = 0; j < NSM_WIDTH; ++j)
            measure = NSM_ACCUMULATE(measure, search->point[j] - sample[j]);
        if (measure > gate)
            continue;
        distance = nsm_distance(search->point, sample, measure);
        for (int channel = first; channel <= last; ++channel) {
            const nsm_real label = sample[NSM_WIDTH + channel % NSM_COLUMNS];
            const nsm_cone *cone = search->cones + channel;
            improved |= nsm_offer(&search->winners[channel][0], cone, label, distance);
            improved |= nsm_offer(&search->winners[channel][1], cone, -label, distance);
        }
        if (improved)
            gate = nsm_gate(search, ranges);
    }
}

/* Takes up to so many distances from the budget, and returns how many it got. */
static long nsm_afford(nsm_search *search, long count)
{
    if (NSM_BUDGET != 0) {
        count = count < search->left ? count : search->left;
        search->left -= count;
    }
    return count;
}

#if NSM_DEPTH == 0

static void nsm_find_winners(nsm_search *search, const nsm_real *samples, const nsm_real *ranges)
{
    const nsm_real gate = NSM_LEAN ? nsm_gate(search, ranges) : NSM_BEYOND;
    if (gate >= 0)
        nsm_scan(search, samples, nsm_afford(search, NSM_SAMPLES), ranges, gate);
}

#else

/* The tree is complete: node n, from 1, has the children 2n and 2n + 1, and the leaves share the
 * samples evenly. A node is its labels' ranges, then the low and high end of each coordinate. */
#define NSM_LEAVES (1L << NSM_DEPTH)
#define NSM_NODE_SIZE (2 * NSM_SAMPLE_SIZE)

static nsm_real nsm_measure_to(const nsm_real *point, const nsm_real *node)
{
    const nsm_real *ends = node + 2 * NSM_COLUMNS;
    nsm_real measure = 0;
    NSM_UNROLLED
    for (int j = 0; j < NSM_WIDTH; ++j) {
        const nsm_real gap = nsm_clip(point[j], ends[2 * j], ends[2 * j + 1]) - point[j];
        measure = NSM_ACCUMULATE(measure, gap);
    }
    return measure;
}

static void nsm_find_winners(nsm_search *search, const nsm_real *samples, const nsm_real *nodes)
{
    long waiting[NSM_DEPTH + 1];
    nsm_real measures[NSM_DEPTH + 1];
    int top = 0;
    waiting[0] = 1;
    measures[0] = 0;
    while (top >= 0 && (NSM_BUDGET == 0 || search->left > 0)) {
        const long index = waiting[top];
        const nsm_real *node = nodes + (index - 1) * NSM_NODE_SIZE;
        const nsm_real gate = nsm_gate(search, node);
        if (measures[top--] > gate)
            continue;
        if (index >= NSM_LEAVES) {
            const long leaf = index - NSM_LEAVES, longer = NSM_SAMPLES % NSM_LEAVES;
            const long first = leaf * (NSM_SAMPLES / NSM_LEAVES) + (leaf < longer ? leaf : longer);
            const long count = nsm_afford(search, NSM_SAMPLES / NSM_LEAVES + (leaf < longer));
            nsm_scan(search, samples + first * NSM_SAMPLE_SIZE, count, node, gate);
        } else if (nsm_afford(search, 2) == 2) {
            const nsm_real *children = nodes + (2 * index - 1) * NSM_NODE_SIZE;
            const nsm_real left = nsm_measure_to(search->point, children);
            const nsm_real right = nsm_measure_to(search->point, children + NSM_NODE_SIZE);
            const int nearer = right < left;
            waiting[++top] = 2 * index + !nearer;
            measures[top] = nearer ? left : right;
            waiting[++top] = 2 * index + nearer;
            measures[top] = nearer ? right : left;
        }
    }
}

#endif

#if NSM_MIXED || NSM_BASELINE || NSM_WIDENED
static nsm_real nsm_dot(const nsm_real *factors, const nsm_real *values)
{
    nsm_real total = 0;
    for (int j = 0; j < NSM_INPUTS; ++j)
        total += factors[j] * values[j];
    return total;
}
#endif

/* TREND */
/* The input, less the origin, and where rounding is allowed for, the size of each entry. */
typedef struct {
    nsm_real centred[NSM_INPUTS];
    nsm_real sizes[NSM_WIDENED ? NSM_INPUTS : 1];
    const nsm_real *x;
    int in_domain;
} nsm_input;

/* The error is that part of its rounding which no table foresees. */
static nsm_real nsm_baseline(const nsm_input *input, int output, nsm_real *error)
{
    *error = 0;
#if NSM_BASELINE
    const nsm_offset *offset = nsm_offsets + output;
    nsm_real value = nsm_dot(nsm_gains + output * NSM_INPUTS, input->centred);
#if NSM_GROUPS
    value += nsm_trend(input->x, output, error);
#endif
    return nsm_clip(value + offset->at_origin, offset->low, offset->high);
#else
    (void)input;
    (void)output;
    return 0;
#endif
}

/* How far a bound lies from its sample's label. Where widened, this is at least the exact value,
 * so the bound holds whichever sample the search found. */
static nsm_real nsm_spread(const nsm_input *input, int output, const nsm_cone *cone,
                           nsm_real distance, nsm_real error)
{
#if NSM_WIDENED
    const nsm_real *moved = nsm_position_errors + output / NSM_COLUMNS * (NSM_INPUTS + 1);
    const nsm_real *shifted = nsm_value_errors + output * (NSM_INPUTS + 1);
    const nsm_real length = NSM_LOWERED(distance * (1 + NSM_BLUR)) * (1 + NSM_BLUR);
    distance = NSM_RAISED(length + nsm_dot(moved, input->sizes) + moved[NSM_INPUTS]);
    return nsm_rise(cone, distance) * (1 + NSM_BLUR) + nsm_rules[output].noise +
           (nsm_dot(shifted, input->sizes) + shifted[NSM_INPUTS] + error);
#else
    (void)input;
    (void)error;
    return nsm_rise(cone, distance) + nsm_rules[output].noise;
#endif
}

/* The middle of the band, in a form in which a large constant cannot swamp the labels. */
static nsm_real nsm_midpoint(const nsm_winner *pair, const nsm_cone *cone)
{
    const nsm_real low = pair[0].label, high = -pair[1].label;
    const nsm_real mean = (low + high + nsm_rise(cone, pair[0].distance - pair[1].distance)) / 2;
    return nsm_clip(mean, nsm_smaller(low, high), nsm_larger(low, high));
}

/* Holds a prediction within the bounds as Python has them, before any widening. Those of a checked
 * model cross only by rounding, so a lean search need not find the ceiling above a floor. */
static nsm_real nsm_held(nsm_real value, const nsm_winner *pair, const nsm_cone *cone,
                         nsm_real noise)
{
    const nsm_real low = -pair[1].label - nsm_rise(cone, pair[1].distance) - noise;
    const nsm_real high = pair[0].label + nsm_rise(cone, pair[0].distance) + noise;
    return NSM_CHECKED && value < low ? low : nsm_clip(value, low, high);
}

/* The prediction, less the baseline and before the limits. */
static nsm_real nsm_middle(const nsm_search *search, int output)
{
    const nsm_rule *rule = nsm_rules + output;
    const int column = output % NSM_COLUMNS, channel = column + NSM_CHANNELS - NSM_COLUMNS;
    const nsm_real middle = nsm_midpoint(search->winners[column], search->cones + column);
    if (rule->shrink < 1)
        return nsm_held(rule->shrink * middle, search->winners[channel], search->cones + channel,
                        rule->noise);
    return middle;
}

/* The bounds, less the baseline and before the limits. */
static nsm_interval nsm_band(const nsm_search *search, const nsm_input *input, int output,
                             nsm_real middle, nsm_real error)
{
    const nsm_rule *rule = nsm_rules + output;
    const int channel = output % NSM_COLUMNS + NSM_CHANNELS - NSM_COLUMNS;
    const nsm_winner *pair = search->winners[channel];
    const nsm_cone *cone = search->cones + channel;
    const nsm_real up = nsm_spread(input, output, cone, pair[0].distance, error);
    const nsm_real down = nsm_spread(input, output, cone, pair[1].distance, error);
    nsm_real upper = pair[0].label + up, lower = -pair[1].label - down;
    const nsm_real outside = nsm_larger(lower - middle, middle - upper);
    nsm_interval band;
    if (outside > 0 && outside <= 2 * NSM_BLUR * (rule->magnitude + up + down)) { /* by rounding */
        lower = nsm_smaller(lower, middle);
        upper = nsm_larger(upper, middle);
    }
    if (NSM_DOMAIN && !input->in_domain) {
        lower = -NSM_BEYOND;
        upper = NSM_BEYOND;
    }
    band.low = lower;
    band.high = upper;
    return band;
}

/* Sets the winners from which one metric's search starts. */
static void nsm_start(nsm_search *search, int metric)
{
    search->cones = nsm_cones + metric * NSM_CHANNELS;
    for (int channel = 0; channel < NSM_CHANNELS; ++channel) {
        nsm_winner *pair = search->winners[channel];
        pair[0].label = pair[1].label = search->cones[channel].top;
        pair[0].distance = pair[1].distance = NSM_BEYOND;
#if NSM_LEAN
        if (search->lean) {
            pair[0] = nsm_seeds[2 * (metric * NSM_CHANNELS + channel)];
            pair[1] = nsm_seeds[2 * (metric * NSM_CHANNELS + channel) + 1];
        }
#endif
    }
}

int nsm_evaluate(const nsm_real *x, nsm_real *prediction, nsm_real *lower, nsm_real *upper)
{
    nsm_input input;
    nsm_search search;
    long left = NSM_BUDGET;
    search.lean = NSM_LEAN && !lower && !upper;
    input.x = x;
    input.in_domain = 1;
    for (int j = 0; j < NSM_INPUTS; ++j) {
        if (!nsm_is_valid(x + j))
            return 1;
#if NSM_DOMAIN
        if (x[j] < nsm_domain[j].low || x[j] > nsm_domain[j].high)
            input.in_domain = 0;
#endif
        input.centred[j] = x[j] - nsm_origin[j];
        input.sizes[NSM_WIDENED ? j : 0] = NSM_MATH(fabs)(input.centred[j]);
    }
    for (int metric = 0; metric < NSM_OUTPUTS / NSM_COLUMNS; ++metric) {
        for (int i = 0; i < NSM_WIDTH; ++i) {
#if NSM_MIXED
            const nsm_real *row = nsm_weights + (metric * NSM_WIDTH + i) * NSM_INPUTS;
            search.point[i] = nsm_dot(row, input.centred);
#else
            search.point[i] = nsm_weights[i] * (NSM_CENTRED ? input.centred[i] : x[i]);
#endif
        }
        nsm_start(&search, metric);
        /* Each metric gets an even share of the budget, and hands on what it does not use. */
        search.left = NSM_BUDGET == 0 ? 0 : left / (NSM_OUTPUTS / NSM_COLUMNS - metric);
        left -= search.left;
        nsm_find_winners(&search, nsm_samples + metric * NSM_SAMPLES * NSM_SAMPLE_SIZE,
                         nsm_nodes + metric * NSM_NODES_SIZE);
        left += search.left;
        for (int output = metric * NSM_COLUMNS; output < (metric + 1) * NSM_COLUMNS; ++output) {
            const nsm_rule *rule = nsm_rules + output;
            nsm_real error;
            const nsm_real baseline = nsm_baseline(&input, output, &error);
            const nsm_real middle = nsm_middle(&search, output);
            nsm_interval band;
            if (prediction)
                prediction[output] = nsm_clip(middle + baseline, rule->low_up, rule->high_down);
            if (!lower && !upper)
                continue;
            band = nsm_band(&search, &input, output, middle, error);
            if (lower)
                nsm_store(lower + output,
                          nsm_clip(band.low + baseline, rule->low_down, rule->high_down));
            if (upper)
                nsm_store(upper + output,
                          nsm_clip(band.high + baseline, rule->low_up, rule->high_up));
        }
    }
    return 0;
}
