#include "rlimits.h"

#include <sys/resource.h>

static const struct {
    int resource;
    const char *label; /* in /proc/PID/limits */
} LIMITS[LIMIT_KINDS] = {
    [LIMIT_ADDRESSES] = {RLIMIT_AS, "Max address space"},
    [LIMIT_DESCRIPTORS] = {RLIMIT_NOFILE, "Max open files"},
    [LIMIT_WRITES] = {RLIMIT_FSIZE, "Max file size"},
};

/* A worker starts with the agent's limits. */
static struct rlimit inherited(Limit limit) {
    struct rlimit limits = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(LIMITS[limit].resource, &limits);
    return limits;
}

/* Android's policy lets the shell set another process's limit, but not read it in the same way.
 * Where a device refuses both, a worker that offers to is asked to set its own. Every request says
 * so from then on, since any lane's may be the first to arrive. */
static void apply(Worker *worker, Limit limit, rlim_t value) {
    struct rlimit limits = {value, inherited(limit).rlim_max};
    int resource = LIMITS[limit].resource;
    if (!prlimit(worker->pid, resource, &limits, NULL) || !worker->takes_prefixes) return;
    sprintf(worker->limit_requests[limit], "limit\t%d\t%" PRId64 "\t", resource,
            value == RLIM_INFINITY ? INT64_C(-1) : (int64_t)value);
}

void rlimit_set(Worker *worker, Limit limit, int64_t value) {
    if (!worker->child) return;
    worker->limited[limit] = true;
    apply(worker, limit, (rlim_t)value);
}

void rlimits_lift(Worker *worker) {
    for (Limit limit = 0; worker->child && limit < LIMIT_KINDS; limit++)
        if (worker->limited[limit]) apply(worker, limit, inherited(limit).rlim_cur);
}

bool rlimit_holds(pid_t pid, Limit limit) {
    char path[32], text[2048], *end;
    sprintf(path, "/proc/%d/limits", pid);
    read_text(path, text, sizeof text);
    const char *row = strstr(text, LIMITS[limit].label);
    if (!row) return false;
    row += strlen(LIMITS[limit].label);
    rlim_t value = strtoull(row, &end, 10);
    return end != row && value < inherited(limit).rlim_cur;
}

bool rlimit_set_own(Limit limit, int64_t value) {
    struct rlimit limits = {(rlim_t)value, inherited(limit).rlim_max};
    return !setrlimit(LIMITS[limit].resource, &limits);
}
