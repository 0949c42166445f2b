/* AVX2 with FMA. */
#include "kernels.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#include <math.h>
#include <string.h>

/* Not __builtin_cpu_supports, which a static musl program never initialises. */
static bool available(void) {
    const unsigned wanted = bit_FMA | bit_OSXSAVE | bit_AVX | bit_PCLMUL, ymm_state = 6;
    unsigned a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || (c & wanted) != wanted) return false;
    __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    return (a & ymm_state) == ymm_state && __get_cpuid_count(7, 0, &a, &b, &c, &d) && b & bit_AVX2;
}

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma,pclmul"))), apply_to = function)
#else
#pragma GCC target("avx2,fma,pclmul")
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

/* In 16-bit halves. vpmaddubsw would be quicker, but it saturates. */
#define DOT_BYTES dot_by_halves
INLINE ivec dot_by_halves(ivec sum, ivec image, ivec weights) {
    __m256i x = (__m256i)image, w = (__m256i)weights;
    __m256i even = _mm256_madd_epi16((__m256i)(image & 0x00ff00ff),
                                     _mm256_srai_epi16(_mm256_slli_epi16(w, 8), 8));
    return sum + (ivec)even +
           (ivec)_mm256_madd_epi16(_mm256_srli_epi16(x, 8), _mm256_srai_epi16(w, 8));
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

/* Carry-less multiplication folds 64 bytes onto the next 64 and leaves the CRC unchanged, so the
 * table is needed only for the last of them. */
static uint32_t crc32_bytes(uint32_t crc, const void *bytes, size_t size) {
    if (size < 128) return crc32_portable(crc, bytes, size);
    /* x^(512-32) and x^(512+32) modulo the polynomial, bit-reversed. */
    const __m128i shift = _mm_set_epi64x(0x1c6e41596, 0x154442bd4);
    const char *at = bytes;
    __m128i folded[4];
    memcpy(folded, at, sizeof folded);
    folded[0] ^= _mm_cvtsi32_si128(~crc);
    for (at += 64, size -= 64; size >= 64; at += 64, size -= 64) {
        UNROLLED(i, 4)
            folded[i] = _mm_clmulepi64_si128(folded[i], shift, 0x00) ^
                        _mm_clmulepi64_si128(folded[i], shift, 0x11) ^
                        _mm_loadu_si128((const void *)(at + 16 * i));
    }
    return crc32_portable(crc32_portable(~0u, folded, sizeof folded), at, size);
}

#include "generic/table.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
