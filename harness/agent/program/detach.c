#include "detach.h"

enum { PROOF = 9 };

void detach(void) {
    signal(SIGHUP, SIG_IGN);
    if (getsid(0) == getpid() || setsid() >= 0) return;
    pid_t child = fork(); /* the leader of a process group may not start a session */
    if (child > 0) _exit(0);
    if (child < 0 || setsid() < 0) die("detach itself");
}

void record_self(void) {
    int file = open(PID_FILE, O_WRONLY | O_CREAT | O_EXCL, 0644);
    if (file < 0 && errno == EEXIST) _exit(0);
    if (file < 0 || dup2(file, PROOF) < 0 || dprintf(PROOF, "%d\n", getpid()) < 0)
        die("record itself");
    fcntl(PROOF, F_SETFD, FD_CLOEXEC);
    if (file != PROOF) close(file);
}
