/* What every file of the agent includes first. */
#ifndef AGENT_BASE_H
#define AGENT_BASE_H

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MAX_LANES 64
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define NEVER INT64_MAX
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

/* Every time and duration is in nanoseconds, on the clock that the workers use too. */
static inline int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static inline int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }

/* SplitMix64, so that a seed means the same on every device. */
static inline int64_t random_below(uint64_t *state, int64_t bound) {
    uint64_t mixed = *state += UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ (mixed >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ (mixed >> 27)) * UINT64_C(0x94d049bb133111eb);
    return (int64_t)((mixed ^ (mixed >> 31)) % (uint64_t)bound);
}

/* For the agent's own failures, which the host reports as the lab's. The workers die with it. */
static inline _Noreturn void die(const char *action) {
    fprintf(stderr, "the agent cannot %s: %s\n", action, strerror(errno));
    _exit(1);
}

static inline void *allocate(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    if (!memory) die("allocate memory");
    return memory;
}

#endif
