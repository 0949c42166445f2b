#include "source.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static _Noreturn void fail_with_errno(scope *s, const char *verb) {
    scope_fail(s, errno == ENOMEM ? ENGINE_OUT_OF_MEMORY : ENGINE_MODEL_UNREADABLE,
               "cannot %s the model file: %s", verb, strerror(errno));
}

void source_open(scope *s, source *from) {
    if (!from->path) return;
    /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
    from->descriptor = open(from->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (from->descriptor < 0 && (errno == ENOENT || errno == ENOTDIR))
        scope_fail(s, ENGINE_MODEL_MISSING, "model file not found");
    if (from->descriptor < 0 || fstat(from->descriptor, &from->opened)) fail_with_errno(s, "open");
    if (!S_ISREG(from->opened.st_mode))
        scope_fail(s, ENGINE_MODEL_UNREADABLE, "cannot open the model file: not a regular file");
    from->size = from->opened.st_size;
}

void source_close(source *from) {
    if (from->descriptor >= 0) close(from->descriptor);
    from->descriptor = -1;
}

bool source_has_changed(const source *from) {
    struct stat now;
    if (from->descriptor < 0 || fstat(from->descriptor, &now)) return false;
    return now.st_size != from->opened.st_size ||
           now.st_mtim.tv_sec != from->opened.st_mtim.tv_sec ||
           now.st_mtim.tv_nsec != from->opened.st_mtim.tv_nsec;
}

void source_require(scope *s, const source *from, uint64_t size) {
    if (from->size < size)
        scope_fail(s, ENGINE_MODEL_TRUNCATED,
                   "model file is truncated: it has %" PRIu64 " of %s%" PRIu64 " bytes", from->size,
                   from->expected_size ? "" : "at least ", MAX(size, from->expected_size));
}

void source_read(scope *s, source *from, uint64_t offset, void *to, size_t size) {
    source_require(s, from, offset + size);
    if (!from->path) {
        if (size) memcpy(to, from->bytes + offset, size);
        return;
    }
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(from->descriptor, (char *)to + done, size - done, offset + done);
        if (got < 0 && errno != EINTR) fail_with_errno(s, "read");
        if (got > 0) done += got;
        if (got == 0) { /* it has shrunk since it was opened */
            from->size = offset + done;
            source_require(s, from, offset + size);
        }
    }
}
