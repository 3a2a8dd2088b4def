/* Prints the float64 multiply-adds a second of independent chains that stay in registers. */
#include <stdio.h>
#include <time.h>

#if defined(__AVX512F__)
enum { LANES = 8 };
#elif defined(__AVX__)
enum { LANES = 4 };
#else
enum { LANES = 2 };
#endif
enum { CHAINS = 12, STEPS = 20000000 };
typedef double vector __attribute__((vector_size(8 * LANES)));

int main(int count, char **arguments)
{
    const vector zero = {0}, factor = zero + 0.5 / count, step = zero + arguments[0][0];
    vector chains[CHAINS], total = zero;
    for (int chain = 0; chain < CHAINS; ++chain)
        chains[chain] = step + (double)chain;
    const clock_t started = clock();
    for (long at = 0; at < STEPS; ++at)
        for (int chain = 0; chain < CHAINS; ++chain)
            chains[chain] = chains[chain] * factor + step;
    for (int chain = 0; chain < CHAINS; ++chain)
        total += chains[chain];
    volatile vector kept = total; /* so that the loop stays, and stays between the clocks */
    printf("%g\n", (double)STEPS * CHAINS * LANES * CLOCKS_PER_SEC / (clock() - started));
    return kept[0] == 0;
}
