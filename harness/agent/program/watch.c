#include "watch.h"

#include "failures.h"
#include "family.h"
#include "loaded.h"
#include "new_shapes.h"

enum { THREAD_CAP = 2000, DESCRIPTOR_CAP = 10000, FILE_CAP = 5000, LARGEST_RESERVE = 256 << 20 };
#define FAMILY_INTERVAL (250 * MILLISECOND)

static int64_t base_resident = UNKNOWN, peak_resident = UNKNOWN, available_at_first, files;

static void measure(Worker *worker) {
    worker->usage = sense_usage(worker->pid);
    peak_resident = most(peak_resident, worker->usage.peak_resident);
}

void watch_greeting(Worker *worker) {
    measure(worker);
    base_resident = worker->usage.resident;
}

void watch_report_usage(Worker *worker) {
    measure(worker);
    if (!plan.consult || phase.kind != PHASE_LOAD) return;
    event_begin("usage");
    event_number("worker", worker->number);
    event_number("inferences", worker->inferences);
    event_number("loads", worker->loads);
    event_number("new_shapes", worker == workers ? new_shapes_taken : 0);
    event_number("resident", worker->usage.resident);
    event_number("mapped", worker->usage.mapped);
    event_number("descriptors", worker->usage.descriptors);
    event_number("threads", worker->usage.threads);
    event_number("files", files = sense_files(WORK, FILE_CAP));
    event_end();
}

/* Once a tick, and more often at first: a fast leak may end the case within a few ticks. */
void watch_after_run(Worker *worker) {
    bool early = worker->inferences > worker->reported_work + worker->reported_work / 16;
    static int64_t reported_shapes;
    if (worker == workers && new_shapes_taken > reported_shapes + reported_shapes / 16)
        early = true, reported_shapes = new_shapes_taken;
    if (!early && now() - worker->reported_at < plan.tick && worker->inferences > 1) return;
    worker->reported_at = now();
    worker->reported_work = worker->inferences;
    watch_report_usage(worker);
}

/* `available` is what the device had, if that and not the plan set the cap. */
static void stop_at_cap(Worker *worker, const char *resource, int64_t cap, int64_t available) {
    watch_report_usage(worker);
    failure_begin("cap", worker, NULL, CALL_NONE);
    event_text("message", resource);
    event_number("cap", cap);
    event_number("available", available);
    event_end();
    ending = "failed";
}

/* The cap is on what is resident, since a limit on the address space would break GPU drivers. What
 * a driver holds for a worker is not counted there, so the device's own figure is watched too. */
static void cap_memory(Worker *largest, int64_t resident) {
    int64_t share = available_at_first / 100 * plan.memory_percent;
    int64_t available = sense_available_memory();
    if (resident > plan.memory_cap) stop_at_cap(largest, "memory", plan.memory_cap, UNKNOWN);
    else if (available == UNKNOWN || available_at_first == UNKNOWN) return;
    else if (resident > share) stop_at_cap(largest, "memory", share, available_at_first);
    else if (available < least(available_at_first / 8, LARGEST_RESERVE))
        stop_at_cap(largest, "memory", resident, available);
}

void watch_begin(void) {
    available_at_first = sense_available_memory();
    family_update();
}

void watch_files(void) { EACH_WORKER(worker) loaded_look(worker); }

void watch_workers(void) {
    static int64_t family_due, files_due;
    if (now() >= family_due) family_update(), family_due = now() + FAMILY_INTERVAL;
    if (now() >= files_due) watch_files(), files_due = now() + SECOND;
    int64_t resident = 0;
    Worker *largest = NULL;
    EACH_WORKER(worker) {
        if (!worker->child || ending) continue;
        measure(worker);
        int64_t held = worker->usage.resident + family_resident(worker);
        peak_resident = most(peak_resident, held);
        resident += most(held - plan.cache_bytes, 0); /* the system can drop a mapped cache */
        if (!largest || worker->usage.resident > largest->usage.resident) largest = worker;
        if (worker->usage.threads > THREAD_CAP) stop_at_cap(worker, "threads", THREAD_CAP, UNKNOWN);
        else if (worker->usage.descriptors > DESCRIPTOR_CAP)
            stop_at_cap(worker, "descriptors", DESCRIPTOR_CAP, UNKNOWN);
    }
    if (largest && !ending && files == FILE_CAP) stop_at_cap(largest, "files", FILE_CAP, UNKNOWN);
    if (largest && !ending) cap_memory(largest, resident);
}

void watch_report(void) {
    const Usage *largest = NULL;
    EACH_WORKER(worker) {
        if (worker->child && worker->usage.resident > (largest ? largest->resident : 0))
            largest = &worker->usage;
    }
    if (largest) {
        event_number("resident", largest->resident);
        event_number("descriptors", largest->descriptors);
        event_number("threads", largest->threads);
    }
    event_number("base_resident", base_resident);
    event_number("peak_resident", most(peak_resident, ended_peak));
    event_number("millicelsius", sense_millicelsius());
    event_number("kilohertz", sense_kilohertz());
}
