/* Makes a cache for another device: packer MODEL CACHE ABI SOC FEATURES MAX_MEMORY.
 * The exit status is the engine's. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "engine_pack.h"

int main(int argc, char **argv) {
    if (argc != 7) return ENGINE_INVALID_ARGUMENT;
    /* A huge page would be resident whole for the sake of one byte, and overrun the limit. */
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    engine_target target = {.abi = argv[3], .soc = argv[4], .features = argv[5]};
    engine_error error;
    engine_status status =
        engine_pack_cache(argv[1], argv[2], &target, strtoull(argv[6], NULL, 10), &error);
    if (status != ENGINE_OK) fprintf(stderr, "%s\n", error.message);
    return status;
}
