/* The C worker shell: it answers the agent's requests (docs/internals/worker-protocol.md) by
 * calling the functions of harness_worker.h. One file, so that any build system can take it. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "harness_worker.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum { PROTOCOL = 1, MAX_CHANNELS = 65, MAX_FIELDS = 64, MAX_INPUTS = 64, ALIGNMENT = 64 };
enum { MEETING_NS = 10000000 };
enum { STACK_BYTES = 8 << 20 }; /* as glibc's threads have; musl's 128 kB is too little for some */

/* Precedes each tensor's name and data in a mapped file. */
typedef struct {
    uint32_t dtype, rank;
    uint64_t data, next; /* offsets from this record */
    int64_t shape[HARNESS_MAX_RANK];
} record;

/* A channel, and the call that its thread is in. */
struct harness_call {
    int requests, replies, output_file;
    char *outputs;
    size_t capacity, used;
    int output_count;
    int64_t copying_ns, claimed_ns;
    char *fields[MAX_FIELDS];
    int field_count, failed;
    char message[2048], notes[512];
    char signal_stack[1 << 16];
};

static const char *input_file;
static int guarded;
static void *_Atomic predictors[MAX_CHANNELS];

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static size_t aligned(size_t size) { return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT; }

static _Noreturn void give_up(const char *what) {
    fprintf(stderr, "worker shell: %s: %s\n", what, strerror(errno));
    _exit(70);
}

/* ---- What the runtime calls ---- */

size_t harness_bytes(const harness_tensor *tensor) {
    static const unsigned char sizes[] = {0, 4, 1, 1, 2, 2, 4, 8, 0, 1, 2, 8, 4, 8};
    size_t bytes = (size_t)tensor->dtype < sizeof sizes ? sizes[tensor->dtype] : 0;
    for (int axis = 0; axis < tensor->rank; axis++) bytes *= (size_t)tensor->shape[axis];
    return bytes;
}

void harness_fail(harness_call *call, const char *format, ...) {
    if (call->failed++) return; /* the first message is the cause */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(call->message, sizeof call->message, format, arguments);
    va_end(arguments);
    for (char *at = call->message; (at = strpbrk(at, "\t\n"));) *at = ' ';
}

static void note(harness_call *call, const char *name, const char *value) {
    size_t used = strlen(call->notes);
    snprintf(call->notes + used, sizeof call->notes - used, "\t%s=%s", name, value);
}

void harness_took(harness_call *call, int64_t nanoseconds) { call->claimed_ns = nanoseconds; }

void harness_ran_on(harness_call *call, const char *place) { note(call, "place", place); }

void harness_cache_was(harness_call *call, const char *state) { note(call, "cache", state); }

void harness_declare(harness_call *call, const char *capability, int has) {
    note(call, capability, has ? "1" : "0");
}

const char *harness_option(const harness_call *call, const char *name) {
    size_t length = strlen(name);
    for (int i = 3; i < call->field_count; i++)
        if (!strncmp(call->fields[i], name, length) && call->fields[i][length] == '=')
            return call->fields[i] + length + 1;
    return NULL;
}

static int map_outputs(harness_call *call, size_t size) {
    char *map = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, call->output_file, 0);
    if (map == MAP_FAILED) return 0;
    if (call->outputs) munmap(call->outputs, call->capacity);
    call->outputs = map;
    call->capacity = size;
    return 1;
}

void harness_output(harness_call *call, const harness_tensor *tensor) {
    int64_t started = now();
    int sound = tensor->rank >= 0 && tensor->rank <= HARNESS_MAX_RANK;
    for (int axis = 0; sound && axis < tensor->rank; axis++) sound = tensor->shape[axis] >= 0;
    if (!sound) {
        harness_fail(call, "output %d has an impossible shape", call->output_count);
        return;
    }
    size_t bytes = harness_bytes(tensor), data = aligned(sizeof(record) + 1);
    record head = {
        (uint32_t)tensor->dtype, (uint32_t)tensor->rank, data, data + aligned(bytes), {0}};
    memcpy(head.shape, tensor->shape, (size_t)tensor->rank * sizeof *head.shape);
    size_t end = call->used + (size_t)head.next;
    if (end > call->capacity &&
        (ftruncate(call->output_file, (off_t)end) || !map_outputs(call, end))) {
        harness_fail(call, "no room for an output of %zu bytes: %s", bytes, strerror(errno));
        return;
    }
    char *at = call->outputs + call->used;
    memcpy(at, &head, sizeof head);
    at[sizeof head] = 0;
    if (bytes) memcpy(at + data, tensor->data, bytes);
    call->used = end;
    call->output_count++;
    call->copying_ns += now() - started;
}

