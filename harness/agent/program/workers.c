#include "workers.h"

#include <limits.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "cores.h"
#include "secrets.h"
#include "tally.h"
#include "tensors.h"

enum { LOG_BUDGET = 256 << 10, OUTPUT_SLACK = 64 << 10 };

Worker workers[MAX_LANES + 1];
int worker_count;
bool driver_is_faulted;
int64_t greetings, ended_peak = UNKNOWN;

static void add_lane(Worker *worker, int number, const LanePlan *lane_plan) {
    worker->lanes[worker->lane_count] = (Lane){
        .worker = worker,
        .plan = lane_plan,
        .number = number,
        .slot = worker->lane_count,
        .requests = -1,
        .replies = -1,
        .sample = UNKNOWN,
        .random = (uint64_t)plan.seed * (MAX_LANES + 1) + (uint64_t)number,
    };
    worker->lane_count++;
}

Worker *worker_add(int process) {
    Worker *worker = &workers[worker_count];
    worker->number = worker_count++;
    worker->log = -1;
    worker->lanes = allocate((size_t)(plan.lane_count / plan.processes + 2), sizeof(Lane));
    for (int i = 0; i < plan.lane_count; i++) {
        if (plan.lanes[i].process != process) continue;
        if (plan.predictor != PREDICTOR_OWN && !worker->keeper) {
            add_lane(worker, UNKNOWN, &plan.lanes[i]);
            worker->keeper = worker->lanes;
        }
        add_lane(worker, i, &plan.lanes[i]);
    }
    return worker;
}

static void close_once(int *descriptor) {
    if (*descriptor >= 0) close(*descriptor);
    *descriptor = -1;
}

void lane_map_outputs(Lane *lane) {
    if (lane->outputs) munmap((void *)lane->outputs, lane->capacity);
    lane->capacity = (size_t)lseek(lane->output_file, 0, SEEK_END);
    lane->outputs = mmap(NULL, lane->capacity, PROT_READ, MAP_SHARED, lane->output_file, 0);
    if (lane->outputs == MAP_FAILED) die("map an output file");
}

/* Pipes and an unlinked file: Android's shell may make no FIFO or socket file. */
static void open_channel(Lane *lane, int theirs[3]) {
    int requests[2], replies[2];
    if (pipe2(requests, O_CLOEXEC) || pipe2(replies, O_CLOEXEC)) die("make a pipe");
    lane->output_file = open("outputs", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lane->output_file < 0 || unlink("outputs")) die("create an output file");
    /* With real blocks, or a full disk would kill the worker with SIGBUS and get it the blame. */
    off_t size = (off_t)goldens_largest() + OUTPUT_SLACK;
    if (fallocate(lane->output_file, 0, 0, size) &&
        (errno == ENOSPC || ftruncate(lane->output_file, size)))
        die("create an output file");
    lane_map_outputs(lane);
    lane->requests = requests[1], lane->replies = replies[0];
    theirs[0] = requests[0], theirs[1] = replies[1], theirs[2] = dup(lane->output_file);
}

pid_t fork_bound(void) {
    pid_t agent = getpid(), child = fork();
    if (child < 0) die("start a process");
    setpgid(child, child); /* on both sides, so that neither has to wait for the other */
    if (child) return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != agent) _exit(1);
    for (int number = 1; number < 32; number++) signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    /* For the kernel's last resort, which would take adb's children after every app. Android's own
     * killer never takes them, since it knows only apps: watch.c has to stop them in time. */
    int file = open("/proc/self/oom_score_adj", O_WRONLY);
    dprintf(file, "1000");
    close(file);
    return 0;
}

static const char *carrier_of(int variable) {
    static char name[32];
    sprintf(name, "HARNESS_VALUE_%d", variable);
    return name;
}

const char *worker_variable(const char *name) {
    for (int i = 0; i < plan.environment.count; i++)
        if (!strcmp(plan.environment.at[i], name)) return getenv(carrier_of(i));
    return getenv(name);
}

