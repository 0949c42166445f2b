/* The public API: argument checks, and the state that a predictor keeps between calls. */
#include "base/cores.h"
#include "load.h"
#include "opencl/opencl.h"
#include "plan.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MAX_RETRIES 100
#define RETRY_NANOSECONDS 20000000

struct engine_predictor {
    model *model;
    engine_options options;
    cores cores;
    uint64_t runs, *nanoseconds; /* for each node; NULL without a profile */
    pool *pool;
    plan plan;
    notices notices;
    bool planned, has_outputs;
    engine_tensor inputs[]; /* their data is ours, and NULL until it is set */
};

const char *engine_version(void) {
    return ENGINE_VERSION;
}

static engine_status misuse(engine_error *error, const char *rule) {
    return error_set(error, ENGINE_INVALID_ARGUMENT, "invalid argument: %s", rule);
}

/* Takes over one reference to the model, also on failure. */
static engine_status create(model *m, const engine_options *options, cores where,
                            engine_predictor **result, engine_error *error) {
    engine_predictor *p = calloc(1, sizeof *p + m->input_count * sizeof *p->inputs);
    if (!p) {
        model_release(m);
        return error_set(error, ENGINE_OUT_OF_MEMORY, "out of memory: cannot allocate a predictor");
    }
    p->model = m;
    p->options = *options;
    p->cores = where;
    cores before = cores_enter(&where); /* new threads inherit it */
    engine_status status = pool_start(where.threads, &p->pool, error);
    cores_enter(&before);
    if (status == ENGINE_OK && options->profile &&
        !(p->nanoseconds = calloc(m->node_count + 1, sizeof *p->nanoseconds)))
        status = error_set(error, ENGINE_OUT_OF_MEMORY, "out of memory: cannot allocate a profile");
    if (status == ENGINE_OK)
        *result = p;
    else
        engine_free(p);
    return status;
}

/* What a file looks like while it is being replaced in place. */
static bool may_pass(engine_status status) {
    return status == ENGINE_MODEL_MISSING || status == ENGINE_MODEL_TRUNCATED ||
           status == ENGINE_MODEL_CORRUPT;
}

static engine_status load(const source *from, const engine_options *given,
                          engine_predictor **result, engine_error *error) {
    if (!result) return misuse(error, "there is nowhere to put the predictor");
    *result = NULL;
    if (!from->path && !from->bytes) return misuse(error, "the path or the buffer is NULL");
    if (given && given->size < sizeof given->size)
        return misuse(error, "options must start from ENGINE_OPTIONS_INIT");
    engine_options options = ENGINE_OPTIONS_INIT;
    if (given) memcpy(&options, given, MIN(given->size, sizeof options));
    if (options.threads < 0 || options.threads > MAX_THREADS)
        return error_set(error, ENGINE_INVALID_ARGUMENT,
                         "invalid argument: threads is %d, but must be 1 to %d", options.threads,
                         MAX_THREADS);
    if (options.load_retries < 0 || options.load_retries > MAX_RETRIES)
        return misuse(error, "load_retries must be 0 to 100");
    if ((unsigned)options.power_mode > ENGINE_POWER_FULL)
        return misuse(error, "no such power_mode");
    const kernels *k = kernels_select(options.isa);
    if (!k)
        return error_set(error, ENGINE_UNSUPPORTED,
                         "there are no '%s' kernels for this CPU; its best are '%s'", options.isa,
                         kernels_select(NULL)->name);
    cores where = cores_choose(options.power_mode, options.threads);

    for (int retries = from->path ? options.load_retries : 0;; retries--) {
        model *m;
        engine_status status = model_load(*from, &options, k, &m, error);
        if (status == ENGINE_OK) {
            status = create(m, &options, where, result, error);
            if (status == ENGINE_OK) (*result)->notices = m->notices;
            return status;
        }
        if (!retries || !may_pass(status)) return status;
        nanosleep(&(struct timespec){.tv_nsec = RETRY_NANOSECONDS}, NULL);
    }
}

engine_status engine_load_file(const char *path, const engine_options *options,
                               engine_predictor **predictor, engine_error *error) {
    return load(&(source){.path = path, .descriptor = -1}, options, predictor, error);
}

engine_status engine_load_buffer(const void *bytes, size_t size, const engine_options *options,
                                 engine_predictor **predictor, engine_error *error) {
    source from = {.bytes = bytes, .size = size, .descriptor = -1};
    return load(&from, options, predictor, error);
}

engine_status engine_clone(const engine_predictor *original, engine_predictor **clone,
                           engine_error *error) {
    if (clone) *clone = NULL;
    if (!original || !clone) return misuse(error, "a predictor is NULL");
    atomic_fetch_add(&original->model->references, 1);
    return create(original->model, &original->options, original->cores, clone, error);
}

void engine_free(engine_predictor *p) {
    if (!p) return;
    pool_stop(p->pool);
    plan_free(&p->plan);
    free(p->nanoseconds);
    for (uint32_t i = 0; i < p->model->input_count; i++) free((void *)p->inputs[i].data);
    model_release(p->model);
    free(p);
}

int engine_input_count(const engine_predictor *p) {
    return p ? (int)p->model->input_count : 0;
}

