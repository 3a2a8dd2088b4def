/* Makes a list of calls to an export, and prints what each gives. Numbers come and go as bits, so
 * neither printf nor a compiler's assumptions can change them. */

#include "nsm.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { EVALUATE, WITHOUT_BOUNDS, RESET, PREDICT, PUSH };

/* Defines check_word, CHECK_WIDTH, CHECK_CALLS and check_calls: each a kind and its numbers. */
/* GENERATED */

static int check_call(check_word kind, const nsm_real *numbers, nsm_real *results)
{
    nsm_real *lower = results + NSM_OUTPUTS, *upper = lower + NSM_OUTPUTS;
#ifdef NSM_LONGEST_LAG
    static nsm_state lagged;
    const nsm_real *u = NSM_U_SIZE ? numbers + NSM_OUTPUTS : NULL;
    if (kind == RESET) {
        nsm_reset(&lagged);
        return 0;
    }
    if (kind == PREDICT)
        return nsm_predict(&lagged, u, results, lower, upper);
    if (kind == PUSH)
        return nsm_push(&lagged, u, numbers);
#endif
    if (kind == WITHOUT_BOUNDS)
        return nsm_evaluate(numbers, results, NULL, NULL);
    return nsm_evaluate(numbers, results, lower, upper);
}

int main(void)
{
    for (long i = 0; i < CHECK_CALLS; ++i) {
        nsm_real numbers[CHECK_WIDTH], results[3 * NSM_OUTPUTS];
        check_word words[3 * NSM_OUTPUTS];
        memcpy(numbers, check_calls[i] + 1, sizeof numbers);
        memset(results, 0xFF, sizeof results); /* a NaN, wherever nothing is written */
        printf("result %x", (unsigned)check_call(check_calls[i][0], numbers, results));
        memcpy(words, results, sizeof words);
        for (int j = 0; j < 3 * NSM_OUTPUTS; ++j) /* in halves: a small printf has no %llx */
            printf(" %lx%08lx", (unsigned long)(words[j] >> 16 >> 16),
                   (unsigned long)(words[j] & 0xFFFFFFFFu));
        printf("\n");
    }
    return fflush(stdout);
}