/* ---- A stack for the log, since a static program leaves no tombstone ---- */

extern const char __ehdr_start[]; /* where this program is mapped; the linker defines it */
static struct sigaction earlier_actions[NSIG];

static void print_frame(int depth, uintptr_t address) {
    char line[64];
    int length = snprintf(line, sizeof line, "worker frame #%d +0x%" PRIxPTR "\n", depth,
                          address - (uintptr_t)__ehdr_start);
    if (write(STDERR_FILENO, line, (size_t)length) < 0) return;
}

static void print_stack(int number, siginfo_t *info, void *context) {
    const mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
    uintptr_t frame = 0, stack = 0;
#if defined(__x86_64__)
    print_frame(0, (uintptr_t)machine->gregs[REG_RIP]);
    frame = (uintptr_t)machine->gregs[REG_RBP], stack = (uintptr_t)machine->gregs[REG_RSP];
#elif defined(__aarch64__)
    print_frame(0, machine->pc);
    frame = machine->regs[29], stack = machine->sp;
#elif defined(__arm__)
    print_frame(0, machine->arm_pc);
#else
    (void)machine;
#endif
    for (int depth = 1; depth < 32; depth++) {
        if (!frame || frame < stack || frame - stack > STACK_BYTES || frame % 8) break;
        if (msync((void *)(frame & -(uintptr_t)getpagesize()), 1, MS_ASYNC)) break; /* unmapped */
        const uintptr_t *saved = (const uintptr_t *)frame;
        print_frame(depth, saved[1] - 1);
        stack = frame + 1, frame = saved[0];
    }
    /* A sanitizer's or Android's handler comes next. A fault repeats by itself on return. */
    sigaction(number, &earlier_actions[number], NULL);
    if (info->si_code <= 0 || number == SIGTRAP) raise(number);
}

