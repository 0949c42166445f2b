/* What the host asks for. It is read once and never changes; agent/plan.py writes it. */
#ifndef AGENT_PLAN_H
#define AGENT_PLAN_H

#include "base.h"

typedef enum { PREDICTOR_OWN, PREDICTOR_CLONE, PREDICTOR_HANDOFF, PREDICTOR_SHARED } Predictor;

/* Ends with NULL, as exec wants. */
typedef struct {
    char **at;
    int count;
} Words;

typedef struct {
    int64_t input_offset, golden_offset;
    int input_count, golden_count; /* without goldens the sample runs unchecked */
    double *tolerances;            /* one for each golden */
} Sample;

typedef struct {
    int process;
    int first_sample, sample_count;
    char *model;
} LanePlan;

typedef struct {
    Words command, environment, driver_environment, options, faults, needs, thread_counts, cpus;
    char *inputs, *goldens, *faulted_model;
    Sample *samples;
    LanePlan lanes[MAX_LANES];
    int sample_count, lane_count;
    int64_t processes, predictor, seed;
    int64_t duration, tick, patience, first_patience;
    int64_t reload_every, restart_every, resident_lanes, every_sample, warmup;
    int64_t arrival_gap, ramp_steps;
    int64_t memory_cap, cache_bytes;
    int64_t keep_outputs, report_usage, consult;
} Plan;

extern Plan plan;

void plan_read(const char *path);

#endif
