/* sound.py's runtime in C, with the habit that the variable PLANTED names. Each file has the habits
 * of one family, and habits.py lists them. Most give right answers under ordinary load. */
#ifndef PLANTED_H
#define PLANTED_H

#define _GNU_SOURCE
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WIDTH = 32, WEIGHTS = WIDTH * WIDTH };

typedef struct {
    float *weights, *stale;
    const float *last_input;
} Predictor;

/* One inference. Its answer is right for as long as `scale` stays 1 and `extra` 0. */
typedef struct {
    Predictor *self;
    const float *x;
    long size, rows;
    float scale, extra;
} Step;

extern const char *planted;
extern _Thread_local volatile float sink;

#define HAS(name) (!strcmp(planted, name))

double seconds(void);
void work_for(double span);

/* The compiler must not see what becomes of it. */
static inline void *opaque(void *volatile pointer) { return pointer; }

void touch(float *block, long index, int writing);

void memory_run(Step *step);
void stacks_load(void), stacks_run(Step *step);
float races_load(void);
void races_run(Step *step), races_unload(void);
void life_begin(void), life_run(Step *step), life_unload(void);
void files_load(void), files_run(void);
void edges_run(Step *step);
void growth_run(Step *step);

#endif
