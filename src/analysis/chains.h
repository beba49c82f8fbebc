// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ANALYSIS_CHAINS_H
#define MEMPROBE_ANALYSIS_CHAINS_H

/*
 * Finds buffers that grow step by step, where reserving the final size would save the steps. A step
 * is a realloc to a larger size, or what a C++ container does instead: allocate a larger block and
 * at once release the smaller one that the same stack allocated.
 */

#include "analysis/naming.h"

/* The buffers grown at one named site. */
struct chain {
	uint32_t stack; /* the one with the most steps */
	uint64_t steps;
	uint64_t buffers;
	uint64_t outgrown_bytes; /* the sizes before each step: the most that was copied */
	uint64_t largest;
};

struct chain_list {
	struct chain *items;
	size_t count;
	size_t capacity;
};

struct chains;

/* Observes the replay from now on. NULL without memory. */
struct chains *chains_new(struct replay *replay);
void chains_free(struct chains *chains);

/* Fills an empty list with the sites worth a reserve, most steps first. 0 or -ENOMEM. */
int chains_rank(const struct chains *chains, const struct naming *naming, struct chain_list *list);

#endif
