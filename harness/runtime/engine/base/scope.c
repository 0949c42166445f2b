#include "scope.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define HUGE_PAGE (2 << 20)

struct block {
    _Alignas(max_align_t) struct block *next;
};

static void describe(engine_error *error, const char *format, va_list arguments) {
    if (error) vsnprintf(error->message, sizeof error->message, format, arguments);
}

engine_status error_set(engine_error *error, engine_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    describe(error, format, arguments);
    va_end(arguments);
    return status;
}

void notices_add(notices *said, const char *format, ...) {
    size_t used = strlen(said->text);
    if (used + 2 >= sizeof said->text) return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(said->text + used, sizeof said->text - used - 1, format, arguments);
    va_end(arguments);
    strcat(said->text, "\n");
}

void scope_fail(scope *s, engine_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    describe(s->error, format, arguments);
    va_end(arguments);
    s->status = status;
    longjmp(s->escape, 1);
}

/* Apart from scope_run, because a longjmp leaves the locals of setjmp's caller undefined. */
static void enter(scope *s, void (*body)(scope *, void *), void *argument) {
    if (!setjmp(s->escape)) body(s, argument);
}

engine_status scope_run(void (*body)(scope *, void *), void *argument, engine_error *error) {
    scope s = {.status = ENGINE_OK, .error = error};
    enter(&s, body, argument);
    return s.status;
}

static char *adopt(scope *s, region *r, struct block *block, uint64_t bytes) {
    if (!block)
        scope_fail(s, ENGINE_OUT_OF_MEMORY, "out of memory: cannot allocate %" PRIu64 " bytes",
                   bytes);
    block->next = r->blocks;
    r->blocks = block;
    r->size += CACHE_LINE + bytes;
    return (char *)block;
}

void *region_alloc(scope *s, region *r, uint64_t count, size_t size) {
    uint64_t bytes = count * size;
    struct block *block = bytes < SIZE_MAX / 2 ? calloc(1, sizeof *block + bytes) : NULL;
    return adopt(s, r, block, bytes) + sizeof *block;
}

void *region_alloc_data(scope *s, region *r, uint64_t bytes) {
    if (r->reserve && bytes <= r->reserve_size) {
        size_t taken = ROUND_UP(bytes, CACHE_LINE);
        r->reserve_size -= taken;
        return (r->reserve += taken) - taken;
    }
    void *block = NULL;
    size_t alignment = bytes >= HUGE_PAGE ? HUGE_PAGE : CACHE_LINE;
    if (bytes >= SIZE_MAX / 2 || posix_memalign(&block, alignment, CACHE_LINE + bytes))
        block = NULL;
    /* Faulting in small pages one by one would take most of a load. Only a hint, so unchecked. */
    if (block && bytes >= HUGE_PAGE) madvise(block, bytes / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return adopt(s, r, block, bytes) + CACHE_LINE;
}

void region_reserve(scope *s, region *r, uint64_t bytes) {
    if (bytes < HUGE_PAGE) return;
    bytes = ROUND_UP(bytes, CACHE_LINE);
    r->reserve = region_alloc_data(s, r, bytes);
    r->reserve_size = bytes;
}

void region_free(region *r) {
    for (struct block *block = r->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    *r = (region){0};
}

void *room_take(scope *s, room *r, uint64_t bytes) {
    if (!r->data || bytes > r->size) {
        room_free(r);
        r->data = region_alloc_data(s, &r->memory, bytes);
        r->size = bytes;
    }
    return r->data;
}

void room_free(room *r) {
    region_free(&r->memory);
    *r = (room){0};
}
