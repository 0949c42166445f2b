#include "plan.h"

Plan plan;

#define FIELD(name) {#name, &plan.name}

static const struct {
    const char *key;
    int64_t *value;
} NUMBERS[] = {
    FIELD(processes),     FIELD(predictor),    FIELD(seed),           FIELD(duration),
    FIELD(tick),          FIELD(patience),     FIELD(first_patience), FIELD(reload_every),
    FIELD(restart_every), FIELD(every_sample), FIELD(resident_lanes), FIELD(arrival_gap),
    FIELD(ramp_steps),    FIELD(memory_cap),   FIELD(memory_percent), FIELD(spare_cpus),
    FIELD(consult),       FIELD(warmup),       FIELD(cache_bytes),    FIELD(guard),
    FIELD(stack),         FIELD(together),     FIELD(disturb),        FIELD(rests),
    FIELD(spare_inputs),  FIELD(spare_count),  FIELD(new_shapes),     FIELD(new_shape_count),
    FIELD(new_shape_percent),
};

static const struct {
    const char *key;
    char **value;
} PATHS[] = {FIELD(inputs), FIELD(goldens), FIELD(faulted_model), FIELD(preload)};

/* These keys repeat, once for each word. */
static const struct {
    const char *key;
    Words *value;
} LISTS[] = {
    FIELD(command), FIELD(environment), FIELD(options),       FIELD(driver_environment),
    FIELD(faults),  FIELD(needs),       FIELD(thread_counts), FIELD(cpus),
    FIELD(secrets), FIELD(programs),    FIELD(own_folders),
};

static void *with_room(void *array, int count, size_t size) {
    if (!(array = realloc(array, (size_t)count * size))) die("hold the plan");
    return array;
}

#define LARGEST (INT64_C(1) << 61) /* so that the sum of a few still fits */

static void require(bool sound) {
    if (!sound) errno = EINVAL, die("understand its plan");
}

static int64_t next_number(char **text, int64_t largest) {
    const char *start = *text;
    int64_t number = strtoll(start, text, 10);
    require(*text != start && number >= 0 && number <= largest);
    return number;
}

static void add_sample(char *text) {
    plan.samples = with_room(plan.samples, ++plan.sample_count, sizeof(Sample));
    Sample *sample = &plan.samples[plan.sample_count - 1];
    sample->input_offset = next_number(&text, LARGEST);
    sample->input_count = (int)next_number(&text, INT32_MAX);
    sample->golden_offset = next_number(&text, LARGEST);
    sample->golden_count = (int)next_number(&text, INT32_MAX);
    sample->shape = (int)next_number(&text, INT32_MAX);
    require(!*text);
}

static void add_lane(char *text) {
    LanePlan *lane = &plan.lanes[plan.lane_count++];
    lane->process = (int)next_number(&text, MAX_LANES);
    lane->first_sample = (int)next_number(&text, INT32_MAX);
    lane->sample_count = (int)next_number(&text, INT32_MAX);
    require(*text == ' ');
    lane->model = strdup(text + 1);
}

static bool set(const char *key, char *value) {
    if (!strcmp(key, "sample")) return add_sample(value), true;
    if (!strcmp(key, "lane") && plan.lane_count < MAX_LANES) return add_lane(value), true;
    for (int i = 0; i < COUNT(NUMBERS); i++)
        if (!strcmp(key, NUMBERS[i].key))
            return *NUMBERS[i].value = next_number(&value, LARGEST), !*value;
    for (int i = 0; i < COUNT(PATHS); i++)
        if (!strcmp(key, PATHS[i].key) && !*PATHS[i].value)
            return *PATHS[i].value = strdup(value), true;
    for (int i = 0; i < COUNT(LISTS); i++) {
        if (strcmp(key, LISTS[i].key)) continue;
        Words *list = LISTS[i].value;
        list->at = with_room(list->at, list->count + 2, sizeof(char *));
        list->at[list->count++] = strdup(value);
        list->at[list->count] = NULL;
        return true;
    }
    return false;
}

/* What the rest of the agent indexes and divides by, without looking again. */
static void require_coherence(void) {
    require(plan.command.count && plan.options.count && plan.thread_counts.count);
    require(plan.inputs && plan.goldens && plan.predictor <= PREDICTOR_SHARED);
    require(plan.memory_percent <= 100 && plan.new_shape_percent <= 100);
    require(plan.spare_count <= INT16_MAX && plan.new_shape_count <= INT32_MAX);
    require(plan.processes && plan.processes <= plan.lane_count);
    for (int i = 0; i < plan.lane_count; i++) {
        const LanePlan *lane = &plan.lanes[i];
        require(lane->process == i % plan.processes);
        require(lane->sample_count && lane->sample_count <= plan.sample_count - lane->first_sample);
    }
}

/* Entries are KEY=VALUE and end with a zero byte, so that a value needs no quoting. */
void plan_read(const char *path) {
    FILE *file = fopen(path, "r");
    if (!file) die("open its plan");
    char *entry = NULL;
    size_t size = 0;
    for (ssize_t length; (length = getdelim(&entry, &size, 0, file)) > 0;) {
        require(!entry[length - 1]); /* or the file was cut short */
        char *value = entry, *key = strsep(&value, "=");
        require(value && set(key, value));
    }
    require_coherence();
    free(entry);
    fclose(file);
}
