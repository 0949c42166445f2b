#include "cores.h"

#include <dirent.h>

#include "sensors.h"

typedef struct {
    int number;
    int64_t capacity, kilohertz;
} Core;

static int64_t figure(int core, const char *name) {
    char path[96], text[32];
    sprintf(path, "/sys/devices/system/cpu/cpu%d/%s", core, name);
    return read_text(path, text, sizeof text) ? atoll(text) : 0;
}

/* Among equals the last comes first, since the first takes most of the interrupts. */
static int faster_first(const void *one, const void *other) {
    const Core *a = one, *b = other;
    if (a->capacity != b->capacity) return a->capacity > b->capacity ? -1 : 1;
    if (a->kilohertz != b->kilohertz) return a->kilohertz > b->kilohertz ? -1 : 1;
    return b->number - a->number;
}

/* A core that is online may still be refused: it may be isolated, or outside the cpuset. */
static void try_core(pid_t pid, int core, cpu_set_t *chosen) {
    cpu_set_t alone;
    CPU_ZERO(&alone);
    CPU_SET(core, &alone);
    if (!sched_setaffinity(pid, sizeof alone, &alone)) CPU_SET(core, chosen);
}

static void add_fastest(pid_t pid, const cpu_set_t *offered, int count, cpu_set_t *chosen) {
    static Core cores[CPU_SETSIZE];
    size_t found = 0;
    for (int core = 0; core < CPU_SETSIZE; core++) {
        if (!CPU_ISSET(core, offered)) continue;
        cores[found++] =
            (Core){core, figure(core, "cpu_capacity"), figure(core, "cpufreq/cpuinfo_max_freq")};
    }
    qsort(cores, found, sizeof *cores, faster_first);
    for (size_t i = 0; i < found && CPU_COUNT(chosen) < count; i++)
        try_core(pid, cores[i].number, chosen);
}

static cpu_set_t planned(void) {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    for (int i = 0; i < plan.cpus.count; i++) CPU_SET(atoi(plan.cpus.at[i]), &cores);
    return cores;
}

/* The kernel leaves out the cores that are offline. */
static cpu_set_t cores_of(pid_t pid) {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    sched_getaffinity(pid, sizeof cores, &cores);
    return cores;
}

bool cores_pin_as_planned(void) {
    if (!plan.cpus.count) return true;
    cpu_set_t chosen = planned(), offered = cores_of(0);
    if (plan.spare_cpus) {
        CPU_ZERO(&chosen);
        for (int i = 0; i < plan.cpus.count; i++) try_core(0, atoi(plan.cpus.at[i]), &chosen);
        if (CPU_COUNT(&chosen) < plan.cpus.count)
            add_fastest(0, &offered, plan.cpus.count, &chosen);
    }
    return !sched_setaffinity(0, sizeof chosen, &chosen) || plan.spare_cpus;
}

void cores_report(pid_t worker) {
    static bool reported;
    if (reported || !plan.cpus.count) return;
    cpu_set_t wanted = planned(), given = cores_of(worker);
    if (!CPU_COUNT(&given) || CPU_EQUAL(&wanted, &given)) return;
    reported = true;
    event_begin("cores");
    event_json(",\"cores\":[");
    for (int core = 0, written = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &given)) event_json("%s%d", written++ ? "," : "", core);
    event_json("]");
    event_end();
}

static bool pin_threads(pid_t pid, const cpu_set_t *cores) {
    char path[32];
    sprintf(path, "/proc/%d/task", pid);
    DIR *folder = opendir(path);
    if (!folder) return false;
    bool pinned = true;
    for (struct dirent *entry; (entry = readdir(folder));) {
        pid_t thread = atoi(entry->d_name);
        if (thread && sched_setaffinity(thread, sizeof *cores, cores) && errno != ESRCH)
            pinned = false;
    }
    closedir(folder);
    return pinned;
}

bool cores_pin_alike(pid_t one, pid_t other, int count) {
    cpu_set_t offered = plan.cpus.count && !plan.spare_cpus ? planned() : cores_of(0), chosen;
    CPU_ZERO(&chosen);
    add_fastest(one, &offered, count, &chosen);
    return pin_threads(one, &chosen) && pin_threads(other, &chosen);
}
