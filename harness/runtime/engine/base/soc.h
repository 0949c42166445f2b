/* The name of the chip, which a cache is bound to. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define DEFAULT_SOC "generic"

/* False if the system does not say. */
bool soc_detect(char *name, size_t size);
