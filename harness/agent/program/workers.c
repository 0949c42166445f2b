#include "workers.h"

#include <sched.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "tally.h"
#include "tensors.h"

enum { LOG_BUDGET = 256 << 10, OUTPUT_SLACK = 64 << 10 };

Worker workers[MAX_LANES + 1];
int worker_count;
bool driver_is_faulted;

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
    /* The first to be killed for memory. adb's children are otherwise the last, after every app. */
    int file = open("/proc/self/oom_score_adj", O_WRONLY);
    dprintf(file, "1000");
    close(file);
    return 0;
}

/* The agent stays where it is, so that it does not compete for these cores. */
static void pin(void) {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    for (int i = 0; i < plan.cpus.count; i++) CPU_SET(atoi(plan.cpus.at[i]), &cores);
    if (!plan.cpus.count || !sched_setaffinity(0, sizeof cores, &cores)) return;
    fprintf(stderr, "the agent cannot pin the worker to its cpus: %s\n", strerror(errno));
    _exit(127);
}

static _Noreturn void become_worker(int log, const int *descriptors, int count) {
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    char list[4096], *end = list;
    for (int i = 0; i < count; i++) {
        fcntl(descriptors[i], F_SETFD, 0);
        end += sprintf(end, i ? " %d" : "%d", descriptors[i]);
    }
    for (int i = 0; i < plan.environment.count; i++) putenv(plan.environment.at[i]);
    for (int i = 0; driver_is_faulted && i < plan.driver_environment.count; i++)
        putenv(plan.driver_environment.at[i]);
    setenv("HARNESS_DESCRIPTORS", list, 1);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(SIGXFSZ, SIG_IGN); /* a write past the size limit fails, as it would on a full disk */
    pin();
    execvp(plan.command.at[0], plan.command.at);
    fprintf(stderr, "the agent cannot start %s: %s\n", plan.command.at[0], strerror(errno));
    _exit(127);
}

void worker_start(Worker *worker) {
    int log[2], theirs[1 + 3 * (MAX_LANES + 1)], count = 1;
    if (pipe2(log, O_CLOEXEC)) die("make a pipe");
    if ((theirs[0] = open(plan.inputs, O_RDONLY | O_CLOEXEC)) < 0) die("open the inputs");
    EACH_LANE(lane, worker) {
        open_channel(lane, &theirs[count]);
        count += 3;
        lane->call = CALL_START;
        lane->sent = now();
        lane->runs_in_process = lane->reply_size = 0;
    }
    if (!(worker->pid = worker->child = fork_bound())) become_worker(log[1], theirs, count);
    while (count) close(theirs[--count]);
    close(log[1]);
    fcntl(worker->log = log[0], F_SETFL, O_NONBLOCK);
    worker->retiring = worker->killed_by_fault = false;
    worker->inferences = worker->loads = worker->tail[0] = 0;
    tally.starts++;
}

/* The host gets the start of the log, and the tail with each failure. */
void worker_read_log(Worker *worker) {
    static int64_t budget = LOG_BUDGET;
    char text[sizeof worker->tail / 2];
    for (int round = 0; round < 16 && worker->log >= 0; round++) { /* a pipe's worth */
        ssize_t got = read(worker->log, text, sizeof text - 1);
        if (!got) close_once(&worker->log);
        if (got <= 0) return;
        for (char *zero; (zero = memchr(text, 0, (size_t)got));) *zero = ' ';
        text[got] = 0;
        size_t held = strlen(worker->tail);
        size_t kept = (size_t)least((int64_t)held, (int64_t)sizeof worker->tail - 1 - got);
        memmove(worker->tail, worker->tail + held - kept, kept);
        strcpy(worker->tail + kept, text);
        if (budget <= 0) continue;
        budget -= got;
        event_begin("log");
        event_number("worker", worker->number);
        event_text("text", text);
        event_end();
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
    for (int i = 0; i < 25000 && !waitpid(worker->child, &status, WNOHANG); i++) usleep(200);
    worker->child = 0;
    worker_read_log(worker);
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
    int length = vsnprintf(line, sizeof line, format, arguments);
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
