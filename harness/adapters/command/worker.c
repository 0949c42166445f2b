/* A worker that starts a command for each inference. adapter.py describes it in the environment.
 * Lanes are processes, so there is one thread here, and scratch files are named by process. */
#define _GNU_SOURCE
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <regex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "harness_worker.h"

enum { MAX_PRINTED = 1 << 20, MAX_ELEMENTS = 1 << 28, NAME_BYTES = 48, LIST_BYTES = 16 << 10 };

typedef struct {
    char *model, threads[16];
    int has_run;
} predictor;

static char printed[MAX_PRINTED + 1]; /* the end of what the command printed */

static int is_text(void) { return !strcmp(getenv("HARNESS_TENSORS"), "text"); }

static int output_paths(void) {
    const char *count = getenv("HARNESS_OUTPUT_PATHS");
    return count ? atoi(count) : 1;
}

/* The name is good until the next call. */
static const char *scratch(const char *role, int index) {
    static char name[NAME_BYTES];
    snprintf(name, sizeof name, "command-%d.%s%d", (int)getpid(), role, index);
    return name;
}

static void list_scratch(char *list, const char *role, int count) {
    *list = 0;
    for (int i = 0; i < count; i++) list += sprintf(list, "%s%s", i ? ":" : "", scratch(role, i));
}

static void list_names(char *names, char *named_inputs, int count) {
    *names = *named_inputs = 0;
    for (int i = 0; i < count; i++) {
        const char *comma = i ? "," : "";
        names += sprintf(names, "%sinput%d", comma, i);
        named_inputs += sprintf(named_inputs, "%sinput%d:%s", comma, i, scratch("input", i));
    }
}

static void list_shapes(char *list, const harness_tensor *inputs, int count) {
    *list = 0;
    for (int i = 0; i < count; i++) {
        if (i) list += sprintf(list, ":");
        for (int axis = 0; axis < inputs[i].rank; axis++)
            list += sprintf(list, "%s%" PRId64, axis ? "," : "", inputs[i].shape[axis]);
    }
}

static int write_input(harness_call *call, const harness_tensor *input, int index) {
    if (is_text() && input->dtype != HARNESS_FLOAT32) {
        harness_fail(call, "input %s is not float32, so it cannot be given as text", input->name);
        return 0;
    }
    FILE *file = fopen(scratch("input", index), "w");
    if (file) {
        size_t bytes = harness_bytes(input);
        const float *values = input->data;
        if (is_text())
            for (size_t i = 0; i < bytes / sizeof *values; i++) fprintf(file, "%.9g\n", values[i]);
        else
            fwrite(values, 1, bytes, file);
        int failed = ferror(file);
        if (!fclose(file) && !failed) return 1;
    }
    harness_fail(call, "cannot write input %d: %s", index, strerror(errno));
    return 0;
}

static void read_printed(int from) {
    size_t used = 0;
    for (ssize_t got; (got = read(from, printed + used, MAX_PRINTED - used)) > 0;) {
        used += (size_t)got;
        if (used == MAX_PRINTED) memmove(printed, printed + used / 2, used / 2), used /= 2;
    }
    for (size_t i = 0; i < used; i++)
        if (!printed[i]) printed[i] = ' ';
    printed[used] = 0;
}

/* The command's wait status, or -1. */
static int run_command(char *const *argv) {
    int ends[2], status;
    if (pipe2(ends, O_CLOEXEC)) return -1;
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* a hung command must not outlive its worker */
        dup2(ends[1], STDOUT_FILENO);
        dup2(ends[1], STDERR_FILENO);
        execvp(argv[0], argv);
        perror(argv[0]);
        _exit(127);
    }
    close(ends[1]);
    read_printed(ends[0]);
    close(ends[0]);
    return child > 0 && waitpid(child, &status, 0) == child ? status : -1;
}

