/* The loop that an engineer would write, behind the exported interface. data.h is generated. */
#include "data.h"
#include "nsm.h"

#include <math.h>

static float saturated(float u) { return u < -1 ? -1 : u > 1 ? 1 : u; }

int nsm_evaluate(const float *x, float *prediction, float *lower, float *upper)
{
    float ceiling = INFINITY, floor = -INFINITY, law = 0;
    for (int n = 0; n < SAMPLES; ++n) {
        float total = 0, rise;
        for (int j = 0; j < NSM_INPUTS; ++j)
            total += (x[j] - X[n][j]) * (x[j] - X[n][j]);
        rise = LIPSCHITZ * sqrtf(total);
        if (residuals[n] + rise < ceiling)
            ceiling = residuals[n] + rise;
        if (residuals[n] - rise > floor)
            floor = residuals[n] - rise;
    }
    for (int j = 0; j < NSM_INPUTS; ++j)
        law += gain[j] * x[j];
    *prediction = saturated(saturated(law) + (ceiling + floor) / 2);
    *lower = saturated(saturated(law) + floor);
    *upper = saturated(saturated(law) + ceiling);
    return 0;
}
