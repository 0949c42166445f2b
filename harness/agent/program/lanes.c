#include "lanes.h"

#include "faults.h"
#include "new_shapes.h"

static int64_t moment; /* one reading of the clock for all the decisions of a round */

static bool is_keeper(const Lane *lane) { return lane == lane->worker->keeper; }

Lane *lane_holder(Lane *lane) {
    return plan.predictor >= PREDICTOR_HANDOFF ? lane->worker->keeper : lane;
}

static bool is_first_for_its_model(const Lane *lane) {
    for (const LanePlan *earlier = plan.lanes; earlier < lane->plan; earlier++)
        if (earlier->first_sample == lane->plan->first_sample) return false;
    return true;
}

static int64_t quota_of(const Lane *lane) {
    return phase.quota == EVERY_SAMPLE ? lane->plan->sample_count : phase.quota;
}

/* Whether the phase wants more of this lane. */
static bool is_wanted(Lane *lane) {
    if (is_keeper(lane)) {
        EACH_LANE(other, lane->worker) if (other != lane && is_wanted(other)) return true;
        return false;
    }
    if (phase.kind == PHASE_START) return !lane_holder(lane)->loaded;
    if (phase.kind == PHASE_CONTROL) return lane == phase.control_turn;
    if (phase.survey && !is_first_for_its_model(lane)) return false;
    if (moment < phase.until) return true;
    return lane->attempts_in_phase < quota_of(lane);
}

static bool awaits_restart(const Lane *lane) {
    return plan.restart_every && lane->runs_in_process >= plan.restart_every;
}

static bool others_are_idle(const Lane *lane) {
    EACH_LANE(other, lane->worker) if (other != lane && other->call) return false;
    return true;
}

static bool has_the_turn(Lane *lane) {
    Worker *worker = lane->worker;
    if (!others_are_idle(lane)) return false;
    for (int step = 1; step <= worker->lane_count; step++) {
        Lane *next = &worker->lanes[(worker->turn + step) % worker->lane_count];
        if (!is_keeper(next) && is_wanted(next) && !awaits_restart(next)) return next == lane;
    }
    return false;
}

static bool is_in_flight(int sample) {
    EACH_WORKER(worker) EACH_LANE(lane, worker) {
        if (lane->call == CALL_RUN && lane->sample == sample) return true;
    }
    return false;
}

/* Two at most, so that each is timed often. */
static int control_sample(const Lane *lane) {
    int first = lane->plan->first_sample, chosen[2] = {first}, found = 0;
    for (int sample = first; found < 2 && sample < first + lane->plan->sample_count; sample++)
        if (plan.samples[sample].shape == phase.control_shape) chosen[found++] = sample;
    return chosen[lane->attempts_in_phase % most(found, 1)];
}

/* A stale or a crossed answer only shows if its input differs from the one before, and from those
 * of the other lanes. The order is random, so that each sample comes to follow each other one. */
static int choose_sample(Lane *lane) {
    int first = lane->plan->first_sample, count = lane->plan->sample_count;
    if (phase.kind == PHASE_CONTROL) return control_sample(lane);
    if (phase.quota == EVERY_SAMPLE && lane->attempts_in_phase < count)
        return first + (int)((lane->number + lane->attempts_in_phase) % count);
    const Lane *holder = lane_holder(lane);
    int shape = holder->shape; /* new predictors take the samples' shapes in turn */
    if (shape == UNKNOWN)
        shape = plan.samples[first + (lane->number + lane->turns++) % count].shape;
    int start = (int)random_below(&lane->random, count), choice = first;
    for (int step = count - 1, best = 0; step >= 0; step--) {
        int sample = first + (start + step) % count;
        if (plan.samples[sample].shape != shape) continue;
        int merit = 2 * (sample != holder->last_sample) + !is_in_flight(sample);
        if (merit >= best) choice = sample, best = merit;
        if (best == 3) break;
    }
    return choice;
}

/* The first quarter of the load has none, so that growth with them can be told from growth with any
 * call. Nor has a lane that is yet to run what the phase asks of it. */
static bool takes_new_shape(const Lane *lane) {
    static int64_t from;
    if (phase.kind != PHASE_LOAD || lane->number || lane->worker != workers) return false;
    if (!from) from = moment + plan.duration / 4;
    return moment >= from && lane->attempts_in_phase >= quota_of(lane) && new_shapes_take();
}

