/* A network with two hidden layers of ReLUs, clipped to the input's limits. */
#include "nsm.h"

static float relu(float value) { return value > 0 ? value : 0; }

int nsm_evaluate(const float *x, float *prediction, float *lower, float *upper)
{
    float first[WIDTH], u = bias_2[0];
    for (int i = 0; i < WIDTH; ++i)
        first[i] = relu(bias_0[i] + dot(weights_0[i], x, NSM_INPUTS));
    for (int i = 0; i < WIDTH; ++i)
        u += weights_2[0][i] * relu(bias_1[i] + dot(weights_1[i], first, WIDTH));
    *prediction = saturated(u);
    return 0;
}
