/* OSQP's generated solver, behind the exported interface. data.h is generated. */
#include "data.h"
#include "nsm.h"
#include "osqp.h"
#include "workspace.h"

int nsm_evaluate(const float *x, float *prediction, float *lower, float *upper)
{
    float linear_cost[HORIZON] = {0};
    for (int step = 0; step < HORIZON; ++step)
        for (int j = 0; j < NSM_INPUTS; ++j)
            linear_cost[step] += coupling[step][j] * x[j];
    if (osqp_update_data_vec(&solver, linear_cost, 0, 0) || osqp_solve(&solver))
        return 1;
    *prediction = *lower = *upper = solver.solution->x[0];
    return 0;
}
