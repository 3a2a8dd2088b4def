/* Eight doubles, or sixteen floats, as one value, on each instruction set. No algorithm lives here. */
#ifndef NSM_SIMD_H
#define NSM_SIMD_H

#include <stdint.h>
#include <string.h>

#ifdef _MSC_VER
#pragma fp_contract(off) /* before Visual Studio 2022, /fp:precise may fuse */
#include <intrin.h>
#define NSM_INLINE static __forceinline
NSM_INLINE int lowest_bit(uint64_t bits) { unsigned long at; _BitScanForward64(&at, bits); return (int)at; }
#ifdef _M_ARM64
#define prefetch(address) __prefetch(address)
#else
#define prefetch(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)
#endif
#else
#define prefetch(address) __builtin_prefetch(address)
#define NSM_INLINE static inline __attribute__((always_inline))
NSM_INLINE int lowest_bit(uint64_t bits) { return __builtin_ctzll(bits); }
#endif
NSM_INLINE int pop_lowest(uint64_t *bits) { int at = lowest_bit(*bits); *bits &= *bits - 1; return at; }

/* A part is one register. Where its first operand is NaN, min or max returns the second. */
#if defined(NSM_AVX512)
#include <immintrin.h>
typedef __m512d part;
#define PARTS 1
#define X86(name) _mm512_##name##_pd
typedef __m512 float_part;
#define FLOATS(name) _mm512_##name##_ps
#define FLOATS_FMA _mm512_fmadd_ps
#define FLOATS_PICK(a, b, x, y) _mm512_mask_blend_ps(FLOATS_AT_MOST(a, b), y, x)
#define FLOATS_JOIN(a, b) _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(a)), _mm512_cvtpd_ps(b), 1)
#define FLOATS_AT_MOST(a, b) _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ)
#define PART_STORE_FLOATS(to, a) _mm256_storeu_ps(to, _mm512_cvtpd_ps(a))
#define PART_FMA(a, b, c) _mm512_fmadd_pd(a, b, c)
#define PART_AT_MOST(a, b) _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ)
#define PART_PICK(a, b, x, y) _mm512_mask_blend_pd(PART_AT_MOST(a, b), y, x)
#define PART_UP(a) _mm512_castsi512_pd(_mm512_slli_epi64(_mm512_castpd_si512(a), 52))
#define PART_DOWN(a) _mm512_castsi512_pd(_mm512_srli_epi64(_mm512_castpd_si512(a), 52))
NSM_INLINE double part_least(part a) { return _mm512_reduce_min_pd(a); }

#elif defined(NSM_AVX2)
#include <immintrin.h>
typedef __m256d part;
#define PARTS 2
#define X86(name) _mm256_##name##_pd
typedef __m256 float_part;
#define FLOATS(name) _mm256_##name##_ps
#define FLOATS_FMA _mm256_fmadd_ps
#define FLOATS_PICK(a, b, x, y) _mm256_blendv_ps(y, x, _mm256_cmp_ps(a, b, _CMP_LE_OQ))
#define FLOATS_JOIN(a, b) _mm256_insertf128_ps(_mm256_castps128_ps256(_mm256_cvtpd_ps(a)), _mm256_cvtpd_ps(b), 1)
#define FLOATS_AT_MOST(a, b) _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LE_OQ))
#define PART_STORE_FLOATS(to, a) _mm_storeu_ps(to, _mm256_cvtpd_ps(a))
#define PART_FMA(a, b, c) _mm256_fmadd_pd(a, b, c)
#define PART_AT_MOST(a, b) _mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_LE_OQ))
#define PART_PICK(a, b, x, y) _mm256_blendv_pd(y, x, _mm256_cmp_pd(a, b, _CMP_LE_OQ))
#define PART_UP(a) _mm256_castsi256_pd(_mm256_slli_epi64(_mm256_castpd_si256(a), 52))
#define PART_DOWN(a) _mm256_castsi256_pd(_mm256_srli_epi64(_mm256_castpd_si256(a), 52))
NSM_INLINE double part_least(part a) {
    __m128d half = _mm_min_pd(_mm256_castpd256_pd128(a), _mm256_extractf128_pd(a, 1));
    return _mm_cvtsd_f64(_mm_min_sd(half, _mm_unpackhi_pd(half, half)));
}

