#include "replies.h"

#include <sys/syscall.h>
#include <sys/wait.h>

#include "cores.h"
#include "failures.h"
#include "family.h"
#include "faults.h"
#include "lanes.h"
#include "loaded.h"
#include "secrets.h"
#include "tally.h"
#include "tensors.h"
#include "watch.h"

enum { PROTOCOL = 1, REPORTS_OF_A_KIND = 4, SLOWEST_MULTIPLE = 30, LARGEST_ANSWER = 256 << 20 };

static int64_t slowest[CALL_KINDS], inferences;

static void take_error(Lane *lane, Call call, const char *message) {
    static int reported;
    tally.errors++;
    tally.failed_loads += call == CALL_LOAD || call == CALL_CLONE;
    tally.loads += call == CALL_LOAD || call == CALL_CLONE;
    lane->rest_until = now() + 2 * MILLISECOND;
    EACH_LANE(each, lane->worker)
        each->attempts_in_phase += each == lane || lane == lane->worker->keeper;
    if (phase.kind == PHASE_FAULT && reported++ >= REPORTS_OF_A_KIND) return;
    watch_report_usage(lane->worker);
    failure_begin("error", lane->worker, lane, call);
    event_text("message", message);
    event_end();
}

/* The host hears each thing that loads say of themselves once, and once more under a fault. */
static void take_notes(const char *notes) {
    static char heard[2][2 * REPORTS_OF_A_KIND][512];
    static int counts[2];
    bool faulted = phase.kind == PHASE_FAULT;
    for (int i = 0; i < counts[faulted]; i++)
        if (!strncmp(heard[faulted][i], notes, sizeof **heard - 1)) return;
    if (counts[faulted] == COUNT(*heard)) return;
    snprintf(heard[faulted][counts[faulted]++], sizeof **heard, "%s", notes);
    event_begin("notes");
    event_number("faulted", faulted);
    event_text("text", notes);
    event_end();
    for (int i = 0; i < plan.needs.count; i++) {
        char lacks[64];
        snprintf(lacks, sizeof lacks, "\t%s=0", plan.needs.at[i]);
        if (strstr(notes, lacks)) ending = "not-applicable";
    }
}

static void report_outputs(const char *event, Lane *lane, int count, size_t size) {
    int64_t offset = tensors_save(lane->outputs, size);
    event_begin(event);
    event_text("phase", phase_name());
    event_number("lane", lane->number);
    event_number("sample", lane->sample);
    event_number("threads", lane_holder(lane)->threads);
    event_number("run", lane_holder(lane)->runs);
    event_number("offset", offset);
    event_number("count", count);
    event_end();
}

static void check_outputs(Lane *lane, int count, size_t size) {
    static int reported[PHASE_END];
    static bool *kept;
    const Sample *sample = &plan.samples[lane->sample];
    if (!kept) kept = allocate((size_t)plan.sample_count, sizeof *kept);
    if (!kept[lane->sample]) report_outputs("kept", lane, count, size);
    kept[lane->sample] = true;
    if (!sample->golden_count) return;
    tally.checked++;
    if (tensors_match(lane->outputs, count, sample, &tally.max_error)) return;
    tally.wrong++;
    if (reported[phase.kind]++ < REPORTS_OF_A_KIND) report_outputs("wrong", lane, count, size);
}

static void take_run(Lane *lane, int64_t started, int64_t took, int count) {
    if (phase.arrival_gap && lane->intended) histogram_add(&tally.response, now() - lane->intended);
    if (tensors_size(lane->outputs, count, lane->capacity) > lane->capacity) lane_map_outputs(lane);
    uint64_t size = tensors_size(lane->outputs, count, lane->capacity);
    if (size > lane->capacity) {
        take_error(lane, CALL_RUN, "the worker's outputs do not follow the protocol");
        return;
    }
    /* It would be saved on the device, and then fetched. */
    if (size > LARGEST_ANSWER && size > 2 * goldens_largest()) {
        char message[128];
        snprintf(message, sizeof message,
                 "the answer has %" PRIu64 " bytes, and the limit is %d MiB", size,
                 LARGEST_ANSWER >> 20);
        take_error(lane, CALL_RUN, message);
        return;
    }
    if (!lane_holder(lane)->runs++) histogram_add(&tally.first, took);
    histogram_add(&tally.latency, took);
    tally_overlap(started, took);
    tally.inferences++, phase.inferences++, inferences++, lane->worker->inferences++;
    lane->runs_in_process++, lane->attempts_in_phase++;
    if (lane->sample == NEW_SHAPE) lane->sample = UNKNOWN, tally.new_shapes++; /* no golden */
    else check_outputs(lane, count, (size_t)size);
    watch_after_run(lane->worker);
}

/* The aged lane and its fresh twin alternate, so that heat and noise slow both alike. They are put
 * on the same cores before each round, since cores differ in speed, and come and go. */
static void take_control(Lane *lane, Call call, int64_t took) {
    static bool pinned;
    bool fresh = lane->worker != workers;
    event_begin("control");
    event_text("call", call_name(call));
    event_number("fresh", fresh);
    event_number("pinned", pinned);
    event_number("sample", call == CALL_RUN ? lane->sample : UNKNOWN);
    event_number("took", took);
    event_end();
    if (call != CALL_RUN) return;
    if (fresh) {
        int threads = lane_holder(first_runner(workers))->threads;
        pinned = cores_pin_alike(workers->pid, lane->worker->pid, threads);
    }
    int64_t pairs = lane->attempts_in_phase;
    bool enough = pairs >= 8 * phase.quota || (pairs >= phase.quota && now() > phase.until);
    phase.control_turn = !fresh ? first_runner(&workers[worker_count - 1])
                         : enough ? NULL
                                  : first_runner(workers);
}

