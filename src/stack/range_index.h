// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STACK_RANGE_INDEX_H
#define MEMPROBE_STACK_RANGE_INDEX_H

/* Finds the address ranges that hold an address. They may nest and overlap. All zeroes is empty. */

#include <stdint.h>

#include "util/vector.h"

struct range {
	uint64_t start;
	uint64_t end;
	uint64_t reach; /* the greatest end up to here */
	uint64_t value;
};

struct range_index {
	VECTOR(struct range) ranges;
};

void range_index_fini(struct range_index *index);

/*
 * Ignores a range that starts at 0 or 1, where linkers leave the code they discard, or is empty.
 * Returns 0 or -ENOMEM.
 */
int range_index_add(struct range_index *index, uint64_t start, uint64_t end, uint64_t value);

/* Call once after the last addition. */
void range_index_sort(struct range_index *index);

/* Each range that holds the address, by falling start: pass NULL, then the previous result. */
const struct range *range_index_next(const struct range_index *index, uint64_t address,
				     const struct range *previous);

#endif
