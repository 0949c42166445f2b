#include "phase.h"

Phase phase;
const char *ending;

const char *phase_name(void) {
    static const char *const names[] = {
        "start", "before", "load", "fill", "rest", "fault", "after", "control", "end",
    };
    return names[phase.kind];
}
