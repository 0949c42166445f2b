#include "packed.h"

#include <inttypes.h>
#include <stdio.h>

static void take_from_cache(loader *l, packed *p) {
    uint64_t size;
    /* Read-only, but then nothing is to be filled. */
    p->data = (void *)cache_find(l->model->cache, p->name, &size);
    if (!p->data)
        scope_fail(l->scope, ENGINE_CACHE_MISMATCH, "cache mismatch: it has no entry '%s'",
                   p->name);
    /* With the right size, an entry can hold nothing worse than wrong numbers. */
    if (size != p->size)
        scope_fail(l->scope, ENGINE_CACHE_MISMATCH,
                   "cache mismatch: entry '%s' has %" PRIu64 " bytes in the cache, but %" PRIu64
                   " here",
                   p->name, size, p->size);
    p->end = size;
}

static void divert(loader *l, packed *p, packed_filling filling) {
    packing *to = l->packing;
    to->entry_count++;
    if (filling == IN_PIECES) {
        to->largest_in_pieces = MAX(to->largest_in_pieces, p->size);
        p->piece_size = MIN(p->size, to->piece_size);
        if (!to->writer) p->end = p->size;
    }
    p->data = room_take(l->scope, &to->piece, p->piece_size);
}

packed packed_open(loader *l, constant *from, const char *role, uint64_t size,
                   packed_filling filling) {
    model *m = l->model;
    packed p = {.size = size, .piece_size = size};
    if ((m->cache || l->packing) && role)
        snprintf(p.name, sizeof p.name, "cpu/%td/%s", l->node - m->nodes, role);
    else if (m->cache || l->packing)
        snprintf(p.name, sizeof p.name, "cpu/constant/%td", from - m->constants);

    if (l->packing) {
        divert(l, &p, filling);
    } else if (cache_is_accepted(m->cache)) {
        take_from_cache(l, &p);
    } else {
        p.data = region_alloc_data(l->scope, &m->memory, size);
        cache_fill(m->cache, cache_add(l->scope, m->cache, p.name), p.data, size);
    }
    from->accounted_for = true;
    return p;
}

bool packed_next(loader *l, packed *p) {
    if (p->end > p->begin && l->packing && l->packing->writer)
        cache_writer_put(l->scope, l->packing->writer, p->name, p->size, p->data,
                         p->end - p->begin);
    p->begin = p->end;
    p->end = MIN(p->size, p->begin + p->piece_size);
    return p->end > p->begin;
}
