/* Lazy set-up that two first calls may meet in, and races of a few instructions. */
#include "planted.h"

static float *volatile table;
static pthread_once_t once = PTHREAD_ONCE_INIT;

static void make_table(void) {
    table = calloc(1, sizeof *table); /* others can now see it, and it is not filled */
    work_for(30e-6);
    *table = 1;
}

static float lazy_factor(int racy) {
    if (racy && !table) make_table();
    else if (HAS("lazy-once")) pthread_once(&once, make_table);
    return racy || HAS("lazy-once") ? *(volatile float *)table : 1;
}

/* The flag is set before the pointer. */
static void set_up_out_of_order(void) {
    static volatile int ready;
    if (!ready) ready = 1, work_for(5e-6), table = calloc(1, sizeof *table);
    touch(table, 0, 0);
}

/* One that comes during the set-up waits, and nobody wakes it. */
static void set_up_and_forget_to_wake(void) {
    static atomic_int state;
    int fresh = 0;
    if (atomic_compare_exchange_strong(&state, &fresh, 1)) work_for(100e-6), state = 2;
    else if (fresh == 1) pause();
}

/* ---- A table that the predictors share, and count their uses of ---- */

static volatile long users = 1;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void count_user(int change) {
    if (HAS("counts-under-lock")) pthread_mutex_lock(&lock);
    else if (!HAS("counts-without-lock")) return;
    users = users + change;
    if (users < 1) abort(); /* as it would when the freed table is next used */
    if (HAS("counts-under-lock")) pthread_mutex_unlock(&lock);
}

float races_load(void) { return count_user(1), lazy_factor(HAS("lazy-at-load")); }

void races_unload(void) { count_user(-1); }

void races_run(Step *step) {
    static const float *volatile current;
    if (!HAS("lazy-at-load")) step->scale = lazy_factor(HAS("lazy-at-run"));
    if (HAS("lazy-flag-first")) set_up_out_of_order();
    if (HAS("lazy-lost-wake-up")) set_up_and_forget_to_wake();
    for (long row = 0; row < step->rows; row++) count_user(1), count_user(-1);
    if (HAS("passes-input-through-global")) {
        current = step->x;
        for (volatile int i = 0; i < 4; i++) {}
        if (current != step->x) step->extra = 1;
    }
}
