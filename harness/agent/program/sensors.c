#include "sensors.h"

#include <dirent.h>
#include <ftw.h>
#include <glob.h>

bool read_text(const char *path, char *text, size_t size) {
    int file = open(path, O_RDONLY);
    ssize_t got = file < 0 ? 0 : read(file, text, size - 1);
    if (file >= 0) close(file);
    text[most(got, 0)] = 0;
    return got > 0;
}

int64_t number_after(const char *text, const char *label, int64_t unit) {
    const char *at = strstr(text, label);
    return at ? strtoll(at + strlen(label), NULL, 10) * unit : UNKNOWN;
}

static int64_t count_descriptors(pid_t pid) {
    char path[32];
    sprintf(path, "/proc/%d/fd", pid);
    DIR *folder = opendir(path);
    if (!folder) return UNKNOWN;
    int64_t count = 0;
    for (struct dirent *entry; (entry = readdir(folder));) count += entry->d_name[0] != '.';
    closedir(folder);
    return count ? count : UNKNOWN; /* none: it has died */
}

Usage sense_usage(pid_t pid) {
    char path[32], status[4096];
    sprintf(path, "/proc/%d/status", pid);
    read_text(path, status, sizeof status);
    int64_t resident = number_after(status, "VmRSS:", 1024);
    return (Usage){
        .resident = resident + most(number_after(status, "VmSwap:", 1024), 0),
        .peak_resident = number_after(status, "VmHWM:", 1024),
        .mapped = number_after(status, "VmSize:", 1024),
        .descriptors = count_descriptors(pid),
        .threads = resident == UNKNOWN ? UNKNOWN : number_after(status, "Threads:", 1),
    };
}

int64_t sense_processor_time(pid_t pid) {
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time)) return UNKNOWN;
    return time.tv_sec * SECOND + time.tv_nsec;
}

bool sense_ready_to_run(pid_t pid) {
    char path[64], text[128];
    sprintf(path, "/proc/%d/task", pid);
    DIR *folder = opendir(path);
    if (!folder) return false;
    bool ready = false;
    for (struct dirent *entry; !ready && (entry = readdir(folder));) {
        sprintf(path, "/proc/%d/task/%d/stat", pid, atoi(entry->d_name));
        ready = read_text(path, text, sizeof text) && strstr(text, ") R ");
    }
    closedir(folder);
    return ready;
}

static int64_t files_left;

static int count_file(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)path, (void)status, (void)kind;
    return place->level && !--files_left;
}

int64_t sense_files(const char *folder, int64_t most_counted) {
    files_left = most_counted;
    return nftw(folder, count_file, 16, FTW_PHYS) < 0 ? UNKNOWN : most_counted - files_left;
}

int64_t sense_available_memory(void) {
    char text[1024];
    read_text("/proc/meminfo", text, sizeof text);
    return number_after(text, "MemAvailable:", 1024);
}

/* A phone may have a hundred zones, some on a slow bus, so each gauge is read once a second. */
typedef struct {
    const char *pattern;
    int64_t ceiling; /* zones that are switched off report nonsense */
    glob_t files;
    int64_t read_at, value;
} Gauge;

static int64_t highest(Gauge *gauge) {
    if (!gauge->read_at) glob(gauge->pattern, 0, NULL, &gauge->files);
    else if (now() - gauge->read_at < SECOND) return gauge->value;
    gauge->read_at = now();
    gauge->value = UNKNOWN;
    for (size_t i = 0; i < gauge->files.gl_pathc; i++) {
        char text[32];
        read_text(gauge->files.gl_pathv[i], text, sizeof text);
        int64_t value = atoll(text);
        if (value > 0 && value < gauge->ceiling) gauge->value = most(gauge->value, value);
    }
    return gauge->value;
}

int64_t sense_millicelsius(void) {
    static Gauge gauge = {.pattern = "/sys/class/thermal/thermal_zone*/temp", .ceiling = 150000};
    return highest(&gauge);
}

int64_t sense_kilohertz(void) {
    static Gauge gauge = {.pattern = "/sys/devices/system/cpu/cpufreq/policy*/scaling_cur_freq",
                          .ceiling = NEVER};
    return highest(&gauge);
}
