#include "cache_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define FORMAT 1
#define SUFFIX ".hcc"
#define PADDED(size) ROUND_UP(size, CACHE_LINE)
#define DAMAGED(s, ...) scope_fail(s, ENGINE_CACHE_MISMATCH, "cache damaged: " __VA_ARGS__)

typedef struct {
    char magic[8];
    uint32_t format, identity_size;
    uint64_t length;
    uint32_t entry_count, identity_checksum, directory_checksum;
    char zeros[24];
    uint32_t checksum;
} header;

_Static_assert(sizeof(header) == 64 && sizeof(cache_record) == 64, "they have no padding");

static const char MAGIC[] = "\x89HCC\r\n\x1a\n";

/* Without O_NONBLOCK, opening a pipe would wait for a writer. */
static int open_to_read(const char *path) {
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* Returns 0 or an errno. */
static int map(cache_file *f, int descriptor) {
    struct stat status;
    if (fstat(descriptor, &status)) return errno;
    if (!S_ISREG(status.st_mode)) return S_ISDIR(status.st_mode) ? EISDIR : ENODEV;
    if (status.st_size == 0) return 0;
    if ((uint64_t)status.st_size >= SIZE_MAX / 2) return ENOMEM;
    void *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED) return errno;
    f->bytes = bytes;
    f->size = status.st_size;
    return 0;
}

bool cache_file_open(scope *s, cache_file *f, const char *path, const kernels *k, identity *id) {
    int descriptor = open_to_read(path);
    int problem = descriptor < 0 ? errno : map(f, descriptor);
    if (descriptor >= 0) close(descriptor);
    if (problem == ENOENT || problem == ENOTDIR) return false;
    if (problem == ENOMEM)
        scope_fail(s, ENGINE_OUT_OF_MEMORY, "out of memory: cannot map the cache");
    if (problem) scope_fail(s, ENGINE_CACHE_MISMATCH, "cache unreadable: %s", strerror(problem));

    const header *h = (const header *)f->bytes;
    if (f->size && memcmp(f->bytes, MAGIC, MIN(f->size, sizeof h->magic)))
        DAMAGED(s, "it lacks the magic bytes");
    if (f->size < sizeof *h) DAMAGED(s, "it has %zu of at least %zu bytes", f->size, sizeof *h);
    if (k->crc32(0, h, offsetof(header, checksum)) != h->checksum)
        DAMAGED(s, "the header fails its checksum");
    if (h->format != FORMAT)
        scope_fail(s, ENGINE_CACHE_MISMATCH,
                   "cache mismatch: format is '%" PRIu32 "' in the cache, but '%d' here", h->format,
                   FORMAT);
    if (f->size != h->length)
        DAMAGED(s, "it has %zu bytes, but its header says %" PRIu64, f->size, h->length);
    if (h->identity_size % CACHE_LINE ||
        h->identity_size + (uint64_t)h->entry_count * sizeof(cache_record) > f->size - sizeof *h)
        DAMAGED(s, "the identity and the directory do not fit");
    if (k->crc32(0, h + 1, h->identity_size) != h->identity_checksum)
        DAMAGED(s, "the identity fails its checksum");
    identity_parse(id, f->bytes + sizeof *h, h->identity_size);
    return true;
}

static bool is_name(const char *name) {
    size_t length = 0;
    while (length < CACHE_NAME_SIZE && name[length] > ' ' && name[length] <= '~') length++;
    return length > 0 && length < CACHE_NAME_SIZE && !name[length];
}

void cache_file_verify(scope *s, cache_file *f, const kernels *k) {
    const header *h = (const header *)f->bytes;
    const cache_record *records = (const void *)(f->bytes + sizeof *h + h->identity_size);
    if (k->crc32(0, records, h->entry_count * sizeof *records) != h->directory_checksum)
        DAMAGED(s, "the directory fails its checksum");
    f->entries = region_alloc(s, &f->memory, h->entry_count, sizeof *f->entries);
    const char *at = (const char *)(records + h->entry_count), *end = f->bytes + f->size;
    for (const cache_record *r = records; r < records + h->entry_count; r++) {
        if (!is_name(r->name)) DAMAGED(s, "an entry has no proper name");
        if (r->size > (uint64_t)(end - at) / CACHE_LINE * CACHE_LINE)
            DAMAGED(s, "entry '%s' runs past the end", r->name);
        if (k->crc32(0, at, PADDED(r->size)) != r->checksum)
            DAMAGED(s, "entry '%s' fails its checksum", r->name);
        f->entries[f->entry_count++] = (cache_entry){r->name, at, r->size};
        at += PADDED(r->size);
    }
    if (at != end) DAMAGED(s, "the entries do not end where the file does");
}

