/* Makes a CPU cache for another device, on a host that cannot run that device's kernels. */
#ifndef ENGINE_PACK_H
#define ENGINE_PACK_H

#include "engine.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    const char *abi;      /* by Android's name for it, such as "arm64-v8a" */
    const char *soc;      /* as the device detects it, or is told it */
    const char *features; /* those in its /proc/cpuinfo, separated by spaces */
} engine_target;

/* The result is what that device would have written itself. `max_memory`, unless it is 0, bounds
 * the resident bytes of a process that does nothing else. If it is too little, the call fails with
 * ENGINE_INVALID_ARGUMENT before it writes, and the message gives the least that would do. */
engine_status engine_pack_cache(const char *model_path, const char *cache_path,
                                const engine_target *target, uint64_t max_memory,
                                engine_error *error);

#ifdef __cplusplus
}
#endif

#endif
