/* A case is a sequence of phases. Each ends only when no request is unanswered. */
#ifndef AGENT_PHASE_H
#define AGENT_PHASE_H

#include "workers.h"

typedef enum {
    PHASE_START,   /* every lane gets its predictor */
    PHASE_BEFORE,  /* warms up, and shows that the runtime works without the faults */
    PHASE_LOAD,    /* the scenario's duration */
    PHASE_FILL,    /* a spell of it with no reloading, to fill whatever inferences fill */
    PHASE_REST,    /* a spell of it with no requests */
    PHASE_FAULT,   /* the load, under faults: a failure does not end the case */
    PHASE_AFTER,   /* shows whether it recovers */
    PHASE_CONTROL, /* the first lane and its twin in a fresh worker take turns */
    PHASE_END,     /* everything is unloaded, and the workers exit */
} PhaseKind;

enum { EVERY_SAMPLE = -1 }; /* as a quota */

typedef struct {
    PhaseKind kind;
    int64_t until, quota; /* each lane goes on until this time, and for so many attempts */
    int64_t arrival_gap, next_arrival; /* with a gap, requests arrive by the clock */
    int64_t inferences;
    bool survey; /* one lane for each model is enough */
    Lane *control_turn;
    int control_shape;
} Phase;

extern Phase phase;

/* Why the case ends early, or NULL. */
extern const char *ending;

const char *phase_name(void);

#endif
