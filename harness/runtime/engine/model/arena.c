/* The memory planner. Largest first, each buffer takes the lowest offset at which it meets no
 * buffer that is alive at the same time. */
#include "planner.h"

#include <stdlib.h>

static int larger_first(const void *left, const void *right) {
    const buffer *a = *(buffer *const *)left, *b = *(buffer *const *)right;
    if (a->size != b->size) return a->size > b->size ? -1 : 1;
    return (a->first_step > b->first_step) - (a->first_step < b->first_step);
}

static bool alive_together(const buffer *a, const buffer *b) {
    return a->first_step <= b->last_step && b->first_step <= a->last_step;
}

static uint64_t end_of(const buffer *b) {
    return ROUND_UP(b->offset + b->size, CACHE_LINE);
}

uint64_t arena_lay_out(scope *s, region *scratch, buffer *buffers) {
    size_t count = 0;
    for (buffer *b = buffers; b; b = b->next) count++;
    buffer **by_size = region_alloc(s, scratch, count, sizeof *by_size);
    for (buffer *b = buffers, **slot = by_size; b; b = b->next) *slot++ = b;
    qsort(by_size, count, sizeof *by_size, larger_first);

    buffer *placed = NULL;
    uint64_t size = 0;
    for (size_t i = 0; i < count; i++) {
        buffer *b = by_size[i];
        for (buffer *other = placed; other && other->offset < end_of(b);
             other = other->next_by_offset)
            if (alive_together(b, other)) b->offset = MAX(b->offset, end_of(other));
        buffer **slot = &placed;
        while (*slot && (*slot)->offset < b->offset) slot = &(*slot)->next_by_offset;
        b->next_by_offset = *slot;
        *slot = b;
        size = MAX(size, end_of(b));
    }
    return size;
}
