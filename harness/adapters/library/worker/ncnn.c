/* ncnn's C API, from release 20230223. It says why it failed on standard error. */
#include "back_end.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FUNCTIONS(F)                                                                               \
    F(void *, ncnn_option_create, void)                                                            \
    F(void, ncnn_option_set_num_threads, void *, int)                                              \
    F(void, ncnn_option_destroy, void *)                                                           \
    F(void *, ncnn_net_create, void)                                                               \
    F(void, ncnn_net_set_option, void *, void *)                                                   \
    F(int, ncnn_net_load_param, void *, const char *)                                              \
    F(int, ncnn_net_load_model, void *, const char *)                                              \
    F(int, ncnn_net_get_output_count, void *)                                                      \
    F(const char *, ncnn_net_get_output_name, void *, int)                                         \
    F(void, ncnn_net_destroy, void *)                                                              \
    F(void *, ncnn_extractor_create, void *)                                                       \
    F(int, ncnn_extractor_input, void *, const char *, void *)                                     \
    F(int, ncnn_extractor_extract, void *, const char *, void **)                                  \
    F(void, ncnn_extractor_destroy, void *)                                                        \
    F(void *, ncnn_mat_create_1d, int, void *)                                                     \
    F(void *, ncnn_mat_create_2d, int, int, void *)                                                \
    F(void *, ncnn_mat_create_3d, int, int, int, void *)                                           \
    F(void *, ncnn_mat_create_4d, int, int, int, int, void *)                                      \
    F(int, ncnn_mat_get_dims, void *)                                                              \
    F(int, ncnn_mat_get_w, void *)                                                                 \
    F(int, ncnn_mat_get_h, void *)                                                                 \
    F(int, ncnn_mat_get_d, void *)                                                                 \
    F(int, ncnn_mat_get_c, void *)                                                                 \
    F(size_t, ncnn_mat_get_elemsize, void *)                                                       \
    F(size_t, ncnn_mat_get_cstep, void *)                                                          \
    F(float *, ncnn_mat_get_data, void *)                                                          \
    F(void, ncnn_mat_destroy, void *)

/* From 20260113. An earlier library computes in float16 wherever the CPU can. */
#define IN_SOME_RELEASES(F)                                                                        \
    F(void, ncnn_option_set_use_fp16_packed, void *, int)                                          \
    F(void, ncnn_option_set_use_fp16_storage, void *, int)                                         \
    F(void, ncnn_option_set_use_fp16_arithmetic, void *, int)

FUNCTIONS(DECLARE)
IN_SOME_RELEASES(DECLARE)

typedef struct {
    void *net;
} predictor;

static const char *bind(void *library) {
    FUNCTIONS(REQUIRE)
    IN_SOME_RELEASES(FIND)
    return NULL;
}

static bool load(harness_call *call, void *handle, const char *path,
                 const harness_options *options) {
    void *net = ((predictor *)handle)->net = ncnn_net_create(), *settings = ncnn_option_create();
    ncnn_option_set_num_threads(settings, options->threads);
    if (ncnn_option_set_use_fp16_storage && !strcmp(options->place, "cpu")) {
        ncnn_option_set_use_fp16_packed(settings, 0);
        ncnn_option_set_use_fp16_storage(settings, 0);
        ncnn_option_set_use_fp16_arithmetic(settings, 0);
    }
    ncnn_net_set_option(net, settings);
    ncnn_option_destroy(settings);
    harness_ran_on(call, options->place);

    char weights[4096];
    const char *suffix = strrchr(path, '.');
    snprintf(weights, sizeof weights, "%.*s.bin", (int)(suffix ? suffix - path : 4090), path);
    return CALL(ncnn_net_load_param, net, path) && CALL(ncnn_net_load_model, net, weights);
}

/* A matrix has no batch axis, so a leading axis of one is left out. */
static bool has_batch(const harness_tensor *x) {
    return x->rank > 1 && x->shape[0] == 1;
}

