/* Which extensions this CPU has. Not __builtin_cpu_supports: static musl never initialises it. */
#pragma once

#include <cpuid.h>
#include <stdbool.h>

/* The registers that the operating system must save. */
#define X86_YMM_STATE 0x06
#define X86_ZMM_STATE 0xe6

/* Whether it has AVX, FMA and PCLMUL, and these bits of EBX and ECX in CPUID's leaf 7. */
static inline bool x86_has(unsigned state, unsigned ebx, unsigned ecx) {
    const unsigned base = bit_FMA | bit_OSXSAVE | bit_AVX | bit_PCLMUL;
    unsigned a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || (c & base) != base) return false;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    return (a & state) == state && __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & ebx) == ebx &&
           (c & ecx) == ecx;
}
