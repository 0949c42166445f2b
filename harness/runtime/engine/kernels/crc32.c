/* CRC-32 by table, eight bytes at a time. */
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
