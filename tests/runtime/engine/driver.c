/* Calls the engine's API for the tests: a command a line in, "STATUS TEXT" a line out.
 *
 * It is built with the engine's allocation calls renamed to the two below, so that a test can make
 * any of them fail. Tensors pass through the file "tensor" in the working directory. */
#undef calloc
#undef posix_memalign

#include "engine.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#define LINE_SIZE 8192

static atomic_long allocations, doomed_allocation = -1;
static size_t largest_allocation = SIZE_MAX;

static bool allowed(size_t size) {
    return allocations++ != doomed_allocation && size <= largest_allocation;
}

void *counted_calloc(size_t count, size_t size) {
    return allowed(count * size) ? calloc(count, size) : NULL;
}

int counted_posix_memalign(void **result, size_t alignment, size_t size) {
    return allowed(size) ? posix_memalign(result, alignment, size) : ENOMEM;
}

static engine_predictor *predictor;
static engine_options options = ENGINE_OPTIONS_INIT;
static engine_error reply;
static engine_tensor last_input;
static char *arguments, cache_path[LINE_SIZE], soc[LINE_SIZE];

static const char *word(void) {
    return strtok_r(NULL, " \n", &arguments);
}

static int64_t number(void) {
    return strtoll(word(), NULL, 10);
}

/* A copy of the next word, or NULL for "-". */
static const char *kept_word(char copy[LINE_SIZE]) {
    return strcmp(strcpy(copy, word()), "-") ? copy : NULL;
}

static void *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    fseek(file, 0, SEEK_END);
    *size = ftell(file);
    rewind(file);
    void *bytes = malloc(*size ? *size : 1);
    if (fread(bytes, 1, *size, file) != *size) abort();
    fclose(file);
    return bytes;
}

static size_t size_of(const engine_tensor *t) {
    size_t size = t->dtype == ENGINE_INT64 ? 8 : 4;
    for (int i = 0; i < t->rank; i++) size *= t->shape[i];
    return size;
}

static engine_status load(bool from_buffer) {
    engine_free(predictor);
    options.isa = word();
    if (!strcmp(options.isa, "best")) options.isa = NULL;
    options.threads = number();
    if (!from_buffer) return engine_load_file(word(), &options, &predictor, &reply);
    size_t size;
    void *bytes = read_file(word(), &size);
    engine_status status = engine_load_buffer(bytes, size, &options, &predictor, &reply);
    free(bytes);
    return status;
}

static engine_status set_input(void) {
    int index = number();
    free((void *)last_input.data);
    last_input.dtype = number();
    last_input.rank = number();
    for (int i = 0; i < last_input.rank; i++) last_input.shape[i] = number();
    last_input.data = read_file("tensor", &(size_t){0});
    return engine_set_input(predictor, index, &last_input, &reply);
}

static engine_status get_output(void) {
    engine_tensor t;
    engine_status status = engine_get_output(predictor, number(), &t, &reply);
    if (status != ENGINE_OK) return status;
    char *at = reply.message + sprintf(reply.message, "%d", t.dtype);
    for (int i = 0; i < t.rank; i++) at += sprintf(at, " %" PRId64, t.shape[i]);
    FILE *file = fopen("tensor", "wb");
    fwrite(t.data, 1, size_of(&t), file);
    fclose(file);
    return status;
}

static engine_status replace_by_clone(void) {
    engine_predictor *clone;
    engine_status status = engine_clone(predictor, &clone, &reply);
    if (status == ENGINE_OK) {
        engine_free(predictor);
        predictor = clone;
    }
    return status;
}

/* Clones, runs the last input and frees, over and over. Returns non-NULL on any difference. */
static void *race_one(void *expected) {
    const engine_tensor *want = expected;
    bool same = true;
    for (int i = 0; same && i < 3; i++) {
        engine_predictor *clone;
        engine_tensor got;
        same = !engine_clone(predictor, &clone, NULL) &&
               !engine_set_input(clone, 0, &last_input, NULL) && !engine_run(clone, NULL) &&
               !engine_get_output(clone, 0, &got, NULL) &&
               !memcmp(got.data, want->data, size_of(want));
        engine_free(clone);
    }
    return same ? NULL : expected;
}

/* Loads the file for itself. Returns non-NULL if that fails, or does not write a cache it should. */
static void *load_one(void *path) {
    engine_predictor *own;
    bool fine = !engine_load_file(path, &options, &own, NULL) &&
                !strstr(engine_notices(own), "not written");
    engine_free(own);
    return fine ? NULL : path;
}

