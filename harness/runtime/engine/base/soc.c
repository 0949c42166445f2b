#include "soc.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#ifndef SOC_ROOT
#define SOC_ROOT ""
#endif

/* In the order of the harness's probe, which names the targets that caches are built for. */
static const struct {
    const char *path, *key; /* without a key, the last string of the file */
} SOURCES[] = {
    {SOC_ROOT "/proc/device-tree/compatible", NULL}, /* from the board to the chip */
    {SOC_ROOT "/sys/firmware/devicetree/base/compatible", NULL},
    {SOC_ROOT "/proc/cpuinfo", "model name"},
    {SOC_ROOT "/sys/devices/soc0/machine", NULL},
    {SOC_ROOT "/proc/cpuinfo", "Hardware"},
};

typedef char line[1024];

static const char *last_string(FILE *file, line text) {
    size_t size = fread(text, 1, sizeof(line) - 1, file);
    while (size && !text[size - 1]) size--;
    text[size] = 0;
    while (size && text[size - 1]) size--;
    return text + size;
}

static const char *value_of(FILE *file, const char *key, line text) {
    while (fgets(text, sizeof(line), file))
        if (!strncasecmp(text, key, strlen(key)) && strchr(text, ':')) return strchr(text, ':') + 1;
    return "";
}

bool soc_detect(char *name, size_t size) {
    for (size_t i = 0; i < sizeof SOURCES / sizeof *SOURCES; i++) {
        FILE *file = fopen(SOURCES[i].path, "re");
        if (!file) continue;
        line text;
        const char *found =
            SOURCES[i].key ? value_of(file, SOURCES[i].key, text) : last_string(file, text);
        fclose(file);
        found += strspn(found, " \t");
        int length = strcspn(found, "\n");
        while (length && found[length - 1] == ' ') length--;
        if (length) return snprintf(name, size, "%.*s", length, found) > 0;
    }
    return false;
}
