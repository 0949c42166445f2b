/* Makes the kernels of one instruction set. */
// clang-format off
#include "activation.h"
#include "binary.h"
#include "depthwise.h"
#include "gemm.h"
#include "reduce.h"
// clang-format on

#define TABLE(isa) TABLE_NAMED(isa)
#define TABLE_NAMED(isa) const kernels kernels_##isa
#define QUOTED(isa) QUOTED_TEXT(isa)
#define QUOTED_TEXT(isa) #isa

TABLE(ISA) = {
    .name = QUOTED(ISA),
    .available = available,
    .lanes = LANES,
    .crc32 = crc32_bytes,
    .gemm = gemm,
    .depthwise = depthwise,
    .pool_max = pool_max,
    .pool_sum = pool_sum,
    .activate = activate,
    .binary = binary,
    .zip = zip,
    .sum = sum,
    .softmax = softmax,
    .layer_norm = layer_norm,
};
