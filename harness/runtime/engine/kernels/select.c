#include "kernels.h"

#include <string.h>

extern const kernels kernels_avx512_vnni, kernels_avx512, kernels_avx_vnni, kernels_avx2,
    kernels_neon_dot, kernels_neon, kernels_portable;

// clang-format off
static const kernels *const BEST_FIRST[] = {
#if defined(__x86_64__)
    &kernels_avx512_vnni,
    &kernels_avx512,
    &kernels_avx2,
#elif defined(__aarch64__)
    &kernels_neon_dot,
    &kernels_neon,
#elif defined(__ARM_NEON)
    &kernels_neon,
#endif
    &kernels_portable,
#if defined(__x86_64__)
    &kernels_avx_vnni, /* only by name: it is untried on a CPU without AVX-512 */
#endif
    NULL,
};
// clang-format on

const kernels *kernels_select(const char *name) {
    for (const kernels *const *k = BEST_FIRST; *k; k++)
        if ((!name || !strcmp(name, (*k)->name)) && (*k)->available()) return *k;
    return NULL;
}
