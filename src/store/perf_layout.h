// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STORE_PERF_LAYOUT_H
#define MEMPROBE_STORE_PERF_LAYOUT_H

/* Where one process has its code: turns the catalog's locations back into addresses. */

#include "store/perf_encode.h"
#include "util/hash_table.h"

struct layout {
	VECTOR(struct written_mapping) mappings; /* oldest first */
	struct hash_table addresses; /* by location, until the mappings change */
};

#define LAYOUT_EMPTY ((struct layout){ .addresses = HASH_TABLE_OF(uint64_t) })

/* Leaves it empty. */
void layout_fini(struct layout *layout);

/* Looks into the mapped file, if this machine has it. */
struct written_mapping layout_describe(const struct catalog *catalog, const struct event *event);

/* These two return 0 or -ENOMEM. A location that is mapped nowhere gets the address 0. */
int layout_add(struct layout *layout, const struct written_mapping *mapping);
int layout_find(struct layout *layout, const struct catalog *catalog, struct stack stack,
		uint64_t *addresses);

#endif