static void catch_crashes(void) {
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
    struct sigaction action = {.sa_sigaction = print_stack, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
        sigaction(fatal[i], &action, &earlier_actions[fatal[i]]);
}

/* ---- Requests ---- */

static int read_inputs(const harness_call *call, harness_tensor *inputs) {
    const char *at = input_file + strtoull(call->fields[2], NULL, 10);
    int count = atoi(call->fields[3]);
    if (count > MAX_INPUTS) errno = E2BIG, give_up("inputs");
    for (int i = 0; i < count; i++) {
        const record *head = (const record *)at;
        inputs[i] = (harness_tensor){
            at + sizeof *head, (harness_dtype)head->dtype, (int)head->rank, {0}, at + head->data};
        memcpy(inputs[i].shape, head->shape, sizeof head->shape);
        at += head->next;
        if (!guarded) continue;
        void *copy; /* in a block of its own, so that an overrun or a use after the call shows */
        size_t bytes = harness_bytes(&inputs[i]);
        if ((errno = posix_memalign(&copy, ALIGNMENT, bytes))) give_up("inputs");
        inputs[i].data = memcpy(copy, inputs[i].data, bytes);
    }
    return count;
}

static void answer(harness_call *call) {
    const char *verb = call->fields[0];
    void *_Atomic *slot = &predictors[atoi(call->fields[1])];
    harness_tensor inputs[MAX_INPUTS];
    int running = !strcmp(verb, "run"), count = running ? read_inputs(call, inputs) : 0;
    call->failed = call->output_count = call->notes[0] = 0;
    call->used = 0, call->copying_ns = call->claimed_ns = 0;

    int64_t started = now();
    if (running) {
        harness_run(call, *slot, inputs, count);
    } else if (!strcmp(verb, "unload")) {
        harness_unload(call, *slot);
    } else {
        if (!strcmp(verb, "clone")) {
            *slot = harness_clone(call, predictors[atoi(call->fields[2])]);
        } else {
            harness_options options = {atoi(harness_option(call, "threads")),
                                       harness_option(call, "place")};
            *slot = harness_load(call, call->fields[2], &options);
        }
        if (!*slot) harness_fail(call, "%s gave no predictor, and no reason", verb);
    }
    int64_t took = call->claimed_ns > 0 ? call->claimed_ns : now() - started - call->copying_ns;
    for (int i = 0; guarded && i < count; i++) free((void *)inputs[i].data);

    char reply[sizeof call->message + 64];
    int length = call->failed ? sprintf(reply, "error\t%s\n", call->message)
                              : sprintf(reply, "ok\t%" PRId64 "\t%" PRId64 "\t%d%s\n", started,
                                        took, call->output_count, call->notes);
    if (write(call->replies, reply, (size_t)length) != length) give_up("reply");
}

/* Waits for the instant, and then a little for two lanes to be on cores at once, which on a busy
 * device they seldom are. They are if the count moves by itself several times running. */
static void meet(int64_t instant) {
    static _Atomic int64_t met;
    static _Atomic unsigned count;
    while (now() < instant) {}
    for (int moved = 0; met != instant;) {
        unsigned mine = ++count;
        if (now() > instant + MEETING_NS) return;
        moved = count == mine ? 0 : moved + 1;
        if (moved == 3) met = instant;
    }
}

/* A request may follow a limit that the agent may not set, and a time to begin. Gives the rest. */
static char *after_prefixes(char *line) {
    for (struct rlimit limits; !strncmp(line, "limit\t", 6); line++) {
        int resource = (int)strtol(line + 6, &line, 10), known = !getrlimit(resource, &limits);
        limits.rlim_cur = (rlim_t)strtoll(line, &line, 10);
        if (known) setrlimit(resource, &limits);
    }
    if (strncmp(line, "at\t", 3)) return line;
    meet(strtoll(line + 3, &line, 10));
    return line + 1;
}

/* The agent sends a request only after the last one's reply, so a read never holds two. */
static int read_request(harness_call *call, char *line, size_t size) {
    size_t used = 0;
    while (!used || line[used - 1] != '\n') {
        ssize_t got = read(call->requests, line + used, size - used);
        if (got < 0 && errno == EINTR) continue;
        if (got <= 0) return 0;
        used += (size_t)got;
    }
    line[used - 1] = 0;
    line = after_prefixes(line);
    for (call->field_count = 0; line && call->field_count < MAX_FIELDS;)
        call->fields[call->field_count++] = strsep(&line, "\t");
    return 1;
}

static void *serve(void *channel) {
    harness_call *call = channel;
    stack_t spare = {.ss_sp = call->signal_stack, .ss_size = sizeof call->signal_stack}, earlier;
    sigaltstack(&spare, &earlier); /* so that an overflowed stack is printed too */
    dprintf(call->replies, "hello\t%d\t%d\t%d\tprefixes\n", PROTOCOL, (int)getpid(),
            (int)syscall(SYS_gettid));
    char line[8192];
    while (read_request(call, line, sizeof line)) answer(call);
    sigaltstack(&earlier, NULL);
    return NULL;
}

static size_t file_size(int file) {
    struct stat status;
    if (fstat(file, &status)) give_up("a descriptor from the agent");
    return (size_t)status.st_size;
}

static int next_descriptor(char **list) {
    int descriptor = (int)strtol(*list, list, 10);
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    return descriptor;
}

int main(void) {
    char *list = getenv("HARNESS_DESCRIPTORS");
    if (!list) {
        fputs("This is a worker: the harness starts it. See `harness stress --help`.\n", stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0); /* or a crash would lose the last lines */
    if ((guarded = !!getenv("HARNESS_GUARD"))) {
        void *volatile first = malloc(1); /* starts the guard, whose handler must precede ours */
        free(first);
    }
    catch_crashes();
    int inputs = next_descriptor(&list);
    input_file = mmap(NULL, file_size(inputs), PROT_READ, MAP_SHARED | MAP_POPULATE, inputs, 0);
    if (input_file == MAP_FAILED) give_up("mapping the inputs");

    static harness_call calls[MAX_CHANNELS];
    pthread_t threads[MAX_CHANNELS];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    const char *stack = getenv("HARNESS_STACK");
    pthread_attr_setstacksize(&attributes, stack ? (size_t)atoi(stack) : STACK_BYTES);
    if (stack) pthread_attr_setguardsize(&attributes, STACK_BYTES); /* a frame may leap one page */
    int count = 0;
    for (; *list && count < MAX_CHANNELS; count++) {
        harness_call *call = &calls[count];
        call->requests = next_descriptor(&list);
        call->replies = next_descriptor(&list);
        call->output_file = next_descriptor(&list);
        if (!map_outputs(call, file_size(call->output_file))) give_up("mapping the outputs");
        if (count && (errno = pthread_create(&threads[count], &attributes, serve, call)))
            give_up("starting a lane's thread");
    }
    serve(&calls[0]);
    while (--count > 0) pthread_join(threads[count], NULL);
    return 0;
}
