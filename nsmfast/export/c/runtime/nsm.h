#ifndef NSM_MODEL_H
#define NSM_MODEL_H

/* GENERATED */

#ifdef __cplusplus
extern "C" {
#endif

/* Evaluates the model at x[NSM_INPUTS]. Each result holds NSM_OUTPUTS numbers, or is NULL.
 * With both bounds NULL, the prediction is the same, and may take less work.
 *
 * Returns 0. If an input is NaN, infinite or beyond +-NSM_LARGEST_INPUT, it returns 1 and writes
 * nothing. It keeps no state, so interrupts and threads may call it at any time.
 *
 * Where the model has no bound, the result is an infinity. Give the model limits if the code that
 * reads the bounds is compiled on the assumption that no number is infinite.
 */
int nsm_evaluate(const nsm_real *x, nsm_real *prediction, nsm_real *lower, nsm_real *upper);
/* STEPS */
#ifdef __cplusplus
}
#endif

#endif
