/* For any CPU: the compiler turns the vectors into whatever the target always has. */
#include "kernels.h"

#define ISA portable
#define LANES 4
#define ACCUMULATORS 12
#define COMPACT 1
#include "generic/vector.h"

INLINE vec splat(float x) {
    return (vec){x, x, x, x};
}

INLINE vec multiply_add(vec a, vec b, vec c) {
    return a * b + c;
}

INLINE vec at_least(vec low, vec x) {
    return choose(x < low, low, x);
}

INLINE vec at_most(vec high, vec x) {
    return choose(x > high, high, x);
}

static bool available(void) {
    return true;
}

#define crc32_bytes crc32_portable
#include "generic/table.h"