/* The first group of the pattern's next match in *text, which moves past it; or NULL. Free it. */
static char *next_match(const char *pattern, const char **text) {
    regex_t compiled;
    regmatch_t at[2];
    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE)) return NULL;
    int found = !regexec(&compiled, *text, 2, at, 0) && at[1].rm_so >= 0 && at[0].rm_eo > 0;
    regfree(&compiled);
    if (!found) return NULL;
    char *group = strndup(*text + at[1].rm_so, (size_t)(at[1].rm_eo - at[1].rm_so));
    *text += at[0].rm_eo;
    return group;
}

static int give_latency(harness_call *call, const char *pattern) {
    const char *text = printed;
    char *figure = next_match(pattern, &text), *end = figure;
    double nanoseconds = figure ? strtod(figure, &end) * atof(getenv("HARNESS_LATENCY_NS")) : 0;
    int ok = end != figure && nanoseconds >= 0 && nanoseconds < 1e18;
    free(figure);
    if (ok)
        harness_took(call, (int64_t)nanoseconds);
    else
        harness_fail(call, "the command printed no latency that matches %s", pattern);
    return ok;
}

/* Reads the whole numbers of the text as a shape, and gives its elements, or -1 for too many. */
static int64_t read_shape(char *text, harness_tensor *tensor) {
    int64_t count = 1;
    while (*text) {
        if (!isdigit((unsigned char)*text)) {
            text++;
            continue;
        }
        int64_t size = strtoll(text, &text, 10);
        if (tensor->rank == HARNESS_MAX_RANK || size > MAX_ELEMENTS) return -1;
        if ((count *= tensor->shape[tensor->rank++] = size) > MAX_ELEMENTS) return -1;
    }
    return count;
}

static int give_output(harness_call *call, char *shape, int index) {
    harness_tensor tensor = {.dtype = HARNESS_FLOAT32};
    int64_t count = read_shape(shape, &tensor), got = 0;
    /* Room for one more, to notice a file that is too long. */
    float *values = count < 0 ? NULL : malloc((size_t)(count + 1) * sizeof *values);
    FILE *file = values ? fopen(scratch("output", index), "r") : NULL;
    if (file) {
        if (is_text())
            while (got <= count && fscanf(file, "%f", &values[got]) == 1) got++;
        else
            got = (int64_t)fread(values, sizeof *values, (size_t)count + 1, file);
        fclose(file);
    }
    int ok = file && got == count;
    tensor.data = values;
    if (ok)
        harness_output(call, &tensor);
    else
        harness_fail(call, "the command wrote no output %d of the shape %s", index, shape);
    free(values);
    return ok;
}

static int give_outputs(harness_call *call, const char *pattern) {
    const char *text = printed;
    int count = 0, ok = 1;
    for (char *shape; ok && (shape = next_match(pattern, &text)); free(shape))
        ok = give_output(call, shape, count++);
    if (!count) harness_fail(call, "the command printed no shape that matches %s", pattern);
    return ok && count;
}

/* The next line of MODEL.outputs, which layout.py writes; false at its end. */
static int read_layout(FILE *layout, int64_t batch, harness_tensor *tensor) {
    int dtype;
    if (fscanf(layout, "%d %d", &dtype, &tensor->rank) != 2 || tensor->rank > HARNESS_MAX_RANK)
        return 0;
    tensor->dtype = (harness_dtype)dtype;
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (fscanf(layout, "%" SCNd64, &tensor->shape[axis]) != 1) return 0;
        if (tensor->shape[axis] < 0) tensor->shape[axis] = batch;
    }
    return 1;
}

