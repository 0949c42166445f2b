#include "cache.h"
#include "../base/soc.h"

#include <stdio.h>
#include <string.h>

struct cache {
    region *memory; /* the model's */
    const kernels *kernels;
    const char *path;
    bool required, accepted, refused, unsaved;
    identity identity;
    cache_file file;
    size_t next; /* entries are mostly asked for in the order of the file */
    cache_entry *added;
    size_t added_count, added_capacity;
};

static const char *keep(scope *s, cache *c, const char *text) {
    return strcpy(region_alloc(s, c->memory, strlen(text) + 1, 1), text);
}

static void identify(loader *l, identity *id) {
    identity_start(id, l->model);
    identity_set(id, FIELD_DEVICE, l->device);
    identity_set(id, FIELD_DRIVER, l->driver);
    char detected[FIELD_SIZE] = DEFAULT_SOC;
    const char *given = l->options->soc;
    if (!given && !soc_detect(detected, sizeof detected))
        notices_add(&l->model->notices, "soc: not detected, so it is taken to be '%s'", detected);
    identity_set(id, FIELD_SOC, given ? given : detected);
}

/* Weights that are packed for any kernels that this CPU has are better than none. */
static void follow_isa(loader *l, identity *id, const char *recorded) {
    const kernels *best = l->model->kernels, *packed_for = kernels_select(recorded);
    if (l->options->isa || !packed_for) return;
    identity_set(id, FIELD_ISA, recorded);
    if (packed_for->lanes == best->lanes && packed_for->byte_origin == best->byte_origin &&
        packed_for->bytes_per_word == best->bytes_per_word)
        return;
    l->model->kernels = packed_for;
    notices_add(&l->model->notices, "cache: it is for the '%s' kernels, though this CPU has '%s'",
                recorded, best->name);
}

void cache_open(loader *l) {
    if (!l->options->cache) return;
    cache *c = l->model->cache = loader_alloc(l, 1, sizeof *c);
    c->memory = &l->model->memory;
    c->kernels = l->model->kernels;
    c->path = keep(l->scope, c, l->options->cache);
    c->required = l->options->cache_required;
    c->unsaved = true;
    identify(l, &c->identity);
    if (l->cache_refusal) {
        c->refused = true;
        notices_add(&l->model->notices, "%s", l->cache_refusal);
        return;
    }

    identity recorded;
    if (!cache_file_open(l->scope, &c->file, c->path, c->kernels, &recorded)) {
        if (c->required)
            scope_fail(l->scope, ENGINE_CACHE_MISMATCH, "cache mismatch: there is no such file");
        return;
    }
    follow_isa(l, &c->identity, recorded.values[FIELD_ISA]);
    identity_require(l->scope, &recorded, &c->identity);
    cache_file_verify(l->scope, &c->file, c->kernels);
    c->accepted = true;
    c->unsaved = false;
}

void cache_close(cache *c) {
    if (c) cache_file_close(&c->file);
}

bool cache_is_accepted(const cache *c) {
    return c && c->accepted;
}

const void *cache_find(cache *c, const char *name, uint64_t *size) {
    for (size_t tries = c ? c->file.entry_count : 0; tries; tries--) {
        const cache_entry *e = &c->file.entries[c->next++ % c->file.entry_count];
        if (strcmp(e->name, name)) continue;
        *size = e->size;
        return e->bytes;
    }
    return NULL;
}

size_t cache_add(scope *s, cache *c, const char *name) {
    if (!c) return 0;
    if (c->required)
        scope_fail(s, ENGINE_CACHE_MISMATCH, "cache mismatch: it has no usable entry '%s'", name);
    if (c->added_count == c->added_capacity) {
        c->added_capacity = 2 * c->added_capacity + 16;
        cache_entry *larger = region_alloc(s, c->memory, c->added_capacity, sizeof *larger);
        if (c->added) memcpy(larger, c->added, c->added_count * sizeof *larger);
        c->added = larger;
    }
    c->added[c->added_count].name = keep(s, c, name);
    c->refused |= c->accepted;
    c->unsaved = true;
    return c->added_count++;
}

void cache_fill(cache *c, size_t entry, const void *bytes, uint64_t size) {
    if (!c) return;
    c->added[entry].bytes = bytes;
    c->added[entry].size = size;
}

bool cache_is_unsaved(const cache *c) {
    return c && c->unsaved;
}

static bool is_replaced(const cache *c, const cache_entry *old) {
    for (size_t i = 0; i < c->added_count; i++)
        if (!strcmp(c->added[i].name, old->name)) return true;
    return false;
}

typedef struct {
    const cache *cache;
    cache_writer writer;
} saving;

static void save(scope *s, void *argument) {
    const cache *c = ((saving *)argument)->cache;
    cache_writer *w = &((saving *)argument)->writer;
    size_t count = 0;
    cache_entry *all =
        region_alloc(s, &w->memory, c->file.entry_count + c->added_count, sizeof *all);
    for (size_t i = 0; i < c->file.entry_count; i++)
        if (!is_replaced(c, &c->file.entries[i])) all[count++] = c->file.entries[i];
    for (size_t i = 0; i < c->added_count; i++)
        if (c->added[i].bytes) all[count++] = c->added[i];

    cache_writer_open(s, w, c->path, c->kernels, &c->identity, count);
    for (const cache_entry *e = all; e < all + count; e++)
        cache_writer_put(s, w, e->name, e->size, e->bytes, e->size);
    cache_writer_commit(s, w);
}

void cache_save(cache *c, notices *said) {
    if (!cache_is_unsaved(c)) return;
    c->unsaved = false;
    saving job = {.cache = c};
    engine_error error;
    engine_status status = scope_run(save, &job, &error);
    cache_writer_close(&job.writer);
    if (status != ENGINE_OK)
        notices_add(said, "%s%s", status == ENGINE_OUT_OF_MEMORY ? "cache not written: " : "",
                    error.message);
}

const char *cache_state(const cache *c) {
    return !c ? "none" : c->refused ? "rebuilt" : c->accepted ? "used" : "built";
}
