/* Files in the temporary and the working folder. */
#include "planted.h"

#include <fcntl.h>

static char *in_temporary(char *path, const char *name, long number) {
    return sprintf(path, "%.4000s/%s%ld", getenv("TMPDIR"), name, number), path;
}

static void leave(const char *path) { close(open(path, O_WRONLY | O_CREAT, 0644)); }

void files_load(void) {
    static atomic_long loads;
    char path[4096];
    long number = loads++;
    if (HAS("leaves-temporary-files")) leave(in_temporary(path, "kernel-", number));
    if (HAS("leaves-working-files")) sprintf(path, "kernel-%ld", number), leave(path);
    if (HAS("leaves-folders")) sink = !mkdtemp(strcat(in_temporary(path, "job", 0), "-XXXXXX"));
    if (HAS("one-cache-file")) leave(in_temporary(path, "cache-", 0));
    if (HAS("rotates-cache-files")) leave(in_temporary(path, "cache-", number % 16));
    if (HAS("removes-its-files")) leave(in_temporary(path, "kernel-", number)), unlink(path);
}

void files_run(void) {
    static atomic_long calls;
    char path[4096];
    long number = ++calls;
    if (HAS("leaves-a-dump-now-and-then") && number % 500 == 0)
        leave(in_temporary(path, "dump-", number));
}
