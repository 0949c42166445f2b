#include "loaded.h"

#include <dirent.h>
#include <limits.h>
#include <sys/stat.h>

#include "detach.h"

enum { BUCKETS = 1024, MOST_FILES = 20000, LARGEST_TRACE = 1 << 20 };

typedef struct File {
    struct File *next;
    uint64_t stamp;
    bool reported;
    char path[];
} File;

static File *buckets[BUCKETS];
static int file_count, unsent;
static bool mappings_read;
static int64_t began;
static char **own_folders; /* the plan's, with links resolved */

static int64_t changed_at(const struct stat *status) {
    return status->st_ctim.tv_sec * SECOND + status->st_ctim.tv_nsec;
}

/* No program can set a file's ctime. */
static uint64_t stamp_of(const struct stat *status) {
    return ((uint64_t)changed_at(status) * 31 + (uint64_t)status->st_size) * 31 + status->st_ino;
}

static bool is_newer_than_the_case(const struct stat *status) {
    struct timespec time; /* a board with no clock finds all its files in the future */
    clock_gettime(CLOCK_REALTIME, &time);
    return changed_at(status) >= began && status->st_ctim.tv_sec <= time.tv_sec;
}

static bool lies_in(const char *path, const char *folder) {
    return folder && !strncmp(path, folder, strlen(folder)) && path[strlen(folder)] == '/';
}

static bool is_of_interest(const char *path) {
    char real[PATH_MAX];
    if (*path != '/' || !realpath(path, real)) return false;
    for (int i = 0; i < plan.own_folders.count; i++)
        if (lies_in(real, own_folders[i])) return false;
    /* The last is Android's properties, which every process maps. */
    return !lies_in(real, "/proc") && !lies_in(real, "/sys") &&
           !lies_in(real, "/dev/__properties__");
}

static void add_to_event(const char *event, const char *path) {
    if (!unsent++) event_begin(event), event_json(",\"paths\":[");
    else event_json(",");
    event_path(path);
}

static void send_event(void) {
    if (unsent) event_json("]"), event_end();
    unsent = 0;
}

/* A file that is newer than the case is the worker's own scratch, if it does not last. A module is
 * never that: it was edited, perhaps after it was read. */
static void note(const char *path, bool module) {
    uint32_t hash = 0;
    for (const char *at = path; *at; at++) hash = hash * 31 + (unsigned char)*at;
    File **bucket = &buckets[hash % BUCKETS];
    for (const File *each = *bucket; each; each = each->next)
        if (!strcmp(each->path, path)) return;
    struct stat status;
    if (file_count == MOST_FILES || stat(path, &status) || !S_ISREG(status.st_mode)) return;
    if (!is_of_interest(path)) return;
    bool newer = is_newer_than_the_case(&status);
    File *file = allocate(1, sizeof(File) + strlen(path));
    *file = (File){*bucket, newer && module ? 0 : stamp_of(&status), !newer || module};
    strcpy(file->path, path);
    *bucket = file, file_count++;
    if (file->reported) add_to_event("loaded", path);
}

static bool each_line(const char *path, void (*take)(const char *line)) {
    static char *line;
    static size_t room;
    FILE *file = fopen(path, "re");
    if (!file) return false;
    bool any = false;
    for (ssize_t length; (length = getline(&line, &room, file)) > 0; any = true)
        if (line[length - 1] == '\n') line[length - 1] = 0, take(line);
    fclose(file);
    return any;
}

/* A file that is mapped for writing is the worker's output, not its input. */
static void take_mapping(const char *line) {
    const char *modes = strchr(line, ' '), *path = strchr(line, '/');
    if (modes && path && !(modes[2] == 'w' && modes[4] == 's')) note(path, false);
}

static void take_trace(const char *line) {
    static const char *const labels[] = {"module: ", "read: ", "calling init: ", "program: "};
    for (int i = 0; i < COUNT(labels); i++) {
        const char *label = strstr(line, labels[i]);
        if (label) return note(label + strlen(labels[i]), !i);
    }
}

static void read_mappings(pid_t pid) {
    char path[32];
    sprintf(path, "/proc/%d/maps", pid);
    mappings_read |= each_line(path, take_mapping);
}

/* Each is named for the process that appends to it. */
static void read_traces(void) {
    DIR *folder = opendir(TRACES);
    if (!folder) return;
    for (struct dirent *entry; (entry = readdir(folder));) {
        const char *number = strrchr(entry->d_name, '.');
        if (!number || !atoi(number + 1)) continue;
        char path[sizeof TRACES + sizeof entry->d_name], process[32];
        sprintf(path, TRACES "/%s", entry->d_name);
        sprintf(process, "/proc/%d", atoi(number + 1));
        bool finished = access(process, F_OK);
        each_line(path, take_trace);
        struct stat status;
        if (finished) unlink(path);
        else if (!stat(path, &status) && status.st_size > LARGEST_TRACE) truncate(path, 0);
    }
    closedir(folder);
}

/* As a shell finds it. A word that is no file is passed over. */
static void note_program(const char *word) {
    if (strchr(word, '/')) return note(word, false);
    const char *search = worker_variable("PATH");
    for (const char *at = search ? search : ""; *at; at += *at == ':') {
        char path[PATH_MAX];
        int length = (int)strcspn(at, ":");
        snprintf(path, sizeof path, "%.*s/%s", length, at, word);
        if (!access(path, X_OK)) return note(path, false);
        at += length;
    }
}

void loaded_begin(void) {
    struct stat status;
    if (mkdir(TRACES, 0755) || stat(PID_FILE, &status)) die("make a folder");
    began = changed_at(&status);
    own_folders = allocate((size_t)plan.own_folders.count, sizeof *own_folders);
    for (int i = 0; i < plan.own_folders.count; i++)
        own_folders[i] = realpath(plan.own_folders.at[i], NULL);
    for (int i = 0; i < plan.programs.count; i++) note_program(plan.programs.at[i]);
    send_event();
}

void loaded_look(const Worker *worker) {
    read_traces();
    if (worker->child) read_mappings(worker->pid);
    EACH_RELATIVE(each, worker) if (each->pid != worker->pid) read_mappings(each->pid);
    send_event();
}

static bool guard_seen;

static void look_for_guard(const char *line) { guard_seen |= !!strstr(line, "/" TRACES "/guard"); }

bool loaded_guard(pid_t pid) {
    char path[32];
    sprintf(path, "/proc/%d/maps", pid);
    guard_seen = false;
    each_line(path, look_for_guard);
    return guard_seen;
}

static bool is_unchanged(const File *file) {
    struct stat status;
    return !stat(file->path, &status) && stamp_of(&status) == file->stamp;
}

#define EACH_FILE(f) for (int i = 0; i < BUCKETS; i++) for (File *f = buckets[i]; f; f = f->next)

void loaded_end(void) {
    read_traces();
    EACH_FILE(file) if (!file->reported && is_unchanged(file)) add_to_event("loaded", file->path);
    send_event();
    EACH_FILE(file) if (file->reported && !is_unchanged(file)) add_to_event("changed", file->path);
    send_event();
    if (file_count == MOST_FILES || (!mappings_read && greetings))
        event_begin("blind"), event_end();
}
