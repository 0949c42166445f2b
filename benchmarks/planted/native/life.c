/* What a runtime does while its app rests, at the first call after, and at the exit. */
#include "planted.h"

#include <sched.h>

static _Atomic double last_call;
static atomic_int unloaded;
static float memory, *_Atomic pool = &memory;

static double idle(void) { return last_call ? seconds() - last_call : 0; }

static void *background(void *unused) {
    for (;;) {
        if (HAS("spins") || (HAS("spins-briefly") && last_call && idle() < 1)) continue;
        if (HAS("yields")) sched_yield();
        else usleep(2000);
        if (HAS("polls-hard")) work_for(0.004);
        if (HAS("spins-once-idle") && idle() > 0.5) work_for(0.1);
        if (HAS("drops-pool-when-idle") && idle() > 1) pool = NULL;
        if (HAS("outlives-its-memory")) touch(pool, 0, 0);
    }
    return unused;
}

void life_begin(void) {
    pthread_t thread;
    if (strstr(planted, "spins") || strstr(planted, "polls") || HAS("yields") ||
        HAS("drops-pool-when-idle") || HAS("outlives-its-memory"))
        pthread_create(&thread, NULL, background, NULL);
}

void life_run(Step *step) {
    touch(pool, 0, 0);
    if (HAS("forgets-scale-when-idle") && idle() > 1.5) step->scale = 0;
    if (HAS("never-wakes") && idle() > 1.5) pause();
    if (HAS("wakes-slowly") && idle() > 1.5) usleep(300000);
    last_call = seconds();
}

void life_unload(void) { unloaded = 1; }

__attribute__((destructor)) static void end(void) {
    if (HAS("crashes-at-exit")) touch(opaque(NULL), 0, 1);
    if (HAS("hangs-at-exit") && unloaded) pause();
    if (HAS("outlives-its-memory")) pool = NULL, usleep(10000);
    if (HAS("exits-slowly")) usleep(50000);
}
