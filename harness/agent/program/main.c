/* The agent: it makes the load on the device, checks every output, and writes down what happens.
 * It judges nothing. It is started in the case's folder, with the path of its plan.
 *
 * One thread drives all lanes from one poll loop, so the agent has no races of its own. */
#include "base.h"

#include <poll.h>

#include "detach.h"
#include "disturb.h"
#include "faults.h"
#include "lanes.h"
#include "loaded.h"
#include "replies.h"
#include "selftest.h"
#include "tally.h"
#include "tensors.h"
#include "watch.h"

#define WATCH_INTERVAL (50 * MILLISECOND)
#define PULSE_INTERVAL (250 * MILLISECOND)
#define SPIN_GRACE (2 * SECOND) /* analysis/detectors/idle.py has the same */
#define HOST_PATIENCE (5 * SECOND)

static volatile sig_atomic_t child_died, terminated;
static int64_t last_tick, reported_inferences;

static void on_signal(int number) { *(number == SIGCHLD ? &child_died : &terminated) = 1; }

/* Signals arrive only inside ppoll. */
static void catch_signals(void) {
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGCHLD);
    sigaddset(&held, SIGTERM);
    sigprocmask(SIG_BLOCK, &held, NULL);
    signal(SIGCHLD, on_signal);
    signal(SIGTERM, on_signal);
    signal(SIGPIPE, SIG_IGN);
}

static void tick(void) {
    reported_inferences += tally.inferences;
    event_begin("tick");
    event_text("phase", phase_name());
    event_number("span", now() - last_tick);
    event_number("arrival_gap", phase.arrival_gap);
    tally_report();
    watch_report();
    event_end();
    last_tick = now();
}

static void wait_for_workers(int64_t wake) {
    struct pollfd watched[3 * (2 * MAX_LANES + 1)];
    nfds_t count = 0;
    EACH_WORKER(worker) {
        watched[count++] = (struct pollfd){worker->log, POLLIN, 0};
        EACH_LANE(lane, worker) watched[count++] = (struct pollfd){lane->replies, POLLIN, 0};
    }
    sigset_t none;
    sigemptyset(&none);
    int64_t left = most(wake - now(), 0);
    ppoll(watched, count, &(struct timespec){left / SECOND, (long)(left % SECOND)}, &none);
    const struct pollfd *next = watched;
    EACH_WORKER(worker) {
        if (next++->revents) worker_read_log(worker);
        EACH_LANE(lane, worker) {
            char *reply = next++->revents && !ending ? lane_receive(lane) : NULL;
            if (reply) take_reply(lane, reply);
        }
    }
}

/* What is done by the clock. Gives the time at which it is next due. */
static int64_t patrol(void) {
    static int64_t next_watch, next_pulse;
    int64_t moment = now();
    if (moment >= next_watch || child_died) {
        int64_t away = next_watch && moment - next_watch > SECOND ? moment - next_watch : 0;
        /* ppoll lets no signal in while there are replies, which under load is always. */
        sigset_t pending;
        sigpending(&pending);
        if (sigismember(&pending, SIGTERM)) terminated = 1;
        child_died = 0;
        EACH_WORKER(worker) if (!ending && worker_has_exited(worker)) take_exit(worker);
        look_for_hangs(away);
        watch_workers();
        next_watch = now() + WATCH_INTERVAL;
    }
    if (terminated) ending = "cancelled";
    if (moment >= next_pulse) {
        event_begin("pulse");
        event_number("inferences", reported_inferences + tally.inferences);
        event_end();
        next_pulse = moment + PULSE_INTERVAL;
    }
    bool under_load = phase.kind == PHASE_LOAD || phase.kind == PHASE_FAULT;
    if (under_load && moment - last_tick >= plan.tick) tick();
    return least(next_watch, faults_step());
}

/* Drives the lanes until the phase is over, or until the time `leave`. */
static void drive(int64_t leave) {
    for (int64_t wake; !ending && now() < leave && (wake = lanes_advance());) {
        static int64_t patrol_due;
        wait_for_workers(least(least(wake, patrol_due), leave));
        if (!ending) patrol_due = patrol();
    }
}

static void begin(Phase next) {
    phase = next;
    phase.next_arrival = last_tick = now();
    EACH_WORKER(worker) EACH_LANE(lane, worker) lane->attempts_in_phase = 0;
}

static void finish(void) {
    drive(NEVER);
    if (phase.arrival_gap)
        tally.unserved = most(phase.until - phase.next_arrival, 0) / phase.arrival_gap;
    tick();
}

static void run(Phase next) {
    if (ending) return;
    begin(next);
    finish();
}

static Phase under_load(PhaseKind kind, int64_t duration, int64_t arrival_gap) {
    return (Phase){
        .kind = kind,
        .until = now() + duration,
        .quota = plan.every_sample ? EVERY_SAMPLE : 1,
        .arrival_gap = arrival_gap,
    };
}

/* The host has seen the load so far, and orders "[fill NANOSECONDS] overtime NANOSECONDS",
 * "control" or "end". The lanes go on meanwhile. A host that is out of reach orders nothing. */
static void consult(int round, char *order, size_t size) {
    char path[32];
    sprintf(path, "order-%d", round);
    tick();
    event_begin("consult");
    event_text("file", path);
    event_end();
    for (int64_t limit = now() + HOST_PATIENCE; !ending && now() < limit;) {
        if (read_text(path, order, size) && strchr(order, '\n')) return;
        drive(now() + MILLISECOND);
    }
    *order = 0;
}