/* Each channel starts on a boundary of its own, so they are copied one by one. */
static size_t channel_size(void *mat) {
    return (size_t)ncnn_mat_get_w(mat) * ncnn_mat_get_h(mat) * ncnn_mat_get_d(mat);
}

static bool set_input(harness_call *call, void *extractor, const harness_tensor *x) {
    const int64_t *size = x->shape + has_batch(x);
    int rank = x->rank - has_batch(x);
    if (x->dtype != HARNESS_FLOAT32 && x->dtype != HARNESS_INT32)
        return FAIL(call, "input mismatch: ncnn takes '%s' only as float32 or int32", x->name);
    if (rank > 4) return FAIL(call, "input mismatch: '%s' has too many axes for ncnn", x->name);
    void *mat = rank == 4   ? ncnn_mat_create_4d(size[3], size[2], size[1], size[0], NULL)
                : rank == 3 ? ncnn_mat_create_3d(size[2], size[1], size[0], NULL)
                : rank == 2 ? ncnn_mat_create_2d(size[1], size[0], NULL)
                            : ncnn_mat_create_1d(rank ? size[0] : 1, NULL);
    float *data = ncnn_mat_get_data(mat);
    size_t count = channel_size(mat), step = ncnn_mat_get_cstep(mat);
    for (int c = 0; data && c < ncnn_mat_get_c(mat); c++)
        memcpy(data + c * step, (const float *)x->data + c * count, count * sizeof *data);
    bool ok =
        data ? CALL(ncnn_extractor_input, extractor, x->name, mat) : FAIL(call, "out of memory");
    ncnn_mat_destroy(mat);
    return ok;
}

static bool give_output(harness_call *call, void *mat, bool batched) {
    if (ncnn_mat_get_elemsize(mat) != sizeof(float)) return FAIL(call, "an output is not float32");
    harness_tensor y = {.dtype = HARNESS_FLOAT32, .rank = batched, .shape = {1}};
    int rank = ncnn_mat_get_dims(mat), channels = ncnn_mat_get_c(mat);
    if (rank > 2) y.shape[y.rank++] = channels;
    if (rank > 3) y.shape[y.rank++] = ncnn_mat_get_d(mat);
    if (rank > 1) y.shape[y.rank++] = ncnn_mat_get_h(mat);
    y.shape[y.rank++] = ncnn_mat_get_w(mat);

    const float *data = y.data = ncnn_mat_get_data(mat);
    size_t count = channel_size(mat), step = ncnn_mat_get_cstep(mat);
    float *dense = NULL;
    if (channels > 1 && step != count) {
        if (!(y.data = dense = malloc(harness_bytes(&y)))) return FAIL(call, "out of memory");
        for (int c = 0; c < channels; c++)
            memcpy(dense + c * count, data + c * step, count * sizeof *data);
    }
    harness_output(call, &y);
    free(dense);
    return true;
}

/* Threads share a net, and each inference has an extractor of its own. */
static void run(harness_call *call, void *handle, const harness_tensor *inputs, int count) {
    void *net = ((predictor *)handle)->net, *extractor = ncnn_extractor_create(net);
    bool ok = true, batched = false;
    for (int i = 0; ok && i < count; i++) {
        ok = set_input(call, extractor, &inputs[i]);
        batched |= has_batch(&inputs[i]);
    }
    for (int i = 0; ok && i < ncnn_net_get_output_count(net); i++) {
        void *mat = NULL;
        ok = CALL(ncnn_extractor_extract, extractor, ncnn_net_get_output_name(net, i), &mat) &&
             give_output(call, mat, batched);
        if (mat) ncnn_mat_destroy(mat);
    }
    ncnn_extractor_destroy(extractor);
}

static void unload(void *handle) {
    ncnn_net_destroy(((predictor *)handle)->net);
}

const back_end ncnn = {"ncnn", bind, sizeof(predictor), load, run, unload};
