/* Power modes: which cores to run on, from the topology that the kernel reports. */
#pragma once

#include "scope.h"

#include <sched.h>

typedef struct {
    bool bound; /* otherwise threads are left where they are */
    cpu_set_t set;
    int threads;
} cores;

cores cores_choose(engine_power_mode mode, int threads);
/* Moves the calling thread, and returns the choice that moves it back. A refusal is no error:
 * Android takes cores away from a process, or offline, at any time. */
cores cores_enter(const cores *choice);
