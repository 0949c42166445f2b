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
    int shape;                     /* a predictor runs only samples that have one number here */
} Sample;

typedef struct {
    int process;
    int first_sample, sample_count;
    char *model;
} LanePlan;

typedef struct {
    Words command, driver_environment, options, faults, needs, thread_counts, cpus;
    /* Names alone, since a value may be secret: the Nth is that of the agent's HARNESS_VALUE_N. */
    Words environment;
    Words secrets;     /* names of the agent's own variables */
    Words programs;    /* words that may name programs which the worker starts */
    Words own_folders; /* the case's, and those that were staged for it */
    char *inputs, *goldens, *faulted_model, *preload;
    Sample *samples;
    LanePlan lanes[MAX_LANES];
    int sample_count, lane_count;
    int64_t processes, predictor, seed;
    int64_t duration, tick, patience, first_patience;
    int64_t reload_every, restart_every, resident_lanes, every_sample, warmup;
    int64_t arrival_gap, ramp_steps;
    int64_t memory_cap, memory_percent, cache_bytes, spare_cpus;
    int64_t guard, stack, together, disturb, rests;
    /* In the file of inputs: a spare set of so many, and a table of shapes to give them. */
    int64_t spare_inputs, spare_count, new_shapes, new_shape_count, new_shape_percent;
    int64_t consult; /* the host, which watches trends in the usage */
} Plan;

extern Plan plan;

void plan_read(const char *path);

#endif
