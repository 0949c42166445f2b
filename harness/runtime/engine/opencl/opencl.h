/* The OpenCL back end (docs/internals/opencl.md), as the rest of the engine sees it. */
#pragma once

#include "../model/loader.h"
#include "../model/planner.h"

/* Loading. A notice says why the first two did not succeed. */

/* Sets l->device and l->driver, if there is a driver with a device that works. */
void opencl_open(loader *l);
/* Readies the kernels of a place, from the model's cache if it has them. */
bool opencl_build(loader *l, place where);
/* The operator of the node being created, on the device. Fails the load if it has no kernel. */
const struct op *opencl_operator(loader *l);

/* Planning. */

/* `x` where the kernels of `to` can read it. Integers and empty tensors stay with the CPU. */
view opencl_move(planner *p, view x, place to);
/* Gives memory to the plan's device buffers. */
void opencl_allocate(planner *p);

/* Running. */

/* Waits until the device has done all that it was asked to. */
void opencl_finish(device_failure *failure);
/* ENGINE_OK, unless a call has failed. */
engine_status opencl_status(device_failure failure, engine_error *error);
/* Writes the model's cache, if that is still to do. It waits for a run because some drivers compile
 * a kernel only when it is first used. */
void opencl_save(const model *m, notices *said);

/* Frees a list, whose records belong to a region. Accepts NULL. */
void opencl_release(struct allocation *list);
