
/* The model as a dynamic system. u holds NSM_U_SIZE numbers, and y holds NSM_OUTPUTS. A signal
 * that has no lag is never read, and u or y may be NULL if none of its signals is read. */

/* The lagged values. The caller owns them, and may copy them to try a plan. */
typedef struct {
    nsm_real past[NSM_PAST_SIZE];
    unsigned long newest, steps;
} nsm_state;

/* Forgets the past. Call it first. */
void nsm_reset(nsm_state *state);

/* Gives y(t) from the past and this step's u, of which it reads only inputs that have lag 0.
 * Returns 0, 1 for a bad input, or 2 until NSM_LONGEST_LAG steps are pushed. With 1 or 2 it
 * writes nothing. Each result may be NULL. */
int nsm_predict(const nsm_state *state, const nsm_real *u, nsm_real *prediction, nsm_real *lower,
                nsm_real *upper);

/* Records step t. Push the measurement to predict one step ahead, or the prediction to run free.
 * Returns 0, or 1 for a bad input. That leaves the state as it was, and so a step behind: push a
 * substitute, or reset. */
int nsm_push(nsm_state *state, const nsm_real *u, const nsm_real *y);