static void run_control(void) {
    if (ending) return;
    Worker *twin = worker_add(0);
    begin((Phase){.kind = PHASE_CONTROL, .until = NEVER, .quota = 16});
    phase.control_turn = first_runner(workers);
    phase.control_shape = (int)most(lane_holder(phase.control_turn)->shape, 0);
    while (!ending && !twin->inferences) drive(now() + WATCH_INTERVAL);
    phase.until = now() + SECOND;
    finish();
}

static void fill(int64_t duration) {
    tick();
    phase.kind = PHASE_FILL;
    drive(now() + duration);
    tick();
    phase.kind = PHASE_LOAD;
}

static void run_with_the_host(void) {
    char order[64] = "";
    begin(under_load(PHASE_LOAD, plan.duration, plan.arrival_gap));
    int64_t due = phase.until;
    phase.until = NEVER;
    for (int round = 0; drive(due), !ending; round++) {
        consult(round, order, sizeof order);
        int64_t overtime = number_after(order, "overtime", 1);
        if (overtime == UNKNOWN) break;
        int64_t filling = number_after(order, "fill", 1);
        if (filling != UNKNOWN) fill(filling);
        due = now() + overtime;
    }
    phase.until = now();
    finish();
    if (!strcmp(order, "control\n")) run_control();
}

/* The first step finds what the lanes can do flat out. The others offer rising shares of that. */
static void run_ramp(void) {
    int64_t each = plan.duration / (plan.ramp_steps + 1), began = now();
    run(under_load(PHASE_LOAD, each, 0));
    int64_t gap = (now() - began) / most(phase.inferences, 1);
    for (int step = 1; step <= plan.ramp_steps; step++)
        run(under_load(PHASE_LOAD, each, most(gap * plan.ramp_steps / step, 1)));
}

static void idle_until(int64_t until) {
    while (!ending && now() < until) wait_for_workers(least(patrol(), until));
}

/* Reports what the first worker does in the next stretch of a rest. Gives whether it is at work. */
static bool observe_rest(int64_t began, int64_t span) {
    int64_t from = now(), before = sense_processor_time(workers->pid);
    bool restless = true;
    for (int look = 1; look <= 25; look++)
        idle_until(from + span * look / 25), restless &= sense_ready_to_run(workers->pid);
    int64_t after = sense_processor_time(workers->pid);
    int64_t busy = before == UNKNOWN || after == UNKNOWN ? UNKNOWN : after - before;
    if (ending) return false;
    event_begin("rest");
    event_number("rested", now() - began);
    event_number("span", now() - from);
    event_number("busy", busy);
    event_number("restless", restless);
    event_end();
    return restless || busy > span / 10;
}

/* One that is `watched` goes on for as long as the worker spins, or until that is a defect. */
static void rest(int64_t duration, bool watched) {
    if (ending) return;
    begin((Phase){.kind = PHASE_REST});
    int64_t began = now(), span = most(least(duration, SECOND / 4), 25 * MILLISECOND);
    idle_until(began + duration - (watched ? span : 0));
    for (; watched; span = SECOND / 2) {
        bool overdue = now() - began >= SPIN_GRACE;
        watched = observe_rest(began, overdue ? SECOND / 2 : span) && !overdue;
    }
    tick();
}

/* As in an app: bursts of calls, and between them a short rest and a long one. */
static void run_with_rests(void) {
    for (int burst = 0; burst < 3; burst++) {
        if (burst) rest(plan.duration / 100 * (burst == 1 ? 10 : 65), burst == 2);
        run(under_load(PHASE_LOAD, plan.duration / 12, 0));
    }
}

static void run_faults(void) {
    if (ending) return;
    faults_begin();
    run(under_load(PHASE_FAULT, plan.duration, plan.arrival_gap));
    faults_end();
    /* Recovery includes a new load. A predictor that may hold a damaged model gets no last run. */
    EACH_WORKER(worker) {
        if (worker->killed_by_fault) worker_end(worker);
        worker->retiring |= plan.predictor == PREDICTOR_CLONE;
        EACH_LANE(lane, worker) lane->runs_left = !plan.faulted_model;
    }
    run((Phase){.kind = PHASE_AFTER, .quota = 3});
}

static bool has_several_shapes(void) {
    for (int i = 0; i < plan.sample_count; i++)
        if (plan.samples[i].shape) return true;
    return false;
}

int main(int count, char **arguments) {
    if (count != 2) errno = EINVAL, die("run without a plan");
    if (!strcmp(arguments[1], "--self-test")) return self_test();
    detach();
    catch_signals();
    record_self();
    plan_read(arguments[1]);
    events_open("events");
    goldens_open();
    loaded_begin();
    if (plan.disturb) disturb_begin();
    watch_begin();
    for (int process = 0; process < plan.processes; process++) worker_add(process);

    run((Phase){.kind = PHASE_START});
    if (has_several_shapes() && !plan.every_sample) /* under load, a predictor keeps to one */
        run((Phase){.kind = PHASE_BEFORE, .quota = EVERY_SAMPLE, .survey = true});
    if (plan.warmup || plan.faults.count)
        run((Phase){.kind = PHASE_BEFORE, .quota = most(plan.warmup, 1)});
    if (plan.faults.count) run_faults();
    else if (plan.rests) run_with_rests();
    else if (plan.ramp_steps) run_ramp();
    else if (plan.consult && !ending) run_with_the_host();
    else run(under_load(PHASE_LOAD, plan.duration, plan.arrival_gap));
    if (!ending) watch_workers(); /* for the peak */
    watch_files();
    run((Phase){.kind = PHASE_END});

    EACH_WORKER(worker) worker_end(worker);
    loaded_end();
    event_begin("end");
    event_text("reason", ending ? ending : "done");
    event_number("agent_resident", sense_usage(getpid()).peak_resident);
    event_end();
    return 0;
}
