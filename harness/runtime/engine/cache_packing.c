/* A cache for another device: the ordinary loader runs with that device's layout, and what the
 * operators pack goes to the file piece by piece. */
#include "engine_pack.h"
#include "load.h"

#include <inttypes.h>
#include <string.h>

#define MEBIBYTE (UINT64_C(1) << 20)
/* The program, its stack, and what the allocator keeps for itself. */
#define PROCESS_BYTES (2 * MEBIBYTE)
/* A tensor is read once for each of its pieces. */
#define MAX_PIECES 64
/* The survey goes on through smaller allocations, so that its refusal has the final figure. */
#define LARGE_ALLOCATION (2 * MEBIBYTE)

/* What kernels/select.c chooses on each device, best first. A test holds the two together. */
static const struct {
    const char *abi, *features[3], *isa;
    size_t lanes, bytes_per_word;
    int byte_origin;
} LAYOUTS[] = {
    {"x86_64", {"avx512f", "avx512bw", "avx512_vnni"}, "avx512_vnni", 16, 4, 0},
    {"x86_64", {"avx512f", "avx512bw"}, "avx512", 16, 4, 0},
    {"x86_64", {"avx2"}, "avx2", 8, 2, 0},
    {"x86_64", {NULL}, "portable", 4, 4, 0},
    {"arm64-v8a", {"asimddp"}, "neon_dot", 4, 4, 128},
    {"arm64-v8a", {NULL}, "neon", 4, 4, 128},
    {"armeabi-v7a", {"neon"}, "neon", 4, 4, 128},
    {"armeabi-v7a", {"vfpv3"}, "portable", 4, 4, 0},
    {"armeabi-v7a", {NULL}, "neon", 4, 4, 128}, /* every phone has it, and nearly every board */
    {"loongarch64", {NULL}, "portable", 4, 4, 0},
    {"riscv64", {NULL}, "portable", 4, 4, 0},
};

typedef struct {
    const char *model_path, *cache_path;
    const engine_target *target;
    kernels layout; /* enough to pack by, and nothing to run */
    model *model;
    packing packing;
    cache_writer writer;
} job;

static kernels layout_of(scope *s, const engine_target *target) {
    for (size_t i = 0; i < COUNT_OF(LAYOUTS); i++) {
        bool suits = !strcmp(LAYOUTS[i].abi, target->abi);
        for (size_t k = 0; k < COUNT_OF(LAYOUTS[i].features) && LAYOUTS[i].features[k]; k++)
            suits &= word_index(target->features, LAYOUTS[i].features[k]) >= 0;
        if (suits)
            return (kernels){.name = LAYOUTS[i].isa,
                             .lanes = LAYOUTS[i].lanes,
                             .bytes_per_word = LAYOUTS[i].bytes_per_word,
                             .byte_origin = LAYOUTS[i].byte_origin,
                             .crc32 = kernels_select(NULL)->crc32};
    }
    scope_fail(s, ENGINE_INVALID_ARGUMENT, "runtime %s has no kernels for the ABI '%s'",
               engine_version(), target->abi);
}

static void load(scope *s, job *j) {
    if (j->model) model_release(j->model);
    j->model = NULL;
    engine_error error;
    source from = {.path = j->model_path, .descriptor = -1};
    engine_status status = model_pack(from, &j->layout, &j->packing, &j->model, &error);
    if (status != ENGINE_OK) scope_fail(s, status, "%s", error.message);
}

/* How much of the limit is left for a piece, by what the survey has found so far. */
static uint64_t piece_size(scope *s, const model *m, const packing *survey, uint64_t loaded) {
    if (!survey->max_memory) return UINT64_MAX;
    uint64_t scales = 0, largest = survey->largest_in_pieces;
    for (const constant *c = m->constants; c < m->constants + m->constant_count; c++) {
        uint64_t count = c->quantised_bytes ? c->is.shape.dims[c->scale_axis] : 0;
        scales = MAX(scales, count * sizeof(float));
        largest = MAX(largest, c->size);
    }
    uint64_t counted = loaded + scales + survey->entry_count * sizeof(cache_record);
    uint64_t fixed = PROCESS_BYTES + counted + counted / 4; /* the allocator rounds sizes up */
    uint64_t piece = MAX(survey->piece.size, largest / MAX_PIECES + CACHE_LINE);
    uint64_t least = DIVIDE_UP(fixed + piece, MEBIBYTE);
    if (survey->max_memory < least * MEBIBYTE)
        scope_fail(s, ENGINE_INVALID_ARGUMENT,
                   "a memory limit of %" PRIu64 " bytes is too little to build this model's cache: "
                   "allow at least %" PRIu64 " MiB",
                   survey->max_memory, least);
    return (survey->max_memory - fixed) / CACHE_LINE * CACHE_LINE;
}

static void expect(loader *l, uint64_t bytes) {
    if (!l->packing->writer && bytes > LARGE_ALLOCATION)
        piece_size(l->scope, l->model, l->packing, loader_bytes(l) + bytes);
}

static void pack(scope *s, void *argument) {
    job *j = argument;
    j->layout = layout_of(s, j->target);
    load(s, j);
    uint64_t surveyed = j->model->hash;
    j->packing.piece_size = piece_size(s, j->model, &j->packing, j->packing.loader_bytes);

    identity id;
    identity_start(&id, j->model);
    identity_set(&id, FIELD_ABI, j->target->abi);
    identity_set(&id, FIELD_SOC, j->target->soc);
    cache_writer_open(s, &j->writer, j->cache_path, &j->layout, &id, j->packing.entry_count);
    j->packing.writer = &j->writer;
    load(s, j);
    if (j->model->hash != surveyed)
        scope_fail(s, ENGINE_MODEL_CORRUPT, "the model file changed while it was being read");
    cache_writer_commit(s, &j->writer);
}

engine_status engine_pack_cache(const char *model_path, const char *cache_path,
                                const engine_target *target, uint64_t max_memory,
                                engine_error *error) {
    if (!model_path || !cache_path || !target || !target->abi || !target->soc)
        return error_set(error, ENGINE_INVALID_ARGUMENT,
                         "invalid argument: a path, the ABI or the SoC is NULL");
    job j = {.model_path = model_path,
             .cache_path = cache_path,
             .target = target,
             .packing = {.expect = expect, .max_memory = max_memory}};
    engine_status status = scope_run(pack, &j, error);
    cache_writer_close(&j.writer);
    room_free(&j.packing.piece);
    if (j.model) model_release(j.model);
    return status;
}