static void set_environment(void) {
    for (int i = 0; i < plan.environment.count; i++) {
        const char *value = getenv(carrier_of(i));
        setenv(plan.environment.at[i], value ? value : "", 1);
        unsetenv(carrier_of(i));
    }
    for (int i = 0; driver_is_faulted && i < plan.driver_environment.count; i++)
        putenv(plan.driver_environment.at[i]);
    char trace[PATH_MAX + 8];
    if (!realpath(TRACES, trace)) return;
    setenv("HARNESS_TRACES", trace, 1);
    /* A loader that cannot open its trace, as under a limit, writes to the standard output. */
    if (plan.faults.count || getenv("LD_DEBUG")) return;
    setenv("LD_DEBUG", "files", 1);
    setenv("LD_DEBUG_OUTPUT", strcat(trace, "/loader"), 1);
}

/* glibc sizes every thread's stack by the limit, and the first thread's follows it everywhere. */
static void provoke(const Worker *worker) {
    char text[2 * PATH_MAX];
    struct rlimit limits;
    if (plan.stack && !getrlimit(RLIMIT_STACK, &limits)) {
        limits.rlim_cur = (rlim_t)plan.stack;
        setrlimit(RLIMIT_STACK, &limits);
        sprintf(text, "%" PRId64, plan.stack);
        setenv("HARNESS_STACK", text, 1);
    }
    if (plan.rests) setenv("HARNESS_WHOLE_EXIT", "1", 1);
    const char *side = plan.processes == 1 ? "either" : worker->number % 2 ? "start" : "end";
    if (plan.guard) setenv("HARNESS_GUARD", side, 1);
    if (!plan.preload) return;
    const char *theirs = getenv("LD_PRELOAD");
    snprintf(text, sizeof text, "%s:%s", plan.preload, theirs ? theirs : "");
    setenv("LD_PRELOAD", text, 1);
}

static _Noreturn void become_worker(const Worker *worker, int log, const int *descriptors, int count) {
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    char list[4096], *end = list;
    for (int i = 0; i < count; i++) {
        fcntl(descriptors[i], F_SETFD, 0);
        end += sprintf(end, i ? " %d" : "%d", descriptors[i]);
    }
    set_environment();
    provoke(worker);
    if (chdir(WORK)) die("start a worker in its folder");
    setenv("HARNESS_DESCRIPTORS", list, 1);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(SIGXFSZ, SIG_IGN); /* a write past the size limit fails, as it would on a full disk */
    if (!cores_pin_as_planned()) { /* the agent itself stays free, so as not to compete for them */
        fprintf(stderr, "the agent cannot pin the worker to its cpus: %s\n", strerror(errno));
        _exit(127);
    }
    execvp(plan.command.at[0], plan.command.at);
    fprintf(stderr, "the agent cannot start %s: %s\n", plan.command.at[0], strerror(errno));
    _exit(127);
}

void worker_start(Worker *worker) {
    int log[2], theirs[1 + 3 * (MAX_LANES + 1)], count = 1;
    if (mkdir(WORK, 0755) && errno != EEXIST) die("make a folder");
    if (pipe2(log, O_CLOEXEC)) die("make a pipe");
    if ((theirs[0] = open(plan.inputs, O_RDONLY | O_CLOEXEC)) < 0) die("open the inputs");
    EACH_LANE(lane, worker) {
        open_channel(lane, &theirs[count]);
        count += 3;
        lane->call = CALL_START;
        lane->sent = now();
        lane->runs_in_process = lane->reply_size = 0;
    }
    if (!(worker->pid = worker->child = fork_bound())) become_worker(worker, log[1], theirs, count);
    while (count) close(theirs[--count]);
    close(log[1]);
    fcntl(worker->log = log[0], F_SETFL, O_NONBLOCK);
    worker->retiring = worker->killed_by_fault = worker->takes_prefixes = false;
    for (Limit limit = 0; limit < LIMIT_KINDS; limit++)
        worker->limited[limit] = false, *worker->limit_requests[limit] = 0;
    worker->inferences = worker->loads = worker->tail[0] = 0;
    tally.starts++;
}

