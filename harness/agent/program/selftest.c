#include "selftest.h"

#include "cores.h"
#include "family.h"
#include "rlimits.h"

#include <sys/prctl.h>

static void say(const char *name, bool holds) { printf("%s=%d\n", name, holds); }

/* It has a child that leaves its session, and says so when that and its limits are in place. */
static _Noreturn void stand_in_for_a_worker(int ready) {
    int detached[2];
    char byte = 0;
    if (pipe(detached)) _exit(1);
    if (!fork()) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        byte = setsid() > 0;
        if (write(detached[1], &byte, 1) == 1) pause();
        _exit(0);
    }
    if (read(detached[0], &byte, 1) != 1) _exit(1);
    rlimit_set_own(LIMIT_ADDRESSES, sense_usage(getpid()).mapped + (64 << 20));
    rlimit_set_own(LIMIT_DESCRIPTORS, 3);
    rlimit_set_own(LIMIT_WRITES, 0);
    if (write(ready, &byte, 1) == 1) pause();
    _exit(0);
}

int self_test(void) {
    int ready[2];
    char detached = 0, path[32], text[256];
    if (pipe(ready)) die("make a pipe");
    Worker *worker = &workers[worker_count++];
    if (!(worker->pid = worker->child = fork_bound())) stand_in_for_a_worker(ready[1]);
    close(ready[1]);
    if (read(ready[0], &detached, 1) != 1) die("start a process");
    family_update();
    Usage usage = sense_usage(worker->pid);
    sprintf(path, "/proc/%d/maps", worker->pid);

    say("detach", detached);
    say("address-limit", rlimit_holds(worker->pid, LIMIT_ADDRESSES));
    say("descriptor-limit", rlimit_holds(worker->pid, LIMIT_DESCRIPTORS));
    say("write-limit", rlimit_holds(worker->pid, LIMIT_WRITES));
    say("pin", cores_pin_alike(worker->pid, worker->pid, 1));
    say("usage", usage.resident > 0 && usage.descriptors > 0 && sense_available_memory() > 0);
    say("maps", read_text(path, text, sizeof text));
    say("children", worker->family_count == 2);
    return 0;
}
