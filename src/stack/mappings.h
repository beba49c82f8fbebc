// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STACK_MAPPINGS_H
#define MEMPROBE_STACK_MAPPINGS_H

/* The inside of an address space, for the unwinder's sake. */

#include "stack/image.h"

struct code_mapping {
	uint64_t start, end;
	uint64_t file_offset;
	struct image *image;
};

struct address_space {
	struct image_cache *cache;
	VECTOR(struct code_mapping) mappings; /* in order, and disjoint */
	/*
	 * Changes with the mappings, which retires their recent points. Copies share it. Never 0.
	 */
	uint64_t layout;
};

/* Fills the entry in. Returns 0, -ENOENT outside all known code, or -ENOMEM. */
int address_space_remember(struct address_space *space, uint64_t address,
			   struct recent_point *entry);

/* Returns as above. */
static inline int address_space_point(struct address_space *space, uint64_t address,
				      struct code_point *point)
{
	uint64_t hash = (address ^ space->layout << 40) * 0x9e3779b97f4a7c15;
	struct recent_point *entry = &space->cache->recent[hash >> (64 - RECENT_POINT_BITS)];
	int status = 0;

	if (__builtin_expect(entry->address != address || entry->layout != space->layout, 0))
		status = address_space_remember(space, address, entry);
	*point = entry->point;
	return status;
}

#endif
