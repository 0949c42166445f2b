/* The in-tree engine as a worker. This one file serves every version of the engine, so it uses
 * what later versions added only where their header says that it is there. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "engine.h"
#include "harness_worker.h"

_Static_assert(ENGINE_MAX_RANK == HARNESS_MAX_RANK, "shapes are copied whole");

static int failed(harness_call *call, engine_status status, const engine_error *error) {
    if (status != ENGINE_OK) harness_fail(call, "%s", error->message);
    return status != ENGINE_OK;
}

#if ENGINE_API_LEVEL >= 3
/* By Paddle-Lite's names, with or without their prefix. Returns -1 for any other. */
static int power_mode(const char *name) {
    static const char *const names[] = {"no_bind", "high", "low", "full"};
    if (!name) return ENGINE_POWER_NO_BIND;
    if (strncasecmp(name, "LITE_POWER_", 11) == 0) name += 11;
    /* The system moves threads about within the chosen cores, which is what "rand" asks for. */
    if (strncasecmp(name, "rand_", 5) == 0) name += 5;
    for (int mode = 0; mode < 4; mode++)
        if (strcasecmp(name, names[mode]) == 0) return mode;
    return -1;
}
#endif

#if ENGINE_API_LEVEL >= 4
/* Passes on what the engine has to say, unless the last predictor said the same. */
static void relay_notices(const engine_predictor *predictor) {
    static _Atomic uint64_t last;
    const char *notices = engine_notices(predictor);
    uint64_t hash = 0;
    for (const char *at = notices; *at; at++) hash = hash * 31 + (unsigned char)*at;
    if (atomic_exchange(&last, hash) == hash) return;
    for (const char *line = notices, *end; (end = strchr(line, '\n')); line = end + 1) {
        int plain = !strncmp(line, "places: ", 8) || !strncmp(line, "opencl: device ", 15);
        fprintf(stderr, "harness %s: %.*s\n", plain ? "note" : "warning", (int)(end - line), line);
    }
}
#endif

void *harness_load(harness_call *call, const char *path, const harness_options *wanted) {
    engine_options options = ENGINE_OPTIONS_INIT;
    options.threads = wanted->threads;
    options.isa = harness_option(call, "isa");
#if ENGINE_API_LEVEL >= 2
    const char *retries = harness_option(call, "load_retries");
    options.load_retries = retries ? atoi(retries) : 0;
#endif
#if ENGINE_API_LEVEL >= 3
    const char *mode = harness_option(call, "power_mode"), *profile = harness_option(call, "profile");
    if (power_mode(mode) < 0) {
        harness_fail(call, "power_mode is \"%s\", but must be no_bind, high, low or full", mode);
        return NULL;
    }
    options.power_mode = power_mode(mode);
    options.profile = profile && atoi(profile);
#endif
#if ENGINE_API_LEVEL >= 4
    const char *required = harness_option(call, "cache_required");
    options.cache = harness_option(call, "cache");
    options.soc = harness_option(call, "soc");
    options.cache_required = required && atoi(required);
#endif
    engine_predictor *predictor;
    engine_error error;
    if (failed(call, engine_load_file(path, &options, &predictor, &error), &error)) return NULL;
#if ENGINE_API_LEVEL >= 4
    harness_ran_on(call, engine_place(predictor));
    if (options.cache) harness_cache_was(call, engine_cache_state(predictor));
    relay_notices(predictor);
#endif
    return predictor;
}

void *harness_clone(harness_call *call, void *source) {
    engine_predictor *clone;
    engine_error error;
    failed(call, engine_clone(source, &clone, &error), &error);
    return clone;
}

/* Samples for a bare artifact may name its inputs otherwise; then their order decides. */
static int input_index(const engine_predictor *predictor, const char *name, int position) {
    for (int i = 0; i < engine_input_count(predictor); i++)
        if (strcmp(engine_input_name(predictor, i), name) == 0) return i;
    return position;
}

void harness_run(harness_call *call, void *predictor, const harness_tensor *inputs, int count) {
    engine_error error;
    for (int i = 0; i < count; i++) {
        engine_tensor input = {(engine_dtype)inputs[i].dtype, inputs[i].rank, {0}, inputs[i].data};
        memcpy(input.shape, inputs[i].shape, sizeof input.shape);
        int index = input_index(predictor, inputs[i].name, i);
        if (failed(call, engine_set_input(predictor, index, &input, &error), &error)) return;
    }
    if (failed(call, engine_run(predictor, &error), &error)) return;
    for (int i = 0; i < engine_output_count(predictor); i++) {
        engine_tensor given;
        if (failed(call, engine_get_output(predictor, i, &given, &error), &error)) return;
        harness_tensor output = {NULL, (harness_dtype)given.dtype, given.rank, {0}, given.data};
        memcpy(output.shape, given.shape, sizeof output.shape);
        harness_output(call, &output);
    }
}

void harness_unload(harness_call *call, void *predictor) {
    (void)call;
#if ENGINE_API_LEVEL >= 4
    relay_notices(predictor); /* its first run may have added some */
#endif
#if ENGINE_API_LEVEL >= 3
    engine_timing t;
    for (int i = 0; engine_get_timing(predictor, i, &t); i++)
        if (t.nanoseconds)
            fprintf(stderr, "profile %s %s %llu %.1f\n", t.op, t.name, (unsigned long long)t.runs,
                    t.nanoseconds / 1e3);
#endif
    engine_free(predictor);
}