int engine_output_count(const engine_predictor *p) {
    return p ? (int)p->model->output_count : 0;
}

const char *engine_input_name(const engine_predictor *p, int index) {
    return index >= 0 && index < engine_input_count(p) ? p->model->inputs[index].name : NULL;
}

const char *engine_output_name(const engine_predictor *p, int index) {
    return index >= 0 && index < engine_output_count(p) ? p->model->outputs[index].name : NULL;
}

const char *engine_isa(const engine_predictor *p) {
    return p ? p->model->kernels->name : NULL;
}

const char *engine_place(const engine_predictor *p) {
    return p ? place_name(p->model->place) : NULL;
}

const char *engine_cache_state(const engine_predictor *p) {
    return p ? cache_state(p->model->cache) : NULL;
}

const char *engine_notices(const engine_predictor *p) {
    return p ? p->notices.text : NULL;
}

static bool fits(const declaration *wanted, engine_dtype dtype, shape given) {
    bool widens = dtype == ENGINE_INT32 && wanted->dtype == ENGINE_INT64;
    if ((dtype != wanted->dtype && !widens) || given.rank != wanted->shape.rank) return false;
    for (int i = 0; i < given.rank; i++)
        if (wanted->shape.dims[i] >= 0 && wanted->shape.dims[i] != given.dims[i]) return false;
    return shape_valid(given) && shape_count(given) > 0;
}

engine_status engine_set_input(engine_predictor *p, int index, const engine_tensor *tensor,
                               engine_error *error) {
    if (!engine_input_name(p, index))
        return error_set(error, ENGINE_INPUT_MISMATCH,
                         "input mismatch: there is no input %d; the model has %d", index,
                         engine_input_count(p));
    if (!tensor || !tensor->data) return misuse(error, "the tensor or its data is NULL");
    if (tensor->rank < 0 || tensor->rank > MAX_RANK) return misuse(error, "rank is out of range");
    const declaration *wanted = &p->model->inputs[index];
    shape given = {.rank = tensor->rank};
    memcpy(given.dims, tensor->shape, given.rank * sizeof *given.dims);
    if (!fits(wanted, tensor->dtype, given))
        return error_set(error, ENGINE_INPUT_MISMATCH,
                         "input mismatch: '%s' must be %s %s, but is %s %s", wanted->name,
                         dtype_name(wanted->dtype), shape_format(wanted->shape).text,
                         dtype_name(tensor->dtype), shape_format(given).text);

    engine_tensor *input = &p->inputs[index];
    size_t count = shape_count(given), size = count * dtype_size(wanted->dtype);
    void *old = (void *)input->data, *data = old;
    if (!old || memcmp(input->shape, given.dims, sizeof given.dims)) {
        if (posix_memalign(&data, CACHE_LINE, size))
            return error_set(error, ENGINE_OUT_OF_MEMORY,
                             "out of memory: cannot allocate %zu bytes", size);
        p->planned = false;
    }
    /* The tensor may be one of our own outputs, which may in turn be this very input. */
    if (tensor->dtype == wanted->dtype)
        memmove(data, tensor->data, size);
    else
        for (size_t i = 0; i < count; i++) ((int64_t *)data)[i] = ((int32_t *)tensor->data)[i];
    if (data != old) free(old);
    *input = (engine_tensor){.dtype = wanted->dtype, .rank = given.rank, .data = data};
    memcpy(input->shape, given.dims, sizeof given.dims);
    p->has_outputs = false;
    return ENGINE_OK;
}

engine_status engine_run(engine_predictor *p, engine_error *error) {
    if (!p) return misuse(error, "the predictor is NULL");
    if (!p->planned) {
        for (uint32_t i = 0; i < p->model->input_count; i++)
            if (!p->inputs[i].data)
                return error_set(error, ENGINE_INPUT_MISMATCH, "input mismatch: '%s' is not set",
                                 p->model->inputs[i].name);
        engine_status status =
            plan_build(&p->plan, p->model, p->inputs, pool_threads(p->pool), error);
        if (status != ENGINE_OK) return status;
        p->planned = true;
    }
    cores before = cores_enter(&p->cores);
    engine_status status = plan_run(&p->plan, p->pool, p->nanoseconds, error);
    cores_enter(&before);
    p->has_outputs = status == ENGINE_OK;
    if (p->has_outputs && p->runs++ == 0 && p->model->placed) opencl_save(p->model, &p->notices);
    return status;
}

engine_status engine_get_output(const engine_predictor *p, int index, engine_tensor *tensor,
                                engine_error *error) {
    if (!engine_output_name(p, index) || !tensor) return misuse(error, "there is no such output");
    if (!p->has_outputs) return misuse(error, "there are outputs only after a successful run");
    *tensor = p->plan.outputs[index];
    return ENGINE_OK;
}

int engine_get_timing(const engine_predictor *p, int index, engine_timing *timing) {
    if (!p || !timing || !p->nanoseconds || (uint32_t)index >= p->model->node_count) return 0;
    const node *n = &p->model->nodes[index];
    *timing = (engine_timing){n->op_name, n->name, p->runs, p->nanoseconds[index]};
    return 1;
}