static void send_run(Lane *lane) {
    if (plan.predictor == PREDICTOR_HANDOFF && !has_the_turn(lane)) return;
    bool paced = phase.arrival_gap && moment < phase.until;
    if (paced && moment < phase.next_arrival) return;
    Lane *holder = lane_holder(lane);
    int chosen = choose_sample(lane);
    if (holder->shape != UNKNOWN && holder->shape != plan.samples[chosen].shape) {
        holder->runs_left = 0; /* it makes way for one of that shape, in the very next round */
        lane->rest_until = moment + 1;
        return;
    }
    lane->intended = paced ? phase.next_arrival : 0;
    if (paced) phase.next_arrival += phase.arrival_gap;
    holder->shape = plan.samples[chosen].shape;
    Sample inputs = plan.samples[chosen];
    if (takes_new_shape(lane)) chosen = NEW_SHAPE, inputs.input_offset = plan.spare_inputs;
    holder->last_sample = lane->sample = chosen;
    holder->runs_left -= phase.kind != PHASE_FILL;
    lane->worker->turn = lane->slot;
    lane_send(lane, CALL_RUN, "run\t%d\t%" PRId64 "\t%d\n", holder->slot, inputs.input_offset,
              inputs.input_count);
}

static void send_load(Lane *lane) {
    Lane *keeper = lane->worker->keeper;
    bool cloning = keeper && lane != keeper;
    if (cloning && !keeper->loaded) return;
    bool resident = is_keeper(lane) ? plan.predictor == PREDICTOR_CLONE
                                    : lane->number < plan.resident_lanes;
    lane->runs_left = plan.reload_every && !resident ? plan.reload_every : NEVER;
    lane->runs = 0, lane->shape = UNKNOWN;
    faults_before_load(lane->worker);
    if (cloning) {
        lane->threads = keeper->threads;
        lane_send(lane, CALL_CLONE, "clone\t%d\t%d\n", lane->slot, keeper->slot);
        return;
    }
    int64_t position = (is_keeper(lane) ? lane->plan->process : lane->number) + lane->loads++;
    lane->threads = atoi(plan.thread_counts.at[position % plan.thread_counts.count]);
    lane_send(lane, CALL_LOAD, "load\t%d\t%s\tthreads=%d\t%s\n", lane->slot, lane->plan->model,
              lane->threads, plan.options.at[0]);
}

static void send_unload(Lane *lane) {
    if (is_keeper(lane))
        EACH_LANE(other, lane->worker) if (other != lane && (other->call || other->loaded)) return;
    lane->loaded = false;
    lane_send(lane, CALL_UNLOAD, "unload\t%d\n", lane->slot);
}

static void advance_lane(Lane *lane, bool may_run) {
    if (lane->call || moment < lane->rest_until) return;
    Lane *holder = lane_holder(lane);
    if (lane->worker->retiring) {
        if (lane->loaded) send_unload(lane);
    } else if (!is_wanted(lane) || awaits_restart(lane)) {
        return;
    } else if (!holder->loaded) {
        if (holder == lane) send_load(lane);
    } else if (holder->runs_left <= 0) {
        if (holder == lane) send_unload(lane);
    } else if (!is_keeper(lane) && phase.kind != PHASE_START && may_run) {
        send_run(lane);
    }
}

/* Whether the phase still has work for this worker. */
static bool advance_worker(Worker *worker) {
    bool wanted = false, served = true, greeted = true, loaded = true, holding = false;
    EACH_LANE(lane, worker) {
        wanted |= is_wanted(lane);
        served &= is_keeper(lane) || awaits_restart(lane) || !is_wanted(lane);
        greeted &= lane->call != CALL_START;
        loaded &= lane_holder(lane)->loaded || !is_wanted(lane);
    }
    if (!worker->child) {
        if (wanted) worker_start(worker);
        return wanted;
    }
    if (!greeted) return true; /* so that the first loads start together */
    worker->retiring |= phase.kind == PHASE_END || (wanted && served);
    /* Waking a thread takes longer than a race in lazy set-up lasts, so they are given a time. */
    bool busy = false, first = plan.together && !worker->inferences;
    worker->instant = first && worker->takes_prefixes ? now() + 2 * MILLISECOND : 0;
    EACH_LANE(lane, worker) {
        advance_lane(lane, !first || loaded);
        busy |= lane->call != CALL_NONE;
        holding |= lane->loaded;
    }
    if (worker->retiring && !busy && !holding) worker_ask_to_exit(worker);
    return wanted || busy || worker->retiring;
}

int64_t lanes_advance(void) {
    moment = now();
    bool working = false;
    int64_t wake = phase.until > moment ? phase.until : NEVER;
    EACH_WORKER(worker) {
        working |= advance_worker(worker);
        EACH_LANE(lane, worker) if (lane->rest_until > moment) wake = least(wake, lane->rest_until);
    }
    if (phase.arrival_gap && phase.next_arrival > moment) wake = least(wake, phase.next_arrival);
    return working ? wake : 0;
}