static bool take_greeting(Lane *lane, const char *reply) {
    Worker *worker = lane->worker;
    int version, pid;
    if (sscanf(reply, "hello %d %d %d", &version, &pid, &lane->thread) != 3) return false;
    if (version != PROTOCOL || pid < 1) return false;
    worker->pid = family_find(worker, pid);
    worker->takes_prefixes = strstr(reply, "\tprefixes");
    if (!greetings++ && plan.guard && !loaded_guard(worker->pid)) {
        event_begin("unguarded"), event_end();
        ending = "not-applicable";
    }
    watch_greeting(worker);
    cores_report(worker->pid);
    return true;
}

void take_reply(Lane *lane, char *reply) {
    Call call = lane->call;
    int64_t started, took;
    int count, length;
    if (call == CALL_NONE || call == CALL_EXIT) return;
    lane->call = CALL_NONE;
    lane->processor_time_when_sent = 0;
    faults_confirm(lane->worker);
    if (!strncmp(reply, "error\t", 6)) {
        secrets_mask(reply + 6);
        take_error(lane, call, reply + 6);
        return;
    }
    bool understood = call == CALL_START ? take_greeting(lane, reply)
                                         : sscanf(reply, "ok %" SCNd64 " %" SCNd64 " %d%n",
                                                  &started, &took, &count, &length) == 3;
    if (!understood) {
        char message[256];
        secrets_mask(reply);
        snprintf(message, sizeof message, "this reply is not of protocol %d: %.100s", PROTOCOL,
                 reply);
        take_error(lane, call, message);
        return;
    }
    slowest[call] = most(slowest[call], now() - lane->sent);
    if (call == CALL_RUN) take_run(lane, started, took, count);
    if (call == CALL_LOAD) histogram_add(&tally.load, took), take_notes(reply + length);
    if (call == CALL_LOAD || call == CALL_CLONE)
        lane->loaded = true, tally.loads++, lane->worker->loads++;
    if (phase.kind == PHASE_CONTROL && call != CALL_START) take_control(lane, call, took);
    lane->inferences_when_sent = inferences;
    /* A process loads most of its files by its first load and its first inference. */
    Worker *worker = lane->worker;
    if (call == CALL_RUN ? worker->inferences == 1 : call == CALL_LOAD && worker->loads == 1)
        loaded_look(worker);
}

void take_exit(Worker *worker) {
    static int reported;
    const Lane *oldest = NULL;
    int busy = 0;
    EACH_LANE(lane, worker) {
        if (lane->call && (!oldest || lane->sent < oldest->sent)) oldest = lane;
        busy += lane->call != CALL_NONE;
    }
    Call call = oldest ? oldest->call : CALL_NONE;
    faults_confirm(worker);
    int status = worker_end(worker);
    if (call == CALL_EXIT && !status) return;
    EACH_LANE(lane, worker) lane->attempts_in_phase += phase.kind == PHASE_FAULT;
    if (worker->killed_by_fault) return;
    tally.deaths++;
    tally.failed_loads += call == CALL_LOAD || call == CALL_CLONE;
    tally.loads += call == CALL_LOAD || call == CALL_CLONE;
    if (phase.kind == PHASE_FAULT && reported++ >= REPORTS_OF_A_KIND) return;
    failure_begin("death", worker, busy == 1 ? oldest : NULL, call); /* else any may be to blame */
    event_number("signal", WIFSIGNALED(status) ? WTERMSIG(status) : UNKNOWN);
    event_number("status", WIFEXITED(status) ? WEXITSTATUS(status) : UNKNOWN);
    event_end();
}

/* A call is measured against the slowest of its kind. The first of a kind may be slow for good
 * reasons, so it gets much longer, unless its process is not even using the processor. */
static bool is_hung(Lane *lane) {
    int64_t waited = now() - lane->sent, usual = slowest[lane->call];
    if (waited < plan.patience / 2) return false;
    if (usual)
        return waited > most(plan.patience,
                             least(SLOWEST_MULTIPLE * usual, plan.first_patience + 3 * usual));
    int64_t used = sense_processor_time(lane->worker->pid);
    if (!lane->processor_time_when_sent) lane->processor_time_when_sent = used;
    bool idle = used != UNKNOWN && used - lane->processor_time_when_sent < waited / 200;
    return waited > (idle ? 2 * plan.patience : plan.first_patience);
}

static void report_hang(Lane *lane) {
    Worker *worker = lane->worker;
    Call call = lane->call;
    int64_t waited = now() - lane->sent;
    watch_report_usage(worker);
    loaded_look(worker);
    /* Both shells print a stack for this signal. */
    if (call == CALL_START || syscall(SYS_tgkill, worker->pid, lane->thread, SIGABRT))
        kill(worker->pid, SIGABRT);
    for (int i = 0; i < 200 && !worker_has_exited(worker); i++)
        worker_read_log(worker), usleep(5000);
    worker_end(worker);
    tally.deaths++;
    failure_begin("hang", worker, lane, call);
    event_number("waited", waited);
    event_number("meanwhile", inferences - lane->inferences_when_sent);
    event_end();
    ending = "failed";
}

void look_for_hangs(int64_t away) {
    EACH_WORKER(worker) EACH_LANE(lane, worker) {
        lane->sent += away;
        if (lane->call && !ending && is_hung(lane)) report_hang(lane);
    }
}
