#include "places.h"
#include "opencl/opencl.h"
#include "ops/ops.h"

#include <stdio.h>
#include <string.h>

/* These only ask for their input at their own place, which the planner gives every node. */
static bool is_move(const node *n) {
    return word_index("IoCopy Layout", n->op_name) >= 0;
}

static place requested(loader *l) {
    const char *name = attribute_text(l, is_move(l->node) ? "to" : "place", "cpu");
    for (place where = 0; where < PLACE_COUNT; where++)
        if (!strcmp(name, place_name(where))) return where;
    loader_lacks(l, "the place '%s'", name);
}

void places_read(loader *l) {
    model *m = l->model;
    for (l->node = m->nodes; l->node < m->nodes + m->node_count; l->node++)
        m->placed |= (l->node->place = requested(l)) != PLACE_CPU;
    l->node = NULL;
    if (m->placed) opencl_open(l);
}

static void report(model *m) {
    uint32_t counts[PLACE_COUNT] = {0};
    for (const node *n = m->nodes; n < m->nodes + m->node_count; n++)
        counts[n->place] += !is_move(n);
    char text[160] = "";
    for (int i = 1; i <= PLACE_COUNT; i++) {
        place where = i % PLACE_COUNT; /* the CPU comes last */
        if (!counts[where]) continue;
        size_t at = strlen(text);
        if (!at) m->place = where;
        snprintf(text + at, sizeof text - at, at ? ", %u on %s" : "%u operators on %s",
                 counts[where], place_name(where));
    }
    notices_add(&m->notices, "places: %s", text);
}

void places_settle(loader *l) {
    model *m = l->model;
    if (!m->placed) return;
    bool tried[PLACE_COUNT] = {[PLACE_CPU] = true}, works[PLACE_COUNT] = {[PLACE_CPU] = true};
    for (node *n = m->nodes; n < m->nodes + m->node_count; n++)
        for (;; n->place = place_has_images(n->place) ? PLACE_BUFFER : PLACE_CPU) {
            if (!tried[n->place]) works[n->place] = l->device && opencl_build(l, n->place);
            tried[n->place] = true;
            if (works[n->place]) break;
        }
    report(m);
}

const op *places_operator(loader *l) {
    const node *n = l->node;
    return n->place == PLACE_CPU || is_move(n) ? n->op : opencl_operator(l);
}
