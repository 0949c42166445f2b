/* AVX2 with FMA. */
#include "kernels.h"

#ifdef __x86_64__
#include "x86.h"

#include <immintrin.h>
#include <math.h>
#include <string.h>

static bool available(void) {
    return x86_has(X86_YMM_STATE, bit_AVX2, 0);
}

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#else
#pragma GCC target("avx2,fma")
#endif

#define ISA avx2
#define LANES 8
#define ACCUMULATORS 12
#include "generic/vector.h"

INLINE vec splat(float x) {
    return _mm256_set1_ps(x);
}

INLINE vec multiply_add(vec a, vec b, vec c) {
    return _mm256_fmadd_ps(a, b, c);
}

INLINE vec at_least(vec low, vec x) {
    return _mm256_max_ps(low, x);
}

INLINE vec at_most(vec high, vec x) {
    return _mm256_min_ps(high, x);
}

#define BYTES_PER_WORD 2
#define DOT_BYTES dot_of_pairs
INLINE ivec dot_of_pairs(ivec sum, ivec image, ivec weights) {
    return (ivec)settled((vec)(sum + (ivec)_mm256_madd_epi16((__m256i)image, (__m256i)weights)));
}

/* vpmaddubsw takes the bytes as they are. With other weights it would saturate. */
#define BOUNDED_DOT_BYTES dot_of_bounded
INLINE ivec dot_of_bounded(ivec sum, ivec image, ivec weights) {
    __m256i pairs = _mm256_maddubs_epi16((__m256i)image, (__m256i)weights);
    return dot_of_pairs(sum, (ivec)pairs, (ivec)_mm256_set1_epi16(1));
}

#define DOT_ISA avx_vnni
#define NATIVE_DOT_BYTES dot_by_vnni
/* In assembly, so that the compiler uses the extension nowhere else. */
INLINE ivec dot_by_vnni(ivec sum, ivec image, ivec weights) {
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(image), "x"(weights));
    return sum;
}

static bool dot_available(void) {
    const unsigned avx_vnni = 1 << 4;
    unsigned a, b, c, d;
    return available() && __get_cpuid_count(7, 1, &a, &b, &c, &d) && a & avx_vnni;
}

#define crc32_bytes crc32_clmul
#include "generic/table.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
