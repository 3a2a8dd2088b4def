/* A trend's terms. Their coefficients may be large and cancel, so they are summed as nsm_wide: a
 * plain number, or with NSM_PAIRS the unrounded sum of two floats, which has twice the digits. */

#if NSM_PAIRS

#if FLT_EVAL_METHOD == 1 || FLT_EVAL_METHOD == 2
#error "this compiler computes floats with more digits, which breaks pairs; export as float64"
#endif

#define NSM_PARTS 2

typedef struct {
    nsm_real high, low;
} nsm_wide;

#define NSM_NARROW(a) ((a).high)

static nsm_wide nsm_pair(nsm_real high, nsm_real low)
{
    nsm_wide pair;
    pair.high = high;
    pair.low = low;
    return pair;
}

static nsm_wide nsm_widen(nsm_real a) { return nsm_pair(a, 0); }

static nsm_wide nsm_read(const nsm_real *place) { return nsm_pair(place[0], place[1]); }

/* A rounded sum, and exactly what the rounding lost. */
static nsm_wide nsm_exact_sum(nsm_real a, nsm_real b)
{
    const nsm_real sum = a + b, of_b = sum - a, of_a = sum - of_b;
    return nsm_pair(sum, (a - of_a) + (b - of_b));
}

static nsm_wide nsm_plus(nsm_wide a, nsm_wide b)
{
    const nsm_wide sum = nsm_exact_sum(a.high, b.high);
    return nsm_exact_sum(sum.high, sum.low + (a.low + b.low));
}

#if NSM_BUMPS || NSM_HINGES
static nsm_wide nsm_negated(nsm_wide a) { return nsm_pair(-a.high, -a.low); }
#endif

/* Every product is an fmaf, so that a compiler has none left to fuse into a sum. */
static nsm_wide nsm_times(nsm_wide a, nsm_wide b)
{
    const nsm_real product = fmaf(a.high, b.high, 0), lost = fmaf(a.high, b.high, -product);
    return nsm_exact_sum(product, fmaf(a.high, b.low, fmaf(a.low, b.high, lost)));
}

#if NSM_MONOMIALS || NSM_HINGES
static nsm_wide nsm_over(nsm_wide a, nsm_wide b)
{
    const nsm_real ratio = a.high / b.high, rest = fmaf(-ratio, b.high, a.high) + a.low;
    return nsm_exact_sum(ratio, fmaf(-ratio, b.low, rest) / b.high);
}
#endif

static nsm_wide nsm_root(nsm_wide a)
{
    const nsm_real root = sqrtf(a.high), rest = fmaf(-root, root, a.high) + a.low;
    return nsm_exact_sum(root, rest / (2 * nsm_larger(root, FLT_MIN)));
}

#else

#define NSM_PARTS 1

typedef nsm_real nsm_wide;

#define NSM_NARROW(a) (a)
#define nsm_widen(a) ((nsm_real)(a))
#define nsm_read(place) (*(place))
#define nsm_plus(a, b) ((a) + (b))
#define nsm_negated(a) (-(a))
#define nsm_times(a, b) ((a) * (b))
#define nsm_over(a, b) ((a) / (b))
#define nsm_root(a) NSM_MATH(sqrt)(a)

#endif

/* The values of a group's kind. */
#define NSM_OF_MONOMIALS 0
#define NSM_OF_BUMPS 1
#define NSM_OF_HINGES 2

typedef struct {
    nsm_wide centred[NSM_INPUTS];
    const nsm_real *next; /* in nsm_terms, which is read in order */
    nsm_wide total;
    nsm_real error; /* at least the rounding of the total, apart from that of its coordinates */
} nsm_sum;

static nsm_wide nsm_take(nsm_sum *sum)
{
    const nsm_real *place = sum->next;
    sum->next += NSM_PARTS;
    return nsm_read(place);
}

/* Takes a row of factors, and then a shift. */
static nsm_wide nsm_coordinate(nsm_sum *sum)
{
    nsm_wide total = nsm_widen(0);
    for (int j = 0; j < NSM_INPUTS; ++j)
        total = nsm_plus(total, nsm_times(nsm_take(sum), sum->centred[j]));
    return nsm_plus(total, nsm_take(sum));
}

/* Takes the coefficient of a feature whose relative error is at most the blur. */
static void nsm_add_term(nsm_sum *sum, nsm_wide feature, nsm_real blur)
{
    const nsm_wide term = nsm_times(nsm_take(sum), feature);
    sum->total = nsm_plus(sum->total, term);
    if (NSM_WIDENED)
        sum->error += blur * NSM_MATH(fabs)(NSM_NARROW(term)) +
                      NSM_WIDE_UNIT * NSM_MATH(fabs)(NSM_NARROW(sum->total));
}

#if NSM_MONOMIALS || NSM_BUMPS
static nsm_wide nsm_squared(nsm_wide a, int times)
{
    for (; times > 0; --times)
        a = nsm_times(a, a);
    return a;
}
#endif

