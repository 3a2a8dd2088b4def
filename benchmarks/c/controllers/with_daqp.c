/* DAQP's inner solver on a least-distance problem that was factored beforehand, with no heap. */
#include "daqp.h"
#include "nsm.h"

#define ACTIVE (ROWS + 1)

static float above[ROWS], below[ROWS], w[HORIZON], spare[HORIZON], products[ROWS];
static float multipliers[2][ACTIVE], L[ACTIVE * (ACTIVE + 1) / 2], D[ACTIVE], solves[2][ACTIVE];
static int sense[ROWS], working_set[ACTIVE];

/* DAQP's defaults, but for tolerances that float32 can meet. */
static DAQPSettings settings = {
    .primal_tol = 1e-4f, .progress_tol = 1e-6f,
    .dual_tol = DAQP_DEFAULT_DUAL_TOL, .zero_tol = DAQP_DEFAULT_ZERO_TOL,
    .pivot_tol = DAQP_DEFAULT_PIVOT_TOL, .cycle_tol = DAQP_DEFAULT_CYCLE_TOL,
    .iter_limit = DAQP_DEFAULT_ITER_LIMIT, .fval_bound = DAQP_INF,
    .sing_tol = DAQP_DEFAULT_SING_TOL, .refactor_tol = DAQP_DEFAULT_REFACTOR_TOL,
};

static DAQPWorkspace work = {
    .n = HORIZON, .m = ROWS, .ms = HORIZON, .settings = &settings,
    .Rinv = (float *)triangle, .M = (float *)(triangle + HORIZON * (HORIZON + 1) / 2),
    .dupper = above, .dlower = below, .sense = sense, .WS = working_set, .Mu = products,
    .u = w, .x = w, .xold = spare, .lam = multipliers[0], .lam_star = multipliers[1],
    .L = L, .D = D, .xldl = solves[0], .zldl = solves[1],
#if ROWS > HORIZON
    .rho_ls = (float *)softness, .rho_us = (float *)softness,
    .w_ls = (float *)no_linear_cost, .w_us = (float *)no_linear_cost,
#endif
};

int nsm_evaluate(const float *x, float *prediction, float *lower, float *upper)
{
    for (int row = 0; row < ROWS; ++row) {
        const float unconstrained = dot(shift[row], x, NSM_INPUTS);
        above[row] = extent[row] - unconstrained;
        below[row] = -extent[row] - unconstrained;
        sense[row] = row < HORIZON ? 0 : DAQP_SOFT;
    }
    reset_daqp_workspace(&work);
    if (daqp_ldp(&work) < 0)
        return 1;
    *prediction = saturated(UNIT * (dot(shift[0], x, NSM_INPUTS) + dot(triangle, w, HORIZON)));
    return 0;
}
