/* What the processor and the operating system support, asked before a wider kernel is imported. */
#ifndef NSM_CPU_H
#define NSM_CPU_H

#if defined(_M_X64)
#include <intrin.h>
static int nsm_supports(int leaf7_bits, unsigned saved_registers) {
    const int fma_and_xsave = (1 << 12) | (1 << 27);
    int words[4];
    __cpuid(words, 1);
    if ((words[2] & fma_and_xsave) != fma_and_xsave) return 0;
    __cpuidex(words, 7, 0);
    return (words[1] & leaf7_bits) == leaf7_bits && (_xgetbv(0) & saved_registers) == saved_registers;
}
#define nsm_has_avx2() nsm_supports((1 << 3) | (1 << 5) | (1 << 8), 0x06)
#define nsm_has_avx512() nsm_supports((1 << 16) | (1 << 17), 0xe6)
#elif defined(__x86_64__)
#define NSM_CPU __builtin_cpu_supports
#define nsm_has_avx2() (NSM_CPU("avx2") && NSM_CPU("fma") && NSM_CPU("bmi") && NSM_CPU("bmi2"))
#define nsm_has_avx512() (nsm_has_avx2() && NSM_CPU("avx512f") && NSM_CPU("avx512dq"))
#else
#define nsm_has_avx2() 0
#define nsm_has_avx512() 0
#endif

#endif
