/* zlib's CRC-32, which every byte of a model passes through as it loads. */
#include "kernels.h"

#include <pthread.h>
#include <string.h>

/* table[k][b] is the CRC of the byte b followed by k zero bytes. */
static uint32_t table[8][256];

static void fill_table(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int k = 0; k < 8; k++) {
            for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
            table[k][byte] = crc;
        }
    }
}

uint32_t crc32_portable(uint32_t crc, const void *bytes, size_t size) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_table);
    const uint8_t *at = bytes;
    crc = ~crc;
    for (; size >= 8; at += 8, size -= 8) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        word ^= crc;
        crc = 0;
#pragma GCC unroll 8
        for (int k = 0; k < 8; k++) crc ^= table[7 - k][word >> 8 * k & 0xff];
    }
    for (; size; size--) crc = crc >> 8 ^ table[0][(crc ^ *at++) & 0xff];
    return ~crc;
}

#ifdef __x86_64__
#include <immintrin.h>

/* Carry-less multiplication folds 64 bytes onto the next 64 and leaves the CRC unchanged, so the
 * table is needed only for the last of them. */
__attribute__((target("pclmul"))) uint32_t crc32_clmul(uint32_t crc, const void *bytes,
                                                       size_t size) {
    if (size < 128) return crc32_portable(crc, bytes, size);
    /* x^(512-32) and x^(512+32) modulo the polynomial, bit-reversed. */
    const __m128i shift = _mm_set_epi64x(0x1c6e41596, 0x154442bd4);
    const char *at = bytes;
    __m128i folded[4];
    memcpy(folded, at, sizeof folded);
    folded[0] ^= _mm_cvtsi32_si128(~crc);
    for (at += 64, size -= 64; size >= 64; at += 64, size -= 64) {
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++)
            folded[i] = _mm_clmulepi64_si128(folded[i], shift, 0x00) ^
                        _mm_clmulepi64_si128(folded[i], shift, 0x11) ^
                        _mm_loadu_si128((const void *)(at + 16 * i));
    }
    return crc32_portable(crc32_portable(~0u, folded, sizeof folded), at, size);
}
#endif

#ifdef __aarch64__
#include <sys/auxv.h>

uint32_t crc32_arm64(uint32_t crc, const void *bytes, size_t size) {
    const unsigned long hwcap_crc32 = 1 << 7;
    const char *at = bytes;
    crc = ~crc;
    for (bool able = getauxval(AT_HWCAP) & hwcap_crc32; able && size >= 8; at += 8, size -= 8) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        __asm__ volatile(".arch armv8-a+crc\n\tcrc32x %w0, %w0, %1" : "+r"(crc) : "r"(word));
    }
    return crc32_portable(~crc, at, size);
}
#endif