#if NSM_MONOMIALS
static nsm_wide nsm_levelled(nsm_wide z)
{
    if (NSM_MATH(fabs)(NSM_NARROW(z)) > 256) /* it is then 1 to the last digit */
        return nsm_widen(NSM_NARROW(z) > 0 ? 1 : -1);
    return nsm_over(z, nsm_root(nsm_root(nsm_root(nsm_plus(nsm_widen(1), nsm_squared(z, 3))))));
}

/* The rows, and then for each term three plain indices into s, and a coefficient. */
static void nsm_add_monomials(nsm_sum *sum, const nsm_group *group)
{
    nsm_wide s[1 + NSM_RANK];
    s[0] = nsm_widen(1);
    for (int i = 0; i < (int)group->rank; ++i)
        s[1 + i] = nsm_levelled(nsm_coordinate(sum));
    for (long left = (long)group->count; left > 0; --left) {
        const nsm_real *factors = sum->next;
        const nsm_wide two = nsm_times(s[(int)factors[0]], s[(int)factors[1]]);
        sum->next += 3;
        nsm_add_term(sum, nsm_times(two, s[(int)factors[2]]), group->blur);
    }
}
#endif

#if NSM_BUMPS
/* The rows, the bend, and then for each term its point and its coefficient. */
static void nsm_add_bumps(nsm_sum *sum, const nsm_group *group)
{
    const nsm_wide one = nsm_widen(1), step = nsm_widen((nsm_real)-1 / 32);
    const int rank = NSM_RANK ? (int)group->rank : 0; /* or old compilers take z for unset */
    nsm_wide z[1 + NSM_RANK], bend;
    for (int i = 0; i < rank; ++i)
        z[i] = nsm_coordinate(sum);
    bend = nsm_take(sum);
    for (long left = (long)group->count; left > 0; --left) {
        nsm_wide rho = nsm_widen(0), taper, rise;
        for (int i = 0; i < rank; ++i)
            rho = nsm_plus(rho, nsm_squared(nsm_plus(z[i], nsm_negated(nsm_take(sum))), 1));
        if (NSM_NARROW(rho) >= 32 * 32) {
            sum->next += NSM_PARTS;
            continue;
        }
        rho = nsm_root(rho);
        taper = nsm_squared(nsm_plus(one, nsm_times(rho, step)), 5);
        rise = nsm_plus(one, nsm_times(rho, nsm_plus(one, nsm_times(bend, rho))));
        nsm_add_term(sum, nsm_times(taper, rise), group->blur + group->growth * NSM_NARROW(rho));
    }
}
#endif

#if NSM_HINGES
/* For each term its row and its coefficient. */
static void nsm_add_hinges(nsm_sum *sum, const nsm_group *group)
{
    const nsm_wide half = nsm_widen((nsm_real)1 / 2);
    for (long left = (long)group->count; left > 0; --left) {
        const nsm_wide w = nsm_coordinate(sum);
        const nsm_wide root = nsm_root(nsm_plus(nsm_times(w, w), nsm_widen(1)));
        if (NSM_NARROW(w) > 0)
            nsm_add_term(sum, nsm_times(half, nsm_plus(root, w)), group->blur);
        else /* the same, in a form that does not cancel */
            nsm_add_term(sum, nsm_over(half, nsm_plus(root, nsm_negated(w))), group->blur);
    }
}
#endif

/* The sum of one output's terms, and how far the bounds must move out for its rounding. */
static nsm_real nsm_trend(const nsm_real *x, int output, nsm_real *error)
{
    nsm_sum sum;
    sum.total = nsm_widen(0);
    sum.error = 0;
    for (int j = 0; j < NSM_INPUTS; ++j)
        sum.centred[j] = nsm_plus(nsm_widen(x[j]), nsm_widen(-nsm_origin[j]));
    for (const nsm_group *group = nsm_groups; group != nsm_groups + NSM_GROUPS; ++group) {
        if ((int)group->output != output)
            continue;
        sum.next = nsm_terms + (long)group->first;
#if NSM_MONOMIALS
        if ((int)group->kind == NSM_OF_MONOMIALS)
            nsm_add_monomials(&sum, group);
#endif
#if NSM_BUMPS
        if ((int)group->kind == NSM_OF_BUMPS)
            nsm_add_bumps(&sum, group);
#endif
#if NSM_HINGES
        if ((int)group->kind == NSM_OF_HINGES)
            nsm_add_hinges(&sum, group);
#endif
    }
    /* The total is narrowed, and then passes through up to five additions. */
    if (NSM_WIDENED)
        *error = sum.error + 4 * (nsm_real)FLT_EPSILON * NSM_MATH(fabs)(NSM_NARROW(sum.total));
    return NSM_NARROW(sum.total);
}
