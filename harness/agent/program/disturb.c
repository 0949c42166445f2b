#include "disturb.h"

#include <sys/prctl.h>

#include "workers.h"

enum { MICROSECOND = 1000, MOST_DISTURBERS = 8 };

/* The scheduler lets a process that wakes go first. Unlike a signal, that interrupts no call. */
static _Noreturn void wake_for_ever(uint64_t chance) {
    prctl(PR_SET_TIMERSLACK, 1);
    for (;;) {
        nanosleep(&(struct timespec){0, (long)random_below(&chance, 400 * MICROSECOND)}, NULL);
        for (int64_t until = now() + random_below(&chance, 30 * MICROSECOND); now() < until;) {}
    }
}

void disturb_begin(void) {
    for (int64_t i = least(sysconf(_SC_NPROCESSORS_ONLN), MOST_DISTURBERS); i > 0; i--)
        if (!fork_bound()) wake_for_ever((uint64_t)(plan.seed + i));
}
