// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STACK_SOURCE_MAP_H
#define MEMPROBE_STACK_SOURCE_MAP_H

/* From an address to its function, file and line, and the calls inlined there, through DWARF. */

#include <elfutils/libdw.h>

#include "event/catalog.h"

struct source_map;

/* Innermost first. The last is the function that the others are inlined into. */
struct source_frames {
	size_t count;
	struct frame items[256];
};

/* Reads nothing yet. The DWARF and the catalog must outlive the map. NULL without memory. */
struct source_map *source_map_new(Dwarf *dwarf, struct catalog *catalog);
void source_map_free(struct source_map *map);

/*
 * Gives at least one frame, with whatever is known. `function`, unless STRING_NONE, names the last
 * frame. Returns 0 or -ENOMEM.
 */
int source_map_find(struct source_map *map, uint64_t address, uint32_t function,
		    struct source_frames *frames);

#endif
