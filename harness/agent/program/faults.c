#include "faults.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "rlimits.h"

enum { PIECE = 64 << 10, PRESSURE_CAP = 256 << 20 };
#define STEP (100 * MILLISECOND)

/* Any function may be NULL. The first two give the number of times that they struck. */
typedef struct {
    const char *name;
    int (*begin)(void);
    int (*step)(void);
    void (*end)(void);
    void (*before_load)(Worker *); /* sets `limit` */
    Limit limit;
} Fault;

static uint64_t chance;
static int64_t steps;

/* ---- Faults that go on by themselves run in a child ---- */

static pid_t children[2 * MAX_LANES];
static int child_count;

static void in_child(void (*work)(void)) {
    if (child_count == COUNT(children) || (children[child_count++] = fork_bound())) return;
    for (int file = 3; file < 1024; file++) close(file); /* or no worker's pipe would ever close */
    work();
    _exit(0);
}

/* ---- The model's file. Its sound content lies beside it, for the agent's use. ---- */

static const char SOUND[] = "sound-model", ASIDE[] = "next-model";

static bool copy_sound_to(const char *path) {
    static char piece[PIECE];
    int from = open(SOUND, O_RDONLY), to = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    ssize_t got = -1;
    if (from >= 0 && to >= 0)
        while ((got = read(from, piece, sizeof piece)) > 0 &&
               write(to, piece, (size_t)got) == got) {}
    close(from), close(to);
    return !got;
}

static int replace(void) { return copy_sound_to(ASIDE) && !rename(ASIDE, plan.faulted_model); }

static void restore(void) {
    if (!replace()) die("restore the model");
}

/* As a download does: the file is short for a while, then whole for a while. */
static void rewrite_for_ever(void) {
    static char piece[PIECE];
    for (int from; (from = open(SOUND, O_RDONLY)) >= 0; usleep(20000)) {
        int to = open(plan.faulted_model, O_WRONLY | O_TRUNC);
        off_t size = lseek(from, 0, SEEK_END), offset = 0;
        size_t each = (size_t)least(PIECE, size / 8 + 1);
        for (ssize_t got; (got = pread(from, piece, each, offset)) > 0; offset += got) {
            if (size < 64 * PIECE) usleep((useconds_t)(10000 * got / size)); /* else too brief */
            if (write(to, piece, (size_t)got) != got) break;
        }
        close(from), close(to);
    }
}

static void replace_for_ever(void) {
    while (replace()) usleep(20000);
}

static int begin_rewrite(void) { return in_child(rewrite_for_ever), 0; }
static int begin_replace(void) { return in_child(replace_for_ever), 0; }

static int model_has_changed(void) {
    static struct stat last;
    struct stat before = last;
    return !stat(plan.faulted_model, &last) && before.st_ino &&
           (last.st_ino != before.st_ino ||
            memcmp(&last.st_mtim, &before.st_mtim, sizeof last.st_mtim));
}

/* Damage is done to a copy that then takes the model's name, so that a load sees one kind of
 * damage from start to end. Each step damages another place. */
static int damage(int (*harm)(int file, off_t place)) {
    int file = copy_sound_to(ASIDE) ? open(ASIDE, O_RDWR) : -1;
    if (file < 0) return 0;
    off_t place = random_below(&chance, most(lseek(file, 0, SEEK_END), 1));
    bool done = !harm(file, place);
    close(file);
    return done && !rename(ASIDE, plan.faulted_model);
}

static int invert_byte(int file, off_t place) {
    unsigned char byte;
    if (pread(file, &byte, 1, place) != 1) return -1;
    byte ^= 0xff;
    return pwrite(file, &byte, 1, place) == 1 ? 0 : -1;
}

static int cut(void) { return damage(ftruncate); }
static int flip(void) { return damage(invert_byte); }
static int hide(void) { return !unlink(plan.faulted_model); }

/* No mode stops root. */
static int forbid(void) {
    return !chmod(plan.faulted_model, 0) && access(plan.faulted_model, R_OK);
}

/* ---- Limits on a worker. They are set before each load, which meets them at a new point. ---- */

static void limit_address_space(Worker *worker) {
    int64_t mapped = sense_usage(worker->pid).mapped;
    int64_t room = INT64_C(64) << 10 << random_below(&chance, 10);
    if (mapped != UNKNOWN) rlimit_set(worker, LIMIT_ADDRESSES, mapped + room);
}

static void limit_descriptors(Worker *worker) { rlimit_set(worker, LIMIT_DESCRIPTORS, 3); }
static void limit_writes(Worker *worker) { rlimit_set(worker, LIMIT_WRITES, 0); }
static void lift_limits(void) { EACH_WORKER(worker) rlimits_lift(worker); }

/* ---- Rivals ---- */

static pid_t hoarder;

static int64_t hoard_size(void) { return least(PRESSURE_CAP, sense_available_memory() / 8); }

