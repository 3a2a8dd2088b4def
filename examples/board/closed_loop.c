/* Runs the exported law on a linear plant. The host passes [A B], then each start and its length. */
#include "board.h"
#include "nsm.h"

int main(void)
{
    double plant[NSM_INPUTS][NSM_INPUTS + 1], state[NSM_INPUTS], steps;
    for (int i = 0; i < NSM_INPUTS; ++i)
        board_read(plant[i], NSM_INPUTS + 1);
    while (board_read(state, NSM_INPUTS) && board_read(&steps, 1)) {
        for (int step = 0; step < steps; ++step) {
            nsm_real measured[NSM_INPUTS], input;
            double next[NSM_INPUTS];
            for (int j = 0; j < NSM_INPUTS; ++j) {
                measured[j] = (nsm_real)state[j];
                board_write(state[j]);
            }
            if (nsm_evaluate(measured, &input, 0, 0))
                return 1;
            board_write(input);
            for (int i = 0; i < NSM_INPUTS; ++i) {
                next[i] = plant[i][NSM_INPUTS] * input;
                for (int j = 0; j < NSM_INPUTS; ++j)
                    next[i] += plant[i][j] * state[j];
            }
            for (int i = 0; i < NSM_INPUTS; ++i)
                state[i] = next[i];
        }
    }
    return 0;
}
