/* The exported interface, behind which each peer runs. data.h is generated. */
#include "data.h"

#define NSM_OUTPUTS 1
typedef float nsm_real;
int nsm_evaluate(const float *x, float *prediction, float *lower, float *upper);

static inline float dot(const float *a, const float *b, int length)
{
    float total = 0;
    for (int j = 0; j < length; ++j)
        total += a[j] * b[j];
    return total;
}

static inline float saturated(float u) { return u < -LIMIT ? -LIMIT : u > LIMIT ? LIMIT : u; }