#elif defined(__SSE2__) || defined(_M_X64)
#include <emmintrin.h>
typedef __m128d part;
#define PARTS 4
#define X86(name) _mm_##name##_pd
typedef __m128 float_part;
#define FLOATS(name) _mm_##name##_ps
#define FLOATS_FMA(a, b, c) _mm_add_ps(_mm_mul_ps(a, b), c)
#define FLOATS_PICK(a, b, x, y) _mm_or_ps(_mm_and_ps(_mm_cmple_ps(a, b), x), _mm_andnot_ps(_mm_cmple_ps(a, b), y))
#define FLOATS_JOIN(a, b) _mm_movelh_ps(_mm_cvtpd_ps(a), _mm_cvtpd_ps(b))
#define FLOATS_AT_MOST(a, b) _mm_movemask_ps(_mm_cmple_ps(a, b))
#define PART_STORE_FLOATS(to, a) _mm_storel_pi((__m64 *)(to), _mm_cvtpd_ps(a))
#define PART_FMA(a, b, c) _mm_add_pd(_mm_mul_pd(a, b), c)
#define PART_AT_MOST(a, b) _mm_movemask_pd(_mm_cmple_pd(a, b))
#define PART_PICK(a, b, x, y) _mm_or_pd(_mm_and_pd(_mm_cmple_pd(a, b), x), _mm_andnot_pd(_mm_cmple_pd(a, b), y))
#define PART_UP(a) _mm_castsi128_pd(_mm_slli_epi64(_mm_castpd_si128(a), 52))
#define PART_DOWN(a) _mm_castsi128_pd(_mm_srli_epi64(_mm_castpd_si128(a), 52))
NSM_INLINE double part_least(part a) { return _mm_cvtsd_f64(_mm_min_sd(a, _mm_unpackhi_pd(a, a))); }

#elif defined(__aarch64__) || defined(_M_ARM64)
#include <arm_neon.h>
typedef float64x2_t part;
#define PARTS 4
#define BITS(a) vreinterpretq_u64_f64(a)
#define PART_LOAD vld1q_f64
#define PART_STORE vst1q_f64
#define PART_ALL vdupq_n_f64
#define PART_ADD vaddq_f64
#define PART_SUB vsubq_f64
#define PART_MUL vmulq_f64
#define PART_DIV vdivq_f64
#define PART_MIN vminnmq_f64
#define PART_MAX vmaxnmq_f64
#define PART_SQRT vsqrtq_f64
#define PART_ABS vabsq_f64
#define PART_AND(a, b) vreinterpretq_f64_u64(vandq_u64(BITS(a), BITS(b)))
#define PART_OR(a, b) vreinterpretq_f64_u64(vorrq_u64(BITS(a), BITS(b)))
#define PART_FMA(a, b, c) vfmaq_f64(c, a, b)
#define PART_AT_MOST(a, b) ((vgetq_lane_u64(vcleq_f64(a, b), 0) & 1) | (vgetq_lane_u64(vcleq_f64(a, b), 1) & 2))
#define PART_PICK(a, b, x, y) vbslq_f64(vcleq_f64(a, b), x, y)
#define PART_UP(a) vreinterpretq_f64_u64(vshlq_n_u64(BITS(a), 52))
#define PART_DOWN(a) vreinterpretq_f64_u64(vshrq_n_u64(BITS(a), 52))
NSM_INLINE double part_least(part a) { return vminvq_f64(a); }
typedef float32x4_t float_part;
static const uint32_t NSM_LANE_BITS[4] = {1, 2, 4, 8};
#define FLOATS(name) v##name##q_f32
#define FLOATS_LOAD vld1q_f32
#define FLOATS_STORE vst1q_f32
#define FLOATS_PICK(a, b, x, y) vbslq_f32(vcleq_f32(a, b), x, y)
#define FLOATS_JOIN(a, b) vcombine_f32(vcvt_f32_f64(a), vcvt_f32_f64(b))
#define FLOATS_ALL vdupq_n_f32
#define FLOATS_ABS vabsq_f32
#define FLOATS_FMA(a, b, c) vfmaq_f32(c, a, b)
#define FLOATS_AT_MOST(a, b) vaddvq_u32(vandq_u32(vcleq_f32(a, b), vld1q_u32(NSM_LANE_BITS)))
#define PART_STORE_FLOATS(to, a) vst1_f32(to, vcvt_f32_f64(a))

