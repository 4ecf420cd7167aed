/* A vector of W doubles, as wide as the instruction set that this file is compiled for. */
#include <string.h>

#include "simd.h"

#if defined(__AVX512F__)
#include <immintrin.h>
#define W 8
#define WIDEN(how, p) _mm512_cvtepi32_pd(_mm256_##how##_epi32(_mm_loadl_epi64((const void *)(p))))
#define WIDEN_FLOAT(p) _mm512_cvtps_pd(_mm256_loadu_ps((const float *)(p)))
#elif defined(__AVX2__)
#include <immintrin.h>
#define W 4
/* Not _mm_loadu_si32, which GCC lacks before 11 and gets wrong before 11.3 (its bug 99754). */
typedef int32_t four_bytes __attribute__((aligned(1), may_alias));
#define WIDEN(how, p) _mm256_cvtepi32_pd(_mm_##how##_epi32(_mm_cvtsi32_si128(*(four_bytes *)(p))))
#define WIDEN_FLOAT(p) _mm256_cvtps_pd(_mm_loadu_ps((const float *)(p)))
#else
#define W 2
#endif

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED(i, n) _Pragma("GCC unroll 16") for (int i = 0; i < (n); i++)
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

typedef double vec __attribute__((vector_size(8 * W), aligned(8), may_alias));
typedef int64_t bits __attribute__((vector_size(8 * W)));
typedef double pair __attribute__((vector_size(16)));
typedef double quad __attribute__((vector_size(32)));
#define AT(p) (*(vec *)(p))

INLINE double sum_lanes(vec v) {
#if W == 8
    quad q = (quad){v[0], v[1], v[2], v[3]} + (quad){v[4], v[5], v[6], v[7]};
#elif W == 4
    quad q = v;
#else
    quad q = {v[0], v[1], 0, 0};
#endif
    pair p = (pair){q[0], q[1]} + (pair){q[2], q[3]};
    return p[0] + p[1];
}

/* Ones in the last `count` lanes: lets a loop end on a vector that overlaps the one before. */
INLINE vec last_lanes(idx count) {
    static const double ramp[16] = {0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1};
    return AT(ramp + 8 - W + count);
}

INLINE idx item_size(Kind kind) { return kind == FLOAT64 ? 8 : kind == FLOAT32 ? 4 : 1; }

INLINE double load_one(Kind kind, const char *line, idx i) {
    switch (kind) {
    case FLOAT64: return ((const double *)line)[i];
    case FLOAT32: return ((const float *)line)[i];
    case INT8: return ((const int8_t *)line)[i];
    default: return ((const uint8_t *)line)[i];
    }
}

INLINE vec load(Kind kind, const char *line, idx i) {
    const char *p = line + i * item_size(kind);
    if (kind == FLOAT64) return AT(p);
#if W == 2
    return (vec){load_one(kind, p, 0), load_one(kind, p, 1)};
#else
    if (kind == FLOAT32) return WIDEN_FLOAT(p);
    return kind == INT8 ? WIDEN(cvtepi8, p) : WIDEN(cvtepu8, p);
#endif
}

/* Calls an inlined kernel with a constant kind, so that each kind gets its own loop. */
#define FOR_KIND(kind, kernel, ...)                                                                \
    switch (kind) {                                                                                \
    case FLOAT64: kernel(FLOAT64, __VA_ARGS__); break;                                             \
    case FLOAT32: kernel(FLOAT32, __VA_ARGS__); break;                                             \
    case INT8: kernel(INT8, __VA_ARGS__); break;                                                   \
    default: kernel(UINT8, __VA_ARGS__);                                                           \
    }
