#include "failures.h"

#include "loaded.h"
#include "new_shapes.h"

const char *call_name(Call call) {
    static const char *const names[] = {"none", "start", "load", "clone", "run", "unload", "exit"};
    return names[call];
}

void failure_begin(const char *kind, Worker *worker, const Lane *lane, Call call) {
    if (phase.kind != PHASE_FAULT) ending = "failed";
    worker_read_log(worker);
    loaded_look(worker);
    event_begin("failure");
    event_text("kind", kind);
    event_text("phase", phase_name());
    event_text("call", call_name(call));
    event_number("worker", worker->number);
    event_number("lane", lane ? lane->number : UNKNOWN);
    event_number("sample", lane && call == CALL_RUN ? most(lane->sample, UNKNOWN) : UNKNOWN);
    EACH_LANE(each, worker) {
        if (each->sample == NEW_SHAPE && call == CALL_RUN && (!lane || lane == each))
            event_text("new_shape", new_shapes_last());
    }
    event_number("inferences", worker->inferences);
    event_number("loads", worker->loads);
    event_text("log", worker->tail);
}
