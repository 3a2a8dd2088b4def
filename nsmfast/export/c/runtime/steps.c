/* A NARX's past is one ring, in which each signal has a stretch as long as its longest lag. One
 * turn of the ring ages every value, so a long dead time costs memory but no time. */

/* An entry of a row. The signals are the outputs and then the inputs. */
typedef struct {
    uint32_t signal, lag;
    uint32_t stretch; /* where the signal's lag 1 is, from the ring's newest place */
} nsm_tap;

static const nsm_tap nsm_taps[NSM_INPUTS] = {
/* TAPS */
};

/* Where a signal's present value is, or NULL if it is missing or bad. */
static const nsm_real *nsm_present(uint32_t signal, const nsm_real *u, const nsm_real *y)
{
    const nsm_real *values = signal < NSM_OUTPUTS ? y : u;
    if (!values)
        return 0;
    values += signal < NSM_OUTPUTS ? signal : signal - NSM_OUTPUTS;
    return nsm_is_valid(values) ? values : 0;
}

void nsm_reset(nsm_state *state)
{
    state->newest = 0;
    state->steps = 0;
}

int nsm_predict(const nsm_state *state, const nsm_real *u, nsm_real *prediction, nsm_real *lower,
                nsm_real *upper)
{
    nsm_real row[NSM_INPUTS];
    const int filled = state->steps == NSM_LONGEST_LAG;
    for (int j = 0; j < NSM_INPUTS; ++j) {
        const nsm_tap *tap = nsm_taps + j;
        const nsm_real *value =
            tap->lag ? state->past + (state->newest + tap->stretch + tap->lag - 1) % NSM_PAST_SIZE
                     : nsm_present(tap->signal, u, 0);
        if (!value)
            return 1;
        row[j] = filled ? *value : 0;
    }
    return filled ? nsm_evaluate(row, prediction, lower, upper) : 2;
}

int nsm_push(nsm_state *state, const nsm_real *u, const nsm_real *y)
{
    nsm_real present[NSM_INPUTS];
    for (int j = 0; j < NSM_INPUTS; ++j) {
        const nsm_real *value = nsm_present(nsm_taps[j].signal, u, y);
        if (!value)
            return 1;
        present[j] = *value;
    }
    state->newest = (state->newest + NSM_PAST_SIZE - 1) % NSM_PAST_SIZE;
    for (int j = 0; j < NSM_INPUTS; ++j)
        if (nsm_taps[j].lag)
            state->past[(state->newest + nsm_taps[j].stretch) % NSM_PAST_SIZE] = present[j];
    if (state->steps != NSM_LONGEST_LAG)
        ++state->steps;
    return 0;
}
