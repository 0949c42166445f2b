#include "watch.h"

#include "replies.h"

enum { THREAD_CAP = 2000, DESCRIPTOR_CAP = 10000 };

static int64_t base_resident = UNKNOWN, peak_resident = UNKNOWN;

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
    if (!plan.report_usage || phase.kind != PHASE_LOAD) return;
    event_begin("usage");
    event_number("worker", worker->number);
    event_number("inferences", worker->inferences);
    event_number("loads", worker->loads);
    event_number("resident", worker->usage.resident);
    event_number("mapped", worker->usage.mapped);
    event_number("descriptors", worker->usage.descriptors);
    event_number("threads", worker->usage.threads);
    event_end();
}

/* Once a tick, and more often at first: a fast leak may end the case within a few ticks. */
void watch_after_run(Worker *worker) {
    bool early = worker->inferences > worker->reported_work + worker->reported_work / 16;
    if (!early && now() - worker->reported_at < plan.tick && worker->inferences > 1) return;
    worker->reported_at = now();
    worker->reported_work = worker->inferences;
    watch_report_usage(worker);
}

static void stop_at_cap(Worker *worker, const char *resource, int64_t cap) {
    watch_report_usage(worker);
    failure_begin("cap", worker, NULL, CALL_NONE);
    event_text("message", resource);
    event_number("cap", cap);
    event_end();
    ending = "failed";
}

/* The memory cap is on what is resident, since a limit on the address space would break GPU
 * drivers. The pages of a mapped cache are left out: the system can drop them at any time. */
void watch_workers(void) {
    static int64_t memory_cap;
    if (!memory_cap) {
        int64_t available = sense_available_memory();
        memory_cap = least(plan.memory_cap, available == UNKNOWN ? NEVER : available / 4 * 3);
    }
    int64_t resident = 0;
    Worker *largest = NULL;
    EACH_WORKER(worker) {
        if (!worker->child || ending) continue;
        measure(worker);
        resident += most(worker->usage.resident - plan.cache_bytes, 0);
        if (!largest || worker->usage.resident > largest->usage.resident) largest = worker;
        if (worker->usage.threads > THREAD_CAP) stop_at_cap(worker, "threads", THREAD_CAP);
        else if (worker->usage.descriptors > DESCRIPTOR_CAP)
            stop_at_cap(worker, "descriptors", DESCRIPTOR_CAP);
    }
    if (resident > memory_cap && !ending) stop_at_cap(largest, "memory", memory_cap);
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
    event_number("peak_resident", peak_resident);
    event_number("millicelsius", sense_millicelsius());
    event_number("kilohertz", sense_kilohertz());
}