/* For a command that writes all its outputs, end to end, into the first path. */
static int give_joined_outputs(harness_call *call, const char *model, int64_t batch) {
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s.outputs", model);
    FILE *layout = fopen(name, "r"), *file = fopen(scratch("output", 0), "r");
    int ok = layout && file;
    for (harness_tensor tensor = {0}; ok && read_layout(layout, batch, &tensor);) {
        size_t bytes = harness_bytes(&tensor);
        void *data = malloc(bytes + 1);
        ok = data && fread(data, 1, bytes, file) == bytes;
        tensor.data = data;
        if (ok) harness_output(call, &tensor);
        free(data);
    }
    ok = ok && fgetc(file) == EOF;
    if (!ok) harness_fail(call, "the command did not write the outputs that the model declares");
    if (layout) fclose(layout);
    if (file) fclose(file);
    return ok;
}

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

void harness_run(harness_call *call, void *handle, const harness_tensor *inputs, int count) {
    predictor *self = handle;
    static char shapes[LIST_BYTES], input_list[LIST_BYTES], output_list[LIST_BYTES];
    static char names[LIST_BYTES], named_inputs[LIST_BYTES];
    const char *latency = getenv("HARNESS_LATENCY"), *shape = getenv("HARNESS_SHAPE");
    int ok = 1, status = 0;
    list_shapes(shapes, inputs, count);
    list_names(names, named_inputs, count);
    list_scratch(input_list, "input", count);
    list_scratch(output_list, "output", output_paths());
    if (getenv("HARNESS_WRITE_INPUTS"))
        for (int i = 0; ok && i < count; i++) ok = write_input(call, &inputs[i], i);

    if (ok) {
        int64_t started = now();
        status = run_command((char *[]){"sh", "-c", getenv("HARNESS_COMMAND"), "sh",
                                        getenv("HARNESS_DIR"), self->model, self->threads, shapes,
                                        input_list, output_list, names, named_inputs, NULL});
        harness_took(call, now() - started);
        if (status < 0)
            harness_fail(call, "cannot start the command: %s", strerror(errno));
        else if (status)
            harness_fail(call, "the command ended with status %d", WEXITSTATUS(status));
        ok = !status && (!latency || give_latency(call, latency)) &&
             (!shape || give_outputs(call, shape));
        if (ok && getenv("HARNESS_JOINED_OUTPUTS"))
            ok = give_joined_outputs(call, self->model, count ? inputs[0].shape[0] : 1);
        /* The first run's words have any warning in them; the rest would only fill the log. */
        if (!ok || !self->has_run) fputs(printed, stderr);
        self->has_run = 1;
    }

    for (int i = 0; i < count; i++) unlink(scratch("input", i));
    for (int i = 0; i < output_paths(); i++) unlink(scratch("output", i));
    if (status > 0 && WIFSIGNALED(status)) { /* die as it did, so that a crash is seen as one */
        signal(WTERMSIG(status), SIG_DFL);
        raise(WTERMSIG(status));
    }
}

/* Hands the scenario's value of each of the manifest's options to the command's shell. */
static void export_options(const harness_call *call) {
    char name[128], variable[sizeof name + sizeof "HARNESS_OPTION_"];
    const char *rest = getenv("HARNESS_OPTIONS");
    for (int used; rest && sscanf(rest, "%127s%n", name, &used) == 1; rest += used) {
        const char *value = harness_option(call, name);
        snprintf(variable, sizeof variable, "HARNESS_OPTION_%s", name);
        setenv(variable, value ? value : "", 1);
    }
}

void *harness_load(harness_call *call, const char *path, const harness_options *options) {
    predictor *self = calloc(1, sizeof *self);
    if (!self || !(self->model = strdup(path))) {
        free(self);
        harness_fail(call, "out of memory");
        return NULL;
    }
    snprintf(self->threads, sizeof self->threads, "%d", options->threads);
    export_options(call);
    return self;
}

void *harness_clone(harness_call *call, void *source) {
    (void)source;
    harness_fail(call, "a command has no clones");
    return NULL;
}

void harness_unload(harness_call *call, void *handle) {
    (void)call;
    predictor *self = handle;
    free(self->model);
    free(self);
}
