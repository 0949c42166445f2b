/* Makes the kernels of one instruction set. */
// clang-format off
#include "activation.h"
#include "binary.h"
#include "depthwise.h"
#include "gemm.h"
#include "int8.h"
#include "reduce.h"
#include "winograd.h"
// clang-format on

#define TABLE(isa) TABLE_NAMED(isa)
#define TABLE_NAMED(isa) const kernels kernels_##isa
#define QUOTED(isa) QUOTED_TEXT(isa)
#define QUOTED_TEXT(isa) #isa

#define SHARED                                                                                     \
    .lanes = LANES, .crc32 = crc32_bytes, .gemm = gemm, .depthwise = depthwise,                    \
    .winograd_input = winograd_input, .winograd_output = winograd_output, .pool_max = pool_max,    \
    .pool_sum = pool_sum, .activate = activate, .binary = binary, .copy = copy, .zip = zip,        \
    .sum = sum, .softmax = softmax, .layer_norm = layer_norm, .byte_origin = BYTE_ORIGIN,          \
    .round_to_words = round_to_words

static void gemm_int8(const gemm_block *g) {
    int8_block(g, BYTES);
}

#ifndef multiply_bounded
static void multiply_bounded(const gemm_block *g) {
    int8_block(g, BOUNDED_BYTES);
}
#endif

TABLE(ISA) = {.name = QUOTED(ISA),
              .available = available,
              .gemm_int8 = gemm_int8,
              .gemm_int8_bounded = multiply_bounded,
              .bytes_per_word = BYTES_PER_WORD,
              SHARED};

/* The same set, on CPUs that have NATIVE_DOT_BYTES as one instruction. */
#ifdef DOT_ISA
static void gemm_int8_native(const gemm_block *g) {
    int8_block(g, NATIVE_BYTES);
}

TABLE(DOT_ISA) = {.name = QUOTED(DOT_ISA),
                  .available = dot_available,
                  .gemm_int8 = gemm_int8_native,
                  .gemm_int8_bounded = gemm_int8_native,
                  .bytes_per_word = 4,
                  SHARED};
#endif
