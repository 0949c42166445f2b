/* NEON, on ARM64 and on ARMv7. */
#include "kernels.h"

#ifdef __ARM_NEON
#include <arm_neon.h>
#include <sys/auxv.h>

#define ISA neon
#define LANES 4
#ifdef __aarch64__
#define ACCUMULATORS 24
#else
#define ACCUMULATORS 12
#endif
#include "generic/vector.h"

INLINE vec splat(float x) {
    return vdupq_n_f32(x);
}

INLINE vec multiply_add(vec a, vec b, vec c) {
#ifdef __aarch64__
    return vfmaq_f32(c, a, b);
#else
    /* The intrinsic is split in two, and a tile has no register left for the product. */
    __asm__("vmla.f32 %q0, %q1, %q2" : "+w"(c) : "w"(a), "w"(b));
    return c;
#endif
}

INLINE vec at_least(vec low, vec x) {
    return vmaxq_f32(low, x);
}

INLINE vec at_most(vec high, vec x) {
    return vminq_f32(high, x);
}

#define BYTE_ORIGIN 128
#define DOT_BYTES dot_by_pairs
INLINE ivec dot_by_pairs(ivec sum, ivec image, ivec weights) {
    int8x16_t x = (int8x16_t)image, w = (int8x16_t)weights;
    int32x4_t low = vpaddlq_s16(vmull_s8(vget_low_s8(x), vget_low_s8(w)));
    int32x4_t high = vpaddlq_s16(vmull_s8(vget_high_s8(x), vget_high_s8(w)));
    int32x4x2_t pairs = vuzpq_s32(low, high);
    return sum + pairs.val[0] + pairs.val[1];
}

#define BOUNDED_DOT_BYTES dot_of_bounded
INLINE ivec dot_of_bounded(ivec sum, ivec image, ivec weights) {
    int8x16_t x = (int8x16_t)image, w = (int8x16_t)weights;
    int16x8_t low = vmull_s8(vget_low_s8(x), vget_low_s8(w));
    int16x8_t high = vmull_s8(vget_high_s8(x), vget_high_s8(w));
#ifdef __aarch64__
    return vpadalq_s16(sum, vpaddq_s16(low, high));
#else
    return vpadalq_s16(sum, vcombine_s16(vpadd_s16(vget_low_s16(low), vget_high_s16(low)),
                                         vpadd_s16(vget_low_s16(high), vget_high_s16(high))));
#endif
}

#ifdef __aarch64__
#define DOT_ISA neon_dot
#define NATIVE_DOT_BYTES dot_by_sdot
/* In assembly, so that the compiler uses the extension nowhere else. */
INLINE ivec dot_by_sdot(ivec sum, ivec image, ivec weights) {
    __asm__(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b"
            : "+w"(sum)
            : "w"(image), "w"(weights));
    return sum;
}

static bool dot_available(void) {
    const unsigned long hwcap_dot_product = 1 << 20;
    return getauxval(AT_HWCAP) & hwcap_dot_product;
}
#endif

static bool available(void) {
#ifdef __aarch64__
    return true;
#else
    const unsigned long hwcap_neon = 1 << 12;
    return getauxval(AT_HWCAP) & hwcap_neon;
#endif
}

#ifdef __aarch64__
#define crc32_bytes crc32_arm64
#else
#define crc32_bytes crc32_portable
#endif
#include "generic/table.h"
#endif
