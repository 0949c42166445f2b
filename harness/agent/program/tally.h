/* What has happened since the last tick. Its size does not depend on how much that is. */
#ifndef AGENT_TALLY_H
#define AGENT_TALLY_H

#include "base.h"

/* 64 buckets to each doubling, so each is at most 1.6% wide. analysis/histograms.py reads them. */
enum { OCTAVE_BITS = 6, BUCKETS = 38 << OCTAVE_BITS };

typedef struct {
    int64_t count, min, max;
    uint32_t buckets[BUCKETS];
} Histogram;

typedef struct {
    int64_t inferences, checked, new_shapes, wrong, loads, failed_loads, errors;
    int64_t starts, deaths, unserved;
    int64_t busy, covered; /* the sum of the calls' times, and the length of their union */
    double max_error;
    Histogram latency, load, first, response;
} Tally;

extern Tally tally;

void histogram_add(Histogram *histogram, int64_t duration);
void tally_overlap(int64_t started, int64_t took);

/* Adds the tally to the event that is being written, and clears it. */
void tally_report(void);

#endif
