/* OSQP's generated solver. */
#include "nsm.h"
#include "osqp.h"
#include "workspace.h"

int nsm_evaluate(const float *x, float *prediction, float *lower, float *upper)
{
    float above[ROWS], below[ROWS];
    for (int row = 0; row < ROWS; ++row) {
        const float unconstrained = dot(shift[row], x, NSM_INPUTS);
        above[row] = extent[row] - unconstrained;
        below[row] = -extent[row] - unconstrained;
    }
    if (osqp_update_data_vec(&solver, 0, below, above) || osqp_solve(&solver))
        return 1;
    *prediction = saturated(UNIT * (dot(shift[0], x, NSM_INPUTS) + solver.solution->x[0]));
    return 0;
}
