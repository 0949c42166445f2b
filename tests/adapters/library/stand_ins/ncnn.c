/* A stand-in for ncnn's C library: whatever the model, out0 = 2 in0 + 1. Like the real one, it pads
 * each channel to 16 bytes, and rounds to float16 unless it is told not to. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int dims, w, h, d, c;
    size_t cstep;
    float data[];
} mat;

typedef struct {
    int threads, in_float32;
    mat *y;
} state; /* of options, of a net and of an extractor alike */

static mat *create(int dims, int w, int h, int d, int c) {
    size_t cstep = dims > 2 ? (w * h * d + 3) / 4 * 4 : w * h;
    mat *m = calloc(1, sizeof *m + 4 * cstep * c);
    *m = (mat){dims, w, h, d, c, cstep};
    return m;
}

mat *ncnn_mat_create_1d(int w) { return create(1, w, 1, 1, 1); }
mat *ncnn_mat_create_2d(int w, int h) { return create(2, w, h, 1, 1); }
mat *ncnn_mat_create_3d(int w, int h, int c) { return create(3, w, h, 1, c); }
mat *ncnn_mat_create_4d(int w, int h, int d, int c) { return create(4, w, h, d, c); }
int ncnn_mat_get_dims(mat *m) { return m->dims; }
int ncnn_mat_get_w(mat *m) { return m->w; }
int ncnn_mat_get_h(mat *m) { return m->h; }
int ncnn_mat_get_d(mat *m) { return m->d; }
int ncnn_mat_get_c(mat *m) { return m->c; }
size_t ncnn_mat_get_elemsize(void) { return 4; }
size_t ncnn_mat_get_cstep(mat *m) { return m->cstep; }
void *ncnn_mat_get_data(mat *m) { return m->data; }
void ncnn_mat_destroy(mat *m) { free(m); }

state *ncnn_option_create(void) { return calloc(1, sizeof(state)); }
void ncnn_option_set_num_threads(state *options, int threads) { options->threads = threads; }
void ncnn_option_destroy(state *options) { free(options); }
#ifndef WITHOUT_SWITCHES
void ncnn_option_set_use_fp16_packed(void) {}
void ncnn_option_set_use_fp16_arithmetic(void) {}
void ncnn_option_set_use_fp16_storage(state *options, int use) { options->in_float32 = !use; }
#endif

static int cannot_read(const char *path, const char *suffix) {
    FILE *file = fopen(path, "r");
    return !file || fclose(file) || strcmp(strrchr(path, '.'), suffix);
}

state *ncnn_net_create(void) { return ncnn_option_create(); }
void ncnn_net_set_option(state *net, state *options) { *net = *options; }
int ncnn_net_load_param(state *net, char *path) {
    return !net->threads || cannot_read(path, ".param");
}
int ncnn_net_load_model(state *net, char *path) {
    return !net->threads || cannot_read(path, ".bin");
}
void ncnn_net_destroy(state *net) { free(net); }
#ifndef TOO_OLD
int ncnn_net_get_output_count(void) { return 1; }
const char *ncnn_net_get_output_name(void) { return "out0"; }
#endif

state *ncnn_extractor_create(state *net) { return memcpy(ncnn_option_create(), net, sizeof *net); }
void ncnn_extractor_destroy(state *extractor) { free(extractor); }

int ncnn_extractor_input(state *extractor, const char *name, mat *x) {
    mat *y = extractor->y = create(x->dims, x->w, x->h, x->d, x->c);
    for (size_t c = 0; c < (size_t)x->c; c++)
        for (size_t i = c * x->cstep; i < c * x->cstep + x->w * x->h * x->d; i++) {
            union {
                float value;
                uint32_t bits;
            } it = {2 * x->data[i] + 1};
            if (!extractor->in_float32) it.bits = (it.bits + 0x1000) & ~0x1fffu;
            y->data[i] = it.value;
        }
    return strcmp(name, "in0");
}

int ncnn_extractor_extract(state *extractor, const char *name, mat **y) {
    *y = extractor->y;
    return strcmp(name, "out0");
}
