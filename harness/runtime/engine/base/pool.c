/* A job is cut into shares, which threads claim one at a time. The caller waits for shares, never
 * for threads, so a helper that is asleep or has lost its core delays nothing. */
#include "pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define SHARES_PER_THREAD 8
#define MIN_SHARE_CYCLES 8000
/* Outlasts the gap between two steps of an inference, but not the gap between two inferences. */
#define SPINS 4000
#define STACK_BYTES (256 * 1024)

struct pool {
    /* Unclaimed shares: the first in the low half, the end in the high half. The caller takes from
     * the front and helpers from the back, so each tends to find its part of a tensor in cache. */
    _Atomic uint32_t unclaimed;
    _Atomic uint32_t unfinished;
    /* Written only while no share is unclaimed or unfinished. */
    task *run;
    const void *job;
    size_t items;
    uint32_t shares;

    atomic_int started, sleepers;
    atomic_bool stopping;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    int helper_count;
    pthread_t helpers[MAX_THREADS];
};

static _Thread_local int thread_index;

int pool_thread_index(void) {
    return thread_index;
}

int pool_threads(const pool *p) {
    return p ? p->helper_count + 1 : 1;
}

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__) || defined(__arm__)
    __asm__ volatile("isb"); /* "yield" is no delay at all on most cores */
#endif
}

static bool any(uint32_t unclaimed) {
    return (unclaimed & 0xffff) < unclaimed >> 16;
}

/* Returns whether there were any. They are reported together, since each write to the pool takes
 * its cache line from the other cores. */
static bool do_shares(pool *p, bool from_front) {
    uint32_t done = 0;
    for (uint32_t seen = atomic_load(&p->unclaimed); any(seen);) {
        uint32_t left = from_front ? seen + 1 : seen - 0x10000;
        if (!atomic_compare_exchange_weak(&p->unclaimed, &seen, left)) continue;
        uint64_t share = from_front ? seen & 0xffff : (seen >> 16) - 1;
        p->run(p->job, p->items * share / p->shares, p->items * (share + 1) / p->shares);
        done++;
        seen = left;
    }
    if (done) atomic_fetch_sub(&p->unfinished, done);
    return done;
}

static void sleep_until_needed(pool *p) {
    pthread_mutex_lock(&p->lock);
    atomic_fetch_add(&p->sleepers, 1);
    if (!any(atomic_load(&p->unclaimed)) && !atomic_load(&p->stopping))
        pthread_cond_wait(&p->wake, &p->lock);
    atomic_fetch_sub(&p->sleepers, 1);
    pthread_mutex_unlock(&p->lock);
}

static void wake_sleepers(pool *p) {
    if (!atomic_load(&p->sleepers)) return;
    pthread_mutex_lock(&p->lock);
    pthread_cond_broadcast(&p->wake);
    pthread_mutex_unlock(&p->lock);
}

static void *help(void *argument) {
    pool *p = argument;
    thread_index = atomic_fetch_add(&p->started, 1) + 1;
    for (int idle = 0; !atomic_load(&p->stopping);) {
        if (do_shares(p, false)) {
            idle = 0;
        } else if (idle++ < SPINS) {
            relax();
        } else {
            sleep_until_needed(p);
            idle = 0;
        }
    }
    return NULL;
}

void pool_run(pool *p, task *run, const void *job, size_t items, uint64_t work) {
    uint64_t most = p ? (p->helper_count + 1) * SHARES_PER_THREAD : 1;
    uint32_t shares = MIN(MIN(most, items), work / MIN_SHARE_CYCLES);
    if (shares <= 1) {
        run(job, 0, items);
        return;
    }
    p->run = run;
    p->job = job;
    p->items = items;
    p->shares = shares;
    atomic_store(&p->unfinished, shares);
    atomic_store(&p->unclaimed, shares << 16);
    wake_sleepers(p);
    do_shares(p, true);
    for (int spins = 0; atomic_load(&p->unfinished);) {
        if (spins < SPINS)
            spins++, relax();
        else
            sched_yield();
    }
}

engine_status pool_start(int threads, pool **result, engine_error *error) {
    *result = NULL;
    if (threads <= 1) return ENGINE_OK;
    pool *p = calloc(1, sizeof *p);
    if (!p) return error_set(error, ENGINE_OUT_OF_MEMORY, "out of memory: cannot allocate a pool");
    pthread_mutex_init(&p->lock, NULL);
    pthread_cond_init(&p->wake, NULL);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int failure = 0;
    while (!failure && p->helper_count < threads - 1) {
        failure = pthread_create(&p->helpers[p->helper_count], &attributes, help, p);
        if (!failure) p->helper_count++;
    }
    pthread_attr_destroy(&attributes);
    if (failure) {
        pool_stop(p);
        return error_set(error, ENGINE_OUT_OF_THREADS, "cannot start a thread: %s",
                         strerror(failure));
    }
    *result = p;
    return ENGINE_OK;
}

void pool_stop(pool *p) {
    if (!p) return;
    atomic_store(&p->stopping, true);
    wake_sleepers(p);
    for (int i = 0; i < p->helper_count; i++) pthread_join(p->helpers[i], NULL);
    pthread_cond_destroy(&p->wake);
    pthread_mutex_destroy(&p->lock);
    free(p);
}