void cache_file_close(cache_file *f) {
    if (f->bytes) munmap((void *)f->bytes, f->size);
    region_free(&f->memory);
}

static _Noreturn void not_written(scope *s, const char *path, const char *reason) {
    scope_fail(s, ENGINE_INVALID_ARGUMENT, "cache not written: %s: %s", reason, path);
}

/* A mistaken path must not cost its owner a file, yet a cache may be damaged past recognition. */
static bool may_replace(const char *path) {
    struct stat status;
    if (stat(path, &status)) return true;
    if (!S_ISREG(status.st_mode)) return false;
    const char *suffix = strrchr(path, '.');
    if (suffix && !strcmp(suffix, SUFFIX)) return true;
    char start[sizeof MAGIC - 1];
    int descriptor = open_to_read(path);
    if (descriptor < 0) return false;
    ssize_t got = read(descriptor, start, sizeof start);
    close(descriptor);
    return got >= 0 && !memcmp(start, MAGIC, got);
}

void cache_writer_open(scope *s, cache_writer *w, const char *path, const kernels *k,
                       const identity *id, size_t entry_count) {
    if (!may_replace(path)) not_written(s, path, "it would replace something that is not a cache");
    char text[IDENTITY_TEXT_SIZE];
    identity_format(id, text);
    header h = {
        .format = FORMAT, .identity_size = PADDED(strlen(text)), .entry_count = entry_count};
    memcpy(h.magic, MAGIC, sizeof h.magic);

    w->kernels = k;
    w->length = w->front_size = sizeof h + h.identity_size + entry_count * sizeof *w->record;
    w->front = region_alloc(s, &w->memory, w->front_size, 1);
    memcpy(w->front, &h, sizeof h);
    memcpy(w->front + sizeof h, text, strlen(text));
    w->record = (cache_record *)(w->front + sizeof h + h.identity_size);
    if (!aside_open(&w->file, path)) not_written(s, path, strerror(errno));
}

static void append(scope *s, cache_writer *w, const void *bytes, size_t count) {
    if (!aside_write(&w->file, w->length, bytes, count))
        not_written(s, w->file.path, strerror(errno));
    w->record->checksum = w->kernels->crc32(w->record->checksum, bytes, count);
    w->length += count;
}

void cache_writer_put(scope *s, cache_writer *w, const char *name, uint64_t size, const void *bytes,
                      size_t count) {
    static const char zeros[CACHE_LINE];
    /* Only a model file that changes between the counting and the writing can cause this. */
    if ((char *)w->record == w->front + w->front_size)
        not_written(s, w->file.path, "there are more entries than were counted");
    append(s, w, bytes, count);
    w->record->size += count;
    if (w->record->size < size) return;
    append(s, w, zeros, PADDED(size) - size);
    snprintf(w->record->name, sizeof w->record->name, "%s", name);
    w->record++;
}

void cache_writer_commit(scope *s, cache_writer *w) {
    header *h = (header *)w->front;
    const char *directory = w->front + sizeof *h + h->identity_size;
    h->length = w->length;
    h->identity_checksum = w->kernels->crc32(0, h + 1, h->identity_size);
    h->directory_checksum = w->kernels->crc32(0, directory, h->entry_count * sizeof *w->record);
    h->checksum = w->kernels->crc32(0, h, offsetof(header, checksum));
    if (!aside_write(&w->file, 0, w->front, w->front_size) || !aside_commit(&w->file))
        not_written(s, w->file.path, strerror(errno));
}

void cache_writer_close(cache_writer *w) {
    aside_close(&w->file);
    region_free(&w->memory);
}
