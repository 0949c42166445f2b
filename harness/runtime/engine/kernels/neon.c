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
    return vmlaq_f32(c, a, b);
#endif
}

INLINE vec at_least(vec low, vec x) {
    return vmaxq_f32(low, x);
}

INLINE vec at_most(vec high, vec x) {
    return vminq_f32(high, x);
}

static bool available(void) {
#ifdef __aarch64__
    return true;
#else
    const unsigned long hwcap_neon = 1 << 12;
    return getauxval(AT_HWCAP) & hwcap_neon;
#endif
}

#define crc32_bytes crc32_portable
#include "generic/table.h"
#endif
