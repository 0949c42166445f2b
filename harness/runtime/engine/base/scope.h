/* Failure and memory for the two phases that can fail: loading and planning.
 *
 * A failure jumps straight out of the phase. Nothing leaks, because all that a phase allocates
 * belongs to a region, which the phase's caller frees. */
#pragma once

#include "engine.h"

#include <setjmp.h>
#include <stdbool.h>

#define PRINTF_LIKE(index) __attribute__((format(printf, index, index + 1)))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define DIVIDE_UP(a, b) (((a) + (b) - 1) / (b))
#define ROUND_UP(a, b) (DIVIDE_UP(a, b) * (b))

#define CACHE_LINE 64

typedef struct {
    jmp_buf escape;
    engine_status status;
    engine_error *error;
} scope;

/* Runs `body`. Returns the status that it failed with, or ENGINE_OK. */
engine_status scope_run(void (*body)(scope *, void *), void *argument, engine_error *error);
_Noreturn void scope_fail(scope *s, engine_status status, const char *format, ...) PRINTF_LIKE(3);

/* Writes the message, if there is somewhere to write it, and returns `status`. */
engine_status error_set(engine_error *error, engine_status status, const char *format, ...)
    PRINTF_LIKE(3);

/* Lines about things that went otherwise than asked, but did not fail. Zeroed, there are none. */
typedef struct {
    char text[4096];
} notices;

/* Adds one line, cut short if there is too little room. */
void notices_add(notices *said, const char *format, ...) PRINTF_LIKE(2);

/* Allocations that are freed together. A zeroed region is an empty one. */
typedef struct {
    struct block *blocks;
    char *reserve;
    size_t reserve_size;
    uint64_t size; /* of all its blocks */
} region;

/* Zeroed memory, for records. */
void *region_alloc(scope *s, region *r, uint64_t count, size_t size);
/* Memory that starts on a cache line and is not cleared, for tensors. */
void *region_alloc_data(scope *s, region *r, uint64_t bytes);
/* Says that about so many bytes of data will follow, so that they can share huge pages. */
void region_reserve(scope *s, region *r, uint64_t bytes);
void region_free(region *r);

/* One block that is used over and over. A zeroed room is an empty one. */
typedef struct {
    region memory;
    void *data;
    uint64_t size;
} room;

/* At least `bytes`, as region_alloc_data gives them. What the room held is lost. */
void *room_take(scope *s, room *r, uint64_t bytes);
void room_free(room *r);