/* Replies with how many of three threads failed. */
static engine_status in_threads(void *(*body)(void *), void *argument) {
    pthread_t threads[3];
    int failed = 0;
    for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, body, argument);
    for (int i = 0; i < 3; i++) {
        void *result;
        pthread_join(threads[i], &result);
        failed += result != NULL;
    }
    sprintf(reply.message, "%d", failed);
    return ENGINE_OK;
}

static engine_status race(void) {
    engine_tensor expected;
    engine_status status = engine_get_output(predictor, 0, &expected, &reply);
    return status == ENGINE_OK ? in_threads(race_one, &expected) : status;
}

static engine_status timed_run(void) {
    struct timespec start, end;
    clockid_t clock = options.threads > 1 ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID;
    clock_gettime(clock, &start);
    engine_status status = engine_run(predictor, &reply);
    clock_gettime(clock, &end);
    if (status == ENGINE_OK)
        sprintf(reply.message, "%f",
                (end.tv_sec - start.tv_sec) * 1e3 + (end.tv_nsec - start.tv_nsec) / 1e6);
    return status;
}

static engine_status get_timing(void) {
    engine_timing t;
    if (engine_get_timing(predictor, number(), &t))
        sprintf(reply.message, "%s %" PRIu64 " %" PRIu64, t.op, t.runs, t.nanoseconds);
    return ENGINE_OK;
}

static engine_status get_notice(void) {
    const char *line = engine_notices(predictor);
    for (int64_t skip = number(); skip && *line; skip--) line = strchr(line, '\n') + 1;
    snprintf(reply.message, sizeof reply.message, "%.*s", (int)strcspn(line, "\n"), line);
    return ENGINE_OK;
}

/* Reads a variable of opencl/shim.c, and sets it if there is a value. */
static engine_status shim_variable(void) {
    atomic_long *variable = dlsym(dlopen(getenv("ENGINE_OPENCL_LIBRARY"), RTLD_LAZY), word());
    sprintf(reply.message, "%ld", (long)*variable);
    const char *value = word();
    if (value) *variable = atol(value);
    return ENGINE_OK;
}

static void limit(int resource) {
    struct rlimit bounds;
    getrlimit(resource, &bounds);
    int64_t wanted = number();
    bounds.rlim_cur = wanted < 0 ? bounds.rlim_max : (rlim_t)wanted;
    setrlimit(resource, &bounds);
}

static engine_status obey(const char *command) {
#define IS(name) !strcmp(command, name)
    if (IS("load") || IS("load-buffer")) return load(IS("load-buffer"));
    if (IS("input")) return set_input();
    if (IS("run")) return timed_run();
    if (IS("output")) return get_output();
    if (IS("clone")) return replace_by_clone();
    if (IS("timing")) return get_timing();
    if (IS("race")) return race();
    if (IS("notice")) return get_notice();
    if (IS("shim")) return shim_variable();
    if (IS("race-loads")) return in_threads(load_one, (void *)word());
    if (IS("isa"))
        strcpy(reply.message, engine_isa(predictor));
    else if (IS("cache-state"))
        strcpy(reply.message, engine_cache_state(predictor));
    else if (IS("cache"))
        options.cache = kept_word(cache_path);
    else if (IS("soc"))
        options.soc = kept_word(soc);
    else if (IS("cache-required"))
        options.cache_required = number();
    else if (IS("place"))
        strcpy(reply.message, engine_place(predictor));
    else if (IS("output-count"))
        sprintf(reply.message, "%d", engine_output_count(predictor));
    else if (IS("allocations"))
        sprintf(reply.message, "%ld", (long)allocations);
    else if (IS("fail-allocation")) /* counted from now; -1 is none */
        doomed_allocation = allocations + number();
    else if (IS("power-mode"))
        options.power_mode = number();
    else if (IS("profile"))
        options.profile = number();
    else if (IS("load-retries"))
        options.load_retries = number();
    else if (IS("largest-allocation"))
        largest_allocation = number();
    else if (IS("limit-descriptors"))
        limit(RLIMIT_NOFILE);
    else if (IS("limit-address-space"))
        limit(RLIMIT_AS);
    else if (IS("limit-data"))
        limit(RLIMIT_DATA);
    else
        abort();
    return ENGINE_OK;
}

int main(void) {
    for (char line[LINE_SIZE]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        reply.message[0] = 0;
        engine_status status = obey(strtok_r(line, " \n", &arguments));
        for (char *at = reply.message; (at = strchr(at, '\n'));) *at = ' ';
        printf("%d %s\n", status, reply.message);
    }
    engine_free(predictor);
    free((void *)last_input.data);
}
