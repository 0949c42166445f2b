/* AVX-512, with its byte and word instructions. */
#include "kernels.h"

#ifdef __x86_64__
#include "x86.h"

#include <immintrin.h>
#include <math.h>
#include <string.h>

static bool available(void) {
    return x86_has(X86_ZMM_STATE, bit_AVX512F | bit_AVX512BW, 0);
}

static bool dot_available(void) {
    return x86_has(X86_ZMM_STATE, bit_AVX512F | bit_AVX512BW, bit_AVX512VNNI);
}

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx512f,avx512bw,fma"))), apply_to = function)
#else
#pragma GCC target("avx512f,avx512bw,fma")
#endif

#define ISA avx512
#define LANES 16
#define ACCUMULATORS 24
#define LOAD_PART(x, count, filler) _mm512_mask_loadu_ps(splat(filler), (1u << (count)) - 1, x)
#define STORE_PART(y, v, count) _mm512_mask_storeu_ps(y, (1u << (count)) - 1, v)
#include "generic/vector.h"

INLINE vec splat(float x) {
    return _mm512_set1_ps(x);
}

INLINE vec multiply_add(vec a, vec b, vec c) {
    return _mm512_fmadd_ps(a, b, c);
}

INLINE vec at_least(vec low, vec x) {
    return _mm512_max_ps(low, x);
}

INLINE vec at_most(vec high, vec x) {
    return _mm512_min_ps(high, x);
}

#define DOT_BYTES dot_by_halves
INLINE ivec dot_by_halves(ivec sum, ivec image, ivec weights) {
    __m512i x = (__m512i)image, w = (__m512i)weights;
    __m512i even = _mm512_madd_epi16((__m512i)(image & 0x00ff00ff),
                                     _mm512_srai_epi16(_mm512_slli_epi16(w, 8), 8));
    return sum + (ivec)even +
           (ivec)_mm512_madd_epi16(_mm512_srli_epi16(x, 8), _mm512_srai_epi16(w, 8));
}

#define BOUNDED_DOT_BYTES dot_of_bounded
INLINE ivec dot_of_bounded(ivec sum, ivec image, ivec weights) {
    __m512i pairs = _mm512_maddubs_epi16((__m512i)image, (__m512i)weights);
    return sum + (ivec)_mm512_madd_epi16(pairs, _mm512_set1_epi16(1));
}

#define DOT_ISA avx512_vnni
#define NATIVE_DOT_BYTES dot_by_vnni
INLINE ivec dot_by_vnni(ivec sum, ivec image, ivec weights) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(image), "v"(weights));
    return sum;
}

#define crc32_bytes crc32_clmul
#include "generic/table.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
