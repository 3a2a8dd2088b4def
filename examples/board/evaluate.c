/* For each point from the host: the prediction, the bounds, and the instructions that they took. */
#include "board.h"
#include "nsm.h"

#ifdef PREDICTION_ONLY
#define BOUNDS 0, 0
#else
#define BOUNDS band[1], band[2]
#endif

int main(void)
{
    double given[NSM_INPUTS];
    while (board_read(given, NSM_INPUTS)) {
        nsm_real x[NSM_INPUTS], band[3][NSM_OUTPUTS] = {{0}};
        uint32_t started, spent;
        for (int j = 0; j < NSM_INPUTS; ++j)
            x[j] = (nsm_real)given[j];
        started = board_instructions();
        if (nsm_evaluate(x, band[0], BOUNDS))
            return 1;
        spent = board_instructions() - started;
        for (int at = 0; at < 3 * NSM_OUTPUTS; ++at)
            board_write(band[at / NSM_OUTPUTS][at % NSM_OUTPUTS]);
        board_write(spent);
    }
    return 0;
}