/* The host gets the start of the log, and the tail with each failure. */
static void keep_log(Worker *worker, const char *text) {
    static int64_t budget = LOG_BUDGET;
    int64_t length = (int64_t)strlen(text), held = (int64_t)strlen(worker->tail);
    int64_t kept = least(held, (int64_t)sizeof worker->tail - 1 - length);
    memmove(worker->tail, worker->tail + held - kept, (size_t)kept);
    strcpy(worker->tail + kept, text);
    if (budget <= 0 || !length) return;
    budget -= length;
    event_begin("log");
    event_number("worker", worker->number);
    event_text("text", text);
    event_end();
}

/* A few letters give nothing away, and are more likely the end of a word. */
static void release_withheld(Worker *worker) {
    size_t length = strlen(worker->withheld);
    if (length > 3) memset(worker->withheld, '*', length);
    keep_log(worker, worker->withheld);
    *worker->withheld = 0;
}

void worker_read_log(Worker *worker) {
    char text[sizeof worker->tail];
    for (int round = 0; round < 16 && worker->log >= 0; round++) { /* a pipe's worth */
        char *fresh = stpcpy(text, worker->withheld);
        ssize_t got = read(worker->log, fresh, sizeof text - sizeof worker->withheld);
        if (!got) close_once(&worker->log);
        if (got <= 0) return;
        for (char *zero; (zero = memchr(fresh, 0, (size_t)got));) *zero = ' ';
        fresh[got] = 0;
        secrets_mask(text);
        char *begun = fresh + got - secrets_begun(text);
        snprintf(worker->withheld, sizeof worker->withheld, "%s", begun);
        *begun = 0;
        keep_log(worker, text);
    }
}

void worker_ask_to_exit(Worker *worker) {
    EACH_LANE(lane, worker) close_once(&lane->requests);
    worker->lanes->call = CALL_EXIT;
    worker->lanes->sent = now();
}

/* It is not reaped yet, so that its process group's number cannot pass to a stranger. */
bool worker_has_exited(const Worker *worker) {
    siginfo_t info = {0};
    return worker->child &&
           !waitid(P_PID, (id_t)worker->child, &info, WEXITED | WNOHANG | WNOWAIT) && info.si_pid;
}

int worker_end(Worker *worker) {
    int status = 0;
    if (!worker->child) return status;
    kill(-worker->child, SIGKILL);
    /* One that is stuck in a driver may never die, and the host must still hear of it. */
    struct rusage used = {0};
    for (int i = 0; i < 25000 && !wait4(worker->child, &status, WNOHANG, &used); i++) usleep(200);
    if (used.ru_maxrss) ended_peak = most(ended_peak, used.ru_maxrss * INT64_C(1024));
    worker->child = worker->family_count = 0;
    worker_read_log(worker);
    release_withheld(worker);
    close_once(&worker->log);
    EACH_LANE(lane, worker) {
        close_once(&lane->requests);
        close_once(&lane->replies);
        close_once(&lane->output_file);
        lane->call = CALL_NONE;
        lane->loaded = false;
    }
    return status;
}

void lane_send(Lane *lane, Call call, const char *format, ...) {
    lane->call = call;
    lane->sent = now();
    va_list arguments;
    va_start(arguments, format);
    char line[8192];
    int length = 0;
    for (Limit limit = 0; limit < LIMIT_KINDS; limit++)
        length = (int)(stpcpy(line + length, lane->worker->limit_requests[limit]) - line);
    if (lane->worker->instant)
        length += sprintf(line + length, "at\t%" PRId64 "\t", lane->worker->instant);
    length += vsnprintf(line + length, sizeof line - (size_t)length, format, arguments);
    va_end(arguments);
    if (length >= (int)sizeof line) errno = E2BIG, die("send a request");
    if (write(lane->requests, line, (size_t)length) < 0) return; /* its death will say why */
}

char *lane_receive(Lane *lane) {
    size_t room = sizeof lane->reply - 1 - lane->reply_size;
    ssize_t got = read(lane->replies, lane->reply + lane->reply_size, room);
    if (got <= 0) return close_once(&lane->replies), NULL;
    lane->reply_size += (size_t)got;
    if (lane->reply[lane->reply_size - 1] != '\n' && (size_t)got < room) return NULL;
    lane->reply[lane->reply_size - 1] = 0;
    lane->reply_size = 0;
    return lane->reply;
}
