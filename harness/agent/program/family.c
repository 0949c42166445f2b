#include "family.h"

#include <dirent.h>

/* Until it starts its program, a new child seems to hold all that its parent does. */
#define INFANCY (200 * MILLISECOND)

typedef struct {
    pid_t *at; /* rising, as /proc lists them */
    size_t count, room;
} Listing;

static int by_number(const void *one, const void *other) {
    return *(const pid_t *)one - *(const pid_t *)other;
}

static bool lists(const Listing *listing, pid_t pid) {
    return listing->count && bsearch(&pid, listing->at, listing->count, sizeof pid, by_number);
}

static void list_processes(Listing *listing) {
    listing->count = 0;
    DIR *folder = opendir("/proc");
    if (!folder) return;
    for (struct dirent *entry; (entry = readdir(folder));) {
        if (!atoi(entry->d_name)) continue;
        if (listing->count == listing->room) {
            listing->room = 2 * listing->room + 256;
            listing->at = realloc(listing->at, listing->room * sizeof(pid_t));
            if (!listing->at) die("allocate memory");
        }
        listing->at[listing->count++] = atoi(entry->d_name);
    }
    closedir(folder);
}

/* The worker in whose process group it is, or one of its forebears is. */
static Worker *worker_of(pid_t pid) {
    for (int depth = 0; pid > 1 && depth < 16; depth++) {
        char path[32], text[512];
        sprintf(path, "/proc/%d/stat", pid);
        read_text(path, text, sizeof text);
        const char *after_name = strrchr(text, ')');
        pid_t group;
        if (!after_name || sscanf(after_name, ") %*c %d %d", &pid, &group) != 2) break;
        EACH_WORKER(worker) if (worker->child && worker->child == group) return worker;
    }
    return NULL;
}

/* Android's kernels do not list a process's children. Only processes that are new are looked into,
 * which keeps it cheap among the thousand of a phone. */
void family_update(void) {
    static Listing known, spare;
    Listing present = spare;
    list_processes(&present);
    EACH_WORKER(worker) {
        int kept = 0;
        EACH_RELATIVE(each, worker) if (lists(&present, each->pid)) worker->family[kept++] = *each;
        worker->family_count = kept;
    }
    for (size_t i = 0; worker_count && i < present.count; i++) {
        Worker *worker = lists(&known, present.at[i]) ? NULL : worker_of(present.at[i]);
        if (worker && worker->family_count < COUNT(worker->family))
            worker->family[worker->family_count++] = (Relative){present.at[i], now()};
    }
    spare = known, known = present;
}

static pid_t own_number(pid_t pid) {
    char path[32], status[4096];
    sprintf(path, "/proc/%d/status", pid);
    read_text(path, status, sizeof status);
    char *at = strstr(status, "NSpid:");
    if (!at) return pid;
    for (at += strlen("NSpid:"); *at == '\t';) pid = (pid_t)strtol(at, &at, 10);
    return pid;
}

pid_t family_find(Worker *worker, pid_t claimed) {
    if (claimed == worker->child || worker_of(claimed) == worker) return claimed;
    family_update();
    EACH_RELATIVE(each, worker) if (own_number(each->pid) == claimed) return each->pid;
    return worker->child;
}

int64_t family_resident(const Worker *worker) {
    int64_t resident = 0;
    EACH_RELATIVE(each, worker) {
        if (each->pid == worker->pid || each->pid == worker->child) continue;
        if (now() - each->found > INFANCY) resident += most(sense_usage(each->pid).resident, 0);
    }
    return resident;
}