static void hoard(void) {
    size_t words = (size_t)most(hoard_size(), 0) / sizeof chance;
    volatile uint64_t *memory = allocate(words, sizeof chance);
    for (;; usleep(100000)) /* noise, which a phone's swap cannot compress */
        for (size_t i = 0; i < words; i++) memory[i] = chance = chance * 6364136223846793005u + 1;
}

static int begin_hoarding(void) { return in_child(hoard), hoarder = children[child_count - 1], 0; }
static int is_hoarding(void) { return sense_usage(hoarder).resident > most(hoard_size() / 16, 0); }

static void spin(void) {
    for (volatile unsigned turns = 0;; turns = turns + 1) {}
}

static int begin_contention(void) {
    int cores = (int)least(sysconf(_SC_NPROCESSORS_ONLN), MAX_LANES);
    for (int i = 0; i < cores; i++) in_child(spin);
    return cores;
}

/* ---- Signals ---- */

static int signal_all(int number) {
    int sent = 0;
    EACH_WORKER(worker) sent += worker->child && !kill(-worker->child, number);
    return sent;
}

static void resume(void) { signal_all(SIGCONT); }
static int stop_or_resume(void) { return steps % 2 ? signal_all(SIGSTOP) : (resume(), 0); }

/* One that has answered, so that a slow starter is not killed for ever before it can. */
static int kill_one(void) {
    Worker *worker = &workers[random_below(&chance, worker_count)];
    if (!worker->child || !worker->inferences || worker->killed_by_fault) return 0;
    return worker->killed_by_fault = !kill(-worker->child, SIGKILL);
}

/* ---- The GPU driver. A process finds it once, by its environment, so each starts anew. ---- */

static void restart_workers(bool faulted) {
    driver_is_faulted = faulted;
    EACH_WORKER(worker) worker_end(worker);
}

static int spoil_driver(void) { return restart_workers(true), 1; }
static void mend_driver(void) { restart_workers(false); }

static const Fault FAULTS[] = {
    {"rewrite", .begin = begin_rewrite, .step = model_has_changed, .end = restore},
    {"replace", .begin = begin_replace, .step = model_has_changed, .end = restore},
    {"cut", .begin = cut, .step = cut, .end = restore},
    {"flip", .begin = flip, .step = flip, .end = restore},
    {"missing", .begin = hide, .end = restore},
    {"unreadable", .begin = forbid, .end = restore},
    {"memory-pressure", .begin = begin_hoarding, .step = is_hoarding},
    {"address-limit", .end = lift_limits, limit_address_space, LIMIT_ADDRESSES},
    {"descriptor-limit", .end = lift_limits, limit_descriptors, LIMIT_DESCRIPTORS},
    {"write-limit", .end = lift_limits, limit_writes, LIMIT_WRITES},
    {"contention", .begin = begin_contention},
    {"stop", .step = stop_or_resume, .end = resume},
    {"kill", .step = kill_one},
    {"no-driver", .begin = spoil_driver, .end = mend_driver},
    {"no-image-kernels", .begin = spoil_driver, .end = mend_driver},
};

static struct {
    const Fault *fault;
    int64_t strikes;
} active[COUNT(FAULTS)];
static int active_count;
static int64_t next_step = NEVER;

void faults_begin(void) {
    chance = (uint64_t)plan.seed;
    for (const Fault *fault = FAULTS; fault < FAULTS + COUNT(FAULTS); fault++) {
        bool asked = false;
        for (int i = 0; i < plan.faults.count; i++)
            asked |= !strcmp(plan.faults.at[i], fault->name);
        if (!asked) continue;
        active[active_count].fault = fault;
        active[active_count++].strikes = fault->begin ? fault->begin() : 0;
    }
    EACH_WORKER(worker) faults_before_load(worker);
    next_step = now() + STEP / 4;
}

int64_t faults_step(void) {
    if (now() < next_step) return next_step;
    steps++;
    for (int i = 0; i < active_count; i++)
        if (active[i].fault->step) active[i].strikes += active[i].fault->step();
    return next_step = now() + STEP;
}

void faults_before_load(Worker *worker) {
    for (int i = 0; i < active_count; i++)
        if (active[i].fault->before_load) active[i].fault->before_load(worker);
}

void faults_confirm(const Worker *worker) {
    for (int i = 0; i < active_count; i++) {
        const Fault *fault = active[i].fault;
        if (fault->before_load) active[i].strikes += rlimit_holds(worker->pid, fault->limit);
    }
}

void faults_end(void) {
    next_step = NEVER;
    while (child_count) {
        kill(children[--child_count], SIGKILL);
        waitpid(children[child_count], NULL, 0);
    }
    for (int i = 0; i < active_count; i++) {
        if (active[i].fault->end) active[i].fault->end();
        event_begin("fault");
        event_text("fault", active[i].fault->name);
        event_number("strikes", active[i].strikes);
        event_end();
    }
    active_count = 0;
}
