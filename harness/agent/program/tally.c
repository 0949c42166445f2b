#include "tally.h"

#include "events.h"

Tally tally;

void histogram_add(Histogram *histogram, int64_t duration) {
    duration = most(duration, 1);
    int shift = (int)most(63 - __builtin_clzll((uint64_t)duration) - OCTAVE_BITS, 0);
    histogram->buckets[least((shift << OCTAVE_BITS) + (duration >> shift), BUCKETS - 1)]++;
    histogram->min = histogram->count++ ? least(histogram->min, duration) : duration;
    histogram->max = most(histogram->max, duration);
}

/* Replies come in nearly the order of their ends, so only the latest busy spans can still merge. */
void tally_overlap(int64_t started, int64_t took) {
    static struct {
        int64_t from, to;
    } spans[2 * MAX_LANES];
    static int count;
    int64_t from = started, to = started + took;
    int kept = 0;
    for (int i = count == COUNT(spans) ? MAX_LANES : 0; i < count; i++) {
        if (spans[i].to < from || spans[i].from > to) {
            spans[kept++] = spans[i];
        } else {
            tally.covered -= spans[i].to - spans[i].from;
            from = least(from, spans[i].from), to = most(to, spans[i].to);
        }
    }
    spans[kept].from = from, spans[kept].to = to;
    count = kept + 1;
    tally.covered += to - from;
    tally.busy += took;
}

static void report_histogram(const char *key, const Histogram *histogram) {
    if (!histogram->count) return;
    event_json(",\"%s\":{\"min\":%" PRId64 ",\"max\":%" PRId64 ",\"buckets\":[", key,
               histogram->min, histogram->max);
    for (int i = 0, written = 0; i < BUCKETS; i++)
        if (histogram->buckets[i])
            event_json("%s[%d,%" PRIu32 "]", written++ ? "," : "", i, histogram->buckets[i]);
    event_json("]}");
}

void tally_report(void) {
    event_number("inferences", tally.inferences);
    event_number("checked", tally.checked);
    event_number("new_shapes", tally.new_shapes);
    event_number("wrong", tally.wrong);
    event_number("loads", tally.loads);
    event_number("failed_loads", tally.failed_loads);
    event_number("errors", tally.errors);
    event_number("starts", tally.starts);
    event_number("deaths", tally.deaths);
    event_number("unserved", tally.unserved);
    event_number("busy", tally.busy);
    event_number("covered", tally.covered);
    event_json(",\"max_error\":%.9g", tally.max_error);
    report_histogram("latency", &tally.latency);
    report_histogram("load", &tally.load);
    report_histogram("first", &tally.first);
    report_histogram("response", &tally.response);
    memset(&tally, 0, sizeof tally);
}
