/* The bytes of a model: a file, or the caller's buffer.
 *
 * A file is read, never mapped: a mapping would turn a truncation into SIGBUS, and a rewrite into
 * weights that change after their checksum was checked. */
#pragma once

#include "scope.h"

#include <sys/stat.h>

typedef struct {
    const char *path; /* NULL for a buffer */
    const uint8_t *bytes;
    uint64_t size;
    uint64_t expected_size; /* what the header says, once it has been read */
    struct stat opened;
    int descriptor; /* -1 unless open */
} source;

void source_open(scope *s, source *from);
void source_close(source *from);
/* Whether an open file has visibly been written to since it was opened. */
bool source_has_changed(const source *from);
/* Fails unless the source has at least `size` bytes. */
void source_require(scope *s, const source *from, uint64_t size);
/* All the bytes asked for, or a failure. */
void source_read(scope *s, source *from, uint64_t offset, void *to, size_t size);
