#include "aside.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define MARK ".writing-"
#define MAX_NAMES 100

/* A writer keeps its file locked, so one that can be locked has lost its writer. */
static void sweep(const char *folder, const char *base) {
    DIR *listing = opendir(folder);
    if (!listing) return;
    size_t length = strlen(base);
    for (const struct dirent *e; (e = readdir(listing));) {
        if (strncmp(e->d_name, base, length)) continue;
        int end = 0;
        sscanf(e->d_name + length, MARK "%*[0-9]-%*[0-9]%n", &end);
        if (!end || e->d_name[length + end]) continue;
        int left = openat(dirfd(listing), e->d_name, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
        if (left < 0) continue;
        if (!flock(left, LOCK_EX | LOCK_NB)) unlinkat(dirfd(listing), e->d_name, 0);
        close(left);
    }
    closedir(listing);
}

static bool create(aside *a, const char *name) {
    int created = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (created < 0) return false;
    struct stat status;
    bool swept = flock(created, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;
    if (swept || (!fstat(created, &status) && !status.st_nlink)) {
        close(created);
        errno = EEXIST; /* another writer came upon it before it was locked: try the next name */
        return false;
    }
    a->descriptor = created;
    return true;
}

static bool link_to(aside *a, const char *name) {
    char own[32];
    snprintf(own, sizeof own, "/proc/self/fd/%d", a->descriptor);
    return !linkat(AT_FDCWD, own, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
}

static bool take_name(aside *a, bool (*take)(aside *, const char *)) {
    static atomic_uint serial;
    for (int tries = 0; tries < MAX_NAMES; tries++) {
        int length = snprintf(a->name, sizeof a->name, "%s" MARK "%d-%u", a->path, (int)getpid(),
                              atomic_fetch_add(&serial, 1));
        errno = ENAMETOOLONG;
        if (length < (int)sizeof a->name && take(a, a->name)) return true;
        if (errno != EEXIST) break;
    }
    *a->name = 0;
    return false;
}

bool aside_open(aside *a, const char *path) {
    const char *slash = strrchr(path, '/');
    char folder[PATH_MAX] = ".";
    if (slash) snprintf(folder, sizeof folder, "%.*s", (int)(slash + 1 - path), path);
    sweep(folder, slash ? slash + 1 : path);

    *a = (aside){.path = path, .descriptor = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666)};
    if (a->descriptor < 0) return take_name(a, create);
    flock(a->descriptor, LOCK_EX | LOCK_NB); /* where there are no locks, nothing is swept */
    return true;
}

bool aside_write(aside *a, uint64_t offset, const void *bytes, size_t size) {
    struct rlimit limit;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur != RLIM_INFINITY &&
        offset + size > limit.rlim_cur) {
        errno = EFBIG; /* the write itself would end the process with SIGXFSZ */
        return false;
    }
    for (size_t done = 0; done < size;) {
        ssize_t put = pwrite(a->descriptor, (const char *)bytes + done, size - done, offset + done);
        if (put < 0 && errno != EINTR) return false;
        if (put > 0) done += put;
    }
    return true;
}

/* For where a file cannot be linked: Android forbids it, and a container may have no /proc. */
static bool copy_to_name(aside *a) {
    int nameless = a->descriptor;
    if (!take_name(a, create)) return false;
    ssize_t copied;
    while ((copied = sendfile(a->descriptor, nameless, NULL, 1 << 30)) > 0) continue;
    int reason = errno;
    close(nameless);
    errno = reason;
    return copied == 0;
}

bool aside_commit(aside *a) {
    /* With nothing to replace, it need never have a temporary name. */
    if (!*a->name && link_to(a, a->path)) return true;
    if (!*a->name && !take_name(a, link_to) && !copy_to_name(a)) return false;
    if (rename(a->name, a->path)) return false;
    *a->name = 0;
    return true;
}

void aside_close(aside *a) {
    if (*a->name) unlink(a->name);
    if (a->path && a->descriptor >= 0) close(a->descriptor);
    a->path = NULL;
}