#else
#error "nsmfast needs an x86-64 or a 64-bit Arm processor"
#endif

#ifdef X86
#define PART_LOAD X86(loadu)
#define PART_STORE X86(storeu)
#define PART_ALL X86(set1)
#define PART_ADD X86(add)
#define PART_SUB X86(sub)
#define PART_MUL X86(mul)
#define PART_DIV X86(div)
#define PART_MIN X86(min)
#define PART_MAX X86(max)
#define PART_SQRT X86(sqrt)
#define PART_ABS(a) X86(andnot)(PART_ALL(-0.0), a)
#define PART_AND X86(and)
#define PART_OR X86(or)
#define FLOATS_LOAD FLOATS(loadu)
#define FLOATS_STORE FLOATS(storeu)
#define FLOATS_ALL FLOATS(set1)
#define FLOATS_ABS(a) FLOATS(andnot)(FLOATS_ALL(-0.0f), a)
#endif

#define PART_LANES (8 / PARTS)
#define SAMPLES_PER_LOAD (8 / PARTS)
typedef struct { part at[PARTS]; } vec;
typedef struct { float_part at[PARTS]; } floats;

/* Spelled out, not looped, so that every compiler keeps the parts in registers. */
#if PARTS == 1
#define EACH_PART(step) { const int i = 0; step; }
#elif PARTS == 2
#define EACH_PART(step) { const int i = 0; step; } { const int i = 1; step; }
#else
#define EACH_PART(step) { const int i = 0; step; } { const int i = 1; step; } \
                        { const int i = 2; step; } { const int i = 3; step; }
#endif
#define PARTWISE(expression) { vec out; EACH_PART(out.at[i] = expression) return out; }

NSM_INLINE vec v_load(const double *from) PARTWISE(PART_LOAD(from + i * PART_LANES))
NSM_INLINE vec v_all(double value) PARTWISE(PART_ALL(value))
NSM_INLINE vec v_add(vec a, vec b) PARTWISE(PART_ADD(a.at[i], b.at[i]))
NSM_INLINE vec v_sub(vec a, vec b) PARTWISE(PART_SUB(a.at[i], b.at[i]))
NSM_INLINE vec v_mul(vec a, vec b) PARTWISE(PART_MUL(a.at[i], b.at[i]))
NSM_INLINE vec v_div(vec a, vec b) PARTWISE(PART_DIV(a.at[i], b.at[i]))
NSM_INLINE vec v_min(vec a, vec b) PARTWISE(PART_MIN(a.at[i], b.at[i]))
NSM_INLINE vec v_max(vec a, vec b) PARTWISE(PART_MAX(a.at[i], b.at[i]))
NSM_INLINE vec v_and(vec a, vec b) PARTWISE(PART_AND(a.at[i], b.at[i]))
NSM_INLINE vec v_or(vec a, vec b) PARTWISE(PART_OR(a.at[i], b.at[i]))
NSM_INLINE vec v_abs(vec a) PARTWISE(PART_ABS(a.at[i]))
NSM_INLINE vec v_sqrt(vec a) PARTWISE(PART_SQRT(a.at[i]))
NSM_INLINE vec v_fma(vec a, vec b, vec c) PARTWISE(PART_FMA(a.at[i], b.at[i], c.at[i]))
NSM_INLINE vec v_pick(vec a, vec b, vec x, vec y) PARTWISE(PART_PICK(a.at[i], b.at[i], x.at[i], y.at[i]))
NSM_INLINE vec v_into_exponent(vec a) PARTWISE(PART_UP(a.at[i]))
NSM_INLINE vec v_from_exponent(vec a) PARTWISE(PART_DOWN(a.at[i]))

