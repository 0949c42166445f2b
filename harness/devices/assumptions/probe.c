/* The device's side of `harness doctor`. Its first argument says what to do. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Prints the clock that times are taken by, and its resolution, in nanoseconds. */
static int read_clock(void) {
    struct timespec now, step;
    if (clock_gettime(CLOCK_MONOTONIC, &now) || clock_getres(CLOCK_MONOTONIC, &step)) return 1;
    printf("%lld %ld\n", now.tv_sec * 1000000000LL + now.tv_nsec, (long)step.tv_nsec);
    return 0;
}

/* Answers once the file is there, and gives up after a minute. */
static int await(const char *file) {
    setsid(); /* as the agent does */
    for (int turn = 0; turn < 3000; turn++, usleep(20000))
        if (!access(file, F_OK)) return puts("alive") < 0;
    return 1;
}

/* Prints whether a child's last words and the signal that killed it both arrive. */
static int crash(void) {
    int ends[2], status;
    char words[8] = "";
    if (pipe(ends)) return 1;
    pid_t child = fork();
    if (!child) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        if (write(ends[1], "dying", 5) == 5) raise(SIGSEGV);
        _exit(1);
    }
    close(ends[1]);
    if (child < 0 || waitpid(child, &status, 0) != child || read(ends[0], words, 7) < 0) return 1;
    return printf("%s of %d\n", words, WIFSIGNALED(status) ? WTERMSIG(status) : 0) < 0;
}

int main(int count, char **words) {
    if (count == 2 && !strcmp(words[1], "clock")) return read_clock();
    if (count == 2 && !strcmp(words[1], "crash")) return crash();
    if (count == 3 && !strcmp(words[1], "await")) return await(words[2]);
    return 2;
}
