/* A file that is written aside and then renamed into place, so that a reader sees a whole one.
 *
 * Any number of writers may race, and none waits for another. Where the system allows, the file
 * has no name until it is whole; otherwise the next writer removes what a killed one left.
 * On failure, each function returns false and sets errno. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *path; /* the final one; NULL unless the file is open */
    int descriptor;
    char name[PATH_MAX]; /* the temporary one, while it has one */
} aside;

bool aside_open(aside *a, const char *path);
bool aside_write(aside *a, uint64_t offset, const void *bytes, size_t size);
bool aside_commit(aside *a);
/* Discards the file unless it was committed. Accepts a zeroed one. */
void aside_close(aside *a);
