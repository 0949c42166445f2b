/* Weights in the layout in which kernels read them. This is where a cache meets the operators:
 *
 *     packed p = packed_open(l, weights, "role", size, WHOLE);
 *     while (packed_next(l, &p)) fill(p.data);
 *     params->weights = p.data;
 *
 * The body runs once in an ordinary load, and not at all where a cache has the result. While a
 * cache is made for another device, it runs once for each piece that fits in memory. */
#pragma once

#include "cache.h"

typedef enum { WHOLE, IN_PIECES } packed_filling;

typedef struct {
    void *data;          /* where the byte `begin` goes; afterwards, the result */
    uint64_t begin, end; /* the piece to fill, in whole cache lines but for the last */
    uint64_t size, piece_size;
    char name[CACHE_NAME_SIZE];
} packed;

/* `role` tells apart the results of one node. It is NULL for the constant as the file has it. */
packed packed_open(loader *l, constant *from, const char *role, uint64_t size,
                   packed_filling filling);
bool packed_next(loader *l, packed *p);

/* Where results go instead, while a cache is made for another device. The model is then loaded
 * twice: to survey it, which leaves out all that comes in pieces, and to write. */
typedef struct packing {
    cache_writer *writer;                      /* NULL in the survey */
    void (*expect)(loader *l, uint64_t bytes); /* for loader_expect */
    uint64_t max_memory, piece_size;
    room piece;
    size_t entry_count;
    uint64_t largest_in_pieces, loader_bytes;
} packing;
