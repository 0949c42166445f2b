/* Writes "new" to a path through aside.c, on a system that lacks something, and may die half way:
 * aside_driver PATH nothing|nameless-files|links finish|die */
#include "aside.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>

static const char *lacking;

int __real_open(const char *path, int flags, int mode);
int __real_linkat(int from_folder, const char *from, int to_folder, const char *to, int flags);

int __wrap_open(const char *path, int flags, int mode) {
    errno = EOPNOTSUPP;
    if ((flags & O_TMPFILE) == O_TMPFILE && !strcmp(lacking, "nameless-files")) return -1;
    return __real_open(path, flags, mode);
}

int __wrap_linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
    errno = EACCES;
    return strcmp(lacking, "links") ? __real_linkat(from_folder, from, to_folder, to, flags) : -1;
}

int main(int argc, char **argv) {
    aside file;
    if (argc != 4) return 2;
    lacking = argv[2];
    if (!aside_open(&file, argv[1]) || !aside_write(&file, 0, "new", 3)) return 1;
    if (!strcmp(argv[3], "die")) raise(SIGKILL);
    bool committed = aside_commit(&file);
    aside_close(&file);
    return !committed;
}
