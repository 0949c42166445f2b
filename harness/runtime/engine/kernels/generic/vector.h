/* The vector type. The including file defines ISA (its name), LANES, and ACCUMULATORS (how many
 * registers a tile of results may take), and then the four primitives declared here. With
 * masks in hardware, it also defines LOAD_PART and STORE_PART. A set that few devices use defines
 * COMPACT, and gives up a little speed to compile sooner. */
#include <math.h>
#include <string.h>

#ifndef COMPACT
#define COMPACT 0
#endif

typedef float vec __attribute__((vector_size(LANES * 4)));
typedef int32_t ivec __attribute__((vector_size(LANES * 4)));
typedef uint32_t uvec __attribute__((vector_size(LANES * 4)));
typedef float unaligned_vec __attribute__((vector_size(LANES * 4), aligned(4), may_alias));

#define INLINE static inline __attribute__((always_inline))
/* Over a count that is constant after inlining, so that arrays of vectors become registers. */
#if defined(__riscv) && !defined(__riscv_vector)
/* With no vector registers there is little to gain, and clang fails at loops that grow so large. */
#define UNROLLED(i, count) for (int i = 0; i < (count); i++)
#elif defined(__clang__)
#define UNROLLED(i, count) _Pragma("clang loop unroll(full)") for (int i = 0; i < (count); i++)
#else
#define UNROLLED(i, count) _Pragma("GCC unroll 32") for (int i = 0; i < (count); i++)
#endif

INLINE vec splat(float x);
INLINE vec multiply_add(vec a, vec b, vec c);
/* A NaN in x stays a NaN: an activation must not hide one. */
INLINE vec at_least(vec low, vec x);
INLINE vec at_most(vec high, vec x);

/* `v`, computed before any later load. A tile leaves no register spare, so a compiler that moves
 * one load up has to spill a sum, which halves the speed. */
INLINE vec settled(vec v) {
#if defined(__x86_64__) && ACCUMULATORS == 12
    __asm__ volatile("" : "+x"(v) : : "memory");
#elif defined(__arm__) && defined(__ARM_NEON)
    __asm__ volatile("" : "+w"(v) : : "memory");
#endif
    return v;
}

INLINE vec choose(ivec mask, vec yes, vec no) {
    return (vec)((mask & (ivec)yes) | (~mask & (ivec)no));
}

INLINE vec load(const float *x) {
    return *(const unaligned_vec *)x;
}

INLINE void store(float *y, vec v) {
    *(unaligned_vec *)y = v;
}

#ifndef LOAD_PART
#define LOAD_PART load_part
#define STORE_PART store_part

/* Fewer than LANES floats, in pieces of constant size so that no library call spills registers. */
INLINE void copy_part(float *to, const float *from, size_t count) {
    if (LANES > 4 && count & 4) memcpy(to, from, 16), to += 4, from += 4;
    if (count & 2) memcpy(to, from, 8), to += 2, from += 2;
    if (count & 1) *to = *from;
}

INLINE vec load_part(const float *x, size_t count, float filler) {
    float lanes[LANES];
    store(lanes, splat(filler));
    copy_part(lanes, x, count);
    return load(lanes);
}

INLINE void store_part(float *y, vec v, size_t count) {
    float lanes[LANES];
    store(lanes, v);
    copy_part(y, lanes, count);
}
#endif

/* The first `count` lanes, or all if there are that many. The others are `filler`. */
INLINE vec load_up_to(const float *x, size_t count, float filler) {
    return __builtin_expect(count >= LANES, 1) ? load(x) : (vec)LOAD_PART(x, count, filler);
}

INLINE void store_up_to(float *y, vec v, size_t count) {
    if (__builtin_expect(count >= LANES, 1))
        store(y, v);
    else
        STORE_PART(y, v, count);
}

INLINE float sum_of_lanes(vec v) {
    float sum = 0;
    UNROLLED(i, LANES) sum += v[i];
    return sum;
}