NSM_INLINE void v_store(double *to, vec a) { EACH_PART(PART_STORE(to + i * PART_LANES, a.at[i])) }

NSM_INLINE uint32_t v_at_most(vec a, vec b) {
    uint32_t lanes = 0;
    EACH_PART(lanes |= (uint32_t)PART_AT_MOST(a.at[i], b.at[i]) << (i * PART_LANES))
    return lanes;
}

NSM_INLINE double v_least(vec a) {
    part least = a.at[0];
    EACH_PART(if (i) least = PART_MIN(a.at[i], least))
    return part_least(least);
}

NSM_INLINE void v_store_floats(float *to, vec a) { EACH_PART(PART_STORE_FLOATS(to + i * PART_LANES, a.at[i])) }

#define FLOATWISE(expression) { floats out; EACH_PART(out.at[i] = expression) return out; }

NSM_INLINE floats f_load(const float *from) FLOATWISE(FLOATS_LOAD(from + 2 * i * PART_LANES))
NSM_INLINE floats f_all(float value) FLOATWISE(FLOATS_ALL(value))
NSM_INLINE floats f_add(floats a, floats b) FLOATWISE(FLOATS(add)(a.at[i], b.at[i]))
NSM_INLINE floats f_sub(floats a, floats b) FLOATWISE(FLOATS(sub)(a.at[i], b.at[i]))
NSM_INLINE floats f_mul(floats a, floats b) FLOATWISE(FLOATS(mul)(a.at[i], b.at[i]))
NSM_INLINE floats f_sqrt(floats a) FLOATWISE(FLOATS(sqrt)(a.at[i]))
NSM_INLINE floats f_pick(floats a, floats b, floats x, floats y) FLOATWISE(FLOATS_PICK(a.at[i], b.at[i], x.at[i], y.at[i]))
NSM_INLINE floats f_min(floats a, floats b) FLOATWISE(FLOATS(min)(a.at[i], b.at[i]))
NSM_INLINE floats f_max(floats a, floats b) FLOATWISE(FLOATS(max)(a.at[i], b.at[i]))
NSM_INLINE floats f_abs(floats a) FLOATWISE(FLOATS_ABS(a.at[i]))
NSM_INLINE floats f_fma(floats a, floats b, floats c) FLOATWISE(FLOATS_FMA(a.at[i], b.at[i], c.at[i]))

#define PART_OF(a, b, n) ((n) < PARTS ? a.at[(n) % PARTS] : b.at[(n) % PARTS])
NSM_INLINE floats f_join(vec a, vec b) FLOATWISE(FLOATS_JOIN(PART_OF(a, b, 2 * i), PART_OF(a, b, 2 * i + 1)))
NSM_INLINE floats f_bits(uint32_t bits) { float value; memcpy(&value, &bits, 4); return f_all(value); }
NSM_INLINE void f_store(float *to, floats a) { EACH_PART(FLOATS_STORE(to + 2 * i * PART_LANES, a.at[i])) }

NSM_INLINE uint32_t f_at_most(floats a, floats b) {
    uint32_t lanes = 0;
    EACH_PART(lanes |= (uint32_t)FLOATS_AT_MOST(a.at[i], b.at[i]) << (2 * i * PART_LANES))
    return lanes;
}

NSM_INLINE double from_bits(uint64_t bits) { double value; memcpy(&value, &bits, 8); return value; }
NSM_INLINE uint64_t to_bits(double value) { uint64_t bits; memcpy(&bits, &value, 8); return bits; }

#endif
