#include "cores.h"

#include <stdio.h>

#ifndef CPU_FOLDER
#define CPU_FOLDER "/sys/devices/system/cpu"
#endif

#define MAX_CORES 256

static long read_number(int core, const char *name) {
    char path[128];
    snprintf(path, sizeof path, CPU_FOLDER "/cpu%d/%s", core, name);
    long number = 0;
    FILE *file = fopen(path, "re");
    if (!file) return 0;
    if (fscanf(file, "%ld", &number) != 1) number = 0;
    fclose(file);
    return number;
}

/* False unless every allowed core has the file, as speeds from different files do not compare. */
static bool read_speeds(const cpu_set_t *allowed, const char *name, long *speeds) {
    for (int core = 0; core < MAX_CORES; core++)
        if (CPU_ISSET(core, allowed) && (speeds[core] = read_number(core, name)) <= 0) return false;
    return true;
}

static bool wanted(engine_power_mode mode, int threads, const long *speeds, int core) {
    int faster = 0, slower = 0;
    for (int other = 0; other < MAX_CORES; other++) {
        faster += speeds[other] > speeds[core];
        slower += speeds[other] > 0 && speeds[other] < speeds[core];
    }
    switch (mode) {
    case ENGINE_POWER_HIGH: return slower || !faster;
    case ENGINE_POWER_LOW: return !slower;
    default: return faster < threads;
    }
}

cores cores_choose(engine_power_mode mode, int threads) {
    cores choice = {.threads = MAX(threads, 1)};
    cpu_set_t allowed;
    long speeds[MAX_CORES] = {0};
    if (mode == ENGINE_POWER_NO_BIND || sched_getaffinity(0, sizeof allowed, &allowed))
        return choice;
    /* Capacity comes first: a little core may well have the higher clock. */
    if (!read_speeds(&allowed, "cpu_capacity", speeds) &&
        !read_speeds(&allowed, "cpufreq/cpuinfo_max_freq", speeds))
        return choice;
    for (int core = 0; core < MAX_CORES; core++)
        if (speeds[core] && wanted(mode, choice.threads, speeds, core)) CPU_SET(core, &choice.set);
    choice.bound = CPU_COUNT(&choice.set) > 0;
    if (choice.bound) choice.threads = MIN(choice.threads, CPU_COUNT(&choice.set));
    return choice;
}

cores cores_enter(const cores *choice) {
    cores before = {0};
    before.bound = choice->bound && !sched_getaffinity(0, sizeof before.set, &before.set) &&
                   !sched_setaffinity(0, sizeof choice->set, &choice->set);
    return before;
}
