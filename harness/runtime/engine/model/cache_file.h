/* The bytes of a .hcc file (docs/internals/cache-format.md). */
#pragma once

#include "../base/aside.h"
#include "cache_identity.h"

#define CACHE_NAME_SIZE 52 /* of an entry, with its NUL */

/* One line of the directory. */
typedef struct {
    uint64_t size;
    uint32_t checksum;
    char name[CACHE_NAME_SIZE];
} cache_record;

typedef struct {
    const char *name;
    const void *bytes;
    uint64_t size;
} cache_entry;

/* Reading. A bad file fails with ENGINE_CACHE_MISMATCH. A zeroed one is not open. */

typedef struct {
    const char *bytes; /* a read-only mapping */
    size_t size;
    size_t entry_count;
    cache_entry *entries;
    region memory;
} cache_file;

/* False if there is no such file. Checks only as far as the identity, which it returns. */
bool cache_file_open(scope *s, cache_file *f, const char *path, const kernels *k, identity *id);
/* Checks every other byte, and lists the entries. */
void cache_file_verify(scope *s, cache_file *f, const kernels *k);
void cache_file_close(cache_file *f);

/* Writing. A failure leaves the file that was there. A zeroed writer is not open. */

typedef struct {
    const kernels *kernels;
    aside file;
    region memory;
    char *front; /* all that comes before the entries */
    size_t front_size;
    cache_record *record; /* the one being written */
    uint64_t length;
} cache_writer;

void cache_writer_open(scope *s, cache_writer *w, const char *path, const kernels *k,
                       const identity *id, size_t entry_count);
/* Appends `count` bytes to the current entry, which ends when it has its whole `size`. */
void cache_writer_put(scope *s, cache_writer *w, const char *name, uint64_t size, const void *bytes,
                      size_t count);
void cache_writer_commit(scope *s, cache_writer *w);
void cache_writer_close(cache_writer *w);
