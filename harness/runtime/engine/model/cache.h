/* A compiled cache (docs/internals/cache-format.md): named entries, good for one model on one kind
 * of device.
 *
 * A cache file is either refused whole or checked whole, so an entry that is found has passed its
 * checksum and was made for this very model, runtime, SoC, device and driver.
 *
 * A model that is loaded without a cache has NULL for one, which every function here accepts. */
#pragma once

#include "cache_file.h"
#include "loader.h"

typedef struct cache cache;

/* Gives the model its cache, if the options name one. A file that will not do fails the load with
 * ENGINE_CACHE_MISMATCH; the loader then starts afresh, with that as its `cache_refusal`. */
void cache_open(loader *l);
void cache_close(cache *c);

/* Whether there is a file whose entries may be used. */
bool cache_is_accepted(const cache *c);

/* NULL if there is no such entry. The bytes are read-only, start on a cache line, and live as long
 * as the cache. */
const void *cache_find(cache *c, const char *name, uint64_t *size);

/* The load had to make this entry itself, so the file is to be written; a required cache fails the
 * load instead. Returns the entry's index, for cache_fill. */
size_t cache_add(scope *s, cache *c, const char *name);

/* The bytes are not copied, and must live until cache_save has returned. An entry that is never
 * filled is left out. */
void cache_fill(cache *c, size_t entry, const void *bytes, uint64_t size);

/* Whether the file is still to be written. */
bool cache_is_unsaved(const cache *c);

/* Writes the accepted entries and the filled ones, if the file is unsaved. A failure is a notice.
 * One thread at a time may fill and save. */
void cache_save(cache *c, notices *said);

/* "none", "used", "built" or "rebuilt". Final once the load has returned. */
const char *cache_state(const cache *c);
